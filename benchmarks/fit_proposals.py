"""Fit the two models that judge groups of messages. Run: python -m benchmarks.fit_proposals [--without SET ...]

It replays many bots that differ in their data, their size, their missing topics, their traffic and their customers'
habits, and prints the weights for `faqcluster/clustering/judging.py`. The other public sets are never fitted on.
"""

import argparse
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.proposals import PURE
from benchmarks.replay import Replay
from benchmarks.simulation import Customers, Scenario, drawn, firsts
from faqcluster.clustering import judging, topics
from faqcluster.clustering.judging import FEWEST_PEOPLE, LITTLE_TRAFFIC, Traffic, Votes
from faqcluster.matching.examples import Kind, Wordings
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.normalising import normalise
from faqcluster.vectors import members

BOTS = {"banking77/train": 24, "clinc150/train": 24, "stackoverflow/all": 6}
"""How many bots are made from each set."""
_ENDINGS = ["", " please", " thanks", " today", " now"]
_INVERSE_L2_PENALTY = 10
_DUPLICATE_COST = 3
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


@dataclass(frozen=True)
class Example:
    features: dict[str, float]
    is_little: bool
    covered: bool
    """Whether the group's topic has an FAQ."""
    useful: bool
    """Whether it is the largest pure group of a topic that has none."""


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


def random_bot(name: str, rng: np.random.Generator) -> Iterator[Night]:
    """The first, the fourth and the tenth day of a bot whose customers may never click."""
    pool = data.load(name)
    pool = data.part(pool, rng.permutation(len(pool[0])))
    names = rng.permutation(sorted(set(pool[1]))).tolist()[: rng.choice([6, 15, 35, 150, 150])]
    skew, missing = rng.choice([0, 1, 1]), rng.choice([0.33, 0.33, 0.33, 0.5, 0.5, 0.75, 1])
    shares = {topic: (place + 3.0) ** -skew for place, topic in enumerate(names)}
    own, known = firsts(pool, int(rng.choice([1, 1, 4, 10, 10]))), [each for each in names if rng.random() >= missing]
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])

    strays = [text for text, label in zip(*data.load("clinc150/val"), strict=True) if label == OUT_OF_SCOPE]
    strays += (data.folder() / "data/scale/webquestions.txt").read_text().splitlines()[:900]
    shares[OUT_OF_SCOPE] = sum(shares.values()) * rng.choice([0.01, 0.05, 0.2])
    pool = pool[0] + strays, pool[1] + [OUT_OF_SCOPE] * len(strays)
    case = drawn(own, pool, pool, shares, min(400, 4 * len(names)), rng)
    sent = tuple([each for day in column for each in day] for column in zip(*case.days, strict=True))
    days = [data.part(sent, rows) for rows in np.split(np.arange(len(sent[0])), np.array([1, 4]) * len(sent[0]) // 10)]
    customers = Customers(click=rng.choice([0, 0, 0.25, 0.5, 0.5]), careless=rng.choice([0.05, 0.1, 0.25]))
    return nights(replace(case, days=days), customers, rng)


def quiet_bot(name: str, rng: np.random.Generator) -> Iterator[Night]:
    """One night of a bot that is being tried out: a few topics are asked, often in small rewordings of one another."""
    pool = data.load(name)
    pool = data.part(pool, rng.permutation(len(pool[0])))
    names = rng.permutation(sorted(set(pool[1]))).tolist()
    known, asked = names[: rng.choice([4, 12, 16])], [*names[: rng.integers(3)], *names[-rng.integers(1, 4) :]]
    own = firsts(pool, int(rng.choice([1, 1, 2, 5])))
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])
    endings = _ENDINGS[: rng.choice([1, 1, 2, 5])]
    sent = []
    for topic in asked:
        texts = [text for text, label in zip(*pool, strict=True) if label == topic][-rng.integers(4, 13) :]
        sent += [(text + ending, topic) for text in texts for ending in endings]
    day = [text for text, _ in sent], [label for _, label in sent]
    return nights(Scenario(own, [day], day, np.ones(len(sent))), Customers(click=rng.choice([0, 0, 0.5])), rng)


def training_nights(without: Collection[str]) -> Iterator[Night]:
    for number, (name, bots) in enumerate(BOTS.items()):
        for bot in range(bots * (name.partition("/")[0] not in without)):
            yield from random_bot(name, np.random.default_rng([number, bot]))
            for quiet in range(1, 4):
                yield from quiet_bot(name, np.random.default_rng([number, bot, quiet]))


def examples_of(night: Night) -> Iterator[Example]:
    """One for each group from Ward's tree that has enough people."""
    with patch.object(topics, "_one_for_each_faq", lambda found: found):
        found = topics.find_topics(night.traffic, night.wordings)
    people, best, groups = night.traffic.people, {}, []
    for group, rows in enumerate(members(np.where(found.core, found.labels, -1))[: len(found.features.get("fit", ()))]):
        if people[rows].sum() >= FEWEST_PEOPLE:
            [(label, count)] = Counter(np.repeat(night.labels[rows], people[rows].astype(int))).most_common(1)
            groups.append((group, label))
            if label != OUT_OF_SCOPE and label not in night.known and count >= PURE * people[rows].sum():
                best[label] = max(best.get(label, (0, -1)), (count, group))
    for group, label in groups:
        features = {name: float(values[group]) for name, values in found.features.items()}
        is_little, is_best = len(night.labels) < LITTLE_TRAFFIC, best.get(label, (0, -1))[1] == group
        yield Example(features, is_little, label in night.known, is_best)


def fit(examples: Sequence[Example], names: Collection[str], target: str) -> judging.Weights:
    names, columns = [name for name in names if name != "intercept"], []
    for is_little in (False, True):
        some = [each for each in examples if each.is_little == is_little]
        table, truth = [[each.features[name] for name in names] for each in some], [getattr(e, target) for e in some]
        costs = [_DUPLICATE_COST if each.covered and target == "useful" else 1 for each in some]
        model = LogisticRegression(C=_INVERSE_L2_PENALTY, solver="newton-cholesky").fit(table, truth, costs)
        columns.append(np.append(model.intercept_, model.coef_).round(2).tolist())
    return dict(zip(["intercept", *names], zip(*columns, strict=True), strict=True))


def fit_both(all_nights: Sequence[Night]) -> None:
    """Replace the weights in this process. The groups and the second model depend on the first, so it comes first."""
    examples = [each for night in all_nights for each in examples_of(night) if not each.features["no FAQs"]]
    judging.COVERED = fit(examples, judging.COVERED, "covered")
    examples = [each for night in all_nights for each in examples_of(night) if each.features["covered"] <= 0.5]
    judging.WHOLE = fit(examples, judging.WHOLE, "useful")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", nargs="*", default=[], metavar="SET")
    fit_both(list(training_nights(parser.parse_args().without)))
    print(f"COVERED: Weights = {judging.COVERED}\nWHOLE: Weights = {judging.WHOLE}")


if __name__ == "__main__":
    main()
