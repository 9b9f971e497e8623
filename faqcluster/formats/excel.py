"""Excel workbooks."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.archives import ZIP_ERRORS, open_zip
from faqcluster.formats.cells import Row, cell_text
from faqcluster.formats.files import File

_SHEET_ROWS = 1_048_576
_CELL_CHARS = 32_767
_MAX_CELLS = 30_000_000
"""Calamine holds the whole rectangle that a sheet's cells span, at 32 bytes a cell, however few are filled."""
_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,10})["'][^<>]*(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\st\s*=\s*["']s["'](?:[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})</)?""")
"""A cell that holds a shared string, with that string's number if it is written in the usual way."""
_LINK_FORMULA = re.compile(r'=\s*HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)
_REGIONAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
"""Excel shows these two formats in the order of each computer's region, which a workbook does not record."""
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_Position = tuple[int, int]


class Link(str):
    """The text of a cell that has a hyperlink."""

    target: str


def read_sheets(file: File, notes: list[str], as_shown: bool) -> Iterator[tuple[str, Iterator[Row]]]:
    """Yield each visible sheet's name, as error messages give it, and its rows.

    With `as_shown`, numbers and times come in their cells' formats, and a cell with a hyperlink is a `Link`.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        has_link_formulas = _check_contents(file)
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for about in book.sheets_metadata:
                name = f"{file.name}, sheet {about.name}" if len(book.sheet_names) > 1 else file.name
                if about.visible != SheetVisibleEnum.Visible:
                    notes.append(f"{name}: skipped, because it is hidden.")
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True, load_hyperlinks=as_shown)
                if sheet.start is not None:
                    yield name, _rows(sheet, _shown(file, sheet, has_link_formulas) if as_shown else sheet.iter_rows())
    except (CalamineError, ElementTree.ParseError, *ZIP_ERRORS):
        raise _damaged(file) from None


def _damaged(file: File) -> InvalidInput:
    return InvalidInput(
        f"{file.name} is not an Excel workbook, or is damaged or locked. Save it as .xlsx, without a password."
    )


def _check_contents(file: File) -> bool:
    """Refuse a workbook that calamine could not hold in memory. Return whether it has a HYPERLINK formula."""
    has_link_formulas = False
    uses: Counter[bytes] = Counter()
    with open_zip(file) as archive:
        for part in archive.infolist():
            width = height = 0
            with archive.open(part) as stream:  # reading to the end also catches a part that lies about its size
                while block := stream.read(2**20) + stream.readline(100):
                    if cells := _CELL.findall(block):
                        width = max(width, *map(_column_number, {column for column, _ in cells}))
                        height = max(height, *(int(row) for _, row in cells))
                    uses.update(_SHARED_CELL.findall(block))
                    has_link_formulas |= b"HYPERLINK(" in block
            if width * height > _MAX_CELLS:
                raise TooLarge(f"{file.name} has a sheet that spans over {_MAX_CELLS:,} cells. Save it as CSV.")
        # A workbook stores each distinct text once, and calamine copies it into every cell that shows it.
        lengths = list(_shared_lengths(archive))
    longest = max(lengths, default=0)
    in_cells = sum(n * (lengths[int(at)] if at and int(at) < len(lengths) else longest) for at, n in uses.items())
    if in_cells - sum(lengths) > limits.REPEATED_CHARS:
        raise TooLarge(
            f"{file.name} repeats long texts in so many cells that they come to over "
            f"{limits.REPEATED_CHARS:,} characters. Write each of them once, or split the workbook."
        )
    return has_link_formulas


def _shared_lengths(archive: zipfile.ZipFile) -> Iterator[int]:
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            with archive.open(name) as stream:
                for _, element in ElementTree.iterparse(stream):
                    if element.tag.rpartition("}")[2] == "si":
                        yield sum(map(len, element.itertext()))
                        element.clear()


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _shown(file: File, sheet: Any, has_link_formulas: bool) -> Iterator[list[str]]:
    """Yield the cells of each row as the sheet shows them."""
    formats: dict[_Position, str] = {}
    links: dict[_Position, str] = {}
    if has_link_formulas or any(not isinstance(value, str) for row in sheet.iter_rows() for value in row):
        formats, links = _formats_and_links(file, sheet)
    links |= {link.range[0]: link.target for link in sheet.hyperlinks if link.target}
    for row, values in enumerate(sheet.iter_rows()):
        cells = []
        for column, value in enumerate(values, sheet.start[1]):
            text = value if isinstance(value, str) else _formatted(value, formats.get((row, column)))
            if text and (row, column) in links:
                text = Link(text)
                text.target = links[row, column]
            cells.append(text)
        yield cells


def _formats_and_links(file: File, sheet: Any) -> tuple[dict[_Position, str], dict[_Position, str]]:
    """Read what calamine does not give: number formats, and the targets of HYPERLINK formulas."""
    from openpyxl import load_workbook

    formats, links = {}, {}
    with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # of what saving would lose
        try:
            cells = load_workbook(stream, read_only=True, keep_links=False)[sheet.name]
            for row in cells.iter_rows(max_row=sheet.end[0] + 1, max_col=sheet.end[1] + 1):
                for cell in (cell for cell in row if cell.value is not None and cell.data_type != "s"):
                    position = cell.row - 1, cell.column - 1
                    formats[position] = cell.number_format
                    if link := _LINK_FORMULA.match(str(cell.value)):
                        links[position] = link[1]
        except (ValueError, TypeError, LookupError, SyntaxError):
            raise _damaged(file) from None
    return formats, links


def _formatted(value: Any, format: str | None) -> str:
    from xlfmt import format_value

    if format in (None, "General") and not isinstance(value, bool):
        # Excel keeps 15 digits. Whether it shows all of them depends on the column's width.
        return cell_text(float(f"{value:.15g}") if isinstance(value, float) else value)
    value = value / timedelta(days=1) if isinstance(value, timedelta) else value
    format = format or "General"
    return format_value(value, _REGIONAL_DATES.get(format, format)).strip()


def _rows(sheet: Any, rows: Iterable[list[Any]]) -> Iterator[Row]:
    # A cell merged downwards, such as one answer beside several questions, belongs to each of its rows.
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merged.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[str, int]] = {}
    for index, values in enumerate(rows):
        cells = [cell_text(value) for value in values]
        for column, (text, bottom) in carried.items():
            if index <= bottom:
                cells[column] = text
        for column, bottom in merged.get(index, ()):
            if 0 <= column < len(cells):
                carried[column] = cells[column], bottom
        yield index + 1, cells


def write_rows(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
        if len(text) > _CELL_CHARS:
            raise TooLarge(f"An Excel cell holds at most {_CELL_CHARS:,} characters. Export to CSV instead.")
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # openpyxl would make a formula of "=1+1" and an error of "#N/A"
        if text.startswith(("=", "+", "-", "@")):
            written.quotePrefix = True  # and Excel would, once someone edits the cell
        return written

    try:
        for number, row in enumerate(rows, 1):
            if number > _SHEET_ROWS:
                raise TooLarge(f"An Excel sheet holds at most {_SHEET_ROWS:,} rows. Export to CSV instead.")
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # the only way to make openpyxl remove its temporary file
