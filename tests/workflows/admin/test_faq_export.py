"""Download, edit and upload, in every format that is exported."""

import csv
from pathlib import Path

import openpyxl
import pytest

from faqcluster import FaqBot
from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import EXPORT_FORMATS
from faqcluster.records import Change
from tests.support import write_csv

HEADER = "key,question,answer,tags"
SHEET = [
    ("track", "Where is my order?", "See Orders.", "shop=uk"),
    ("track", "a parcel is late", "", ""),
    ("track", "order stauts", "", ""),
    ("hours", "When are you open?", "From 9 to 5.", ""),
    ("oos", "Tell me a joke", "", ""),
    ("oos", "Sing a song", "", ""),
]
every_format = pytest.mark.parametrize("format", EXPORT_FORMATS)
on_sqlite = pytest.mark.parametrize("db", ["sqlite"], indirect=True)


@pytest.fixture
def bot(bot):
    load_sheet(bot)
    return bot


def load_sheet(bot, rows=SHEET, **options):
    return bot.faqs.import_files(write_csv("sheet.csv", HEADER, rows), **options)


def download(bot, format="csv", name="download"):
    path = Path(f"{name}.{'yml' if format == 'rasa' else format}")
    bot.faqs.export(path, format)
    return path


def retype(path, old, new):
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        for cell in (cell for row in book.active for cell in row if cell.value):
            cell.value = cell.value.replace(old, new)
        book.save(path)
    else:
        assert old.encode() in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def edit_rows(path, change):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        rows = change(list(csv.DictReader(stream)))
    write_csv(path, ",".join(rows[0]), [list(row.values()) for row in rows])


def without(*questions):
    return lambda rows: [row for row in rows if row["question"] not in questions]


def state(bot):
    return bot.faqs.list(), bot.faqs.counter_examples()


@on_sqlite
@every_format
def test_an_untouched_download_changes_nothing_whatever_happened_since(bot, format):
    bot.faqs.add("Is there a sale?", "Line one.\r\n<b>Two</b><br>", key="sale", wordings=["=1+1"])
    bot.faqs.add("Secret?", "Not yet.", key="secret")
    bot.faqs.edit("secret", draft=True)
    bot.faqs.edit("sale", follow_ups=["secret", "hours"], context_only=True)
    path = download(bot, format)
    assert bot.faqs.import_files(path, prune=True).changes == {}
    bot.faqs.edit("track", new_key="orders", answer="Ask us.", add_wordings=["new"], remove_wordings=["order stauts"])
    bot.faqs.remove("hours")
    bot.faqs.add("Gift cards?", "Yes.")
    bot.faqs.edit_counter_examples(add=["Dance"], remove=["Sing a song"])
    before = state(bot)
    report = bot.faqs.import_files(path, prune=True)
    assert (report.changes, report.conflicts, state(bot)) == ({}, [], before)


@on_sqlite
@every_format
def test_exactly_what_was_edited_changes(bot, format):
    bot.faqs.edit("hours", answer="From 8 to 6.", add_wordings=["opening times"], by="ann")
    bot.faqs.edit("track", remove_wordings=["a parcel is late"])
    path = download(bot, format)
    bot.faqs.edit("hours", question="Opening hours?", by="bob")
    for old, new in [
        ("From 8 to 6.", "From 7 to 7."),
        ("opening times", "Opening times"),
        ("order stauts", "a parcel is late"),
        ("Where is my order?", "Where is my parcel?"),
        ("Sing a song", "Write a poem"),
    ]:
        retype(path, old, new)
    preview = bot.faqs.import_files(path, dry_run=True)
    assert Change("answer", "From 8 to 6.", "From 7 to 7.") in preview.changes["hours"]
    report = bot.faqs.import_files(path)
    assert (report.changes, report.conflicts, report.removed_wordings) == (preview.changes, [], 3)
    assert {faq.question: (faq.answer, faq.tags, sorted(faq.wordings)) for faq in bot.faqs.list()} == {
        "Opening hours?": ("From 7 to 7.", {}, ["Opening hours?", "Opening times", "When are you open?"]),
        "Where is my parcel?": ("See Orders.", {"shop": "uk"}, ["Where is my parcel?", "a parcel is late"]),
    }
    assert bot.faqs.counter_examples() == ["Tell me a joke", "Write a poem"]
    assert bot.faqs.import_files(path).changes == {}


@on_sqlite
@every_format
def test_follow_ups_survive_an_export_to_another_bot(bot, format):
    bot.faqs.edit("hours", context_only=True)
    bot.faqs.edit("track", follow_ups=["hours"])
    with FaqBot("other.db") as other:
        other.faqs.import_files(download(bot, format))
        assert {faq.key: (faq.follow_ups, faq.context_only) for faq in other.faqs.list()} == {
            "hours": ([], True),
            "track": (["hours"], False),
        }


def test_two_admins_edit_the_same_download(bot):
    anns, bobs = download(bot, name="ann"), download(bot, name="bob")
    for old, new in [("See Orders.", "First."), ("First.", "See Orders."), ("See Orders.", "Ann's.")]:
        retype(anns, old, new)
        assert bot.faqs.import_files(anns, by="ann").changed == ["track"]
    assert bot.faqs.import_files(bobs, by="bob").changes == {}
    retype(bobs, "See Orders.", "Bob's.")
    retype(bobs, "From 9 to 5.", "Always.")
    report = bot.faqs.import_files(bobs, by="bob")
    assert (report.changed, report.conflicts, bot.faqs.show("track").answer) == (["hours"], ["track"], "Ann's.")
    assert "the answer of 'track'" in report.notes[0]
    assert bot.faqs.import_files(bobs, by="bob", overwrite=True).changed == ["track"]


