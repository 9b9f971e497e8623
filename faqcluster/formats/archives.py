"""Zip archives and folders: the files that they hold, within the limits."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.files import File

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
"""What reading a damaged or locked archive raises."""
_NOT_DATA = {"tests", "models", "results", "node_modules", "venv", "site-packages", "__MACOSX"}


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    """Open an archive or a workbook. Its declared sizes can be trusted, since `zipfile` reads no further."""
    file.check_size()
    with zipfile.ZipFile(file.path) as archive:
        parts = archive.infolist()
        if len(parts) > limits.ARCHIVE_FILES:
            raise TooLarge(f"{file.name} holds more than {limits.ARCHIVE_FILES:,} files. Leave out the needless ones.")
        if sum(part.file_size for part in parts) > limits.UNPACKED_BYTES:
            raise TooLarge(f"{file.name} unpacks to more than {limits.UNPACKED_BYTES >> 20} MB. Split it.")
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            # `zipfile` inflates the other methods without a bound on memory.
            raise InvalidInput(f"{file.name} uses an unusual compression. Zip it again with the standard one.")
        yield archive


@contextmanager
def unpacked(file: File) -> Iterator[Path]:
    """Yield a temporary folder with an archive's files. `extractall` keeps them inside it, and makes no links."""
    with TemporaryDirectory() as folder:
        try:
            with open_zip(file) as archive:
                archive.extractall(folder)
        except (*ZIP_ERRORS, OSError, ValueError) as error:
            if isinstance(error, InvalidInput):
                raise
            raise InvalidInput(
                f"{file.name} is not a zip archive, or is damaged or locked. Zip it again, without a password."
            ) from None
        yield Path(folder)


def folder_files(folder: Path) -> list[File]:
    """List a folder's files in a fixed order, without hidden ones, tests, and what a browser saves beside a page."""
    files = []
    for parent, folders, names in os.walk(folder):
        beside_pages = {f"{Path(name).stem}_files" for name in names}
        folders[:] = sorted(n for n in folders if n not in _NOT_DATA | beside_pages and not n.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "test_", "~$")))
        files += [File(path, path.relative_to(folder).as_posix()) for path in paths if path.is_file()]
    return files
