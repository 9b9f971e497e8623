"""A bot as owners really start one: few wordings, missing topics, skewed traffic, and customers who click."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks import data
from faqcluster.records import OUT_OF_SCOPE

DAYS = 10
MESSAGES_A_DAY = 300
SETS = ("banking77", "clinc150", "hint3_sofmattress", "hint3_powerplay11")


@dataclass(frozen=True)
class Scenario:
    wordings: data.Labelled
    days: list[data.Labelled]
    """The traffic of each day. A label that no wording has is a missing topic."""
    test: data.Labelled
    weights: np.ndarray
    """How much each test message counts."""

    def with_numbers_as_keys(self) -> "Scenario":
        """The same bot, from a file whose keys say nothing of their topics."""
        labels = sorted({label for _, some in (self.wordings, *self.days, self.test) for label in some})
        keys = {label: f"faq{number}" for number, label in enumerate(labels)} | {OUT_OF_SCOPE: OUT_OF_SCOPE}

        def renamed(rows: data.Labelled) -> data.Labelled:
            return rows[0], [keys[label] for label in rows[1]]

        return Scenario(renamed(self.wordings), list(map(renamed, self.days)), renamed(self.test), self.weights)


def scenario(name: str, wordings: int, seed: int) -> Scenario:
    """One of `SETS`, with this many wordings for each FAQ."""
    rng = np.random.default_rng(seed)
    test = data.load(f"{name}/test")
    if name.startswith("hint3"):
        return as_logged(firsts(data.load(f"{name}/train"), wordings), test, rng)
    return skewed(firsts(data.load(f"{name}/train_10"), wordings), data.load(f"{name}/train"), test, rng)


def firsts(rows: data.Labelled, count: int) -> data.Labelled:
    """The first rows of each label, without those that are out of scope."""
    seen: Counter[str] = Counter()
    kept = []
    for row, label in enumerate(rows[1]):
        seen[label] += 1
        if seen[label] <= count and label != OUT_OF_SCOPE:
            kept.append(row)
    return data.part(rows, kept)


def as_logged(wordings: data.Labelled, log: data.Labelled, rng: np.random.Generator) -> Scenario:
    """A random 60% of a real log is the traffic, and the rest is the test."""
    traffic, test = np.split(rng.permutation(len(log[0])), [round(0.6 * len(log[0]))])
    days = [data.part(log, rows) for rows in np.array_split(traffic, DAYS)]
    return Scenario(wordings, days, data.part(log, test), np.ones(len(test)))


def skewed(wordings: data.Labelled, pool: data.Labelled, test: data.Labelled, rng: np.random.Generator) -> Scenario:
    """The topics are shuffled. Topic i has the weight 1 / (i + 3), and no FAQ where i mod 3 is 1."""
    topics = rng.permutation(sorted(set(wordings[1]))).tolist()
    shares = {topic: 1 / (place + 3) for place, topic in enumerate(topics)}
    wordings = data.part(wordings, [row for row, label in enumerate(wordings[1]) if label not in topics[1::3]])
    return drawn(wordings, pool, test, shares, MESSAGES_A_DAY, rng)


def drawn(
    wordings: data.Labelled,
    pool: data.Labelled,
    test: data.Labelled,
    shares: dict[str, float],
    messages_a_day: int,
    rng: np.random.Generator,
) -> Scenario:
    """Traffic is drawn from `pool` with repeats, by the share of each label, and is never an FAQ's own wording."""

    def weighted(rows: data.Labelled, without: set[str]) -> tuple[data.Labelled, np.ndarray]:
        rows = data.part(rows, [n for n, text in enumerate(rows[0]) if rows[1][n] in shares and text not in without])
        sizes = Counter(rows[1])
        weights = np.array([shares[label] / sizes[label] for label in rows[1]])
        return rows, weights / weights.sum()

    pool, chances = weighted(pool, set(wordings[0]))
    days = [data.part(pool, rng.choice(len(chances), messages_a_day, p=chances)) for _ in range(DAYS)]
    return Scenario(wordings, days, *weighted(test, set()))


@dataclass(frozen=True)
class Customers:
    """Each field is a chance."""

    click: float = 0.5
    careless: float = 0.1
    """That a click is at random."""
    dislike_wrong: float = 0.2
    dislike_right: float = 0.02
    leave: float = 0.0
    """That one who would click finds nothing that fits, and leaves without saying so."""

    def clicks(self, offered: Sequence[object], truth: object, rng: np.random.Generator) -> bool:
        return bool(rng.random() < self.click * (1 if truth in offered else 1 - self.leave))

    def choice(self, offered: Sequence[object], truth: object, rng: np.random.Generator) -> int | None:
        """The position of the FAQ that is chosen, or None for "none of these"."""
        if rng.random() < self.careless:
            return [*range(len(offered)), None][rng.integers(len(offered) + 1)]
        return offered.index(truth) if truth in offered else None

    def dislikes(self, right: bool, rng: np.random.Generator) -> bool:
        return bool(rng.random() < (self.dislike_right if right else self.dislike_wrong))


CUSTOMERS = {
    "usual": Customers(),
    "careless": Customers(click=0.25, careless=0.25, dislike_wrong=0.1, dislike_right=0.04),
    "leaving": Customers(leave=0.8),
}


def measures(case: Scenario, outcomes: Sequence[str], candidates: Sequence[Sequence[str]]) -> dict[str, float]:
    """The weighted measures of the replies to the test messages, as shares. `candidates` holds keys."""
    labels, outcome = case.test[1], np.array(outcomes)
    answerable, answered = np.isin(labels, list(set(case.wordings[1]))), outcome == "answer"
    first = np.array([label in keys[:1] for label, keys in zip(labels, candidates, strict=True)])
    offered = np.array([label in keys for label, keys in zip(labels, candidates, strict=True)])

    def share(part: np.ndarray, whole: np.ndarray) -> float:
        return float(case.weights[part & whole].sum() / case.weights[whole].sum()) if whole.any() else 0.0

    return {
        "accuracy": share(first, answerable),
        "right": share(first & answered, answerable),
        "wrong": share(~first, answered),
        "wrong of all": share(~first & answered, np.ones(len(labels), bool)),
        "reached": share((first & answered) | (offered & (outcome == "clarify")), answerable),
        "handed over": share(outcome == "handoff", ~answerable),
    }
