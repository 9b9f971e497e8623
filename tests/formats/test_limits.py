import json
import zipfile

import openpyxl
import pytest

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.faqs import read_faqs
from tests.formats.logs import read_messages

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
DEEP = limits.NESTING + 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        pytest.param("f.yml", ALIASES, "aliases", id="aliases"),
        pytest.param("f.yml", "[" * DEEP + "]" * DEEP, "nested", id="deep YAML"),
        pytest.param("f.json", "[" * 100_000, "nested", id="very deep JSON"),
        pytest.param("f.json", "[" * DEEP + "]" * DEEP, "nested", id="deep JSON"),
        pytest.param(
            "f.html", f'<script type="application/ld+json">{"[" * 9999}</script>', "nested", id="deep JSON-LD"
        ),
        pytest.param("f.csv", "question,answer\n" + "a" * (limits.LINE_CHARS + 1), "line 2 is longer", id="line"),
        pytest.param("f.csv", 'question,answer\n"' + "a\n" * limits.LINE_CHARS, "row 2: a cell is over", id="cell"),
        pytest.param("f.csv", "text,key\n" + "a,b\n" * (limits.WORDINGS + 1), "rows of wordings", id="rows"),
        pytest.param("f.csv", "text,answer\na," + "b" * (limits.ANSWER_CHARS + 1), "row 2: .* answer", id="answer"),
        pytest.param("f.csv", "text,key\na," + "b" * (limits.NAME_CHARS + 1), "row 2: .* key", id="key"),
    ],
)
def test_input_past_a_limit_is_refused(saved, name, content, message):
    with pytest.raises(TooLarge, match=message):
        read_faqs([saved(name, content)])


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx", "f.json", "f.yml", "f.md", "f.qna", "f.html"])
def test_a_large_file_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(TooLarge, match="larger than"):
        read_faqs([tmp_path / name])


def test_a_zip_that_inflates_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    path = saved("f.xlsx", {"A": [["text"], ["hi"]]})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2**20)
    with pytest.raises(TooLarge, match="unpacks to more"):
        list(read_messages(path))


def test_a_sheet_with_one_far_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["AZ1000000"] = "text"
    book.save(tmp_path / "f.xlsx")
    with pytest.raises(TooLarge, match="spans over"):
        list(read_messages(tmp_path / "f.xlsx"))


def test_modest_aliases_and_nesting_are_read(saved):
    text = "faqs:\n- {key: a, question: a, tags: &pro {plan: pro}}\n- {key: b, question: b, tags: *pro}\n"
    assert [faq.tags for faq in read_faqs([saved("f.yml", text)]).faqs] == [{"plan": "pro"}] * 2
    nested = json.loads("[" * (limits.NESTING - 1) + "]" * (limits.NESTING - 1))
    assert read_faqs([saved("f.json", json.dumps({"faqs": [{"key": "a", "question": "a"}], "x": nested}))]).faqs


@pytest.mark.parametrize("text", ["faqs: &a [*a]", "[" * 100_000], ids=["holds itself", "very deep"])
def test_endless_yaml_is_refused(saved, text):
    with pytest.raises(InvalidInput, match=r"recursive|nest"):
        read_faqs([saved("f.yml", text)])
