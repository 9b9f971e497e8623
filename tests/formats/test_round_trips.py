import csv
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import tags_text
from faqcluster.formats.faqs import EXPORT_FORMATS, read_faqs, write_faqs
from faqcluster.formats.tabular import TABLE_FORMATS, write_table
from faqcluster.records import FaqList, FaqRecord
from tests.formats.logs import read_messages

AWKWARD = [
    "=1+1",
    "'=x",
    "''+1",
    "-2",
    "@a",
    "<script>",
    "{name}",
    "{{x}}",
    "${HOME}",
    "NA",
    "null",
    "007",
    "no",
    "1e3",
]
AWKWARD += [
    "#N/A",
    "_x0041_",
    "[a](b)",
    "/greet",
    '"a" b',
    "a\\nb",
    "a\n\n## b?\n```",
    "-->",
    "Q: a",
    "a\x85\u2028b",
    "€1",
]
PIECES = st.sampled_from([*AWKWARD, *"\n\r\t ,;|\"'=#*`\\"]) | st.text(st.characters(codec="utf-8"), max_size=5)
ANY_TEXT = st.lists(PIECES, min_size=1, max_size=4).map("".join).filter(str.strip)
# As stored FAQs are: trimmed, and with one kind of line end.
TEXT = ANY_TEXT.map(str.strip).filter(lambda text: "\r\n" not in text)


def faq(key, wordings, answer, tags=None, draft=False):
    return FaqRecord(wordings[0], wordings, answer, key, tags or {}, draft)


FAQS = st.builds(
    FaqList,
    st.lists(
        st.builds(
            faq,
            TEXT.filter(lambda key: key.lower() != "oos"),
            st.lists(TEXT, min_size=1, max_size=3, unique=True),
            st.none() | TEXT,
            st.dictionaries(TEXT, TEXT, max_size=2),
            st.booleans(),
        ),
        max_size=3,
        unique_by=lambda faq: faq.key,
    ),
    st.lists(TEXT, min_size=1, max_size=2, unique=True),
)


def by_key(faqs):
    return {faq.key: replace(faq, source="", place="", main_questions=None) for faq in faqs}


@pytest.mark.parametrize("format", EXPORT_FORMATS)
@given(faqs=FAQS)
@example(faqs=FaqList([faq(text, [text], text, {text: text}) for text in AWKWARD], AWKWARD))
def test_exported_faqs_come_back_the_same(tmp_path_factory, format, faqs):
    path = tmp_path_factory.getbasetemp() / f"faqs.{'yml' if format == 'rasa' else format}"
    write_faqs(faqs, path, format)
    found = read_faqs([path])
    assert by_key(found.faqs) == by_key(faq for faq in faqs.faqs if not (faq.draft and format == "rasa"))
    assert sorted(found.counter_examples) == sorted(faqs.counter_examples)


@pytest.mark.parametrize("format", TABLE_FORMATS)
@given(texts=st.lists(ANY_TEXT, max_size=4), tags=st.dictionaries(TEXT, TEXT, max_size=2))
@example(texts=AWKWARD, tags={})
def test_exported_messages_come_back_the_same(tmp_path_factory, format, texts, tags):
    path = tmp_path_factory.getbasetemp() / f"messages.{format}"
    time = datetime(2025, 3, 4, 5, 6, 7, 890, UTC)
    rows = [["007", time, None, text, tags_text(tags), 0.5] for text in texts]
    write_table(path, ["id", "time", "sender", "text", "tags", "confidence"], rows)
    found = [(m.id, m.sent_at, m.sender, m.text, m.tags) for m in read_messages(path)]
    assert found == [("007", time, None, text, tags) for text in texts]


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
def test_the_own_format_loses_nothing_and_is_stable(tmp_path, name):
    first = FaqRecord("a", ["a", "b"], "x\ny", "k", approved=["b"], source=name, follow_ups=["j"], context_only=True)
    second = faq("j", ["c"], None)
    write_faqs(FaqList([first, second], ["y", "x"]), tmp_path / name)
    found = read_faqs([tmp_path / name])
    assert replace(found.faqs[1], place="") == first
    write_faqs(found, tmp_path / f"again.{name}")
    assert (tmp_path / f"again.{name}").read_bytes() == (tmp_path / name).read_bytes()


def test_no_cell_is_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1", "＝1"]
    write_table(tmp_path / "t.csv", ["=a"], [[text] for text in formulas] + [[-1]])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert [cell for (cell,) in csv.reader(stream)] == [f"'{text}" for text in ["=a", *formulas]] + ["-1"]
    write_table(tmp_path / "t.xlsx", ["=a"], [[text] for text in formulas])
    assert {cell.data_type for (cell,) in openpyxl.load_workbook(tmp_path / "t.xlsx").active} == {"s"}


def test_markdown_export_runs_no_html(tmp_path):
    from markdown_it import MarkdownIt

    write_faqs(FaqList([faq("--><script>", ["<script>"], "<script>")]), tmp_path / "f.md")
    assert "<script>" not in MarkdownIt().render((tmp_path / "f.md").read_text())


def test_rasa_export_says_what_rasa_cannot_do(tmp_path):
    faqs = [faq("a", ["a"], "A", draft=True), faq("b", ["b"], "B", {"plan": "pro"}), faq("c", ["c"], None)]
    assert len(write_faqs(FaqList(faqs), tmp_path / "f.yml", "rasa")) == 3


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_a_failed_export_leaves_the_old_file(tmp_path, format):
    def rows():
        yield ["one"]
        raise InvalidInput("stopped")

    path = tmp_path / f"t.{format}"
    path.write_text("old")
    with pytest.raises(InvalidInput, match="stopped"):
        write_table(path, ["text"], rows())
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_export_to_standard_output_or_to_a_missing_folder(tmp_path, capfd):
    write_table(Path("-"), ["text"], [["one"]], "jsonl")
    assert json.loads(capfd.readouterr().out) == {"text": "one"}
    with pytest.raises(InvalidInput, match="Cannot write"):
        write_table(tmp_path / "missing" / "t.csv", ["text"], [])
