"""The action as the webhook calls it, in process and through `faqcluster serve`."""

import ast
import asyncio
import re
import shutil
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
import yaml

from faqcluster import FaqBot
from tests.rasa.servers import action_server, eventually, faq_server, free_port
from tests.support import ROOT, need_extra

HANDOFF = "Sorry, I can't answer that. Let me pass you to a person."
AMBIGUOUS = "How do I renew my membership?"
ORDER = "Where is my order?"
LONG_KEY = "gym " + "ü" * 150


@pytest.fixture(scope="module", autouse=True)
def rasa_sdk():
    need_extra("rasa_sdk", "rasa")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def bot(folder):
    with FaqBot(folder / "faqcluster.db") as bot:
        bot.faqs.import_files([ROOT / "examples" / "shop" / "faqs.csv"])
        bot.faqs.add("Renewing the gym", "At the gym's desk.", key=LONG_KEY, wordings=[AMBIGUOUS])
        bot.faqs.add("Renewing the library", "At the library's desk.", key="library", wordings=[AMBIGUOUS])
        bot.faqs.add("When was the company founded?", key="founded")
        bot.faqs.add("Who are you?", key="chitchat/who")
        for product in ("oven", "kettle"):
            bot.faqs.add("How do I clean it?", f"Wipe the {product}.", key=product, tags={"product": product})
        yield bot


@pytest.fixture(scope="module")
def address(bot, folder):
    with faq_server(folder) as address:
        yield address


def call(text, sender="u1", *, id=None, slots=None, responses=None, channel="rest"):
    """What Rasa posts, at its barest: an intent without a name, and no ranking."""
    message = {"text": text, "intent": {"name": None}, "message_id": id or uuid.uuid4().hex}
    events = [{"event": "user", "text": text, "input_channel": channel}]
    tracker = {"sender_id": sender, "slots": slots or {}, "latest_message": message, "events": events}
    domain = {"responses": responses or {}}
    return {"next_action": "action_faq", "sender_id": sender, "tracker": tracker, "domain": domain, "version": "3.6.21"}


def heard(result):
    [event] = result["events"]
    assert (event["event"], event["name"]) == ("slot", "faq_outcome")
    return SimpleNamespace(
        outcome=event["value"],
        said=[each["text"] or each["response"] for each in result["responses"]],
        buttons={button["title"]: button["payload"] for each in result["responses"] for button in each["buttons"]},
    )


def start(**variables):
    """Register the action as a starting server does, and return a function that sends it a message."""
    from faqcluster.rasa import ActionFaq
    from rasa_sdk.executor import ActionExecutor

    executor = ActionExecutor()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        executor.register_action(ActionFaq)
    return lambda *args, **fields: heard(asyncio.run(executor.run(call(*args, **fields))).model_dump())


@pytest.fixture(scope="module", params=["in process", "server"])
def send(request, bot, folder):
    local = request.param == "in process"
    where = {"FAQCLUSTER_DB": folder / "faqcluster.db"} if local else request.getfixturevalue("address")
    return start(**where, FAQCLUSTER_TAG_SLOTS="product,language", FAQCLUSTER_TEXT_CHANNELS="sms")


def test_a_message_that_arrives_twice_is_answered_twice_and_stored_once(send, bot):
    before, id = len(bot.messages.list()), uuid.uuid4().hex
    assert send(ORDER, id=id).said == send(ORDER, id=id).said == [bot.faqs.show("track_order").answer]
    assert len(bot.messages.list()) == before + 1


@pytest.mark.parametrize("text", ["", "  ", None, "x" * 20_000], ids=["empty", "blank", "null", "oversized"])
def test_an_unusable_message_is_handed_over(send, text):
    reply = send(text)
    assert (reply.outcome, reply.said) == ("handoff", [HANDOFF])


@pytest.mark.parametrize("text", ["Where is my order?\0", "Where is my order? \ud83d", "/ where is my order?"])
def test_an_odd_message_gets_the_outcome_that_python_gets(send, bot, text):
    before = len(bot.messages.list())
    assert send(text).outcome == bot.ask(text, store=False).outcome
    assert len(bot.messages.list()) == before + 1


@pytest.mark.parametrize(
    "payload",
    [
        "/nlu_fallback",
        '/inform{"city": "Oslo"}',
        "/SetSlots(city=Oslo)",
        "EXTERNAL: reminder",
        '/faq_choice{"faq": "library"}',
        ' /faq_choice {"faq": ',
        '/faq_choice{"faq":"000000000000000000000000.0"}',
        '/faq_choice{"faq":"000000000000000000000000.yes"}',
    ],
)
def test_a_payload_is_never_stored_as_a_question(send, bot, payload):
    before = len(bot.messages.list())
    assert send(payload).said == [HANDOFF]
    assert len(bot.messages.list()) == before


