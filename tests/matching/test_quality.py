"""Floors on public data, from ten wordings an FAQ, and what calibration does with traffic and labels."""

import json
from functools import cache

import numpy as np
import pytest

from benchmarks import data
from faqcluster.matching import COUNTER_EXAMPLE, Calibration, Scores, measure
from tests.matching.desk import Desk

pytestmark = pytest.mark.usefixtures("public")
NO_LABELS = Scores.joined([]), np.zeros(0, bool)


@cache
def setting(name, half=False):
    """A desk, the scores of the test set, and their truth."""
    train = data.load(f"{name}/train_10" if data.path(f"{name}/train_10").exists() else f"{name}/train")
    faqs = {}
    for text, label in zip(*(data.half_known(*train) if half else train), strict=True):
        faqs.setdefault(label, []).append(text)
    desk, (texts, labels) = Desk(faqs), data.load(f"{name}/test")
    return desk, desk.score(texts), np.array([desk.ids.get(label, COUNTER_EXAMPLE) for label in labels])


def measured(name, calibration=None, max_wrong=0.05, half=False, rows=slice(None)):
    desk, scores, truth = setting(name, half)
    return measure(desk.matcher.decide(scores.take(rows), calibration, max_wrong), truth[rows])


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
        ("banking77", False, 0.06, 0.68),
        ("banking77", True, 0.06, 0.5),
        ("clinc_banking_oos", False, 0.06, 0.65),
        ("hint3_sofmattress", False, 0.1, 0.3),
    ],
)
def test_unlabelled_traffic(name, half, wrong, right):
    desk, scores, _ = setting(name, half)
    found = measured(name, desk.matcher.calibrate(scores, *NO_LABELS, None), half=half)
    assert found.wrong <= wrong
    assert found.right >= right


@pytest.mark.parametrize("only_confident", [False, True])
def test_labels_make_the_rate_a_measured_one(only_confident):
    desk, scores, truth = setting("clinc150", True)
    matcher, order = desk.matcher, np.random.default_rng(0).permutation(len(truth))
    labelled, rest = order[::2], order[1::2]
    before = matcher.calibrate(scores, *NO_LABELS, None)
    if only_confident:
        labelled = labelled[np.array(matcher.decide(scores.take(labelled), before, 0.05).outcomes) != "handoff"]
    after = matcher.calibrate(scores, scores.take(labelled), scores.faqs[labelled, 0] == truth[labelled], before)
    rate, found = matcher.wrong_rate(after, 0.05), measured("clinc150", after, half=True, rows=rest)
    assert not matcher.wrong_rate(before, 0.05).measured
    assert rate.measured
    assert rate.low <= found.wrong <= rate.high < 0.08
    assert found.right >= 0.38
    assert Calibration.from_dict(json.loads(json.dumps(after.to_dict()))) == after


def test_one_calibration_serves_any_budget():
    desk, scores, _ = setting("banking77")
    calibration = desk.matcher.calibrate(scores, *NO_LABELS, None)
    budgets = [0.01, 0.02, 0.05, 0.1]
    found = [measured("banking77", calibration, budget) for budget in budgets]
    assert all(each.wrong <= 1.2 * budget for each, budget in zip(found, budgets, strict=True))
    assert (np.diff([each.right for each in found]) > 0.03).all()


def test_confidence_is_the_chance_of_being_right():
    desk, scores, truth = setting("banking77")
    routes = desk.matcher.decide(scores, desk.matcher.calibrate(scores, *NO_LABELS, None), 0.05)
    for low, high in [(0.4, 0.7), (0.7, 0.9), (0.9, 1)]:
        rows = (low <= routes.confidences[:, 0]) & (routes.confidences[:, 0] <= high)
        assert routes.confidences[rows, 0].mean() == pytest.approx((routes.faqs[:, 0] == truth)[rows].mean(), abs=0.08)


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("kind", ["none", "three", "off topic", "the wordings", "one text"])
def test_odd_traffic_makes_the_bot_neither_mute_nor_reckless(kind, settled):
    desk, scores, truth = setting("clinc150")
    odd = {
        "none": lambda: scores.take([]),
        "three": lambda: scores.take(np.flatnonzero(truth == COUNTER_EXAMPLE)[:3]),
        "off topic": lambda: scores.take(truth == COUNTER_EXAMPLE),
        "the wordings": lambda: desk.score(desk.wordings.texts),
        "one text": lambda: scores.take([int(scores.evidence[:, 0].argmax())] * 5000),
    }[kind]()
    previous = desk.matcher.calibrate(scores, *NO_LABELS, None) if settled else None
    found = measured("clinc150", desk.matcher.calibrate(odd, *NO_LABELS, previous))
    assert found.right >= 0.8 * measured("clinc150", previous).right
    assert found.wrong <= 0.06
