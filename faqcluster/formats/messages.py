"""Files of messages: logs, labelled messages, and texts to cluster."""

import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import Row, filled, read_tags
from faqcluster.formats.columns import NO_COLUMNS, TEXT_NAMES, Roles, split_anywhere
from faqcluster.formats.files import File, choose_format, extension, open_file
from faqcluster.formats.tabular import TABLE_FORMATS, Table, read_tables
from faqcluster.formats.times import Times
from faqcluster.records import OUT_OF_SCOPE, Labelled, Message

MESSAGE_FORMATS = ("txt", *TABLE_FORMATS, "json")

_LOG = {
    "text": TEXT_NAMES,
    "sender": "sender senderid user userid customer customerid author authorid from username visitor visitorid "
    "conversationid sessionid conversation session chatid",
    "time": "timestamp datetime sentat createdat time date created sent receivedat received ts timeutc timestamputc",
    "id": "messageid msgid id eventid uuid",
    "tags": "tags",
    "date": "date day",
}
_LABELLED = {"text": TEXT_NAMES, "label": "label key intent faq faqkey category class topic", "tags": "tags"}


@dataclass(slots=True)
class Texts:
    """Texts to cluster, with the rows that they came from."""

    texts: list[str] = field(default_factory=list)
    labels: list[str] | None = None
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


def read_messages(
    path: Path,
    *,
    columns: Mapping[str, str] = NO_COLUMNS,
    format: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    notes: list[str] | None = None,
) -> Iterator[Message]:
    """Stream a log. Rows without text are skipped, and `notes` has them by the time that the stream ends."""
    notes = [] if notes is None else notes
    roles = Roles(_LOG, columns)
    with open_file(path) as file:

        def every_time() -> Iterator[tuple[str, str]]:
            for table in _tables(file, format, roles, []):
                for number, cells in table.rows:
                    yield f"{table.name}, row {number}", _time(table, cells) or ""

        times = Times(day_first, timezone, every_time)
        empty = True
        for table in _tables(file, format, roles, notes):
            text, sender, id = table.columns["text"], table.columns.get("sender"), table.columns.get("id")
            textless, untagged = _Tally("no text, so skipped"), _Tally("tags that are not name=value, so left out")
            for number, cells in table.rows:
                if not cells[text].strip():
                    if "".join(cells).strip():
                        textless.add(number)
                    continue
                tags, time = _tags(table, cells), _time(table, cells)
                if tags is None:
                    untagged.add(number)
                empty = False
                yield Message(
                    cells[text],
                    sender=None if sender is None else filled(cells[sender]),
                    tags=tags or {},
                    id=None if id is None else filled(cells[id]),
                    sent_at=times.read(time, table.name, number) if time else None,
                )
            notes += textless.notes(table) + untagged.notes(table)
        if empty:
            notes.append(f"{file.name} holds no messages.")


def read_questions(
    path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None
) -> Iterator[Message]:
    """Stream the text and tags of each row, even where the text is blank, so that replies line up with the file."""
    with open_file(path) as file:
        for table in _tables(file, format, Roles(_LOG, columns), []):
            for _, cells in table.rows:
                yield Message(cells[table.columns["text"]], tags=_tags(table, cells) or {})


def read_labelled(path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None) -> list[Labelled]:
    roles = Roles({**_LABELLED, "sender": _LOG["sender"]}, columns)
    labelled = []
    with open_file(path) as file:
        for table in _tables(file, format, roles, []):
            if "label" not in table.columns:
                raise roles.missing(table.name, "label")
            for number, cells in table.rows:
                text, label = cells[table.columns["text"]], cells[table.columns["label"]].strip()
                if not label:
                    raise InvalidInput(
                        f"{table.name}, row {number} has no label. Give it its FAQ's key, or oos if no FAQ answers it."
                    )
                label = OUT_OF_SCOPE if label.lower() == OUT_OF_SCOPE else label
                sender = filled(cells[table.columns["sender"]]) if "sender" in table.columns else None
                labelled.append(Labelled(text, label, _tags(table, cells) or {}, sender))
        if not labelled:
            raise InvalidInput(f"{file.name} holds no messages. It needs rows with a text and a label.")
    return labelled


