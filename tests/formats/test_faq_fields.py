"""One reader for the records of JSON, YAML, XML and tables."""

import json

import pytest

from faqcluster.formats.faqs import read_faqs
from tests.support import CASES

Q1, A1, Q2, A2 = "Is it free?", "For members.", "Can I send it back?", "Within 30 days."
RECORDS = [{"question": Q1, "answer": A1}, {"question": Q2, "answer": A2}]
POSTAGE = ("How long does postage take?", "Two to four working days.")
KETTLE = ("Can I send a kettle back?", "Yes, within 30 days.")
TWO = "md_details.md md_html_headings.md md_nbsp.md plain_page.html intents.json chatterbot.yml wrapped_list.json"
RIGHT = {
    **{name: [POSTAGE, KETTLE] for name in [*TWO.split(), "response_field.json"]},
    "md_bold_questions.md": [POSTAGE, ("Do you post to Norway?", "Only in summer."), KETTLE],
    "dialogflow": [POSTAGE],
    "enabled.csv": [POSTAGE, ("Is the winter sale on?", "Everything is half price.")],
    "cp1250.csv": [
        ("Gdzie jest moja przesyłka?", "Sprawdź w zakładce Zamówienia."),
        ("Jak zwrócić towar?", "W ciągu 30 dni."),
    ],
    "cp1251.csv": [("Где мой заказ?", "В разделе «Заказы»."), ("Как вернуть товар?", "В течение 30 дней.")],
}


def pairs(found):
    return [(faq.question, faq.answer) for faq in found.faqs]


def each(form):
    return "".join(form.format(q=record["question"], a=record["answer"]) for record in RECORDS)


@pytest.mark.parametrize("name", RIGHT)
def test_the_cases(name):
    found = read_faqs([CASES / "files" / name])
    assert pairs(found) == RIGHT[name]
    assert [faq.question for faq in found.faqs if faq.draft] == ["Is the winter sale on?"] * (name == "enabled.csv")


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
@pytest.mark.parametrize(
    "document",
    [
        {"questions": RECORDS},
        {"version": 3, "title": "Help", "description": "Our FAQ", "data": {"items": RECORDS}},
        {"faqs": [{"id": n, "title": "Section", "questions": [record]} for n, record in enumerate(RECORDS)]},
        {"Postage": RECORDS[:1], "Returns": RECORDS[1:]},
        {"free": RECORDS[0], "back": RECORDS[1]},
        {Q1: A1, Q2: A2},
        {"question": [Q1, Q2], "answer": [A1, A2]},
        {"question": {"0": Q1, "1": Q2}, "answer": {"0": A1, "1": A2}},
        [["Question", "Answer"], [Q1, A1], [Q2, A2]],
        {"conversations": [[Q1, A1], [Q2, A2, "Thanks."], [Q1, "Not always."]]},
        {"articles": [{"id": 1, "title": Q1, "body": f"<p>{A1}</p>"}, {"id": 2, "title": Q2, "body": A2}]},
        {"intents": [{"intent": "a", "text": [Q1], "responses": [A1]}, {"intent": "b", "text": [Q2], "responses": A2}]},
        {
            "intents": [
                {"tag": "a", "patterns": [Q1], "responses": [A1]},
                {"tag": "b", "patterns": [Q2], "responses": [A2]},
            ]
        },
        [{"Q": Q1, "A": {"text": A1}}, {"prompt": Q2, "completion": A2}],
    ],
)
def test_records_wherever_a_document_keeps_them(saved, name, document):
    assert pairs(read_faqs([saved(name, json.dumps(document))])) == [(Q1, A1), (Q2, A2)]


@pytest.mark.parametrize(
    "items",
    [
        each("<faq id='1'><question>{q}</question>\n<answer>\n  {a}\n</answer></faq>"),
        each("<item question='{q}' answer='{a}'/>"),
        each("<item question='{q}'>{a}</item>"),
        each("<group name='x'><qa><q lang='en'>{q}</q><a><![CDATA[<p>{a}</p>]]></a></qa></group>"),
        each("<faq><questions><question>{q}</question></questions><answer><p>{a}</p></answer></faq>"),
        each("<question>{q}</question><answer>{a}</answer>"),
    ],
)
def test_xml(saved, items):
    path = saved("f.xml", f'<?xml version="1.0" encoding="UTF-8"?>\n<faqs xmlns="urn:shop">{items}</faqs>')
    assert pairs(read_faqs([path])) == [(Q1, A1), (Q2, A2)]


