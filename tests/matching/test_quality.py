"""Floors on public data, from ten wordings an FAQ, and what calibration does with traffic and labels."""

import json
from functools import cache

import numpy as np
import pytest

from benchmarks import data
from faqcluster.matching import Calibration, Crowds, measure
from faqcluster.records import NO_FAQ_ID
from tests.matching.desk import Desk

pytestmark = pytest.mark.usefixtures("public")


@cache
def setting(name, half=None):
    """A desk, the scored test set, and its truth. `half` is 0 or 1 where only every other label has an FAQ."""
    train = data.load(f"{name}/train_10" if data.path(f"{name}/train_10").exists() else f"{name}/train")
    faqs = {}
    for text, label in zip(*(train if half is None else data.half_known(*train, other=half == 1)), strict=True):
        faqs.setdefault(label, []).append(text)
    desk, (texts, labels) = Desk(faqs), data.load(f"{name}/test")
    return desk, desk.score(texts), np.array([desk.ids.get(label, NO_FAQ_ID) for label in labels])


def adapted(desk, traffic, previous=None):
    return desk.matcher.calibrate(traffic, traffic.take([]), np.zeros(0, bool), previous)


def measured(name, calibration=None, max_wrong=0.05, half=None, rows=slice(None)):
    desk, scored, truth = setting(name, half)
    keys = {id: key for key, id in desk.ids.items()}
    return measure(desk.matcher.decide(scored.take(rows), calibration, max_wrong), truth[rows], keys)


@pytest.mark.parametrize(("name", "accuracy", "right"), [("banking77", 0.86, 0.6), ("clinc150", 0.895, 0.68)])
def test_faqs_alone(name, accuracy, right):
    found = measured(name)
    assert found.accuracy >= accuracy
    assert found.right >= right
    assert found.wrong <= 0.05
    assert found.reached >= 0.9
    assert name == "banking77" or found.oos_handed_over >= 0.7


@pytest.mark.parametrize(
    ("name", "half", "wrong", "right"),
    [
        ("banking77", None, 0.06, 0.68),
        ("banking77", 0, 0.06, 0.5),
        ("banking77", 1, 0.15, 0.65),  # many near twins: 21% wrong without crowds
        ("clinc150", 0, 0.06, 0.5),
        ("clinc_banking_oos", None, 0.06, 0.65),
        ("hint3_sofmattress", None, 0.1, 0.3),
    ],
)
def test_unlabelled_traffic(name, half, wrong, right):
    desk, scored, _ = setting(name, half)
    found = measured(name, adapted(desk, scored), half=half)
    assert found.wrong <= wrong
    assert found.right >= right


@pytest.mark.parametrize("only_confident", [False, True])
def test_labels_make_the_rate_a_measured_one(only_confident):
    desk, scored, truth = setting("clinc150", 0)
    matcher, order = desk.matcher, np.random.default_rng(0).permutation(len(truth))
    labelled, rest = order[::2], order[1::2]
    before = adapted(desk, scored)
    if only_confident:
        labelled = labelled[np.array(matcher.decide(scored.take(labelled), before, 0.05).outcomes) != "handoff"]
    after = matcher.calibrate(scored, scored.take(labelled), scored.scores.faqs[labelled, 0] == truth[labelled], before)
    rate, found = matcher.wrong_rate(after, 0.05), measured("clinc150", after, half=0, rows=rest)
    assert not matcher.wrong_rate(before, 0.05).measured
    assert rate.measured
    assert rate.low <= found.wrong <= rate.high < 0.08
    assert found.right >= 0.38
    assert Calibration.from_dict(json.loads(json.dumps(after.to_dict())), None) == after


def test_one_calibration_serves_any_budget():
    desk, scored, _ = setting("banking77")
    calibration = adapted(desk, scored)
    budgets = [0.01, 0.02, 0.05, 0.1]
    found = [measured("banking77", calibration, budget) for budget in budgets]
    assert all(each.wrong <= 1.2 * budget for each, budget in zip(found, budgets, strict=True))
    assert (np.diff([each.right for each in found]) > 0.03).all()


def test_confidence_is_the_chance_of_being_right():
    desk, scored, truth = setting("banking77")
    routes = desk.matcher.decide(scored, adapted(desk, scored), 0.05)
    for low, high in [(0.4, 0.7), (0.7, 0.9), (0.9, 1)]:
        rows = (low <= routes.confidences[:, 0]) & (routes.confidences[:, 0] <= high)
        assert routes.confidences[rows, 0].mean() == pytest.approx((routes.faqs[:, 0] == truth)[rows].mean(), abs=0.08)


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("kind", ["none", "three", "off topic", "the wordings", "one text"])
def test_odd_traffic_makes_the_bot_neither_mute_nor_reckless(kind, settled):
    desk, scored, truth = setting("clinc150")
    odd = {
        "none": lambda: scored.take([]),
        "three": lambda: scored.take(np.flatnonzero(truth == NO_FAQ_ID)[:3]),
        "off topic": lambda: scored.take(truth == NO_FAQ_ID),
        "the wordings": lambda: desk.score(desk.wordings.texts),
        "one text": lambda: scored.take([int(scored.scores.evidence[:, 0].argmax())] * 5000),
    }[kind]()
    previous = adapted(desk, scored) if settled else None
    found = measured("clinc150", adapted(desk, odd, previous))
    assert found.right >= 0.8 * measured("clinc150", previous).right
    assert found.wrong <= 0.06


def test_a_message_is_decided_the_same_alone_and_with_stored_crowds():
    desk, scored, _ = setting("banking77", 1)
    calibration = adapted(desk, scored)
    stored = Calibration.from_dict(calibration.to_dict(), Crowds.loads(calibration.crowds.dumps()))
    batch = desk.matcher.decide(scored, calibration, 0.05)
    for row in range(0, len(scored), 30):
        alone = desk.matcher.decide(scored.take([row]), stored, 0.05)
        assert alone.outcomes == [batch.outcomes[row]]
        np.testing.assert_allclose(alone.confidences[0], batch.confidences[row], atol=1e-4)


def test_a_question_is_not_doubted_for_being_asked_often():
    desk, scored, truth = setting("banking77")
    routes = desk.matcher.decide(scored, adapted(desk, scored), 0.05)
    rows = np.flatnonzero((routes.faqs[:, 0] == truth) & (routes.confidences[:, 0] > 0.9))[::150]
    repeats = desk.score([f"{hello}{scored.texts[r]} {n}" for r in rows for hello in ("", "hi ") for n in "!?.,;:)(*"])
    before, after = (desk.matcher.decide(repeats, adapted(desk, each), 0.05) for each in (scored, scored + repeats))
    assert after.outcomes.count("answer") >= 0.97 * before.outcomes.count("answer") > 100


def test_few_senders_make_no_crowd():
    desk, scored, _ = setting("banking77")
    assert adapted(desk, scored.take(np.arange(90) * 30)).crowds is None
    assert adapted(desk, scored.take(np.arange(150) * 20)).crowds