@pytest.mark.parametrize("command", ["/start", "/start ref-123", "/help", "/help@shop_bot"])
def test_telegrams_commands_get_a_friendly_reply(send, bot, caplog, command):
    before = len(bot.messages.list())
    reply = send(command, responses={"utter_faq_feedback": [{"text": "Useful?"}]})
    assert (reply.outcome, reply.said) == (
        "answer",
        [bot.ask("hi" if "start" in command else "help", store=False).answer],
    )
    assert (len(bot.messages.list()), caplog.text) == (before, "")


def test_a_text_channel_gets_a_numbered_list_and_takes_a_number(send):
    feedback = {"utter_faq_feedback": [{"text": "Useful?"}]}
    asked = send(AMBIGUOUS, "texter", channel="sms")
    assert not asked.buttons and asked.said[0].endswith("None of these")
    number = re.search(r"(\d)\. Renewing the library", asked.said[0])[1]
    reply = send(number, "texter", channel="sms", responses=feedback)
    assert (reply.said, reply.buttons) == (["At the library's desk.", "utter_faq_feedback"], {})


def test_the_no_button_offers_the_other_candidates(send):
    feedback, sender = {"utter_faq_feedback": [{"text": "Useful?"}]}, uuid.uuid4().hex
    answered = send(send(AMBIGUOUS, sender).buttons["Renewing the gym"], sender, responses=feedback)
    offered = send(answered.buttons["No"], sender).buttons
    assert "Renewing the gym" not in offered
    assert send(offered["Renewing the library"], sender).said == ["At the library's desk."]


def test_the_owners_phrases_are_said_in_the_language_of_the_slots(send, bot):
    for name, text in {"clarify": "Meinten Sie?", "none_of_these": "Nichts davon", "handoff": "Moment."}.items():
        bot.phrases.set(name, text, tags={"language": "de"})
    german = partial(send, sender="de", slots={"language": "DE"})
    assert eventually(lambda: german("").said == ["Moment."])
    asked = german(AMBIGUOUS)
    assert (asked.said, german(asked.buttons["Nichts davon"]).said) == (["Meinten Sie?"], ["Moment."])


def test_the_documented_rules_route_every_exported_intent(tmp_path):
    with FaqBot(tmp_path / "faq.db") as bot:
        bot.faqs.add(ORDER, "On its way.")
        bot.faqs.edit_counter_examples(add=["Where is my ordeal?"])
        bot.faqs.export(tmp_path / "faqs.yml", "rasa")
    exported = {each["intent"].split("/")[0] for each in yaml.safe_load((tmp_path / "faqs.yml").read_text())["nlu"]}
    routed = re.findall(r"- intent: (\w+)\n +- action: action_faq", (ROOT / "docs" / "rasa.md").read_text())
    assert len(exported) == 2 and exported <= set(routed)


