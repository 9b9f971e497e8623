import json
import os
import subprocess
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from faqcluster.errors import InvalidInput, NotFound, Unavailable
from faqcluster.formats.faqs import write_faqs
from faqcluster.formats.rasa_events import read_turns
from faqcluster.records import FaqList, FaqRecord
from faqcluster.store.database import database_url
from faqcluster.store.tracker import Tracker, bookmark_at
from tests.support import need

EVENTS = sa.Table(
    "events",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("sender_id", sa.String),
    sa.Column("data", sa.Text),
)
LISTEN = {"event": "action", "name": "action_listen"}
ASKS_FOR_SLOT = {"event": "slot", "name": "requested_slot", "value": "name"}


def user(text, intent="greet"):
    return {"event": "user", "text": text, "message_id": f"id of {text}", "parse_data": {"intent": {"name": intent}}}


def action(name):
    return {"event": "action", "name": name}


@pytest.fixture
def happen(db):
    engine = sa.create_engine(database_url(db))
    EVENTS.create(engine)

    def add(sender, *events, ago=0):
        rows = [{"sender_id": sender, "data": json.dumps(event | {"timestamp": time.time() - ago})} for event in events]
        with engine.begin() as connection:
            connection.execute(EVENTS.insert(), rows)

    yield add
    engine.dispose()


def read_tracker(url, bookmark=None):
    """The messages after a bookmark, and the next bookmark."""
    with closing(Tracker(url)) as tracker:
        found = list(read_turns(tracker.events(tracker.position(bookmark)), growing=True))
    bookmarks = [bookmark, *(bookmark_at(event) for _, event in found if event)]
    return [turn.message for turn, _ in found], bookmarks[-1]


def read(url, bookmark=None):
    messages, bookmark = read_tracker(url, bookmark)
    return [(message.text, message.handled) for message in messages], bookmark


def test_what_the_bot_handled_in_interleaved_conversations(db, happen):
    happen("a", user("hi"))
    happen("b", user("sure of it"))
    happen("b", action("action_default_fallback"), {"event": "rewind"}, LISTEN)
    happen("a", action("utter_greet"), LISTEN)
    happen("a", user("unsure", "nlu_fallback"), action("utter_rephrase"), LISTEN)
    happen("a", user("for the FAQ"), action("action_faq"), LISTEN)
    happen("a", user("no intent", None), LISTEN)
    happen("a", user("a form's value", "nlu_fallback"), action("name_form"), ASKS_FOR_SLOT, LISTEN)
    rejected = {"event": "action_execution_rejected", "name": "name_form"}
    happen("a", user("an aside", "nlu_fallback"), rejected, action("name_form"), ASKS_FOR_SLOT, LISTEN)
    happen("a", user('/faq_choice{"faq": "1"}'), LISTEN, user("/restart"), user(""), LISTEN)
    happen("a", user("EXTERNAL: remind") | {"metadata": {"is_external": True}}, LISTEN)
    happen("a", user("/ is which key?"), LISTEN)
    found, _ = read(db)
    assert [text for text, handled in found if handled] == ["hi", "a form's value", "/ is which key?"]
    assert [text for text, handled in found if not handled] == [
        *["sure of it", "unsure", "for the FAQ", "no intent", "an aside"]
    ]
    first = read_tracker(db)[0][0]
    assert (first.id, first.sender, first.source) == ("id of hi", "a", "rasa")
    assert abs(first.sent_at.timestamp() - time.time()) < 3600


def test_a_message_without_its_follow_up_waits_for_the_next_time(db, happen):
    happen("a", user("one"), LISTEN, user("two"))
    happen("b", user("three"), LISTEN)
    found, after = read(db)
    assert found == [("one", True), ("three", True)]
    happen("a", action("action_default_fallback"), LISTEN)
    found, after = read(db, after)
    assert found == [("two", False), ("three", True)]
    assert read(db, after) == ([], after)


def test_a_turn_that_never_ended_holds_nothing_up(db, happen):
    happen("a", user("cut off"), ago=3600)
    happen("b", *[event for n in range(1500) for event in (user(str(n)), LISTEN)])
    found, after = read(db)
    assert [text for text, _ in found] == ["cut off", *map(str, range(1500))]
    assert read(db, after) == ([], after)


@pytest.mark.parametrize("bookmark", [[1, 123], [1000, 123], 1], ids=["another event", "no event", "release 0.1.0"])
def test_a_bookmark_that_does_not_fit_is_not_trusted(db, happen, bookmark):
    happen("a", user("one"), LISTEN)
    assert read(db, bookmark)[0] == [("one", True)]


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(NotFound, match=r"rasa\.db"):
        read(f"sqlite:///{tmp_path}/rasa.db")
    assert not list(tmp_path.iterdir())


def test_another_database_is_refused(tmp_path):
    (tmp_path / "empty #1.db").touch()
    with pytest.raises(InvalidInput, match="no table of Rasa's events"):
        read(str(tmp_path / "empty #1.db"))


