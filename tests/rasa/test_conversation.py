"""Conversations with a real Rasa 3.6 server that runs examples/rasa_bot, over its REST channel."""

import os
import shutil
import subprocess
import uuid
from types import SimpleNamespace

import httpx
import pytest

from faqcluster import FaqBot
from tests.rasa.servers import action_server, environment, eventually, faq_server, free_port, running
from tests.support import ROOT, need, need_extra

SHOP = ROOT / "examples" / "shop"
HANDOFF = ["I don't know that one, sorry.", "Write to help@example.org, and a person will answer."]
"""The action says the first. The second is the bot's own rule, which acts on the slot."""
AMBIGUOUS = "How do I renew my membership?"
OWN_RESPONSES = """
version: "3.1"
responses:
  utter_faq/founded:
    - text: We opened in 1987.
"""


@pytest.fixture(scope="module")
def rasa(tmp_path_factory):
    python = need(os.environ.get("TEST_RASA_PYTHON"), "set TEST_RASA_PYTHON to a Python that has Rasa 3.6")
    folder, action_port = tmp_path_factory.mktemp("rasa") / "bot", free_port()
    shutil.copytree(ROOT / "examples" / "rasa_bot", folder, ignore=shutil.ignore_patterns("*.db*", "models", ".rasa"))
    (folder / "data" / "responses.yml").write_text(OWN_RESPONSES)
    endpoints = folder / "endpoints.yml"
    endpoints.write_text(endpoints.read_text().replace("5055", str(action_port)))
    trained = subprocess.run([python, "-m", "rasa", "train"], cwd=folder, env=environment(), capture_output=True)
    assert trained.returncode == 0, (trained.stdout + trained.stderr).decode()
    command = [python, "-m", "rasa", "run", "--enable-api", "--interface", "127.0.0.1"]
    with running(command, folder, free_port(), "/") as url, httpx.Client(base_url=url, timeout=90) as http:
        yield SimpleNamespace(http=http, python=python, folder=folder, action_port=action_port)


@pytest.fixture(scope="module", params=["in process", "copied file"])
def bot(request, rasa, tmp_path_factory):
    """The shop's FAQs, behind a running action server."""
    folder = tmp_path_factory.mktemp("actions")
    shutil.copy(rasa.folder / "faqcluster.toml", folder)
    with FaqBot(folder / "shop.db") as bot:
        bot.faqs.import_files([SHOP / "faqs.csv"])
        bot.faqs.add("Renewing the gym", "At the gym's desk.", key="gym", wordings=[AMBIGUOUS])
        bot.faqs.add("Renewing the library", "At the library's desk.", key="library", wordings=[AMBIGUOUS])
        bot.faqs.add("When was the company founded?", key="founded")
        bot.faqs.add("Team prices", "Ten euros a head.", key="team", context_only=True)
        bot.faqs.add("Do you have business accounts?", "We do.", follow_ups=["team"])
        if request.param == "in process":
            need_extra("rasa_sdk", "rasa")
            shutil.copytree(rasa.folder / "actions", folder / "actions")
            with action_server(folder, rasa.action_port, "actions"):
                yield bot
        else:
            (folder / "actions").mkdir()
            (folder / "actions" / "__init__.py").touch()
            shutil.copy(ROOT / "actions" / "faq_action.py", folder / "actions")
            with (
                faq_server(folder) as address,
                action_server(folder, rasa.action_port, "actions", rasa.python, **address),
            ):
                yield bot


class Customer:
    def __init__(self, http):
        self._http, self.name = http, uuid.uuid4().hex

    def says(self, text):
        """The texts of the bot's reply. Its buttons are kept for `clicks`."""
        said = self._http.post("/webhooks/rest/webhook", json={"sender": self.name, "message": text}).json()
        self.buttons = {button["title"]: button["payload"] for each in said for button in each.get("buttons", [])}
        return [each["text"] for each in said]

    def clicks(self, title):
        return self.says(self.buttons[title])

    @property
    def outcome(self):
        return self._http.get(f"/conversations/{self.name}/tracker").json()["slots"]["faq_outcome"]


@pytest.fixture
def customer(rasa, bot):
    return Customer(rasa.http)


