"""Floors on public data: from the FAQs alone, after unlabelled traffic, and after a few days of clicks."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks import data
from benchmarks.replay import Replay
from benchmarks.routing import MATCHERS, bot_with, ours, setting, written, xsid
from benchmarks.simulation import Customers, Scenario, measures, scenario
from faqcluster.matching.confidence import threshold
from faqcluster.text.normalising import normalise

pytestmark = pytest.mark.usefixtures("public")


@cache
def bot_of(name):
    wordings, test = setting(name)
    return Replay(Scenario(wordings, [test], test, np.ones(len(test[0]))))


def after(name, traffic=None):
    """The bot after one night on this traffic, or on its test texts."""
    bot = bot_of(name)
    bot = replace(bot, said=[], seen=set(map(normalise, bot.case.test[0] if traffic is None else traffic)))
    bot.night()
    return bot


def measured(bot):
    routes = bot.route(bot.case.test[0])
    return measures(bot.case, routes.outcomes, [[bot.keys[id] for id in ids if id > 0] for ids in routes.faqs.tolist()])


@pytest.mark.parametrize(("name", "accuracy"), [("banking77", 0.863), ("clinc150", 0.895)])
def test_faqs_alone(name, accuracy):
    found = measured(bot_of(f"{name}/train_10"))
    assert found["accuracy"] >= accuracy
    assert found["right"] >= 0.42
    assert found["wrong"] <= 0.05
    assert found["reached"] >= 0.9
    assert name == "banking77" or found["handed over"] >= 0.6


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("banking77/train_10", 0.05, 0.62),
        ("banking77/train_10 half", 0.06, 0.45),
        ("banking77/train_10 other half", 0.08, 0.45),
        ("clinc150/train_10 half", 0.06, 0.45),
        ("clinc_banking_oos/train", 0.05, 0.7),
        ("hint3_sofmattress/train", 0.08, 0.22),
    ],
)
def test_unlabelled_traffic(name, wrong, right):
    found = measured(after(name))
    assert found["wrong"] <= wrong
    assert found["right"] >= right
    assert found["reached"] >= measured(bot_of(name))["reached"] - 0.1


def test_four_days_of_clicks_from_one_wording_each():
    bot, rng = Replay(scenario("banking77", 1, seed=0)), np.random.default_rng(0)
    first = measured(bot)
    for day in range(4):
        bot.day(day, Customers(), 0, rng)
        bot.night()
    last = measured(bot)
    assert first["wrong of all"] <= 0.015
    assert last["wrong"] <= 0.07
    assert last["right"] >= max(0.45, 3 * first["right"])


def test_one_calibration_serves_any_budget():
    bot = after("banking77/train_10")
    routes, budgets = bot.route(bot.case.test[0]), [0.01, 0.02, 0.05, 0.1]
    right = routes.faqs[:, 0] == bot.ids(bot.case.test[1])
    answered = [routes.confidences[:, 0] >= threshold(bot.calibration, budget) for budget in budgets]
    assert all(1 - right[rows].mean() <= 1.2 * budget for rows, budget in zip(answered, budgets, strict=True))
    assert (np.diff([rows.mean() for rows in answered]) > 0.03).all()


def test_confidence_is_the_chance_of_being_right():
    bot = after("banking77/train_10")
    routes = bot.route(bot.case.test[0])
    right = routes.faqs[:, 0] == bot.ids(bot.case.test[1])
    for low, high in [(0.51, 0.7), (0.7, 0.9), (0.9, 1)]:
        rows = (low <= routes.confidences[:, 0]) & (routes.confidences[:, 0] <= high)
        assert routes.confidences[rows, 0].mean() == pytest.approx(right[rows].mean(), abs=0.1)


@pytest.mark.parametrize("kind", ["three", "off topic", "the wordings", "one text"])
def test_odd_traffic_makes_the_bot_neither_mute_nor_reckless(kind):
    name = "clinc150/train_10"
    texts, labels = bot_of(name).case.test
    off_topic = data.part((texts, labels), [row for row, label in enumerate(labels) if label == "oos"])[0]
    odd = {
        "three": off_topic[:3],
        "off topic": off_topic,
        "the wordings": bot_of(name).case.wordings[0],
        "one text": [f"{texts[0]} {number}" for number in range(300)],
    }[kind]
    found = measured(after(name, odd))
    assert found["right"] >= 0.35
    assert found["wrong"] <= 0.06


def test_english_faqs_are_found_from_another_language(tmp_path):
    wordings, messages = xsid(["de"])
    with bot_with(wordings, encoder="multilingual") as (bot, _):
        found = bot.evaluate(written(tmp_path / "de.csv", messages["de"]))
    assert found.accuracy >= 0.86
    assert found.wrong <= 0.05


def test_a_night_of_hard_traffic_leaves_the_bot_asking_back():
    name = "hint3_powerplay11/train"
    before, after_a_night = (ours(name, seen, MATCHERS[-1])["reached"] for seen in ("FAQs alone", "traffic"))
    assert after_a_night >= before - 0.1
