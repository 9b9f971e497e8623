"""The ids of a log's rows, by which a repeated import knows what is stored already, or was deleted."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC
from itertools import islice

from sqlalchemy import Connection

from faqcluster.records import LogTurn, Written, is_possible_time
from faqcluster.store import erasure, log_imports, messages, state
from faqcluster.store.log_imports import Tally
from faqcluster.text.fingerprints import fingerprint
from faqcluster.workflows.serving.intake import message_id, tags_json
from faqcluster.workflows.workspace import Workspace

LARGEST_OFFSET = 14 * 3600
"""Seconds by which a clock anywhere can be ahead of UTC."""
_UTC_OFFSETS = [int(3600 * hours) for hours in (*(half / 2 for half in range(-24, 29)), 5.75, 8.75, 12.75, 13.75)]
_EXPORTED_ID = re.compile(r"[0-9a-f]{24}")
_ROWS_OF_AN_OLD_PIPE = 20


@dataclass(slots=True)
class Row:
    """A turn of a log with its ids. An agent's turn has none."""

    turn: LogTurn
    id: str = ""
    other_ids: Iterator[str] = field(default_factory=lambda: iter(()))
    """Ids under which it may have been stored before. They are made one at a time, since few rows need them."""
    status: str = "new"
    """After `look_up`, one of "new", "stored" and "deleted"."""


class Identities:
    """Gives the rows of logs their ids."""

    def __init__(self, workspace: Workspace) -> None:
        self._db, self._intake = workspace.db, workspace.intake
        with self._db.reading() as connection:
            self._upgraded_at: float = state.read(connection).get("upgraded_at", 0)

    def of(self, turns: Iterable[LogTurn], source: str, *, named: bool = False) -> Iterator[Row]:
        """A row without an id is known by its content and by how many equal rows came before it.

        A row with a time is the same message under any file name, since logs are rotated and copied, unless the user
        has `named` its source.
        """
        with closing(Tally()) as seen:
            for turn in turns:
                if turn.by_agent:
                    yield Row(turn)
                    continue
                tags = tags_json(turn.message.tags)
                repeats = [
                    0 if written.id else seen.count(fingerprint(f"{release}\0{_content(written, tags)}"))
                    for release, written in enumerate(turn.written)
                ]
                ids = self._ids(turn, repeats, source, named)
                yield Row(turn, next(ids), ids)

    def _ids(self, turn: LogTurn, repeats: Sequence[int], source: str, named: bool) -> Iterator[str]:
        key, message, tags = self._intake.key, turn.message, tags_json(turn.message.tags)
        for id in turn.ids:
            yield message_id(key, message.source, id, self._intake.sender(message.sender), message.text)
        for written, count in zip(turn.written, repeats, strict=True):
            scope = "" if written.time and not named else source
            sender = self._intake.sender(written.sender)
            for time in self._times(written, turn):
                own_id = f"{written.id}\0{time}\0{written.sender}\0{tags}\0{count}"
                yield message_id(key, scope, own_id, sender, written.text)
        if message.id and _EXPORTED_ID.fullmatch(message.id):  # the log may be this database's own export
            yield message.id

    def _times(self, written: Written, turn: LogTurn) -> Iterator[str | float | None]:
        """Yield the forms that a row's time can have in an id.

        A time without a zone goes in as it is written, so that `--timezone` changes no id. Release 0.1.0 took the
        moment, in a zone that it did not record.
        """
        if not written.time or written.time.tzinfo:
            yield written.time.timestamp() if written.time else None
            return
        yield written.time.isoformat()
        if turn.message.sent_at:
            yield turn.message.sent_at.timestamp()
        if self._upgraded_at:
            as_utc = written.time.replace(tzinfo=UTC).timestamp()
            if as_utc - LARGEST_OFFSET <= self._upgraded_at or not is_possible_time(written.time):
                yield from (as_utc - offset for offset in _UTC_OFFSETS)

    def name_of_pipe(self, read: Callable[[], Iterator[LogTurn]], default: str) -> str:
        """Piped input has no file name. It is a new log, unless it begins with all the rows of an earlier one."""
        with self._db.reading() as connection:
            earlier = log_imports.piped_names(connection)
        key, digest, name = self._intake.key, 0, None
        for turn in filter(_needs_a_source, read()):
            digest = fingerprint(f"{digest}\0{_content(turn.written[0], tags_json(turn.message.tags))}", key)
            name = earlier.get(digest, name)
        if not digest:
            return default
        name = name or (default if self._continues_an_old_pipe(read, default) else f"pipe {digest}")
        with self._db.writing() as connection:
            log_imports.add_piped(connection, digest, name)
        return name

    def _continues_an_old_pipe(self, read: Callable[[], Iterator[LogTurn]], source: str) -> bool:
        """Release 0.1.0 kept no record of piped logs, so the first rows have to show whether this is one of them."""
        if not self._upgraded_at:
            return False
        with self._db.reading() as connection:
            stored = log_imports.count_messages(connection, source, self._upgraded_at, _ROWS_OF_AN_OLD_PIPE)
            head = list(islice(self.of(filter(_needs_a_source, read()), source), max(1, stored)))
            look_up(connection, head)
        return all(row.status != "new" for row in head)


def look_up(connection: Connection, rows: Sequence[Row]) -> None:
    """Set the status of each customer's row. One that is stored under another id takes that id."""
    candidates = [(row.id, row) for row in rows if row.id]
    while candidates:
        ids = [id for id, _ in candidates]
        statuses = dict.fromkeys(messages.known_ids(connection, ids), "stored")
        statuses |= dict.fromkeys(erasure.deleted_ids(connection, ids), "deleted")
        for id, row in candidates:
            if id in statuses:
                row.id, row.status = id, statuses[id]
        unknown = (row for _, row in candidates if row.status == "new")
        candidates = [(id, row) for row in unknown if (id := next(row.other_ids, ""))]


def _needs_a_source(turn: LogTurn) -> bool:
    return not (turn.by_agent or turn.ids or turn.written[0].time)


def _content(written: Written, tags: str) -> str:
    time = written.time and (written.time.timestamp() if written.time.tzinfo else written.time)
    return f"{written.id}\0{time}\0{written.sender}\0{tags}\0{written.text.strip()}"
