import io
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime
from pathlib import Path

import pytest

from faqcluster.errors import InvalidInput
from faqcluster.formats.messages import read_labelled, read_questions, read_texts
from faqcluster.records import Labelled, Message
from tests.formats.logs import read_messages

TEN = datetime(2025, 3, 14, 10, tzinfo=UTC)


def texts(path, **options):
    return [message.text for message in read_messages(path, **options)]


def log(saved, *times):
    return saved("log.csv", "time,text\n" + "".join(f'"{time}",hi\n' for time in times))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "Message ID,User_ID,Created At,Message,tags,label\n1,7.0,2025-03-14 10:00,NA,plan=pro,x\n"),
        ("log.tsv", "Chat log\n\nid\tsender\tDate\tTime\ttext\ttags\n1\t7\t14.03.2025\t10:00\tNA\tplan=pro\n"),
        ("log.ndjson", '\n{"id": 1, "user": 7, "ts": 1741946400, "text": "NA", "tags": {"plan": "pro"}}\n'),
        ("log.json", '[\n{"id": 1, "user": 7, "ts": 1741946400000, "text": "NA", "tags": {"plan": "pro"}}]'),
        (
            "log.xlsx",
            {"Log": [["id", "from", "time", "text", "tags"], [1, 7, datetime(2025, 3, 14, 10), "NA", "plan=pro"]]},
        ),
    ],
)
def test_a_log_in_each_format(saved, name, content):
    assert list(read_messages(saved(name, content))) == [Message("NA", "7", {"plan": "pro"}, "1", sent_at=TEN)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Why €1?", "It’s late", "£5", "Où ? À côté", "Não sei", "Écoute"])
def test_short_files_are_decoded_right(saved, text, encoding):
    assert texts(saved("log.txt", text, encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_first_accent_may_come_late_in_a_large_file(saved, encoding):
    assert texts(saved("log.txt", ("a" * 999 + "\n") * 2500 + "café", encoding))[-1] == "café"


def test_one_column_is_never_split(saved):
    lines = ["well, hello; there", "a,b;c", '"Pending" is what, please?', "a|b\tc"]
    assert texts(saved("log.csv", "\n".join(["text", *lines, '"quoted, this"']))) == [*lines, "quoted, this"]
    assert texts(saved("log.txt", "\r\n".join(["text", *lines]))) == ["text", *lines]


@pytest.mark.parametrize("title", ["Messages\n", "Exported on:,Monday\n\n", "Chats, this week\n\n"])
@pytest.mark.parametrize("table", ["text\nhi\nquestion\n", "channel,text\nweb,hi\nweb,question\n"])
def test_a_title_above_a_header_with_one_known_name(saved, title, table):
    assert texts(saved("log.csv", title + table)) == ["hi", "question"]


def test_a_field_may_first_appear_late(saved):
    messages = read_messages(saved("log.jsonl", '"hi"\n' * 100 + '{"text": "hi", "sender": "u1"}'))
    assert [message.sender for message in messages] == [None] * 100 + ["u1"]


@pytest.mark.parametrize("content", ["hi, you\n", 'text,user\n"hi, you",u1\n', '{"text": "hi, you"}\n'])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert texts(Path("-")) == ["hi, you"]


def test_rows_without_text_are_counted_in_one_note(saved):
    notes = []
    assert texts(saved("log.csv", "sender,text\n" + "u1,\n" * 12 + "\n,\nu1,hi\nu1,hi\n"), notes=notes) == ["hi", "hi"]
    assert notes == ["log.csv, rows 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 2 more: no text, so skipped."]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "one\n \ntwo\n\n"), ("a.csv", "id,text\n1,one\n\n2,\n,\n3,two\n"), ("a.csv", 'text\none\n\n""\ntwo\n')],
)
def test_a_blank_text_keeps_its_place_where_results_line_up_with_rows(saved, name, content):
    path = saved(name, content)
    assert [message.text for message in read_questions(path)] == read_texts(path).texts == ["one", "", "two"]


@pytest.mark.parametrize(
    "time",
    [
        *["2025-03-14T10:00:00Z", "2025-03-14 15:30+0530", "2025-03-14 10:00:00 UTC", "2025-03-14 12:00 GMT+2"],
        *[
            "2025/3/14 10:00",
            "14/03/2025 10:00",
            "3/14/25 10:00 AM",
            "3/14/2025, 5:00:00 AM EST",
            "14.03.2025 11:00 CET",
        ],
        *["14 March 2025 10:00", "Fri, 14 Mar 2025 06:00:00 -0400", "14-Mar-25 10:00", "10:00 14/03/2025"],
        *["Fri Mar 14 2025 11:00:00 GMT+0100 (Central European Standard Time)", "2025-03-14 11:00 Europe/Berlin"],
        *["1741946400", "1741946400000", "1741946400.000", "20250314100000", "45730.416666667", "2025年3月14日 10:00"],
    ],
)
def test_spellings_of_a_time(saved, time):
    (message,) = read_messages(log(saved, time))
    assert (message.sent_at, message.sent_at.tzinfo) == (TEN, UTC)


