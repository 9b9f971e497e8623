import openpyxl
import pytest

from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import read_faqs

ROWS = 'Where is the café?{0}"It’s next door, for €1;\nring first."{1}Can I pay later?{0}Within a week.{1}'
TABLE = "question,answer\n" + ROWS.format(",", "\n")
EXPECTED = [
    (None, ["Where is the café?"], "It’s next door, for €1;\nring first."),
    (None, ["Can I pay later?"], "Within a week."),
]


def contents(found):
    return [(faq.key, faq.wordings, faq.answer) for faq in found.faqs]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\r\n"),
        "Question;Answer\r" + ROWS.format(";", "\r"),
        " QUESTION \t ANSWER \n" + ROWS.format("\t", "\n\n"),
        '"Question"|"Answer"\n' + ROWS.format("|", "\n"),
        "question, answer\n" + ROWS.format(", ", "\n"),
        "question,answer,\n" + ROWS.format(",", ",\n,,\n"),
        "sep=;\nFrage;Antwort\n" + ROWS.format(";", "\n"),
        "Questions\nExported on:,Monday\n\n" + TABLE,
        "Questions, answers and more\n" + TABLE,
        "question;answer;Notes, if any\n" + ROWS.format(";", "\n"),
        ROWS.format("\t", "\n"),
        TABLE + TABLE,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text, encoding):
    assert contents(read_faqs([saved("faqs.CSV", text, encoding)])) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "question", "answer"),
    [
        ("cp1250", "Kde je moje objednávka?", "Přijde ve čtvrtek."),
        ("cp1250", "Hol a rendelésem?", "Hétfőn érkezik, bővebben a fiókban."),
        ("cp1251", "Где мой заказ?", "В пути."),
        ("cp1252", "Où est le café?", "À côté."),
        ("cp1252", "Price?", "€1"),
        ("cp1252", "Price?", "£1"),
        ("cp1254", "Siparişim nerede?", "Kargoya verildi, yarın ulaşır."),
        ("cp932", "注文はどこですか", "明日届きます。"),
        ("mac-roman", "Où est le café?", "À côté."),
        ("utf-8", "Price?", "€1"),
        ("utf-16-le", "Where?", "Here."),
    ],
)
def test_every_letter_of_a_code_page_is_read(saved, encoding, question, answer):
    path = saved("f.csv", f"question;answer\r\n{question};{answer}\r\n", encoding)
    assert contents(read_faqs([path])) == [(None, [question], answer)]


def test_rows_that_share_a_key_are_one_faq_and_oos_rows_are_counter_examples(saved):
    found = read_faqs([saved("f.csv", "text,label\nwhere is it,007\ntell a joke,oos\nis it late,007\nhi,Say Hi!\n")])
    assert contents(found) == [("007", ["where is it", "is it late"], None), ("Say Hi!", ["hi"], None)]
    assert found.counter_examples == ["tell a joke"]
    assert not any(faq.draft for faq in found.faqs)
    assert (found.faqs[1].source, found.faqs[1].place) == ("f.csv", "f.csv, row 5")


def test_rows_that_share_an_answer_are_one_faq_unless_it_is_a_mere_yes_or_their_tags_differ(saved):
    table = """question,answer,tags
hi,Hello!,
good day,Hello!,
hi there,Hello!,plan=pro; region=eu
Is it free?,"Yes, it is.",
Is it safe?,"Yes, it is.",
"""
    found = read_faqs([saved("f.csv", table)])
    assert [faq.wordings for faq in found.faqs] == [["hi", "good day"], ["hi there"], ["Is it free?"], ["Is it safe?"]]
    assert found.faqs[1].tags == {"plan": "pro", "region": "eu"}


def test_a_key_joins_rows_across_files_and_takes_its_answer_from_any(saved):
    paths = [saved("a.csv", "key,question\nk,one\n"), saved("b.csv", "key,question,answer\nk,two,Both.\n")]
    assert contents(read_faqs(paths)) == [("k", ["one", "two"], "Both.")]


@pytest.mark.parametrize(("row", "cause"), [("k,two,B,", "another answer"), ("k,two,A,plan=free", "other tags")])
def test_rows_that_disagree_under_one_key_are_refused(saved, row, cause):
    with pytest.raises(InvalidInput, match=f"f.csv, row 3: 'k' has {cause} than in f.csv, row 2"):
        read_faqs([saved("f.csv", f"key,question,answer,tags\nk,one,A,plan=pro\n{row}\n")])


def test_no_row_is_dropped_without_a_note(saved):
    table = "Our FAQ\nkey,question,answer,tags\n,,An answer alone,\n,Unanswered?,,\nk,one,A,billing\nK,two,B,\n"
    found = read_faqs([saved("f.csv", table)])
    assert [faq.draft for faq in found.faqs] == [True, False, False]
    for expected in ["header is row 2", "row 3: skipped", "row 4: a draft", "row 5: its tags", "'K' and 'k'"]:
        assert sum(expected in note for note in found.notes) == 1


def test_columns_can_be_named_and_left_out(saved):
    path = saved("f.csv", "Intent,What they ask,Text\nshop,one,First\nshop,two,Second\n")
    found = read_faqs([path], columns={"question": "what they ask", "answer": "Text", "key": ""})
    assert contents(found) == [(None, ["one"], "First"), (None, ["two"], "Second")]
    with pytest.raises(InvalidInput, match="no column 'Reply'"):
        read_faqs([path], columns={"answer": "Reply"})
    with pytest.raises(InvalidInput, match="no role 'colour'"):
        read_faqs([path], columns={"colour": "Text"})


