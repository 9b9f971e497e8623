import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import read_faqs

NLU = """
version: "3.1"
nlu:
- intent: faq/delivery
  examples: |
    - where is my [parcel](item)?
    - do you ship to [Rome]{"entity": "city"} or [Oslo][{"entity": "city"}, {"entity": "port"}]
    a line without its dash
- intent: faq/delivery
  examples:
  - text: no
    metadata: {sentiment: bad}
- intent: opening_hours
  examples: |
    - when are you open
- synonym: parcel
  examples: |
    - package
"""
DOMAIN = """
responses:
  utter_faq/delivery:
  - text: Only on Slack.
    channel: slack
  - text: Within {{2}} days.
    buttons: [{title: Track, payload: /track}]
  utter_faq/unasked:
  - text: Nobody asks.
  utter_hours:
  - text: From 9 to 5.
"""
RULES = "rules:\n- rule: hours\n  steps:\n  - intent: opening_hours\n  - action: utter_hours\n"


def contents(found):
    return [(faq.key, faq.wordings, faq.answer) for faq in found.faqs]


def test_a_rasa_project_as_a_folder_or_as_files(saved, tmp_path):
    files = [saved("bot/data/nlu.yml", NLU), saved("bot/domain.yaml", DOMAIN), saved("bot/data/rules.yml", RULES)]
    saved("bot/tests/nlu.yml", NLU.replace("parcel", "held-out example"))
    saved("bot/chart/values.yaml", "{{ not: [yaml")
    delivery = ("faq/delivery", ["where is my parcel?", "do you ship to Rome or Oslo", "no"], "Within {2} days.")
    for paths in ([tmp_path / "bot"], files):
        found = read_faqs(paths)
        assert contents(found) == [delivery]
        for expected in ["1 line(s) skipped", "buttons, other variations", "--intents", "utter_faq/unasked"]:
            assert any(expected in note for note in found.notes)
        hours = ("opening_hours", ["when are you open"], "From 9 to 5.")
        assert contents(read_faqs(paths, intents=True)) == [delivery, hours]


def test_qnabot_json(saved):
    items = [
        {"qid": "Hours.1", "q": ["When?", "Open?"], "a": "At 9. ", "r": {"title": "", "buttons": [{"text": ""}]}},
        {"qid": "Map.1", "q": ["Where?"], "a": "Here, {{UserInfo.GivenName}}.", "r": {"title": "Map"}},
        {"qid": "Quiz.1", "type": "quiz", "question": "Which?"},
        {"qid": "Blank.1", "q": ["Why?"], "a": ""},
    ]
    found = read_faqs([saved("bot.json", json.dumps({"qna": items}))])
    assert contents(found)[0] == ("Hours.1", ["When?", "Open?"], "At 9.")
    assert [faq.draft for faq in found.faqs] == [False, False, True]
    assert [note.split(": ")[0] for note in found.notes] == [f"bot.json, item {n}" for n in (2, 3, 4)]


def test_qna(saved):
    text = """> a comment
[more](./other.qna)
## ? Where can I park?
- parking

**Filters:**
- town = leeds

\t```markdown
\t# ? Not a question
\t- Behind the shop.
\t```
**Prompts:**
- [Fees](#7) `context-only`

<a id = "7"></a>
# ? What does it cost?
```
Nothing.
```
"""
    path = saved("kb.qna", text.replace("\n", "\r\n"))
    found = read_faqs([path], metadata_tags=True)
    assert contents(found)[0] == (None, ["Where can I park?", "parking"], "# ? Not a question\n- Behind the shop.")
    assert [(f.tags, f.follow_ups, f.context_only, f.external_id) for f in found.faqs] == [
        ({"town": "leeds"}, ["7"], False, None),
        ({}, [], True, "7"),
    ]
    assert found.notes[0].startswith("kb.qna, line 2: skipped")
    assert read_faqs([path]).faqs[0].tags == {}


def test_markdown(saved):
    text = """---
title: Help
---
# Any questions?

## Delivery

All about parcels.

### Q: Where is **my** order?

On its way.

#### Abroad

```sh
# is this a heading?
```

---

### Changing the address

Write to us.

## Can I pay later?

### Is there a fee?
No.
"""
    found = read_faqs([saved("help.md", text)])
    assert contents(found) == [
        (None, ["Where is my order?"], "On its way.\n\n#### Abroad\n\n```sh\n# is this a heading?\n```"),
        (None, ["Changing the address"], "Write to us."),
        (None, ["Is there a fee?"], "No."),
    ]
    assert found.notes == ["help.md, line 6: the text under this heading was skipped, because it is no question."]


