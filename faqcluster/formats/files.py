"""Opening a file to read, and replacing one in a single step."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

from faqcluster import limits
from faqcluster.errors import Conflict, InvalidInput, TooLarge
from faqcluster.text.normalising import printable

_SPELLINGS = {
    "yml": "yaml",
    "ndjson": "jsonl",
    "jsonld": "json",
    "markdown": "md",
    "htm": "html",
    "text": "txt",
    "tab": "tsv",
    "xlsm": "xlsx",
}
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 "
    "cp1256 cp1257 cp874 cp932 cp949 gb18030 big5 mac-roman iso8859-2 koi8-r euc-jp"
)
"""Unicode, the code pages that Excel saves in, and a few that older web pages have."""
_FENCE = re.compile(r"\s*```+ ?\w*[\s,;]*")
_BLOCK = 2**16
_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_LOGS = ("-wal", "-shm", "-journal")


@dataclass(frozen=True)
class File:
    """A file that can be read more than once, and the name that the user knows it by."""

    path: Path
    name: str
    url: str = ""
    """Where it was fetched from, if it was."""

    def check_size(self) -> None:
        if self.path.stat().st_size > limits.FILE_BYTES:
            raise TooLarge(
                f"{self.name} is larger than {limits.FILE_BYTES >> 20} MB. Split it. "
                "Message logs of any size can be imported as CSV or JSON Lines."
            )

    def text(self) -> str:
        self.check_size()
        with self._decoding():
            return self.path.read_text(self._encoding).removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """Stream the lines, each with its line end as written."""
        with self._decoding(), self.path.open(encoding=self._encoding, newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_CHARS + 1), ""), 1):
                if len(line) > limits.LINE_CHARS:
                    raise TooLarge(
                        f"{self.name}, line {number} is longer than {limits.LINE_CHARS:,} characters. Shorten it.",
                        hint="Or name the file's format with --format.",
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line

    def data_lines(self) -> Iterator[str]:
        """Stream the lines, with blank ones for a code fence around them, as a table copied from a chat has."""
        held: list[str] = []  # a fence and blank lines, which may turn out to be the end
        is_first = True
        for line in self.lines():
            is_fence = "`" in line and _FENCE.fullmatch(line)
            if held and line.strip():
                yield from held
                held = []
            if is_fence and is_first:
                yield "\n"
            elif is_fence or held:
                held.append(line)
            else:
                yield line
            is_first = is_first and not line.strip()

    @cached_property
    def _encoding(self) -> str:
        import chardet

        with self.path.open("rb") as stream:  # a long log's first accent may come late
            blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
            sample = b"".join(islice((block for block in blocks if not block.isascii() or 0 in block), 2))
        found = chardet.detect(sample, include_encodings=_ENCODINGS.split(), compat_names=False)
        return found["encoding"] or "utf-8"  # it names none for text with control characters

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise InvalidInput(f"{self.name} is not text, or it mixes encodings. Save it as UTF-8.") from None


@contextmanager
def open_file(path: Path) -> Iterator[File]:
    """Open a file, or standard input for `-`. A pipe is copied to a temporary file, so that it can be read twice."""
    piped = str(path) == "-"
    name = "standard input" if piped else path.name
    try:
        if not piped and path.is_file():
            yield File(path, name)
            return
        with ExitStack() as stack:
            stream = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "input"
            with copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
            yield File(copy, name)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path.absolute()}: {error.strerror}. Check the path.") from None


def can_be_read_twice(path: Path) -> bool:
    """Return False for standard input and other pipes."""
    return str(path) != "-" and not (path.is_fifo() or path.is_char_device() or path.is_socket())


def extension(path: Path) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    return _SPELLINGS.get(suffix, suffix)


def choose_format(path: Path, format: str | None, known: Collection[str]) -> str:
    """Return the format that was asked for, or else that of the extension."""
    chosen = _SPELLINGS.get(format.lower(), format.lower()) if format else extension(path)
    if chosen not in known:
        cause = f"The format '{format}' cannot be used here" if format else f"{path.name} has no known extension"
        raise InvalidInput(
            f"{cause}. Use one of these: {', '.join(known)}.", hint="Give it as the extension, or with --format."
        )
    return chosen


@contextmanager
def replacing(path: Path, *, is_backup: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """Yield a path to write to. It becomes `path` only if the block succeeds. `-` is standard output.

    A new file is for its owner alone, like the database that it comes from. A database is never replaced. With
    `is_backup`, it is the reverse: only a database that this function vouches for is.
    """
    printed = str(path) == "-"
    try:
        in_place = printed or (path.exists() and not path.is_file())  # a pipe or a device must not be renamed over
        target = path.resolve()
        if not in_place:
            _refuse_database(target, is_backup)
        with tempfile.TemporaryDirectory(prefix=".faqcluster-", dir=None if in_place else target.parent) as folder:
            draft = Path(folder) / "draft"
            yield draft
            if in_place:
                with nullcontext(sys.stdout.buffer) if printed else path.open("wb") as stream:
                    _copy_to_stream(draft, stream)
                return
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            _refuse_database(target, is_backup)  # again, since writing may have taken minutes
            keeps_mode = target.exists() and not is_backup
            draft.chmod(stat.S_IMODE(target.stat().st_mode) if keeps_mode else 0o600)
            draft.replace(target)
    except BrokenPipeError:  # the reader has had enough, and the path is not at fault
        raise
    except OSError as error:
        raise InvalidInput(f"Cannot write {path.absolute()}: {error.strerror}. Choose another path.") from None


def _copy_to_stream(draft: Path, stream: IO[bytes]) -> None:
    """Copy a file to a stream: exactly or, to a terminal, without control characters."""
    if stream.isatty():
        with draft.open(encoding="utf-8-sig", errors="replace") as lines:
            stream.writelines(printable(line).encode() for line in lines)
    else:
        with draft.open("rb") as written:
            shutil.copyfileobj(written, stream)


def _refuse_database(path: Path, is_backup: Callable[[Path], bool] | None) -> None:
    """Raise `Conflict` if writing to this path would destroy an SQLite database, whoever's it is."""
    # These are judged by name alone: closing a database's file would release this process's locks on it.
    has_log = any(Path(f"{path}{suffix}").exists() for suffix in _SQLITE_LOGS)
    is_log = path.name.endswith(_SQLITE_LOGS) and Path(str(path).rpartition("-")[0]).is_file()
    if has_log or is_log:
        raise Conflict(f"{path} belongs to a database in use, and was left as it is. Choose another file.")
    if not (path.exists() and path.stat().st_size):
        return
    with path.open("rb") as file:
        is_database = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    if is_backup and not (is_database and is_backup(path)):
        raise Conflict(
            f"{path} is not marked as a backup, or has been used since, and was left as it is. Choose another file. "
            "If it is a backup from release 0.1.0, move it away once."
        )
    if is_database and not is_backup:
        raise Conflict(f"{path} is a database, and was left as it is. Choose another file.")