def read_texts(path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None) -> Texts:
    """A text for each row or line, blank or not, or for each file of a folder. Subfolders are labels."""
    if path.is_dir():
        return _read_folder(path)
    found = Texts()
    labels = []
    with open_file(path) as file:
        for table in _tables(file, format, Roles(_LABELLED, columns), []):
            found.header += (
                [name for name in table.header if name not in found.header] if found.header else table.header
            )
            for _, cells in table.rows:
                found.texts.append(cells[table.columns["text"]])
                labels.append(cells[table.columns["label"]].strip() if "label" in table.columns else "")
                if table.header != found.header:  # a later sheet, with other columns
                    by_name = dict(zip(table.header, cells, strict=True))
                    cells = [by_name.get(name, "") for name in found.header]
                found.rows.append(cells)
    found.rows = [row + [""] * (len(found.header) - len(row)) for row in found.rows]
    found.labels = labels if any(labels) else None
    return found


def _read_folder(folder: Path) -> Texts:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if extension(path) in ("txt", "md"))
    names = [name for name in names if (folder / name).is_file() and not any(p.startswith(".") for p in name.parts)]
    if not names:
        raise InvalidInput(f"{folder} holds no .txt or .md files. Give a folder with one text a file, or a table.")
    # Corpora with a folder for each label keep their README beside those folders.
    filed = [name for name in names if len(name.parts) > 1]
    if filed:
        names = [name for name in names if len(name.parts) > 1 or name.stem.lower() not in ("readme", "license")]
    texts = []
    for name in names:
        with open_file(folder / name) as file:
            texts.append(file.text().strip())
    labels = [name.parts[0] for name in names] if names == filed else None
    rows = [[name.as_posix(), text] for name, text in zip(names, texts, strict=True)]
    return Texts(texts, labels, ["file", "text"], rows)


def _tables(file: File, format: str | None, roles: Roles, notes: list[str]) -> Iterator[Table]:
    """The tables that have a text column."""
    if format is None and extension(file.path) in ("", "log"):
        format = _format_by_content(file, roles)
    format = choose_format(file.path, format, MESSAGE_FORMATS)
    if format == "txt":
        yield Table(file.name, ["text"], {"text": 0}, _lines(file))
        return
    skipped, found = [], False
    for table in read_tables(file, format, roles, notes):
        if table.header:
            found = True
            yield table
        else:
            skipped.append(f"{table.name}: skipped, because it has no text column.")
    if skipped and not found:
        advice = " For one message a line, use --format txt." if format in ("csv", "tsv") else ""
        raise InvalidInput(f"{roles.missing(file.name, 'text')}{advice}")
    notes += skipped


def _format_by_content(file: File, roles: Roles) -> str:
    if zipfile.is_zipfile(file.path):
        return "xlsx"
    first = "".join(islice((line.strip() for line in file.lines() if line.strip()), 1))
    if first.startswith(('{"', '{ "')):
        return "jsonl"
    return "csv" if roles.chosen or "text" in roles.find(split_anywhere(first)) else "txt"


def _lines(file: File) -> Iterator[Row]:
    """A row for each line, up to the last that has text."""
    last = 0
    for number, line in enumerate(file.lines(), 1):
        if text := line.strip():
            for blank in range(last + 1, number):
                yield blank, [""]
            yield number, [text]
            last = number


def _tags(table: Table, cells: list[str]) -> dict[str, str] | None:
    cell = cells[table.columns["tags"]] if "tags" in table.columns else ""
    return read_tags(cell) if cell else {}


def _time(table: Table, cells: list[str]) -> str | None:
    """Spreadsheets often keep the date and the time of day in two columns."""
    column, date_column = table.columns.get("time"), table.columns.get("date")
    if column is None:
        return None
    time = filled(cells[column])
    if date_column not in (None, column) and (time is None or ":" in time[:3]):
        return " ".join(filter(None, [filled(cells[table.columns["date"]]), time]))
    return time


@dataclass(slots=True)
class _Tally:
    """Rows with one fault, in the space of one note however many there are."""

    fault: str
    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, row: int) -> None:
        self.count += 1
        if self.count <= 10:
            self.first.append(str(row))

    def notes(self, table: Table) -> list[str]:
        more = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
        rows = f"row{'s' if self.count > 1 else ''} {', '.join(self.first)}{more}"
        return [f"{table.name}, {rows}: {self.fault}."] if self.count else []