def test_markdown_without_question_marks(saved):
    found = read_faqs([saved("help.md", "# Help\n\nReturns\n---\nWithin a month.\n\n## Gifts\nWe wrap.")])
    assert contents(found) == [(None, ["Returns"], "Within a month."), (None, ["Gifts"], "We wrap.")]


def test_a_web_page(saved):
    answer = '<p>See <a href="https://shop.example/t">terms</a> &amp; type <your name>.</p><ul><li>One<li>Two</ul>'
    graph = [
        {"@type": ["WebPage", "FAQPage"], "mainEntity": [{"@id": "#q1"}, {"@type": "Question", "name": "Open?"}]},
        {"@type": "Question", "@id": "#q1", "name": "What&#39;s next?", "acceptedAnswer": {"text": answer}},
    ]
    script = '<script type="application/ld+json">{}</script>'.format
    found = read_faqs([saved("page.htm", script("{broken") + "<h1>Help</h1>" + script(json.dumps({"@graph": graph})))])
    text = "See terms (https://shop.example/t) & type <your name>.\n\n- One\n- Two"
    assert contents(found) == [(None, ["What's next?"], text), (None, ["Open?"], None)]
    assert found.faqs[1].draft


def test_yaml_as_a_person_writes_it(saved):
    text = "faqs:\n- {key: 007, Question: null, answer: no, tags: {floor: 1.10}, colour: red}\n"
    found = read_faqs([saved("f.yml", text)])
    assert contents(found) == [("007", ["null"], "no")]
    assert found.faqs[0].tags == {"floor": "1.10"}
    assert found.notes == ["f.yml: these fields were left out: colour."]


def test_a_json_list_is_grouped_like_a_table(saved):
    items = [{"question": "one", "answer": "Both."}, {"question": "two", "answer": "Both."}]
    assert contents(read_faqs([saved("f.json", json.dumps(items))])) == [(None, ["one", "two"], "Both.")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.json", '{"faqs": [\n{"key": }]}', "f.json, line 2 is not valid JSON"),
        ("f.json", '{"version": 2, "export": "v1-0", "faqs": []}', "Upgrade faqcluster"),
        ("f.json", '{"faqs": [{"q": "a", "a": "b"}, 3]}', "item 2 has no fields"),
        ("f.json", '{"name": "something else"}', "holds no FAQs"),
        ("f.yml", "faqs:\n\t- key: a", "f.yml, line 2 is not valid YAML"),
        ("f.yml", "faqs:\n- question: a\n  answer: {name}", "item 1: 'answer' must be text"),
        ("f.yml", "faqs: \x01", "control characters"),
        ("f.yml", DOMAIN, "no intents with examples"),
        ("f.qna", "# ? Where?\n```\nHere", "f.qna, line 2: the answer that starts here never ends"),
        ("f.xml", "<faqs>\n<faq></faqs>", "f.xml, line 2 is not valid XML"),
        ("f.zip", "question,answer", "f.zip is not a zip archive"),
        ("f.md", "Just prose.", "holds no FAQs"),
        ("f.html", "<div id=app></div>", "no questions as headings"),
    ],
)
def test_errors_name_the_place_and_the_cause(saved, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_faqs([saved(name, content)])


FIELDS = "faqs qna nlu intent examples text metadata responses utter_a/b rules steps action key question tags q a type"
FIELDS += " faqcluster @type @id mainEntity acceptedAnswer name wordings counter_examples"
SHAPES = st.recursive(
    st.sampled_from([None, True, 1, "", "a/b", "- a", "FAQPage"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=6),
)


@pytest.mark.parametrize("top", ["faqs", "qna", "nlu", "responses", "rules", "@graph"])
@given(shape=SHAPES)
def test_a_document_of_the_wrong_shape_is_read_or_refused(tmp_path_factory, top, shape):
    for name in ("shape.json", "shape.yml"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_text(json.dumps({top: shape}))
        with suppress(InvalidInput):
            assert all(faq.question == faq.wordings[0] for faq in read_faqs([path], intents=True).faqs)
