"""Upgrading, backing up and copying a database. None of it needs a bot, which an older database would refuse."""

from contextlib import closing
from pathlib import Path

from faqcluster.errors import Conflict, InvalidInput
from faqcluster.formats.files import replacing
from faqcluster.records import Progress
from faqcluster.store import schema, upkeep
from faqcluster.store.database import Database


def upgrade(location: str, share: bool) -> bool:
    with closing(Database(location)) as db:
        return schema.upgrade(db, share=share)


def backup(location: str, path: Path, progress: Progress) -> None:
    """`path` holds its earlier content or the whole backup, whenever this is stopped."""
    with closing(Database(location)) as db:
        if not db.file:
            schema.open_schema(db, create=False)
        elif not schema.revision(db):
            raise schema.missing(db)
        if path.is_file():
            _check_replaceable(db, path)
            path.chmod(0o600)  # the new file takes the old one's mode
        with replacing(path) as draft:
            upkeep.snapshot(db, draft, progress)


def _check_replaceable(db: Database, path: Path) -> None:
    """Only an earlier backup is."""
    if (db.file and path.samefile(db.file)) or Path(f"{path.resolve()}-wal").exists():
        raise Conflict(f"{path.absolute()} is a database in use. Choose another file for the backup.")
    try:
        with closing(Database(str(path))) as earlier:
            replaceable = schema.revision(earlier) or not path.stat().st_size
    except InvalidInput:
        replaceable = False
    if not replaceable:
        raise Conflict(f"{path.absolute()} is not a backup, and was left as it is. Choose another file.")


def copy(source: Database, location: str, progress: Progress) -> dict[str, int]:
    with closing(Database(location)) as target:
        return upkeep.copy(source, target, progress)
