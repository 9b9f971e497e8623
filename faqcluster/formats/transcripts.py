"""Logs of conversations, as the turns of customers and of agents."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice

from faqcluster.formats import rasa_events
from faqcluster.formats.cells import filled
from faqcluster.formats.columns import NO_COLUMNS, TEXT_NAMES, Roles
from faqcluster.formats.files import File
from faqcluster.formats.messages import (
    LOG_ROLES,
    THREAD,
    decode_entities,
    format_of,
    message_records,
    message_tables,
    tags_in,
)
from faqcluster.formats.speakers import AGENT, BOT, Speakers, with_label_column
from faqcluster.formats.tabular import Table
from faqcluster.formats.times import Times
from faqcluster.records import LogTurn, Message, RasaEvent, Written

_HEAD_ROWS = 1_000
"""How many rows show which column says who speaks."""
_FIRST_RELEASE_ROLES = {
    "text": TEXT_NAMES,
    "sender": "sender senderid user userid customer customerid author authorid from username visitor visitorid "
    "conversationid sessionid conversation session chatid",
    "time": "timestamp datetime sentat createdat time date created sent receivedat received ts timeutc timestamputc",
    "id": "messageid msgid id eventid uuid",
}
"""The headers that release 0.1.0 knew. The ids and the erasure markers that it stored come from those columns."""


def read_log(
    file: File,
    *,
    columns: Mapping[str, str] = NO_COLUMNS,
    format: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    speakers: Mapping[str, str] = NO_COLUMNS,
    notes: list[str] | None = None,
) -> Iterator[LogTurn]:
    """Stream a log. Bots' rows and rows without text are skipped, and `notes` has them once the stream has ended."""
    notes = [] if notes is None else notes
    roles = Roles(LOG_ROLES, columns)
    format = format_of(file, format, roles)

    def every_time() -> Iterator[tuple[str, str]]:
        for table in message_tables(file, format, roles, []):
            for number, cells in table.rows:
                yield f"{table.name}, row {number}", _time_in(table, cells) or ""

    times = Times(day_first, timezone, every_time)
    if format.startswith("json") and rasa_events.are_rasa_events(islice(message_records(file, roles), 50)):
        records = enumerate(message_records(file, roles), 1)
        events = (RasaEvent(number, filled(str(record.get("sender_id"))), record) for number, record in records)
        turns = (turn for turn, _ in rasa_events.read_turns(events, growing=False))
    else:
        tables = message_tables(file, format, roles, notes)
        turns = (turn for table in tables for turn in _Rows(table, roles, speakers, times).turns(notes))
    has_messages = False
    for turn in turns:
        has_messages |= not turn.by_agent
        yield turn
    if not has_messages:
        notes.append(f"{file.name} holds no messages.")


class _Rows:
    """Reads the rows of one table as turns."""

    def __init__(self, table: Table, roles: Roles, named: Mapping[str, str], times: Times) -> None:
        self._written_text = table.columns["text"]
        if "speaker" not in {*roles.chosen, *table.columns}:
            table = with_label_column(table, _head(table))
        self._table, self._times = table, times
        self._speakers = Speakers(table, _head(table), named, chosen="speaker" in roles.chosen)
        self._senders = roles.find_all("sender", table.header)
        self._conversation_is_sender = roles.chosen.get("sender") != ""
        self._thread = table.header.index(THREAD) if THREAD in table.header else None
        chosen = {role: header for role, header in roles.chosen.items() if role in _FIRST_RELEASE_ROLES}
        self._first_release = Roles(_FIRST_RELEASE_ROLES, chosen).find(table.header)
        self._textless = _SomeRows("no text, so skipped")
        self._untagged = _SomeRows("tags that are not name=value, so left out")
        self._future = _SomeRows("dated in the future, so given the time of a row nearby")
        self._by_bots = _SomeRows("written by a bot, so skipped")

    def turns(self, notes: list[str]) -> Iterator[LogTurn]:
        for number, cells in self._table.rows:
            if not cells[self._table.columns["text"]].strip():
                if "".join(cells).strip():
                    self._textless.add(number)
            elif (side := self._speakers.side(cells)) == BOT:
                self._by_bots.add(number)
            else:
                yield self._turn(number, cells, by_agent=side == AGENT)
        for rows in self._textless, self._untagged, self._future, self._by_bots:
            notes += rows.notes(self._table)

    def _turn(self, number: int, cells: list[str], *, by_agent: bool) -> LogTurn:
        def cell(role: str, columns: Mapping[str, int] = self._table.columns) -> str | None:
            return filled(cells[columns[role]]) if role in columns else None

        if (tags := tags_in(self._table, cells)) is None:
            self._untagged.add(number)
        text = cells[self._table.columns["text"]]
        id = cell("id")
        conversation = cell("conversation")
        senders = filter(None, (filled(cells[index]) for index in self._senders))
        sender = next(filter(self._speakers.is_person, senders), conversation if self._conversation_is_sender else None)
        written_time, sent_at = self._time(number, cells)
        now = Written(id, sender, cells[self._written_text], written_time)
        old = self._first_release
        then = Written(cell("id", old), cell("sender", old), now.text, written_time if "time" in old else None)
        thread = None if self._thread is None else filled(cells[self._thread])
        return LogTurn(
            Message(decode_entities(text), sender, tags or {}, id, sent_at=sent_at),
            by_agent,
            conversation or thread or (by_agent and cell("recipient")) or sender or "",
            answers=cell("reply_to"),
            reply=decode_entities(cell("reply") or ""),
            written=(now,) if now == then else (now, then),
        )

    def _time(self, number: int, cells: list[str]) -> tuple[datetime | None, datetime | None]:
        """Return a row's time as it is written, and the moment to store."""
        if not (text := _time_in(self._table, cells)):
            return None, None
        written = self._times.read(text, self._table.name, number)
        if (moment := self._times.moment(written)) is None:
            self._future.add(number)
        return written, moment or self._times.nearby()


def _head(table: Table) -> list[list[str]]:
    """Return the cells of a table's first rows, and leave those rows to be read again."""
    head = list(islice(table.rows, _HEAD_ROWS))
    table.rows = chain(head, table.rows)
    return [cells for _, cells in head]


def _time_in(table: Table, cells: list[str]) -> str | None:
    """Return a row's time as text. Spreadsheets often keep the date and the time of day in two columns."""
    column, date_column = table.columns.get("time"), table.columns.get("date")
    if column is None:
        return None
    time = filled(cells[column])
    if date_column not in (None, column) and (time is None or ":" in time[:3]):
        return " ".join(filter(None, [filled(cells[table.columns["date"]]), time]))
    return time


@dataclass(slots=True)
class _SomeRows:
    """Rows that have one thing in common, which take one note however many they are."""

    remark: str
    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, row: int) -> None:
        self.count += 1
        if self.count <= 10:
            self.first.append(str(row))

    def notes(self, table: Table) -> list[str]:
        more = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
        rows = f"row{'s' if self.count > 1 else ''} {', '.join(self.first)}{more}"
        return [f"{table.name}, {rows}: {self.remark}."] if self.count else []