def test_errors_hold_no_password(postgres_url):
    url = sa.make_url(postgres_url)
    url = url.set(database="no_such_database", password=url.password or "hunter2")
    with pytest.raises(Unavailable, match="no_such_database") as raised:
        read(url.render_as_string(hide_password=False))
    assert f":{url.password}@" not in str(raised.value)


BOT = {
    "config.yml": """
recipe: default.v1
assistant_id: test
language: en
pipeline:
- name: WhitespaceTokenizer
- name: CountVectorsFeaturizer
- name: KeywordIntentClassifier
- {name: ResponseSelector, epochs: 1}
- name: FallbackClassifier
policies: [{name: RulePolicy}]
""",
    "domain.yml": """
version: "3.1"
intents: [faq, out_of_scope, sign_up]
slots:
  name: {type: text, mappings: [{type: from_text, conditions: [{active_loop: name_form, requested_slot: name}]}]}
forms: {name_form: {required_slots: [name]}}
responses:
  utter_ask_name: [{text: Your name}]
  utter_rephrase: [{text: Pardon}]
""",
    "data/own.yml": """
version: "3.1"
nlu: [{intent: sign_up, examples: "- sign me up\\n- register me"}]
rules:
- {rule: faq, steps: [{intent: faq}, {action: utter_faq}]}
- {rule: unsure, steps: [{intent: nlu_fallback}, {action: utter_rephrase}]}
- {rule: form, steps: [{intent: sign_up}, {action: name_form}, {active_loop: name_form}]}
""",
    "talk.py": """
import asyncio, json, pathlib
import rasa
from rasa.core.agent import Agent
from rasa.core.brokers.sql import SQLEventBroker
from rasa.core.tracker_store import SQLTrackerStore
from rasa.shared.nlu.training_data.loading import load_data

async def talk(model):
    store = SQLTrackerStore(db="tracker.db", event_broker=SQLEventBroker(db="broker.db"))
    agent = Agent.load(model, tracker_store=store)
    heard = [await agent.handle_text(text, sender_id=sender) for sender, text in json.load(open("said.json"))]
    tracker = await store.retrieve("a")
    names = [name for name in agent.domain.responses if "/" in name]
    answers = [(await agent.nlg.generate(name, tracker, "rest"))["text"] for name in names]
    examples = [[m.get("text"), m.get("entities") or []] for m in load_data("data/faqs.yml").training_examples]
    pathlib.Path("seen.json").write_text(json.dumps([heard[0][0]["text"], answers, examples]))

asyncio.run(talk(rasa.train("domain.yml", "config.yml", ["data"]).model))
""",
}


def test_a_real_rasa_trains_on_an_export_and_its_databases_are_read(tmp_path):
    python = need(os.environ.get("TEST_RASA_PYTHON"), "set TEST_RASA_PYTHON to a Python that has Rasa")
    (tmp_path / "data").mkdir()
    for name, text in BOT.items():
        (tmp_path / name).write_text(text)
    answers = ["Hello {name}, see ${HOME} in C:\\users", '{"a": 1} {', "no", "=1+1 <script> 👍"]
    wordings = [
        ["where is my parcel", "track [it](here)"],
        ["007", "null"],
        ["opening\nhours", "/when"],
        ["a: b", "# c"],
    ]
    keys = ["my parcel/a/b", "007", "my parcel a b", "faq/last"]
    faqs = [FaqRecord(texts[0], texts, *rest) for texts, *rest in zip(wordings, answers, keys, strict=True)]
    faqs.append(FaqRecord("unanswered", ["unanswered"], key="no_answer"))
    write_faqs(FaqList(faqs, ["tell me a joke", "sing"]), tmp_path / "data/faqs.yml", "rasa")
    said = [
        ("a", "where is my parcel", True),
        ("b", "sign me up", True),
        ("a", "do you sell gift cards", False),
        ("b", "just a customer", True),
        ("a", "/faq", None),
        ("c", "tell me a joke", False),
    ]
    (tmp_path / "said.json").write_text(json.dumps([turn[:2] for turn in said]))

    environment = os.environ | {"RASA_TELEMETRY_ENABLED": "false", "HOME": str(tmp_path)}
    run = subprocess.run(
        [python, "talk.py"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900
    )
    assert run.returncode == 0, run.stderr[-3000:]

    heard, rendered, examples = json.loads((tmp_path / "seen.json").read_text())
    assert heard in [*answers, "faq/no_answer"]  # one epoch is too few to choose well
    assert sorted(rendered) == sorted(answers)
    assert len(examples) == 11
    assert ["track [it] (here)", []] in examples
    ids = []
    for name in ("tracker.db", "broker.db"):
        before = (tmp_path / name).read_bytes()
        messages = read_tracker(f"sqlite:///{tmp_path / name}")[0]
        assert [(m.sender, m.text, m.handled) for m in messages] == [turn for turn in said if turn[2] is not None]
        assert (tmp_path / name).read_bytes() == before
        ids.append([message.id for message in messages])
    assert ids[0] == ids[1]
