"""Tables in any format: a header, and numbered rows of text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from faqcluster.errors import InvalidInput
from faqcluster.formats import delimited, documents, excel
from faqcluster.formats.cells import Row
from faqcluster.formats.columns import HEAD_ROWS, Roles
from faqcluster.formats.files import File, choose_format, replacing

TABLE_FORMATS = ("csv", "tsv", "xlsx", "jsonl")


@dataclass(slots=True)
class Table:
    name: str
    header: list[str]
    """The header's cells. The list is empty if no header was found."""
    columns: dict[str, int]
    """The position of each role that the header has."""
    rows: Iterator[Row]
    """The rows that are not blank. Under a header, each is as wide as the header."""


def read_tables(
    file: File,
    format: str,
    roles: Roles,
    notes: list[str],
    *,
    as_shown: bool = False,
    objects: Callable[[File], Iterable[tuple[int, dict[str, Any]]]] = documents.json_objects,
) -> Iterator[Table]:
    """Yield the table of a file, or of each sheet of a workbook. Those without rows are left out.

    `as_shown` gives a workbook's cells as it shows them, where a log needs their exact values. `objects` gives
    the rows of a JSON file.
    """
    sheets: Iterable[tuple[str, Iterator[Row]]]
    if format == "xlsx":
        sheets = excel.read_sheets(file, notes, as_shown)
    elif format in ("json", "jsonl"):
        sheets = [(file.name, documents.json_rows(file, lambda: objects(file)))]
    else:
        sheets = [(file.name, delimited.read_rows(file, roles))]
    for name, rows in sheets:
        head = list(islice(rows, 1 if format.startswith("json") else HEAD_ROWS))
        index = roles.header_among([cells for _, cells in head])
        if index is None:
            rest = (row for row in chain(head, rows) if "".join(row[1]).strip())
            if first := next(rest, None):
                yield Table(name, [], {}, chain([first], rest))
            continue
        number, header = head[index]
        if any("".join(cells).strip() for _, cells in head[:index]):
            notes.append(f"{name}: the header is row {number}; the text above it was skipped.")
        columns = roles.find(header)
        for role in roles.chosen:
            if roles.chosen[role] and role not in columns:
                raise roles.missing(name, role)
        # A lone quoted "" is how a CSV writer puts an empty text in a table of one column. Sheets have no such sign.
        keep_empty = len(header) == 1 and format != "xlsx"
        yield Table(name, header, columns, _body(name, header, chain(head[index + 1 :], rows), keep_empty))


def _body(name: str, header: list[str], rows: Iterable[Row], keep_empty: bool) -> Iterator[Row]:
    width = len(header)
    for number, cells in rows:
        if not "".join(cells).strip() and not (keep_empty and cells):
            continue
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise InvalidInput(
                    f"{name}, row {number} has {len(cells)} cells, but the header has {width}. "
                    'Put quotes (") around text that holds the separator.'
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header or width == 1:  # files that were joined end to end repeat their header
            yield number, cells


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]], format: str | None = None) -> None:
    """Write cells of text, numbers, times or None. No text runs as a formula, and all of it reads back the same."""
    format = choose_format(path, format, TABLE_FORMATS)
    with replacing(path) as draft:
        if format == "jsonl":
            documents.write_json_lines(draft, header, rows)
        elif format == "xlsx":
            excel.write_rows(draft, chain([header], rows))
        else:
            delimited.write_rows(draft, chain([header], rows), "\t" if format == "tsv" else ",")
