"""Fit the priors of the confidence model on replays of many bots. Run: python -m benchmarks.priors [--without SET ...]

The bots differ in their data, their size, their share of missing topics, their traffic and their customers' habits.
They are routed with the present priors, and `faqcluster/matching/priors.json` is written anew. To measure a data
set with priors that have never seen it, fit `--without` it and run a benchmark.
"""

import argparse
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks import data
from benchmarks.replay import Replay
from benchmarks.simulation import DAYS, Customers, Scenario, as_logged, drawn, firsts
from faqcluster import matching
from faqcluster.matching.confidence import FEATURES, chances
from faqcluster.matching.examples import PADDING
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.normalising import bare, normalise

FILE = Path(matching.__file__).with_name("priors.json")
BOTS = {
    "banking77/train": 26,
    "clinc150/train": 26,
    "hint3_sofmattress/train": 12,
    "hint3_powerplay11/train": 12,
    "stackoverflow/all": 6,
    "dstc11_banking/test": 6,
    "xsid/en": 6,
}
"""How many bots are made from each set."""
_PLAIN_FEATURES = ("score", "lead in score", "log score", "no FAQ", "bias")
_TRIALS = 300
_L2_PENALTY = 1e-4


@dataclass(frozen=True)
class Trials:
    """Messages that one bot had not learnt, at one moment."""

    source: str
    prior: str
    features: np.ndarray
    present: np.ndarray
    right: np.ndarray
    """Both of shape (messages, shortlist)."""


