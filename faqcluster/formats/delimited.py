"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import Row, cell_text
from faqcluster.formats.columns import HEAD_ROWS, SEPARATORS, Roles, split_anywhere
from faqcluster.formats.files import File

_ONE_COLUMN = "\uffff"  # not a character, so no text is split at it
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-+=@－＋＝＠])")
"""Text that a spreadsheet would run. If it already starts with the escaping apostrophe, it gets one more."""


def read_rows(file: File, roles: Roles) -> Iterator[Row]:
    separator, padded = _dialect(list(islice(file.data_lines(), HEAD_ROWS)), roles)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARS))
    lines = _quotations_kept(file.data_lines(), separator)
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True), 1):
            yield number, [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell for cell in cells]
    except csv.Error as error:
        place = f"{file.name}, row {number + 1}"
        if "limit" in str(error):
            raise TooLarge(f"{place}: a cell is over {limits.LINE_CHARS:,} characters. Close its quote.") from None
        raise InvalidInput(
            f'{place}: a cell opens with a quote (") but does not end with one. Close it, and double those inside it.'
        ) from None


def _dialect(head: list[str], roles: Roles) -> tuple[str, bool]:
    """Return the separator, and whether spaces follow it, judged by the header: the rows are full of commas."""
    header = roles.header_among([split_anywhere(line) for line in head])
    if header is None:  # titles would hide the pattern, and so would the lines of a cell with line breaks
        sample = [line for line in head if len(split_anywhere(line)) > 1 and not line.startswith("sep=")]
    else:
        sample = [head[header]]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        dialect = sniffer.sniff(
            "\n".join(re.sub('"[^"]*"', "x", line.strip("\r\n"))[:1000] for line in sample), SEPARATORS
        )
    except csv.Error:
        return _ONE_COLUMN, False
    return dialect.delimiter, dialect.skipinitialspace


def _quotations_kept(lines: Iterable[str], separator: str) -> Iterator[str]:
    """People and QnA Maker start cells with quotations, as in: "Pending" means what? Quote those cells properly."""
    stop = re.escape(separator) + r"\r\n"
    quotation = re.compile(rf'(?<![^{stop}])"[^"{stop}]+" *[^" {stop}][^{stop}]*')
    for line in lines:
        yield quotation.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line) if '"' in line else line


def write_rows(path: Path, rows: Iterable[Sequence[Any]], separator: str) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(value: Any) -> str:
    text = cell_text(value)
    return "'" + text if not isinstance(value, int | float) and _FORMULA.match(text) else text
