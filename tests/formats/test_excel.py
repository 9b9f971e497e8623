import datetime
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from faqcluster.formats.faqs import read_faqs
from tests.support import CASES

UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from faqcluster.errors import TooLarge
from faqcluster.formats import faqs, messages
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
for read in (lambda path: faqs.read_faqs([path]), lambda path: messages.read_texts(path)):
    try:
        read(Path(sys.argv[1]))
    except TooLarge as error:
        print(error)
"""


def test_an_answer_is_what_the_cell_shows():
    """LibreOffice Calc saved this workbook."""
    assert {faq.question: faq.answer for faq in read_faqs([CASES / "files/libreoffice.xlsx"]).faqs} == {
        "Discount?": "15%",
        "Postage?": "£2.50",
        "Opening time?": "9:00",
        "Sale starts?": "4 March 2025",
        "Reply within?": "48:00",
        "Barcode?": "4006381333931",
        "Returns?": "30 days",
        "Terms?": "Our terms (https://shop.example/terms)",
        "Map?": "See the map (https://shop.example/map)",
        "Address?": "help@shop.example",
    }


def test_a_date_in_the_regions_own_format_is_unambiguous(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["When?", datetime.date(2025, 3, 4)])
    book.active["B2"].number_format = "mm-dd-yy"
    book.save(tmp_path / "f.xlsx")
    assert read_faqs([tmp_path / "f.xlsx"]).faqs[0].answer == "2025-03-04"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("cell", ['<c t="s"><v>0</v></c>', "<c t = 's'><v><!---->0</v></c>"])
def test_one_long_string_in_many_cells_is_refused_under_a_cap_on_memory(tmp_path, cell):
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{f'<row>{cell}</row>' * 150_000}</sheetData></worksheet>",
    }
    with (
        zipfile.ZipFile(CASES / "files/libreoffice.xlsx") as model,
        zipfile.ZipFile(tmp_path / "f.xlsx", "w", zipfile.ZIP_DEFLATED) as book,
    ):
        for name in model.namelist():
            book.writestr(name, parts.get(name) or model.read(name))
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, tmp_path / "f.xlsx"], capture_output=True, text=True)
    assert done.stdout.count("repeats long texts") == 2, done.stderr
