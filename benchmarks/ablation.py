"""What each part of the matcher earns. Run: python -m benchmarks.ablation [features] [mechanisms]

`features` fits the priors again without a group of features, on half of the data sets, and scores them on the other
half. `mechanisms` switches one mechanism off, and replays the first ten days with one wording an FAQ.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from benchmarks import priors
from benchmarks.clustering import show
from benchmarks.replay import Replay
from benchmarks.routing import percent
from benchmarks.simulation import DAYS, Customers, measures, scenario
from faqcluster.matching.confidence import FEATURES, IMPOSSIBLE, chances
from faqcluster.matching.routes import Finding
from faqcluster.matching.traffic import FOR_FAQ

_HALVES = ("banking77", "hint3_sof", "dstc11"), ("clinc150", "hint3_power", "xsid")
_GROUPS = {
    "nothing": (),
    "the message's neighbours": [name for name in FEATURES if "local" in name or name == "density"],
    "the FAQ's neighbours": FOR_FAQ,
    '"no FAQ"': ("no FAQ", "local no FAQ"),
    "the nearest example": ("nearest", "lead in nearest"),
    "the leads over rivals": [name for name in FEATURES if name.startswith("lead")],
    "the sizes of bot and FAQ": ("log examples", "log wordings", "log FAQs", "log learnt", "log traffic"),
}
_NO_OBJECTION = Finding.NOTHING, None
_NIGHTS = (0, 2, 5, DAYS - 1)
_MECHANISMS = {
    "nothing": {},
    "customers' examples": {"benchmarks.simulation.Customers.clicks": lambda *_: False},
    "trust by kind": {"faqcluster.matching.examples._TRUST": np.ones(6, np.float32)},
    "the traffic": {"faqcluster.matching.traffic.LocalDensity.__bool__": lambda _: False},
    "spelling": {"faqcluster.matching.rescoring._SPELLING_WEIGHT": 0.0},
    "whitening": {"faqcluster.matching.centroids._SHRINKAGE": 0.0},
    "near misses and negations": {"faqcluster.matching.near_misses.Phrasing.objection": lambda *_: _NO_OBJECTION},
    "the calibration": {"faqcluster.matching.confidence._MESSAGES_TO_TRUST_TRAFFIC": 1e9},
}


def features() -> None:
    trials = [each for each in priors.replays() if each.prior == "traffic"]

    def losses(names: list[str], units: int) -> Iterator[float]:
        for half in _HALVES:
            prior = priors.fitted([each for each in trials if not each.source.startswith(half)], names, units)
            for each in (each for each in trials if each.source.startswith(half)):
                found = chances(np.where(each.present, prior.logits(each.features), IMPOSSIBLE))
                yield -np.log(np.where(each.right.any(1), (found * each.right).sum(1), 1 - found.sum(1)) + 1e-6).mean()

    variants = {name: ([each for each in FEATURES if each not in gone], priors.UNITS) for name, gone in _GROUPS.items()}
    variants["the hidden layer"] = list(FEATURES), 0
    rows = ([name, f"{np.mean(list(losses(*variant))):.3f}"] for name, variant in variants.items())
    show(["Confidence without", "Log loss on other data sets"], rows)


def mechanisms() -> None:
    """The priors stay as they are, and the bot learns on four of the ten nights."""

    def after_ten_days(name: str, seed: int) -> list[float]:
        bot, rng = Replay(scenario(name, 1, seed)), np.random.default_rng(seed)
        for day in range(DAYS):
            bot.day(day, Customers(), 0, rng)
            if day in _NIGHTS:
                bot.night()
        routes = bot.route(bot.case.test[0])
        found = measures(bot.case, routes.outcomes, [[bot.keys[id] for id in ids if id > 0] for ids in routes.faqs])
        return [found["accuracy"], found["right"], found["wrong"]]

    def row(without: str) -> list[str]:
        with ExitStack() as stack:
            for target, stand_in in _MECHANISMS[without].items():
                stack.enter_context(patch(target, stand_in))
            runs = [[after_ten_days(name, seed) for seed in range(2)] for name in sets]
        return [without, *(percent(*np.mean(each, 0)) for each in runs)]

    sets = "banking77", "clinc150", "hint3_sofmattress"
    show(["Accuracy / right / wrong without", *sets], map(row, _MECHANISMS))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (features, mechanisms)}
    for name in sys.argv[1:] or tables:
        tables[name]()