def test_xml_entities_read_no_file(saved):
    entity = f'<!DOCTYPE f [<!ENTITY e SYSTEM "{saved("private.txt", "private").as_uri()}">]>'
    [faq] = read_faqs([saved("f.xml", f"{entity}<f><q>What?</q><a>This: &e;</a></f>")]).faqs
    assert "private" not in faq.answer


def test_sections_may_be_nested_as_deep_as_the_limit_allows(saved):
    document = RECORDS
    for _ in range(23):
        document = [{"title": "Section", "text": "About it.", "children": document}]
    assert pairs(read_faqs([saved("f.json", json.dumps(document))])) == [(Q1, A1), (Q2, A2)]


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
def test_a_code_fence_around_a_document(saved, name):
    assert pairs(read_faqs([saved(name, f"```json\n{json.dumps(RECORDS)}\n```\n")])) == [(Q1, A1), (Q2, A2)]


def test_fields_can_be_named(saved):
    path = saved("f.json", json.dumps({"rows": [{"ask": Q1, "say": A1}]}))
    assert pairs(read_faqs([path], columns={"question": "ask", "answer": "say"})) == [(Q1, A1)]


@pytest.mark.parametrize(
    ("wrap", "dialog", "metadata"),
    [
        (lambda qnas: {"Metadata": {"ProjectName": "x"}, "Assets": {"Qnas": qnas}}, "Dialog", {"plan": "pro"}),
        (lambda qnas: {"qnaDocuments": qnas}, "context", [{"name": "plan", "value": "pro"}]),
    ],
)
def test_azures_json(saved, wrap, dialog, metadata):
    prompts = [{"displayOrder": 0, "qnaId": 8, "qna": None, "displayText": "Returns"}]
    qnas = [
        {"id": 7, "answer": A1, "questions": [Q1, "cost"], "metadata": metadata, dialog: {"prompts": prompts}},
        {"id": 8, "answer": A2, "questions": [Q2], dialog: {"isContextOnly": True, "prompts": []}},
    ]
    found = read_faqs([saved("f.json", json.dumps(wrap(qnas)))], metadata_tags=True)
    assert [(f.external_id, f.wordings, f.tags, f.follow_ups, f.context_only) for f in found.faqs] == [
        ("7", [Q1, "cost"], {"plan": "pro"}, ["8"], False),
        ("8", [Q2], {}, [], True),
    ]
    assert found.notes == []


@pytest.mark.parametrize(
    ("column", "on", "off"),
    [
        ("Enabled", "", "no"),
        ("is_active", "1", "0"),
        ("Active?", "TRUE", "FALSE"),
        ("aktiv", "ja", "nein"),
        ("published", "x", ""),
        ("Status", "Published", "Draft"),
        ("state", "Texas", "archived"),
        ("disabled", "no", "yes"),
    ],
)
def test_a_row_that_is_switched_off_is_a_draft(saved, column, on, off):
    found = read_faqs([saved("f.csv", f"question,answer,{column}\n{Q1},{A1},{on}\n{Q2},{A2},{off}\n")])
    assert [faq.draft for faq in found.faqs] == [False, True]
    assert found.notes == ["f.csv, row 3: a draft, because it is switched off."]


def test_a_switch_reaches_one_row_of_an_faq_or_a_whole_section(saved):
    [faq] = read_faqs([saved("f.csv", "key,question,answer,enabled\nk,old,Old.,no\nk,new,New.,yes\n")]).faqs
    assert (faq.wordings, faq.answer, faq.draft) == (["new"], "New.", False)
    sections = [{"enabled": bool(n), "items": [record]} for n, record in enumerate(RECORDS)]
    assert [faq.draft for faq in read_faqs([saved("f.json", json.dumps(sections))]).faqs] == [True, False]


def test_qnabots_topics_tell_items_with_one_question_apart(saved):
    items = [
        {"qid": "Kettle", "q": ["What is the kettle?"], "a": "Hot.", "t": "kettle"},
        {"qid": "Kettle.Price", "q": ["What does it cost?"], "a": "£20.", "t": "kettle"},
        {"qid": "Mug.Price", "q": ["What does it cost?"], "a": "£5.", "t": "mug"},
    ]
    found = read_faqs([saved("f.json", json.dumps({"qna": items}))])
    states = [(faq.follow_ups, faq.context_only, faq.draft) for faq in found.faqs]
    assert states == [(["Kettle.Price"], False, False), ([], True, False), ([], False, True)]
    assert "f.json, item 1: not carried over: its topic 'kettle'." in found.notes
