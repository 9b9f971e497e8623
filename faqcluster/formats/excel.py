"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import Row, cell_text
from faqcluster.formats.files import File

_SHEET_ROWS = 1_048_576
_CELL_CHARS = 32_767
_MAX_CELLS = 30_000_000
"""Calamine holds the whole rectangle that a sheet's cells span, at 32 bytes a cell, however few are filled."""
_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,10})["'][^<>]*(?<!/)>""")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read_sheets(file: File, notes: list[str]) -> Iterator[tuple[str, Iterator[Row]]]:
    """Yield each visible sheet's name, as error messages give it, and its rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file.check_size()
    try:
        _check_unpacked(file)
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for sheet in book.sheets_metadata:
                name = f"{file.name}, sheet {sheet.name}" if len(book.sheet_names) > 1 else file.name
                if sheet.visible == SheetVisibleEnum.Visible:
                    yield name, _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
                else:
                    notes.append(f"{name}: skipped, because it is hidden.")
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InvalidInput(
            f"{file.name} is not an Excel workbook, or is damaged or locked. Save it as .xlsx, without a password."
        ) from None


def _check_unpacked(file: File) -> None:
    with zipfile.ZipFile(file.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
            raise TooLarge(f"{file.name} unpacks to more than {limits.UNPACKED_BYTES >> 20} MB. Save it as CSV.")
        for part in archive.infolist():
            width = height = 0
            with archive.open(part) as stream:  # reading to the end also catches a part that lies about its size
                while block := stream.read(2**20) + stream.readline(100):
                    if cells := _CELL.findall(block):
                        width = max(width, *map(_column_number, {column for column, _ in cells}))
                        height = max(height, *(int(row) for _, row in cells))
            if width * height > _MAX_CELLS:
                raise TooLarge(f"{file.name} has a sheet that spans over {_MAX_CELLS:,} cells. Save it as CSV.")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _rows(sheet: Any) -> Iterator[Row]:
    if sheet.start is None:
        return
    # A cell merged downwards, such as one answer beside several questions, belongs to each of its rows.
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merged.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[str, int]] = {}
    for index, values in enumerate(sheet.iter_rows()):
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