def random_scenario(name: str, rng: np.random.Generator) -> Scenario:
    """For the sets with a test file, only the HINT3 ones use it: they have no other real messages."""
    rows = data.load(name)
    rows = data.part(rows, rng.permutation(len(rows[0]))[:6000])
    wordings = int(rng.choice([1, 1, 1, 1, 2, 4, 10, 10, 10, 40]))
    if name.startswith("hint3"):
        return as_logged(firsts(rows, wordings), data.load(name.replace("train", "test")), rng)
    test, pool = (data.part(rows, part) for part in np.split(np.arange(len(rows[0])), [len(rows[0]) // 4]))
    topics = rng.permutation(sorted(set(pool[1]) & set(test[1]) - {OUT_OF_SCOPE})).tolist()
    topics = topics[: rng.choice([5, 12, 30, 150, 150, 150, 150])]
    skew, missing = rng.choice([0, 1, 1]), rng.choice([0, 0.2, 0.33, 0.33, 0.33, 0.5])
    shares = {topic: (place + 3.0) ** -skew for place, topic in enumerate(topics)}
    known = {topic for topic in topics if rng.random() >= missing} | {topics[-1]}
    own = firsts(pool, min(wordings, max(1, len(pool[0]) // len(set(pool[1])) * 2 // 3)))
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])

    strays = rng.permutation((data.folder() / "data/scale/webquestions.txt").read_text().splitlines()[:900]).tolist()
    shares[OUT_OF_SCOPE] = sum(shares.values()) * rng.choice([0.01, 0.1, 0.2])
    pool, test = (
        (t + some, labels + [OUT_OF_SCOPE] * len(some))
        for (t, labels), some in [(pool, strays[300:]), (test, strays[:300])]
    )
    if rng.random() < 0.25:  # Counter-examples.
        own = (
            own[0]
            + (more := [t for t, label in zip(*pool, strict=True) if label in topics and label not in known][:30]),
            own[1] + [OUT_OF_SCOPE] * len(more),
        )
    return drawn(own, pool, test, shares, min(int(rng.choice([100, 300, 300])), len(pool[0]) // 8), rng)


def trials_of(bot: Replay, source: str, rng: np.random.Generator) -> Trials:
    """Mostly new messages, and some that are drawn like the traffic, and so may have been clicked on."""
    case, last_day = bot.case, bot.case.days[-1]
    rows = rng.choice(len(case.weights), _TRIALS, p=case.weights / case.weights.sum())
    texts, labels = (a + b[: _TRIALS // 5] for a, b in zip(data.part(case.test, rows), last_day, strict=True))
    forms, index = [normalise(text) for text in texts], bot.matcher.index
    binding = {bare(text) for text, kind in zip(index.texts, index.kinds, strict=True) if kind <= 1}
    kept = [row for row, form in enumerate(forms) if bare(form) not in binding]
    forms, labels = data.part((forms, labels), kept)
    faqs, features = bot.matcher.features(forms, bot.encode(forms), [{}] * len(forms))
    return Trials(source, bot.matcher.prior, features, faqs != PADDING, faqs == bot.ids(labels)[:, None])


def replays(sets: Collection[str] = BOTS) -> Iterator[Trials]:
    for source in sets:
        for seed in range(BOTS[source]):
            rng = np.random.default_rng([seed, len(source), 1])
            bot = Replay(random_scenario(source, rng))
            yield trials_of(bot, source, rng)
            customers = Customers(*rng.uniform([0.15, 0, 0, 0], [0.7, 0.25, 0.4, 0.04]))
            customers = Customers(0, 0, 0, 0) if rng.random() < 0.3 else customers
            labels, nights = (
                rng.choice([0, 0, 0, 20, 40]),
                [rng.integers(2), rng.integers(2, 5), rng.integers(5, DAYS - 1)],
            )
            for day in range(nights[-1] + 1):
                bot.day(day, customers, labels, rng)
                if day == 0 and labels:  # Labels can come before the first night.
                    bot.night(calibrating=False, with_traffic=False)
                    yield trials_of(bot, source, rng)
                if day in nights:
                    bot.night(calibrating=False)
                    yield trials_of(bot, source, rng)
            yield trials_of(replace(bot, plain=True, said=bot.said * int(rng.integers(2))), source, rng)


def fitted(trials: Sequence[Trials], names: Collection[str] = FEATURES) -> np.ndarray:
    """The weights of `FEATURES` by maximum likelihood, with an L2 penalty. Those that are not in `names` are zero."""
    table, present, right = (
        np.concatenate([getattr(t, name) for t in trials]) for name in ("features", "present", "right")
    )
    used = np.flatnonzero(np.isin(FEATURES, list(names)) & (table[present].std(0) > 1e-4))
    mean, spread = table[present][:, used].mean(0), table[present][:, used].std(0)
    table = np.dstack([(table[..., used] - mean) / spread, np.ones(present.shape, np.float32)])
    penalty = np.r_[np.full(len(used), _L2_PENALTY), 0]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        found = chances(np.where(present, table @ weights.astype("f"), -np.inf).astype(float))
        gradient = (found - right).astype("f").ravel() @ table.reshape(-1, len(weights)) / len(table)
        return log_loss(found, right) + penalty @ weights**2, gradient + 2 * penalty * weights

    best = minimize(loss, np.zeros(len(used) + 1), jac=True, method="L-BFGS-B").x
    weights = np.zeros(len(FEATURES))
    weights[used] = best[:-1] / spread
    weights[FEATURES.index("bias")] = best[-1] - weights[used] @ mean
    return weights


def log_loss(found: np.ndarray, right: np.ndarray) -> float:
    return float(-np.log(np.where(right.any(1), (found * right).sum(1), 1 - found.sum(1)) + 1e-12).mean())


def write(trials: Sequence[Trials]) -> None:
    priors = {}
    for prior in "faqs", "traffic", "centroid":
        weights = fitted([t for t in trials if t.prior == prior], _PLAIN_FEATURES if prior == "centroid" else FEATURES)
        priors[prior] = {
            name: round(weight, 3) for name, weight in zip(FEATURES, weights.tolist(), strict=True) if weight
        }
    FILE.write_text(json.dumps(priors, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", nargs="*", default=[], metavar="SET", help="such as banking77, or hint3")
    left_out = tuple(parser.parse_args().without)
    write(list(replays([name for name in BOTS if not name.startswith(left_out)])))
