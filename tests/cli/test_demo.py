import csv
import json
import subprocess
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from faqcluster import FaqBot
from tests.rasa.servers import FAQCLUSTER, environment, free_port, running
from tests.support import ROOT


@pytest.fixture
def variables(tmp_path):
    """A user whose own database the demo must leave alone, and an empty folder for scratch files."""
    (tmp_path / "scratch").mkdir()
    return {"FAQCLUSTER_DB": str(tmp_path / "mine.db"), "TMPDIR": str(tmp_path / "scratch")}


def demo(variables, *arguments):
    return subprocess.check_output([*FAQCLUSTER, "demo", *arguments], env=environment(**variables), text=True)


def test_clicks_and_an_approval_turn_unanswered_questions_into_answered_ones(variables, tmp_path):
    story = json.loads(demo(variables, "--json"))
    with (ROOT / "examples" / "shop" / "messages.csv").open(encoding="utf-8") as file:
        assert story["messages"] == sum(story["outcomes"].values()) == len([*csv.DictReader(file)])
    assert story["outcomes"].keys() == {"answer", "clarify", "handoff"}
    before, after = story["learning"]["before"], story["learning"]["after"]
    assert after["right"] >= before["right"] + 0.2 and after["wrong"] <= 1
    assert len(story["proposals"]) >= 4
    for asked in story["approved"]["asked"]:
        assert asked["before"]["outcome"] != "answer"
        assert asked["after"]["faq"] == story["approved"]["faq"]
    assert [path.name for path in tmp_path.rglob("*")] == ["scratch"]


def test_the_story_is_told_for_people(variables):
    lines = demo(variables).splitlines()
    assert [line[:2] for line in lines if line[1:3] == ". "] == ["1.", "2.", "3.", "4."]
    assert any(line.startswith("Now: ") for line in lines)


def test_serve_opens_a_lively_example_and_removes_it_when_stopped(variables, tmp_path):
    port = free_port()
    with running([*FAQCLUSTER, "demo", "--serve"], tmp_path, port, "/healthz", **variables) as url:
        [link] = [word for word in (tmp_path / f"{port}.log").read_text().split() if word.startswith(f"{url}/login")]
        assert httpx.get(link, follow_redirects=True).is_success
        [db] = (tmp_path / "scratch").glob("*/demo.db")
        with FaqBot(db, create=False) as bot:
            assert bot.proposals.list()
            assert datetime.now(UTC) - bot.messages.list(1)[0].time < timedelta(hours=1)
    assert not [*(tmp_path / "scratch").iterdir()]
    assert not (tmp_path / "mine.db").exists()
