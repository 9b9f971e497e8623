"""Importing logs: giving each row an identity, then routing and storing those that are new."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faqcluster.records import Message, Progress
from faqcluster.store import erasure, messages, state
from faqcluster.store.database import database_url
from faqcluster.store.statements import chunks
from faqcluster.store.tally import Tally
from faqcluster.text.fingerprints import fingerprint
from faqcluster.workflows.serving.intake import IncomingMessage, message_id, tags_json
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.serving.buffer import RoutedMessage

_BATCH = 1_000


@dataclass(slots=True)
class LogReport:
    read: int = 0
    added: int = 0
    """The others were stored already, or have been deleted since."""
    deleted: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    """Of the added ones: answer, clarify, handoff, or handled, which is small talk and what the host bot dealt with."""
    notes: list[str] = field(default_factory=list)


def check_log(path: str | Path, **reading: Any) -> None:
    """Raise what an import would raise before it stores its first batch, without a database."""
    from faqcluster.formats.files import can_be_read_twice
    from faqcluster.formats.messages import read_messages
    from faqcluster.store.tracker import read_tracker

    if _is_url(path):
        next(read_tracker(str(path), 0), None)
    elif can_be_read_twice(Path(path)):
        next(chunks(read_messages(Path(path), **reading), _BATCH), None)


def _is_url(path: str | Path) -> bool:
    return "://" in str(path)


class LogImport:
    """One call of `bot.messages.import_files`."""

    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self._workspace, self._db, self._progress = workspace, workspace.db, progress
        self.report = LogReport()

    def add(self, path: str | Path, source: str | None, **reading: Any) -> None:
        """Import one file or one tracker store."""
        from faqcluster.formats.messages import read_messages

        if _is_url(path):
            self._import_tracker(str(path))
        else:
            log = read_messages(Path(path), notes=self.report.notes, **reading)
            self._store(self._identified(log, source or Path(path).name, named=bool(source)))

    def _identified(self, log: Iterable[Message], source: str, *, named: bool) -> Iterator[IncomingMessage]:
        """A row without an id is known by its content and by how many equal rows came before it.

        A row with a time is the same message under any file name, since logs are rotated and copied.
        """
        with closing(Tally()) as seen:
            for message in log:
                time = message.sent_at and message.sent_at.timestamp()
                content = f"{message.id}\0{time}\0{message.sender}\0{tags_json(message.tags)}"
                repeats = 0 if message.id else seen.count(fingerprint(f"{content}\0{message.text.strip()}"))
                intake, message.source = self._workspace.intake, source
                scope, sender = "" if time is not None and not named else source, intake.sender(message.sender)
                id = message_id(intake.key, scope, f"{content}\0{repeats}", sender, message.text)
                yield intake.accept(message, id=id)

    def _import_tracker(self, url: str) -> None:
        from faqcluster.store.tracker import read_tracker

        bookmark = f"tracker {fingerprint(str(database_url(url)))}"  # the password is left out
        with self._db.reading() as connection:
            after = state.read(connection).get(bookmark, 0)
        for batch in chunks(read_tracker(url, after), 10 * _BATCH):
            self._store([self._workspace.intake.accept(message) for message, _ in batch])
            with self._db.writing() as connection:
                state.write(connection, **{bookmark: batch[-1][1]})

    def _store(self, log: Iterable[IncomingMessage]) -> None:
        """Batches are routed side by side, and stored in their order."""
        from faqcluster.concurrency import LocalPool
        from faqcluster.workflows.serving.buffer import save_messages

        for read, deleted, routed in LocalPool().map(self._route_new, zip(chunks(log, _BATCH))):
            self.report.read += read
            self.report.deleted += deleted
            self.report.added += save_messages(self._db, routed) if routed else 0
            self.report.outcomes.update(messages.counted_as(m.row) for m in routed)
            self._progress("Routing messages", self.report.read, None)

    def _route_new(self, batch: Sequence[IncomingMessage]) -> tuple[int, int, Sequence["RoutedMessage"]]:
        """How many were read, how many of them had been deleted, and the new ones."""
        from faqcluster.workflows.serving.answering import route_messages

        with self._db.reading() as connection:
            deleted = erasure.deleted_ids(connection, (message.id for message in batch))
            known = deleted | messages.known_ids(connection, (message.id for message in batch))
        if not (new := [*{message.id: message for message in batch if message.id not in known}.values()]):
            return len(batch), len(deleted), []
        snapshot = self._workspace.refresher.current()
        vectors = snapshot.embedder.vectors([message.query.form for message in new])
        return len(batch), len(deleted), route_messages(snapshot, new, vectors)