@on_sqlite
def test_an_edit_of_an_faq_that_was_removed_since_is_a_conflict(bot):
    path = download(bot)
    bot.faqs.remove("hours")
    retype(path, "From 9 to 5.", "Always.")
    assert bot.faqs.import_files(path).conflicts == ["hours"]
    assert bot.faqs.import_files(path, overwrite=True).changed == ["hours"]


@on_sqlite
@pytest.mark.parametrize("as_first_release", [False, True])
def test_an_upload_keeps_the_questions_the_protection_of_edits_and_the_sources(bot, as_first_release):
    bot.faqs.import_files(write_csv("other.csv", HEADER, [("gifts", "Gift cards?", "We have some.", "")]))
    bot.faqs.edit("hours", answer="From 8 to 6.")
    path = download(bot)
    edit_rows(path, lambda rows: sorted(rows, key=lambda row: row["question"], reverse=True))
    if as_first_release:
        edit_rows(path, lambda rows: [dict(list(row.items())[:5]) for row in rows])
    assert bot.faqs.import_files(path).changes == {}
    report = load_sheet(bot, prune=True)
    assert (report.conflicts, report.changes) == (["hours"], {})


@on_sqlite
def test_rows_are_deleted_copied_moved_and_added(bot):
    def change(rows):
        hours, track, late, _, joke, _ = rows
        new = dict.fromkeys(hours, "") | {"question": "Gift cards?", "answer": "We have some.", "follow_ups": "times"}
        renamed = {"key": "times"}
        return [track | {"question": "a copied row"}, track, hours | renamed, late | renamed, joke, new]

    path = download(bot)
    edit_rows(path, change)
    report = bot.faqs.import_files(path)
    assert (report.added, report.changed, report.removed_counter_examples) == (["gift_cards"], ["track", "times"], 1)
    assert [(faq.key, faq.question, faq.wordings[1:], faq.follow_ups) for faq in bot.faqs.list()] == [
        ("track", "Where is my order?", ["a copied row"], []),
        ("times", "When are you open?", ["a parcel is late"], []),
        ("gift_cards", "Gift cards?", [], ["times"]),
    ]
    assert bot.faqs.import_files(path).changes == bot.faqs.import_files(path, by="another").changes == {}
    load_sheet(bot)  # the owner's sheet brings back nothing that the upload removed
    assert ("order stauts" in bot.faqs.show("track").wordings, bot.faqs.counter_examples()) == (
        False,
        ["Tell me a joke"],
    )


@on_sqlite
def test_the_mark_chooses_the_question(bot):
    path = download(bot)
    edit_rows(path, lambda rows: [row | {"main_question": "yes" * ("late" in row["question"])} for row in rows])
    assert bot.faqs.import_files(path).changes == {"track": [Change("question", SHEET[0][1], "a parcel is late")]}


@on_sqlite
def test_a_deleted_column_or_question_row_clears_nothing_but_an_emptied_cell_does(bot):
    path = download(bot)
    edit_rows(path, lambda rows: [{name: cell for name, cell in row.items() if name != "tags"} for row in rows])
    assert bot.faqs.import_files(path).changes == {}
    edit_rows(path, without("Where is my order?"))
    retype(path, "From 9 to 5.", "")
    report = bot.faqs.import_files(path)
    assert report.changes == {"hours": [Change("answer", "From 9 to 5.", None)]}
    assert "'track' keeps its question and answer" in report.notes[0]


@on_sqlite
def test_an_export_without_its_keys_is_refused(bot):
    path = download(bot)
    retype(path, "key,", "ï»¿key,")  # as a spreadsheet leaves it after opening the file in another encoding
    with pytest.raises(InvalidInput, match="lost its header 'key'"):
        bot.faqs.import_files(path)


@on_sqlite
def test_whole_faqs_go_only_with_prune(bot):
    path = download(bot)
    bot.faqs.add("Gift cards?", "Yes.")
    edit_rows(path, without("When are you open?", "Tell me a joke", "Sing a song"))
    report = bot.faqs.import_files(path)
    assert report.changes == {}
    assert "no longer has 1 FAQ and 2 counter-examples" in report.notes[0]
    report = bot.faqs.import_files(path, prune=True)
    assert (report.removed, report.removed_counter_examples) == (["hours"], 2)


@on_sqlite
def test_a_section_is_added_to_markdown_and_an_answer_with_odd_line_ends_is_edited(bot):
    bot.faqs.edit("hours", answer="From 9\rto 5.")
    path = download(bot, "md")
    path.write_text(path.read_text().replace("\nto 5.", "\nto 6.") + "\n## Gift cards?\n\nWe have some.\n")
    report = bot.faqs.import_files(path)
    assert (report.added, bot.faqs.show("hours").answer) == (["gift_cards"], "From 9\nto 6.")


@on_sqlite
def test_another_databases_export_is_an_ordinary_file(bot):
    with FaqBot("other.db") as other:
        load_sheet(other, [("hours", "When are you open?", "Never.", ""), *SHEET[:3], *SHEET[4:]])
        path = download(other)
    bot.faqs.edit("hours", answer="From 8 to 6.")
    assert bot.faqs.import_files(path).conflicts == ["hours"]