def test_a_category_is_a_key_only_where_there_are_no_answers(saved):
    assert read_faqs([saved("a.csv", "text,category\none,c\n")]).faqs[0].key == "c"
    assert len(read_faqs([saved("b.csv", "question,answer,category\none,First,c\ntwo,Second,c\n")]).faqs) == 2


def test_a_cell_may_list_more_wordings(saved):
    path = saved("f.jsonl", '{"question": "one", "wordings": ["one", "two"], "answer": "Both."}\n')
    assert contents(read_faqs([path])) == [(None, ["one", "two"], "Both.")]


def test_qna_maker_export(saved):
    rows = [
        ["Question", "Answer", "Source", "Metadata", "IsContextOnly", "Prompts", "QnaId"],
        ['"Pending" means what?', r"Not yet.\n\nWait.", "Editorial", "plan:pro|area:eu", "False", '[{"qnaId":2}]', "1"],
        ["still pending", r"Not yet.\n\nWait.", "Editorial", "plan:pro|area:eu", "False", "[]", "1"],
        ["How long?", r"Not yet.\n\nWait.", "Editorial", "", "True", "[]", "2"],
        ["Contents", "", "Editorial", "", "False", "[]", "3"],
    ]
    path = saved("kb.tsv", "\n".join(map("\t".join, rows)))
    found = read_faqs([path])
    assert contents(found)[0] == (None, ['"Pending" means what?', "still pending"], "Not yet.\n\nWait.")
    assert [(f.external_id, f.draft, f.context_only, f.follow_ups, f.tags) for f in found.faqs] == [
        ("1", False, False, ["2"], {}),
        ("2", False, True, [], {}),
        ("3", True, False, [], {}),
    ]
    assert read_faqs([path], metadata_tags=True).faqs[0].tags == {"plan": "pro", "area": "eu"}


def test_backslashes_are_text_in_other_tables(saved):
    assert read_faqs([saved("f.tsv", "question\tanswer\nWhere?\tIn C:\\new\n")]).faqs[0].answer == "In C:\\new"


@pytest.mark.parametrize("title", ["", "Our intents\n\n", "sep=,\n"])
def test_watson_intents_have_no_header(saved, title):
    found = read_faqs([saved("intents.csv", title + '"well, hi; there",greet\nquestion,ask\nhello,greet\n')])
    assert contents(found) == [("greet", ["well, hi; there", "hello"], None), ("ask", ["question"], None)]


def test_a_workbook_gives_the_faqs_of_each_sheet_that_has_some(saved):
    sheets = {
        "About": [["Ask the shop for changes"]],
        "Shop": [
            [],
            [None, "Our FAQ"],
            [None, "Key", "Question", "Answer"],
            [None, 7, "one", "Both."],
            [None, 7, "two"],
        ],
        "Merged": [[], [None, "Question", "Answer"], [None, "three", "Shared."], [None, "four"], [None, "five", 12]],
        "Old": [["Question", "Answer"], ["six", "Outdated."]],
    }
    path = saved("f.xlsx", sheets)
    book = openpyxl.load_workbook(path)
    book["Merged"].merge_cells("C3:C4")
    book["Old"].sheet_state = "hidden"
    book.save(path)
    found = read_faqs([path])
    assert contents(found) == [
        ("7", ["one", "two"], "Both."),
        (None, ["three", "four"], "Shared."),
        (None, ["five"], "12"),
    ]
    assert found.faqs[0].place == "f.xlsx, sheet Shop, row 4"
    assert all(any(f"sheet {name}" in note for note in found.notes) for name in ("About", "Old"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.csv", "", "f.csv holds no FAQs"),
        ("f.csv", "question,answer\n", "f.csv holds no FAQs"),
        ("f.csv", "question\nWhere?\n", "no answer or key column"),
        ("f.csv", "Thema,Inhalt\nOur shop,Open all day\n", "--column question=HEADER"),
        ("f.csv", "question,answer\nok,Fine\nWell, where?,Here\n", "f.csv, row 3 has 3 cells"),
        ("f.csv", 'question,answer\nok,Fine\nWhere?,"Here\nWhen?,Now\n', "f.csv, row 3: a cell opens with a quote"),
        ("f.csv", bytes(range(256)) * 4, "f.csv is not text"),
        ("f.xlsx", "question,answer\n", "not an Excel workbook"),
        ("f.docx", "", "no known extension"),
    ],
)
def test_errors_name_the_file_the_row_and_the_cause(saved, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_faqs([saved(name, content)])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"Cannot read .*gone\.csv"):
        read_faqs([tmp_path / "gone.csv"])


@pytest.mark.parametrize("header", ["Customer Question,Our Answer", "Question (EN),Answer (EN)"])
def test_a_header_may_qualify_its_role(saved, header):
    assert contents(read_faqs([saved("faqs.csv", f"{header}\n" + ROWS.format(",", "\n"))])) == EXPECTED


def test_neither_of_two_qualified_headers_is_guessed(saved):
    with pytest.raises(InvalidInput, match="no answer or key column"):
        read_faqs([saved("faqs.csv", "Question,Old answer,New answer\nWhen?,Monday,Friday\n")])
