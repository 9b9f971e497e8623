"""What each part of the matcher earns. Run: python -m benchmarks.ablation [TABLE ...]

`held_out` replays the first ten days of each data set with priors that were fitted without it. `mechanisms` replays
them with one mechanism switched off, and `customers` with other habits.
`features` fits the priors without a group of features, on half of the data sets, and scores them on the other half.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import numpy as np

from benchmarks import priors
from benchmarks.clustering import show
from benchmarks.replay import Replay
from benchmarks.routing import percent
from benchmarks.simulation import CUSTOMERS, DAYS, SETS, measures, scenario
from faqcluster.matching.confidence import FEATURES, IMPOSSIBLE, chances
from faqcluster.matching.examples import Kind
from faqcluster.matching.routes import Finding
from faqcluster.matching.traffic import FOR_FAQ

_HALVES = ("banking77", "hint3_sof", "dstc11"), ("clinc150", "hint3_power", "xsid")
_GROUPS = {
    "nothing": (),
    "the message's neighbours": [name for name in FEATURES if "local" in name or name == "density"],
    "the FAQ's neighbours": FOR_FAQ,
    "the FAQ's share of what was learnt": ("share of learnt",),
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
    "the keys": {"faqcluster.matching.hints._RELATED": 2},
    "trust by kind": {"faqcluster.matching.examples._TRUST": np.ones(len(Kind), np.float32)},
    "the traffic": {"faqcluster.matching.traffic.LocalDensity.__bool__": lambda _: False},
    "spelling": {"faqcluster.matching.rescoring._SPELLING_WEIGHT": 0.0},
    "whitening": {"faqcluster.matching.centroids._SHRINKAGE": 0.0},
    "subspaces": {"faqcluster.matching.rescoring._DAMPING": 1e9},
    "near misses and negations": {"faqcluster.matching.near_misses.Phrasing.objection": lambda *_: _NO_OBJECTION},
    "the calibration": {"faqcluster.matching.confidence._MESSAGES_TO_TRUST_TRAFFIC": 1e9},
}


@cache
def _trials() -> list[priors.Trials]:
    return list(priors.replays())


def features() -> None:
    trials = [each for each in _trials() if each.prior == "traffic"]

    def losses(names: list[str], units: int) -> Iterator[float]:
        for half in _HALVES:
            prior = priors.fitted([each for each in trials if not each.source.startswith(half)], names, units)
            for each in (each for each in trials if each.source.startswith(half)):
                found = chances(np.where(each.present, prior.logits(each.features), IMPOSSIBLE))
                yield -np.log(np.where(each.right.any(1), (found * each.right).sum(1), 1 - found.sum(1)) + 1e-6).mean()

    inputs = priors.INPUTS["traffic"]
    variants = {name: ([each for each in inputs if each not in gone], priors.UNITS) for name, gone in _GROUPS.items()}
    variants["the hidden layer"] = list(inputs), 0
    rows = ([name, f"{np.mean(list(losses(*variant))):.3f}"] for name, variant in variants.items())
    show(["Confidence without", "Log loss on other data sets"], rows)


def after_ten_days(name: str, customers: str = "usual", seeds: int = 2) -> str:
    """Accuracy, right and wrong with customers alone. To save time, the bot learns on four of the ten nights."""
    runs = []
    for seed in range(seeds):
        bot, rng = Replay(scenario(name, 1, seed)), np.random.default_rng(seed)
        for day in range(DAYS):
            bot.day(day, CUSTOMERS[customers], 0, rng)
            if day in _NIGHTS:
                bot.night()
        routes = bot.route(bot.case.test[0])
        found = measures(bot.case, routes.outcomes, [[bot.keys[id] for id in ids if id > 0] for ids in routes.faqs])
        runs.append([found["accuracy"], found["right"], found["wrong"]])
    return percent(*np.mean(runs, 0))


def held_out() -> None:
    def row(name: str) -> list[str]:
        others = [each for each in _trials() if not each.source.startswith(name.partition("_")[0])]
        unseen = {
            bot: priors.fitted([each for each in others if each.prior == bot], priors.INPUTS[bot])
            for bot in ("faqs", "traffic")
        }
        with patch("faqcluster.matching.matcher.priors", lambda: unseen):
            without = after_ten_days(name)
        return [name, after_ten_days(name), without]

    show(["Accuracy / right / wrong", "With the shipped priors", "With priors from the other sets"], map(row, SETS))


def mechanisms() -> None:
    def row(without: str) -> list[str]:
        with ExitStack() as stack:
            for target, stand_in in _MECHANISMS[without].items():
                stack.enter_context(patch(target, stand_in))
            return [without, *map(after_ten_days, sets)]

    sets = "banking77", "hint3_sofmattress"
    show(["Accuracy / right / wrong without", *sets], map(row, _MECHANISMS))


def customers() -> None:
    rows = ([habits, *(after_ten_days(name, habits) for name in SETS)] for habits in CUSTOMERS)
    show(["Accuracy / right / wrong", *SETS], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (held_out, mechanisms, customers, features)}
    for name in sys.argv[1:] or tables:
        tables[name]()
