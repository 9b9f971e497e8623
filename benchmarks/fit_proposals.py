"""Fit the three models that judge groups of messages. Run: python -m benchmarks.fit_proposals [--without SET ...]

It replays many bots that differ in their data, their size, their missing topics, their traffic and their customers'
habits, and prints the weights for `faqcluster/clustering/weights.py`. The other public sets are never fitted on.
"""

import argparse
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.proposals import PURE
from benchmarks.replay import Replay
from benchmarks.simulation import Customers, Scenario, drawn, firsts
from faqcluster.clustering import topics, weights
from faqcluster.clustering.joining import joinings
from faqcluster.clustering.judging import FEWEST_PEOPLE, LITTLE_TRAFFIC, Features, Traffic, Votes
from faqcluster.clustering.placing import Placed, place
from faqcluster.clustering.space import sums
from faqcluster.clustering.ward import cut, ward_linkage
from faqcluster.concurrency import LocalPool
from faqcluster.encoders import DEFAULT, load_encoder
from faqcluster.matching.examples import Kind, Wordings
from faqcluster.records import OUT_OF_SCOPE, no_progress
from faqcluster.text.normalising import normalise
from faqcluster.vectors import unit

BOTS = {"banking77/train": 32, "clinc150/train": 32, "stackoverflow/all": 8}
"""How many bots are made from each set."""
_OPENINGS = ["", "hi, ", "hello ", "sorry, ", "quick question: ", "good morning, ", "ok so ", "hey "]
_ENDINGS = ["", " please", " thanks", " today", " now", " thank you", " again", " if possible"]
_INVERSE_L2_PENALTY = 10
_DUPLICATE_COST = 2
"""Proposing a topic that has an FAQ counts as this many errors, since it can lead to a second FAQ."""


@dataclass(frozen=True)
class Night:
    """What a run has to go by, and the truth."""

    traffic: Traffic
    wordings: Wordings
    labels: np.ndarray
    """Each distinct text's label."""
    known: set[str]
    """The labels that have an FAQ."""

    @cached_property
    def placed(self) -> Placed:
        return place(self.traffic, topics.usable(self.traffic)[0], self.wordings, LocalPool(), no_progress)


@dataclass(frozen=True)
class Truth:
    """The label that most of each group's people have."""

    labels: np.ndarray
    agreeing: np.ndarray
    people: np.ndarray
    covered: np.ndarray

    @classmethod
    def of(cls, night: Night, groups: np.ndarray, count: int) -> "Truth":
        """`groups` has each text's group, or -1."""
        names, columns = np.unique(night.labels, return_inverse=True)
        tally = np.zeros((count + 1, len(names)))
        np.add.at(tally, (groups, columns), night.traffic.people)
        labels = names[tally[:-1].argmax(axis=1)]
        return cls(labels, tally[:-1].max(axis=1), tally[:-1].sum(axis=1), np.isin(labels, list(night.known)))

    @property
    def pure(self) -> np.ndarray:
        return (self.people > 0) & (self.agreeing >= PURE * self.people) & (self.labels != OUT_OF_SCOPE)


Examples = Iterator[tuple[Features, np.ndarray, np.ndarray]]
"""Tables, each with its rows' features, their right answers, and their weights. A weight of 0 leaves a row out."""


def nights(case: Scenario, customers: Customers, rng: np.random.Generator) -> Iterator[Night]:
    """Replay a scenario on arrays. Every message has its own sender."""
    bot, sent, label_of = Replay(case), [], {}
    for day, (texts, labels) in enumerate(case.days):
        sent += (forms := [normalise(text) for text in texts])
        label_of.update(zip(forms, labels, strict=True))
        bot.day(day, customers, 0, rng)
        bot.night()
        texts, row_of = list(label_of), {text: row for row, text in enumerate(label_of)}
        senders = sparse.csr_array((np.ones(len(sent), bool), ([row_of[text] for text in sent], range(len(sent)))))
        said = [(row_of[text], faq * (kind == Kind.CLICK), kind != Kind.UNHELPFUL) for text, faq, kind, _ in bot.said]
        rows, chosen, asked_back = np.array(said, np.int64).reshape(-1, 3).T
        votes, routes = Votes(rows, np.arange(len(rows)), chosen, asked_back > 0), bot.route(texts)
        answered, first, confidences = np.equal(routes.outcomes, "answer"), routes.faqs[:, 0], routes.confidences[:, 0]
        traffic = Traffic(texts, bot.encode(texts), senders, answered, first, confidences, votes)
        yield Night(traffic, bot.wordings, np.array(list(label_of.values())), set(case.wordings[1]))


