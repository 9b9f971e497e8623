"""What Rasa's own channel classes make of the action's messages, against each platform's limits."""

import asyncio
import json
import os
import subprocess
from itertools import product
from pathlib import Path

import pytest

from faqcluster import FaqBot
from tests.rasa.servers import environment
from tests.rasa.test_action import call
from tests.support import need, need_extra

LIMITS = {"facebook": (11, 20, 640), "slack": (5, 75, 3000), "telegram": (100, 64, 4096), "twilio": (0, 0, 1600)}
"""The most buttons, characters in a title, and characters in a text with buttons."""
RENEWALS = [f"How do I renew my membership of the {place} when it has run out while I was abroad?" for place in "ABC"]
TOPICS = [f"Topic {letter}" for letter in "ABCDEFGHIJKL"]
OFFERS = {
    "Renew": [*RENEWALS, "None of these"],
    "Short menu": TOPICS[:2],
    "Long answer": TOPICS[:2],
    "Longer menu": TOPICS[:6],
    "Longest menu": TOPICS,
}
OWN_WORDS = {"utter_faq_clarify": [{"text": "Which one?"}]}
CASES = [*product(LIMITS, OFFERS, [False]), *product(LIMITS, ["Renew"], [True])]


@pytest.fixture(scope="module")
def run_action(tmp_path_factory):
    need_extra("rasa_sdk", "rasa")
    from faqcluster.rasa import ActionFaq
    from rasa_sdk.executor import ActionExecutor

    db, executor = tmp_path_factory.mktemp("channels") / "faq.db", ActionExecutor()
    with FaqBot(db) as bot:
        keys = [bot.faqs.add(topic, f"About: {topic}", context_only=True).key for topic in TOPICS]
        for number, question in enumerate(RENEWALS):
            bot.faqs.add(question, f"About: {question}", key=f"renew_{number}", wordings=["Renew"])
        for question, choices in list(OFFERS.items())[1:]:
            answer = "Pick one. " * (100 if question == "Long answer" else 1)
            bot.faqs.add(question, answer, follow_ups=keys[: len(choices)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAQCLUSTER_DB", str(db))
        executor.register_action(ActionFaq)
    return lambda *args, **fields: asyncio.run(executor.run(call(*args, **fields))).model_dump()["responses"]


@pytest.fixture(scope="module")
def delivered(run_action):
    python = need(os.environ.get("TEST_RASA_PYTHON"), "set TEST_RASA_PYTHON to a Python that has Rasa 3.6")
    cases = [
        (channel, run_action(text, str((channel, text, own)), channel=channel, responses=OWN_WORDS if own else {}))
        for channel, text, own in CASES
    ]
    job = json.dumps({"responses": OWN_WORDS, "cases": cases})
    command = [python, Path(__file__).with_name("deliver.py")]
    done = subprocess.run(command, input=job, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(CASES, json.loads(done.stdout.splitlines()[-1]), strict=True))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_choice_can_be_read_and_chosen_within_the_limits(delivered, run_action, case):
    (channel, question, _), messages = case, delivered[case]
    most, title_chars, text_chars = LIMITS[channel]
    choices, text = OFFERS[question], "\n".join(message["text"] for message in messages)
    buttons = [button for row in messages[-1]["rows"] for button in row]
    assert "faq_choice" not in text
    assert len(buttons) == (len(choices) if len(choices) <= most else 0)
    assert not buttons or len(messages[-1]["text"]) <= text_chars
    assert all(len(title) <= title_chars and len(payload.encode()) <= 64 for title, payload in buttons)
    assert len({title for title, _ in buttons}) == len(buttons)
    assert channel != "telegram" or all(len(row) == 1 for row in messages[-1]["rows"])

    listed = [line.partition(". ")[2] for line in text.splitlines() if line[0].isdigit()]
    shown = listed or [title for title, _ in buttons]
    assert sorted(shown) == sorted(choices)
    [answer] = run_action(buttons[1][1] if buttons else "2", str(case), channel=channel)
    assert answer["text"] == f"About: {shown[1]}"