def test_an_answer_is_given_and_stored_once(customer, bot):
    before = len(bot.messages.list())
    assert customer.says("Where is my order?") == [bot.faqs.show("track_order").answer, "Did that help?"]
    assert customer.outcome == "answer"
    assert [(m.text, m.faq) for m in bot.messages.list()[before:]] == [("Where is my order?", "track_order")]


def test_an_faq_without_an_answer_uses_the_bots_own_response(customer):
    assert customer.says("When was the company founded?")[0] == "We opened in 1987."


def test_a_hand_over_is_said_once_and_the_conversation_goes_on(customer):
    for _ in range(2):
        assert customer.says("Explain the orbit of Neptune's moons") == HANDOFF
        assert customer.outcome == "handoff"
    customer.says("How do I reset my password?")
    assert customer.outcome == "answer"


def test_a_click_on_a_clarification_gets_that_answer(customer, bot):
    assert customer.says(AMBIGUOUS) == ["Which of these do you mean?"]
    assert customer.outcome == "clarify"
    assert {"Renewing the gym", "Renewing the library", "None of these"} <= customer.buttons.keys()
    assert customer.clicks("Renewing the library")[0] == "At the library's desk."
    assert customer.outcome == "answer"
    assert [(m.text, m.feedback) for m in bot.messages.list(1)] == [(AMBIGUOUS, "chose")]


def test_a_whole_conversation(customer, bot):
    answers = {faq.key: faq.answer for faq in bot.faqs.list()}
    assert customer.says("/start") == customer.says("Hi there!") == ["Hello! What can I help you with?"]

    customer.says(AMBIGUOUS)
    first, second = (title.removeprefix("Renewing the ") for title in [*customer.buttons][:2])
    assert customer.says("the second one")[0] == answers[second]
    assert customer.says("No, that's not it") == ["Which of these do you mean?"]
    assert f"Renewing the {second}" not in customer.buttons
    assert customer.clicks(f"Renewing the {first}")[0] == answers[first]

    both = customer.says("Where is my order? And how do I cancel my order?")
    assert both == [answers["track_order"], answers["cancel_order"], "Did that help?"]
    assert customer.says("Do you have business accounts?") == ["We do."]
    assert customer.clicks("Team prices")[0] == "Ten euros a head."
    assert customer.says("Thanks, bye") == ["Goodbye!"]
    assert bot.messages.list(1, sender=customer.name)[0].faq == "smalltalk/goodbye"


def test_a_forged_click_is_handed_over(customer, rasa, bot):
    customer.says(AMBIGUOUS)
    stranger = Customer(rasa.http)
    for payload in (customer.buttons["Renewing the gym"], '/faq_choice{"faq":"gym"}'):
        assert stranger.says(payload) == HANDOFF
    assert [(m.text, m.feedback) for m in bot.messages.list(1)] == [(AMBIGUOUS, None)]


@pytest.mark.parametrize(
    ("title", "reply", "feedback"), [("Yes", ["Thanks for letting me know."], "helpful"), ("No", HANDOFF, "unhelpful")]
)
def test_feedback_is_recorded(customer, bot, title, reply, feedback):
    customer.says("How do I cancel my order?")
    assert customer.clicks(title) == reply
    assert [(m.faq, m.feedback) for m in bot.messages.list(1)] == [("cancel_order", feedback)]


def test_outcomes_are_those_of_python(customer, bot):
    texts = ["wheres my parcel", "can I send it back or swap it", "is amex ok", "refund", "hello", "money problem"]
    for text in texts:
        expected, said = bot.ask(text, store=False), customer.says(text)
        assert customer.outcome == expected.outcome
        if expected.outcome == "answer":
            assert said[0] == expected.answer
        if expected.outcome == "clarify":
            assert [*customer.buttons][:-1] == [candidate.question for candidate in expected.candidates]


def test_an_faq_approved_while_the_servers_run_is_answered(customer, bot):
    question, answer = "Do you offer gift wrapping?", "Yes, for {price}: tick the box."
    customer.says(question)
    assert customer.outcome != "answer"
    bot.messages.import_files([SHOP / "messages.csv"])
    bot.recluster()
    proposal = next(proposal for proposal in bot.proposals.list() if "wrap" in proposal.title.lower())
    bot.proposals.approve(proposal.id, answer, key="gift_wrapping", question=question)
    assert eventually(lambda: customer.says(question)[0] == answer)
