"""Fit the priors of the confidence model on replays of many bots. Run: python -m benchmarks.priors

The bots differ in their data, their size, their share of missing topics, their traffic and their customers' habits.
They are routed with the present priors, and `faqcluster/matching/priors.json` is written anew.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.replay import Replay, remember_vectors
from benchmarks.simulation import DAYS, Customers, Scenario, as_logged, drawn, firsts
from faqcluster import matching
from faqcluster.encoders import DEFAULT, load_encoder
from faqcluster.matching.confidence import FEATURES, IMPOSSIBLE, Prior, chances
from faqcluster.matching.examples import PADDING
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.normalising import bare, normalise
from faqcluster.vectors import unit

FILE = Path(matching.__file__).with_name("priors.json")
BOTS = {
    "banking77/train": 100,
    "clinc150/train": 100,
    "hint3_sofmattress/train": 40,
    "hint3_powerplay11/train": 40,
    "stackoverflow/all": 8,
    "dstc11_banking/test": 8,
    "xsid/en": 8,
}
"""How many bots are made from each set."""
INPUTS = {
    "faqs": tuple(name for name in FEATURES if name != "log traffic"),
    "traffic": tuple(name for name in FEATURES if name != "log words"),
    "centroid": ("score", "lead in score", "log score", "no FAQ"),
}
"""A bot's first few messages must not change its replies.