def some_topics(name: str, count: int, rng: np.random.Generator) -> tuple[data.Labelled, list[str]]:
    """A set's rows, and up to `count` of its topics, both shuffled.

    Most often the topics are neighbours, as one business's are. Some owners' keys are numbers, and some of those
    owners make one topic of two.
    """
    pool = data.load(name)
    pool = data.part(pool, rng.permutation(len(pool[0])))
    texts, labels = firsts(pool, 20)
    names, numbers = np.unique(labels, return_inverse=True)
    centres = unit(sums(load_encoder(DEFAULT).encode([normalise(text) for text in texts]), numbers))
    if (share := rng.choice([2 / 3, 1, 0], p=[0.15, 0.2, 0.65])) > 0:
        keys = dict(zip(names, cut(ward_linkage(centres), int(share * len(names))).astype(str).tolist(), strict=True))
        pool, names = (pool[0], [keys[label] for label in pool[1]]), np.array(list(keys.values()))
    order = np.argsort(-centres @ rng.choice(centres)) if rng.random() < 0.7 else rng.permutation(len(names))
    return pool, rng.permutation(list(dict.fromkeys(names[order].tolist()))[:count]).tolist()


def of_topic(rows: data.Labelled, topic: str) -> list[str]:
    return [text for text, label in zip(*rows, strict=True) if label == topic]


@cache
def strays() -> list[str]:
    """Questions that belong to no topic."""
    files = [data.folder() / "data" / "scale" / f"{name}.txt" for name in ("natural_questions", "wikianswers")]
    trivia = [line for file in files for line in file.read_text().splitlines()[::12]]
    return of_topic(data.load("clinc150/val"), OUT_OF_SCOPE) + trivia


def random_bot(name: str, rng: np.random.Generator) -> Iterator[Night]:
    """The first, the fourth and the tenth day of a bot whose customers may never click."""
    pool, names = some_topics(name, rng.choice([8, 20, 20, 40, 75, 150]), rng)
    skew, missing = rng.choice([0, 0.5, 1, 1]), rng.choice([0.2, 0.33, 0.33, 0.33, 0.5, 0.5, 0.75, 1, 1])
    shares = {topic: (place + 3.0) ** -skew for place, topic in enumerate(names)}
    own, known = firsts(pool, int(rng.choice([1, 1, 4, 10, 10]))), [each for each in names if rng.random() >= missing]
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])

    if rng.random() < 0.15:  # As in an outage, a few sentences come in many small rewordings.
        flood = [
            start + text + end for text in of_topic(pool, names[0])[-6:] for start in _OPENINGS for end in _ENDINGS
        ]
        pool, shares[names[0]] = (pool[0] + flood, pool[1] + names[:1] * len(flood)), 2 * shares[names[0]]
    shares[OUT_OF_SCOPE] = sum(shares.values()) * rng.choice([0.01, 0.05, 0.2, 0.2, 1])
    pool = pool[0] + strays(), pool[1] + [OUT_OF_SCOPE] * len(strays())
    case = drawn(own, pool, pool, shares, min(400, rng.choice([3, 4, 6]) * len(names)), rng)
    sent = tuple([each for day in column for each in day] for column in zip(*case.days, strict=True))
    if rng.random() < 0.4:  # People seldom repeat long messages word for word.
        sent = data.part(sent, np.sort(np.unique(sent[0], return_index=True)[1]))
    days = [data.part(sent, rows) for rows in np.split(np.arange(len(sent[0])), np.array([1, 4]) * len(sent[0]) // 10)]
    customers = Customers(click=rng.choice([0, 0, 0.25, 0.5, 0.5]), careless=rng.choice([0.05, 0.1, 0.25]))
    customers = replace(customers, leave=rng.choice([0, 0, 0, 0.8]))
    return nights(replace(case, days=days), customers, rng)


def quiet_bot(name: str, rng: np.random.Generator) -> Iterator[Night]:
    """One night of a bot that is being tried out: a few topics are asked, often in small rewordings of one another."""
    pool, names = some_topics(name, 40, rng)
    known, asked = names[: rng.choice([4, 12, 16])], [*names[: rng.integers(3)], *names[-rng.integers(1, 4) :]]
    own = firsts(pool, int(rng.choice([1, 1, 2, 5])))
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])
    endings = _ENDINGS[: rng.choice([1, 1, 2, 5])]
    sent = []
    for topic in asked:
        texts = of_topic(pool, topic)[-rng.integers(4, 13) :]
        sent += [(text + ending, topic) for text in texts for ending in endings]
    day = [text for text, _ in sent], [label for _, label in sent]
    return nights(Scenario(own, [day], day, np.ones(len(sent))), Customers(click=rng.choice([0, 0, 0.5])), rng)