def test_the_copied_file_uses_nothing_that_python_3_8_lacks():
    source = (ROOT / "actions" / "faq_action.py").read_text()
    tree = ast.parse(source, feature_version=(3, 8))
    annotations = [getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")]
    never_run = {node for annotation in annotations if annotation for node in ast.walk(annotation)}
    subscripted = {ast.unparse(n.value) for n in ast.walk(tree) if isinstance(n, ast.Subscript) and n not in never_run}
    assert not subscripted & {"dict", "list", "tuple", "set"}
    assert not re.search(r"\.remove(pre|suf)fix\(|strict=", source)


def test_payloads_are_short_whatever_the_key(send):
    reply = send(AMBIGUOUS)
    assert (reply.outcome, reply.said) == ("clarify", ["Did you mean one of these?"])
    assert all(len(payload.encode()) < 64 for payload in reply.buttons.values())
    assert send(reply.buttons["Renewing the gym"]).said == ["At the gym's desk."]


def test_none_of_these_is_recorded_and_handed_over(send, bot):
    reply = send(send(AMBIGUOUS).buttons["None of these"])
    assert (reply.outcome, bot.messages.list(1)[0].feedback) == ("handoff", "none")


def test_only_what_was_offered_to_that_sender_counts(send, bot):
    feedback = {"utter_faq_feedback": [{"text": "Useful?"}]}
    yes = send(ORDER, responses=feedback).buttons["Yes"]
    none = send(AMBIGUOUS).buttons["None of these"]
    forged = [(yes, "u2"), (none, "u2"), (none.replace(".none", ".7"), "u1"), (yes.replace(".yes", ".0"), "u1")]
    assert [send(payload, sender).said for payload, sender in forged] == [[HANDOFF]] * 4
    assert [message.feedback for message in bot.messages.list(2)] == [None, None]


def test_the_bots_responses_replace_the_default_texts(send):
    responses = {f"utter_faq_{name}": [{"text": "Keine"}] for name in ("clarify", "handoff", "button_none")}
    asked = send(AMBIGUOUS, responses=responses)
    assert asked.said == ["utter_faq_clarify"]
    assert send(asked.buttons["Keine"], responses=responses).said == ["utter_faq_handoff"]


@pytest.mark.parametrize(
    ("question", "names", "expected"),
    [
        ("When was the company founded?", ["utter_founded", "utter_faq/founded"], "utter_founded"),
        ("When was the company founded?", ["utter_about/founded", "utter_faq/founded"], "utter_faq/founded"),
        ("When was the company founded?", ["utter_about/founded"], "utter_about/founded"),
        ("When was the company founded?", ["utter_about/founded", "utter_club/founded"], HANDOFF),
        ("When was the company founded?", ["utter_unfounded"], HANDOFF),
        ("Who are you?", ["utter_chitchat/who"], "utter_chitchat/who"),
    ],
)
def test_an_faq_without_an_answer_uses_the_response_for_its_key(send, question, names, expected):
    reply = send(question, responses={name: [{"text": "..."}] for name in names})
    assert (reply.outcome, reply.said) == ("handoff" if expected == HANDOFF else "answer", [expected])


def test_the_named_slots_become_tags(send, bot):
    slots = {"product": "Oven", "language": None, "address": "1 Example Street"}
    assert send("How do I clean it?", slots=slots).said == ["Wipe the oven."]
    assert bot.messages.list(1)[0].tags == {"product": "oven"}
    assert "Wipe" not in send("How do I clean it?").said[0]


def test_settings_come_from_the_toml_file_too(address, tmp_path):
    url, key = address.values()
    (tmp_path / "faqcluster.toml").write_text(f'url = "{url}/"\nkey = "{key}"\ntag_slots = ["product"]')
    assert start()("How do I clean it?", slots={"product": "kettle"}).said == ["Wipe the kettle."]


def test_a_missing_database_is_named_at_the_start_and_used_once_it_is_there(tmp_path, caplog):
    send = start()
    assert str(tmp_path / "faqcluster.db") in caplog.text
    assert send(ORDER).said == [HANDOFF]
    assert not [*tmp_path.iterdir()]
    with FaqBot() as bot:
        bot.faqs.import_files([ROOT / "examples" / "shop" / "faqs.csv"])
    assert send(ORDER).outcome == "answer"


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"FAQCLUSTER_KEY": "secret-but-wrong"}, "answered 401"),
        ({"FAQCLUSTER_KEY": "secret\nbroken"}, "ValueError"),
        ({"FAQCLUSTER_KEY": ""}, "FAQCLUSTER_KEY is not set"),
        ({"FAQCLUSTER_URL": "127.0.0.1:{closed}"}, "not a server's address"),
        ({"FAQCLUSTER_URL": "http://me:secret@127.0.0.1:{closed}"}, "not a server's address"),
        ({"FAQCLUSTER_URL": "http://127.0.0.1:{closed}"}, "faqcluster serve"),
        ({"FAQCLUSTER_TAG_SLOT": "product"}, "Did you mean 'tag_slots'"),
    ],
)
def test_a_wrong_setting_is_logged_at_the_start_and_ends_in_hand_overs(address, monkeypatch, caplog, variables, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in (address | variables).items():
            monkeypatch.setenv(name, value.format(closed=closed.getsockname()[1]))
        send = start()
        assert cause in caplog.text
        assert send("Where is my secret order?").said == [HANDOFF]
    assert "secret" not in caplog.text


def test_a_server_that_never_replies_ends_in_a_hand_over(monkeypatch, caplog):
    monkeypatch.setattr("faqcluster.rasa.faq_action.REPLY_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("FAQCLUSTER_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("FAQCLUSTER_KEY", "key")
        assert start()(ORDER).said == [HANDOFF]
    assert "No reply from 127.0.0.1" in caplog.text


def test_an_unexpected_error_is_logged_without_its_words(bot, folder, monkeypatch, caplog):
    send = start(FAQCLUSTER_DB=folder / "faqcluster.db")
    monkeypatch.setattr(FaqBot, "submit", lambda self, message: int(message.text))
    assert send("my secret").said == [HANDOFF]
    assert "ValueError" in caplog.text and "secret" not in caplog.text


def test_the_documented_command_serves_the_action_from_workers_that_are_ready(tmp_path):
    (tmp_path / "data").mkdir()
    with FaqBot(tmp_path / "data" / "faq.db") as bot:
        bot.faqs.import_files([ROOT / "examples" / "shop" / "faqs.csv"])
    with action_server(tmp_path, free_port(), "faqcluster.rasa", FAQCLUSTER_DB="data/faq.db") as url:
        shutil.rmtree(tmp_path / "data")  # a worker that had waited for its first message could no longer answer
        with ThreadPoolExecutor(8) as clients:
            replies = clients.map(lambda n: httpx.post(f"{url}/webhook", json=call(ORDER, f"u{n}")), range(16))
            assert [heard(reply.json()).outcome for reply in replies] == ["answer"] * 16