A message's length hints at how hard the traffic is. Once that is known, it only misleads on other data sets.
"""
_HABITS = (0.15, 0, 0, 0), (0.7, 0.25, 0.4, 0.04)
"""The least and the most of each of the `Customers`' chances."""
_TRIALS = 300
_NEW_BOTS = 3
"""A bot without traffic is quick to try, so this many are tried for each that goes on to have some."""
_NETWORKS, UNITS, _STEPS, _BATCH = 4, 12, 6000, 512
"""Several small networks are averaged into one, which makes the result depend less on chance."""
_L2_PENALTY = 5e-5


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
    rows = data.part(rows, rng.permutation(len(rows[0]))[: 4000 if name.startswith("stack") else None])
    wordings = int(rng.choice([1, 1, 1, 1, 2, 4, 10, 10, 10, 10, 10, 50]))
    if name.startswith("hint3"):
        return part_of_log(firsts(rows, wordings), data.load(name.replace("train", "test")), rng)
    test, pool = (data.part(rows, part) for part in np.split(np.arange(len(rows[0])), [len(rows[0]) // 4]))
    if name.startswith("clinc150"):  # Its validation set was written apart from the rest, as real messages are.
        test, pool = data.load("clinc150/val"), rows
    topics = rng.permutation(sorted(set(pool[1]) & set(test[1]) - {OUT_OF_SCOPE})).tolist()
    topics = topics[: rng.choice([2, 5, 12, 30, 150, 150, 150, 150, 150])]
    skew, missing = rng.choice([0, 1]), rng.choice([0, 0, 0.2, 0.33, 0.33, 0.33, 0.5, 0.5, 0.7])
    missing /= 1 + (wordings > 10)  # Whoever has gathered so many wordings has found most of the topics too.
    shares = {topic: (place + 3.0) ** -skew for place, topic in enumerate(topics)}
    known = {topic for topic in topics if rng.random() >= missing} | {topics[-1]}
    if missing and rng.random() < 0.5:
        known = without_twins(topics, pool, missing)
    own = firsts(pool, min(wordings, max(1, len(pool[0]) // len(set(pool[1])) * 2 // 3)))
    own = data.part(own, [row for row, label in enumerate(own[1]) if label in known])

    off_topic = (data.folder() / "data/scale/webquestions.txt").read_text(encoding="utf-8").splitlines()
    off_topic = rng.permutation(off_topic[:900]).tolist()
    shares[OUT_OF_SCOPE] = sum(shares.values()) * rng.choice([0.01, 0.1, 0.2])
    if rng.random() < 0.15:
        own = with_oos(own, [text for text, label in zip(*pool, strict=True) if label in set(topics) - known][:30])
    messages_a_day = min(int(rng.choice([100, 300, 300])), len(pool[0]) // 8)
    return drawn(own, with_oos(pool, off_topic[300:]), with_oos(test, off_topic[:300]), shares, messages_a_day, rng)


def part_of_log(wordings: data.Labelled, log: data.Labelled, rng: np.random.Generator) -> Scenario:
    """Half of these bots have only some of the log's topics, so that no number of FAQs stands for one data set."""
    if rng.random() < 0.5:
        topics = rng.permutation(sorted(set(wordings[1]))).tolist()
        share, missing, off_topic = (rng.choice(each) for each in ([0.3, 0.6, 1], [0, 0, 0.33], [0.1, 0.4, 1]))
        asked = topics[: int(share * len(topics))]
        log = data.part(log, np.flatnonzero(np.isin(log[1], asked) | _some_oos(log, share * off_topic, rng)))
        wordings = data.part(wordings, np.flatnonzero(np.isin(wordings[1], asked[int(missing * len(asked)) :])))
    return as_logged(wordings, log, rng)


def _some_oos(rows: data.Labelled, share: float, rng: np.random.Generator) -> np.ndarray:
    return (np.array(rows[1]) == OUT_OF_SCOPE) & (rng.random(len(rows[1])) < share)


def with_oos(rows: data.Labelled, texts: list[str]) -> data.Labelled:
    return rows[0] + texts, rows[1] + [OUT_OF_SCOPE] * len(texts)


def without_twins(topics: list[str], pool: data.Labelled, missing: float) -> set[str]:
    """The topics that have an FAQ, where each missing one is the nearest to one of them. Owners often lump the two."""
    remember_vectors(DEFAULT)
    vectors, labels = load_encoder(DEFAULT).encode([normalise(text) for text in pool[0]]), np.array(pool[1])
    centroids = unit(np.array([vectors[labels == topic].mean(0) for topic in topics]))
    free, lost = list(range(len(topics))), set()
    while len(free) > 1 and len(lost) < missing * len(topics):
        kept = free.pop()
        lost.add(topics[free.pop((centroids[free] @ centroids[kept]).argmax())])
    return set(topics) - lost


def trials_of(bot: Replay, source: str, rng: np.random.Generator) -> Trials:
    """Mostly new messages, and some that are drawn like the traffic, and so may have been clicked on."""
    case, last_day = bot.case, bot.case.days[-1]
    rows = rng.choice(len(case.weights), min(_TRIALS, 2 * len(case.weights)), p=case.weights / case.weights.sum())
    texts, labels = (a + b[: _TRIALS // 5] for a, b in zip(data.part(case.test, rows), last_day, strict=True))
    forms, index = [normalise(text) for text in texts], bot.matcher.index
    binding = {bare(text) for text, kind in zip(index.texts, index.kinds, strict=True) if kind <= 1}
    kept = [row for row, form in enumerate(forms) if bare(form) not in binding]
    forms, labels = data.part((forms, labels), kept)
    faqs, features = bot.matcher.features(forms, bot.encode(forms), [{}] * len(forms))
    return Trials(source, bot.matcher.prior, features, faqs != PADDING, faqs == bot.ids(labels)[:, None])


def replays() -> Iterator[Trials]:
    for source in BOTS:
        for seed in range(BOTS[source]):
            rng = np.random.default_rng([seed, len(source), 1])
            for _ in range(_NEW_BOTS):
                case = random_scenario(source, rng)
                bot = Replay(case if rng.random() < 0.6 else case.with_numbers_as_keys())
                yield trials_of(bot, source, rng)
                yield trials_of(replace(bot, plain=True), source, np.random.default_rng(seed))
            if seed % 4 == 0:
                yield trials_of(replace(bot, plain=True), source, rng)
            if seed % 2:  # An imported log, with no feedback.
                bot.seen = {normalise(text) for texts, _ in bot.case.days[: rng.choice([2, 9, 9])] for text in texts}
                bot.night(calibrating=False)
                yield trials_of(bot, source, rng)
                continue
            customers, labels = Customers(*rng.uniform(*_HABITS)), rng.choice([0, 0, 0, 20, 40])
            nights = [rng.integers(2), rng.integers(2, 5), rng.integers(5, DAYS - 1)]
            for day in range(nights[-1] + 1):
                bot.day(day, customers, labels, rng)
                if day == 0 and labels:  # Labels can come before the first night.
                    bot.night(calibrating=False, with_traffic=False)
                    yield trials_of(bot, source, rng)
                if day in nights:
                    bot.night(calibrating=False)
                    yield trials_of(bot, source, rng)
            if seed % 4 == 0:
                yield trials_of(replace(bot, plain=True), source, rng)


def fitted(trials: Sequence[Trials], names: Collection[str], units: int = UNITS) -> Prior:
    """Maximum likelihood with an L2 penalty. Features that are not in `names` get no weight."""
    table, present, right = (
        np.concatenate([getattr(t, name) for t in trials]) for name in ("features", "present", "right")
    )
    mean, spread = table[present].mean(0, dtype=float), table[present].std(0, dtype=float)
    scale = (np.isin(FEATURES, list(names)) & (spread > 1e-3)) / np.maximum(spread, 1e-3)
    standardise = np.diag(scale)
    standardise[-1] = -mean * scale  # The last feature is the constant.
    standardise[-1, -1] = 1
    table = table @ standardise.astype("f")
    networks = [_trained(table, present, right, units, np.random.default_rng(seed)) for seed in range(_NETWORKS)]
    inputs = np.c_[np.mean([each.inputs[:, 0] for each in networks], 0), *(each.inputs[:, 1:] for each in networks)]
    return Prior((standardise @ inputs).astype("f"), np.concatenate([each.outputs for each in networks]) / _NETWORKS)


def _trained(table: np.ndarray, present: np.ndarray, right: np.ndarray, units: int, rng: np.random.Generator) -> Prior:
    """Adam, with a learning rate that falls to zero."""
    weights = [rng.normal(0, 0.2, shape).astype("f") for shape in [(table.shape[2], 1 + units), units]]
    weights[0][:, 0] = 0
    weights[0][-1, 0] = -3
    penalties = _L2_PENALTY * np.outer(np.arange(table.shape[2])[::-1] > 0, [3] + [10] * units), _L2_PENALTY
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step, rows in enumerate(rng.integers(len(table), size=(_STEPS, _BATCH)), 1):
        inputs = table[rows].reshape(-1, table.shape[2])
        sums = inputs @ weights[0]
        hidden = np.tanh(sums[:, 1:])
        logits = (sums[:, 0] + hidden @ weights[1]).reshape(_BATCH, -1)
        errors = (chances(np.where(present[rows], logits, IMPOSSIBLE)) - right[rows]).ravel() / _BATCH
        gradients = (
            inputs.T @ (errors[:, None] * np.c_[np.ones_like(errors), weights[1] * (1 - hidden**2)]),
            errors @ hidden,
        )
        for each, gradient, penalty, mean, square in zip(weights, gradients, penalties, means, squares, strict=True):
            gradient += penalty * each
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            rate = 0.04 * (1 - step / _STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            each -= rate * mean / (np.sqrt(square) + 1e-8)
    return Prior(*weights)


def write(trials: Sequence[Trials]) -> None:
    """The plain centroid gets a linear model of its score alone, so that it ranks by the cosine."""
    blocks = []
    for bot, names in INPUTS.items():
        prior = fitted([each for each in trials if each.prior == bot], names, 0 if bot == "centroid" else UNITS)
        rows = {name: row for name, row in zip(FEATURES, prior.inputs, strict=True) if row.any()}
        lines = (
            f'"{name}": {row.astype(float).round(3).tolist()}'
            for name, row in {**rows, "outputs": prior.outputs}.items()
        )
        blocks.append(f'"{bot}": {{\n  ' + ",\n  ".join(lines) + "\n}")
    FILE.write_text("{" + ",\n".join(blocks) + "}\n")


if __name__ == "__main__":
    write(list(replays()))