@pytest.mark.parametrize("timezone", ["Europe/Berlin", "+01:00", "UTC+1"])
def test_the_timezone_is_for_times_that_name_none(saved, timezone):
    path = log(saved, "2025-03-14 11:00", "2025-03-14 10:00Z", "1741946400", "N/A", "")
    assert [message.sent_at for message in read_messages(path, timezone=timezone)] == [TEN, TEN, TEN, None, None]


@pytest.mark.parametrize(("last", "month"), [("13/02/2025", 2), ("02/13/2025", 1)])
def test_the_last_row_settles_day_and_month_for_the_first(saved, last, month):
    messages = read_messages(log(saved, *["01/02/2025"] * 500, last))
    assert next(messages).sent_at.month == month


def test_an_option_settles_day_and_month(saved):
    path = log(saved, "01/02/2025 12:30 am")
    assert next(read_messages(path, day_first=True)).sent_at == datetime(2025, 2, 1, 0, 30, tzinfo=UTC)
    assert next(read_messages(path, day_first=False)).sent_at == datetime(2025, 1, 2, 0, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["01/01/2025", "01/02/2025"], {}, "row 3: in '01/02/2025' .* --day-first or --month-first"),
        (["13/02/2025", "02/13/2025"], {}, "day comes first in log.csv, row 2 .* month does in log.csv, row 3"),
        (["13/02/2025"], {"day_first": False}, "row 2: '13/02/2025' has no month 13"),
        (["01 02 2025"], {}, "row 2: .* is not a date"),
        (["2025-02-30"], {}, "row 2: '2025-02-30' is not a date"),
        (["2025-13-02"], {}, "is not a date"),
        (["10:30"], {}, "is not a date"),
        (["March 2025"], {}, "is not a date"),
        (["my secret is 12"], {}, "row 2: the time is not a date"),
        (["2025-03-14 10:00 IST"], {}, "row 2: the zone 'IST' .* --timezone"),
        (["2025-03-14"], {"timezone": "Mars/Olympus"}, "time zone is unknown"),
    ],
)
def test_a_time_is_never_guessed(saved, times, options, message):
    with pytest.raises(InvalidInput, match=message):
        list(read_messages(log(saved, *times), **options))


def test_errors_quote_no_message(saved):
    for name, content in [("a.csv", "my secret,u1\n"), ("a.jsonl", '{"text": "hi"}\nmy secret\n')]:
        with pytest.raises(InvalidInput, match=r"--column text=HEADER|line 2") as raised:
            texts(saved(name, content))
        assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("name", "head", "row"), [("a.csv", "text\n", "{}\n"), ("a.jsonl", "", '{{"text": "{}"}}\n')])
def test_a_log_is_streamed(saved, name, head, row):
    path = saved(name, head + row.format("a" * 2000) * 10_000)
    tracemalloc.start()
    count = sum(1 for _ in read_messages(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10_000
    assert peak < path.stat().st_size / 2


def test_reading_a_log_loads_no_heavy_library(saved):
    script = (
        "import sys, pathlib, faqcluster.formats.faqs, faqcluster.formats.transcripts as t;"
        f"list(t.read_log(t.File(pathlib.Path({str(log(saved, '2025-03-14'))!r}), 'log.csv')));"
        "print({'numpy', 'openpyxl', 'yaml', 'dateutil', 'markdown_it', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_labelled_messages(saved):
    path = saved("a.csv", "Text,Intent,tags\nwhere is it,007,plan=pro\na joke,oos,\n")
    assert read_labelled(path) == [Labelled("where is it", "007", {"plan": "pro"}), Labelled("a joke", "oos")]
    for content, message in [("text\nhi\n", "no label column"), ("text,label\nhi,\n", "row 2 has no label")]:
        with pytest.raises(InvalidInput, match=message):
            read_labelled(saved("b.csv", content))


def test_texts_keep_their_rows(saved):
    found = read_texts(saved("a.xlsx", {"A": [["n", "text"], [1, "one"]], "B": [["text", "label"], ["two", "b"]]}))
    assert (found.texts, found.labels) == (["one", "two"], ["", "b"])
    assert [found.header, *found.rows] == [["n", "text", "label"], ["1", "one", ""], ["", "two", "b"]]
    assert read_texts(saved("a.txt", "one\n")).labels is None


def test_a_folder_has_a_text_a_file_and_a_label_a_subfolder(saved, tmp_path):
    for name in ["news/sport/1.txt", "news/tech/1.txt", "news/README.TXT", "news/.git/a.txt", "news/tech/a.png"]:
        saved(name, f"{name}\n\nIt costs £5", "cp1252")
    found = read_texts(tmp_path / "news")
    assert (found.texts, found.labels) == (
        ["news/sport/1.txt\n\nIt costs £5", "news/tech/1.txt\n\nIt costs £5"],
        ["sport", "tech"],
    )