def training_nights(without: Collection[str]) -> Iterator[Night]:
    for number, (name, bots) in enumerate(BOTS.items()):
        for bot in range(bots * (name.partition("/")[0] not in without)):
            yield from random_bot(name, np.random.default_rng([number, bot]))
            for quiet in range(1, 4):
                yield from quiet_bot(name, np.random.default_rng([number, bot, quiet]))


def covered_examples(night: Night) -> Examples:
    if len(night.wordings):
        labels = topics.first_groups(night.placed)
        truth = Truth.of(night, night.placed.of_texts(labels), labels.max() + 1)
        yield night.placed.coverage(labels, labels.max() + 1).features, truth.covered, truth.people >= FEWEST_PEOPLE


def same_examples(night: Night) -> Examples:
    """The pairs of pure groups that are met while joining goes on for longer than in a run, each pair once."""
    seen = set()
    for groups in joinings(night.placed, topics.first_groups(night.placed), 0.6):
        truth = Truth.of(night, night.placed.of_texts(groups.labels), groups.labels.max() + 1)
        names = list(zip(*np.unique(groups.labels, return_index=True, return_counts=True)[1:], strict=True))
        pairs = [(names[one], names[other]) for one, other in zip(groups.one, groups.other, strict=True)]
        is_new = np.array([pair not in seen for pair in pairs], bool)
        seen.update(pairs)
        one, other = groups.one, groups.other
        counts = is_new & truth.pure[one] & truth.pure[other] & ~(truth.covered[one] & truth.covered[other])
        yield groups.features, truth.labels[one] == truth.labels[other], counts


def whole_examples(night: Night) -> Examples:
    """A group is useful if it is the largest pure group of a topic without an FAQ."""
    found, groups = topics.judged(night.placed), np.full(len(night.labels), -1)
    for group, rows in found.groups():
        groups[rows] = group
    truth = Truth.of(night, groups, len(found.whole))
    counts = (truth.people >= FEWEST_PEOPLE) & (found.covered <= 0.5)
    good, useful = np.flatnonzero(counts & truth.pure & ~truth.covered), np.zeros(len(counts), bool)
    good = good[np.argsort(-truth.agreeing[good], kind="stable")]
    useful[good[np.unique(truth.labels[good], return_index=True)[1]]] = True
    yield found.features, useful, counts * np.where(truth.covered, _DUPLICATE_COST, 1)


def fit(all_nights: Sequence[Night], examples: Callable[[Night], Examples], model: weights.Weights) -> weights.Weights:
    names, columns = [name for name in model if name != "intercept"], []
    for is_little in (False, True):
        some = (night for night in all_nights if (len(night.labels) < LITTLE_TRAFFIC) == is_little)
        tables = [
            np.column_stack([*(features[name] for name in names), answers, counts])[counts > 0]
            for night in some
            for features, answers, counts in examples(night)
        ]
        *features, answers, counts = np.vstack(tables).T
        fitted = LogisticRegression(C=_INVERSE_L2_PENALTY, solver="newton-cholesky")
        fitted.fit(np.transpose(features), answers, counts)
        columns.append(np.append(fitted.intercept_, fitted.coef_).round(2).tolist())
    return dict(zip(["intercept", *names], zip(*columns, strict=True), strict=True))


def fit_all(all_nights: Sequence[Night]) -> None:
    """Replace the weights in this process. Each model's examples depend on the models before it."""
    weights.COVERED = fit(all_nights, covered_examples, weights.COVERED)
    weights.SAME = fit(all_nights, same_examples, weights.SAME)
    weights.WHOLE = fit(all_nights, whole_examples, weights.WHOLE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", nargs="*", default=[], metavar="SET")
    fit_all(list(training_nights(parser.parse_args().without)))
    for name in ("COVERED", "SAME", "WHOLE"):
        print(f"{name}: Weights = {getattr(weights, name)}")


if __name__ == "__main__":
    main()
