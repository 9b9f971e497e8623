"""Finding the topics in a bot's traffic that its FAQs miss. docs/proposals.md walks through the steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from faqcluster.clustering.core_members import find_cores
from faqcluster.clustering.gaps import FEWEST_PEOPLE, PARAPHRASE, Gaps, Topic, Traffic
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.space import common, project, smooth
from faqcluster.clustering.ward import cut, ward_linkage
from faqcluster.concurrency import LocalPool, Pool
from faqcluster.matching.examples import Wordings
from faqcluster.records import NO_FAQ_ID, Progress, no_progress
from faqcluster.vectors import Floats, Ints, Mask, Vectors, members, spaced, unit

__all__ = ["MOST_TEXTS", "Topic", "Topics", "Traffic", "find_topics", "halves"]

MOST_TEXTS = 150_000
"""Past this many distinct texts, Ward runs on this many micro-clusters."""

_MOST_WORDINGS = 30_000
_SAME_AGAIN = 0.85


@dataclass(frozen=True, slots=True)
class Topics:
    topics: list[Topic]
    notes: list[str]


def find_topics(
    traffic: Traffic,
    wordings: Wordings,
    dismissed: Sequence[Vectors] = (),
    granularity: int = 0,
    pool: Pool | None = None,
    progress: Progress = no_progress,
) -> Topics:
    """Disjoint topics. `dismissed` holds examples of each dismissed one; each step of `granularity` up cuts finer."""
    pool = pool or LocalPool()
    rows = np.flatnonzero(traffic.vectors.any(axis=1))
    notes = []
    if unread := len(traffic.texts) - len(rows):
        notes.append(
            f"The encoder cannot read {unread:,} of {len(traffic.texts):,} distinct texts, so they were left out."
        )
    if traffic.people[rows].sum() < FEWEST_PEOPLE:
        return Topics([], [*notes, f"There are too few messages: a topic needs {FEWEST_PEOPLE} that ask the same."])

    # Wordings are clustered with the messages: where they land shows which topics the FAQs already cover.
    progress("Placing messages among the FAQs", 0, None)
    known = wordings.take(_enough_wordings(wordings))
    vectors = np.vstack([traffic.vectors[rows], known.vectors.reshape(-1, traffic.vectors.shape[1])])
    trusted = np.where(traffic.answered & (traffic.complaints == 0), traffic.faqs, -1)[rows]
    points = project(
        [*(traffic.texts[row] for row in rows.tolist()), *known.texts], vectors, np.append(trusted, known.faqs)
    )
    centre = common(vectors)
    del vectors

    leaders, following = _micro_clusters(points[: len(rows)], traffic.people[rows], pool)
    if len(leaders) < len(rows):
        notes.append(
            f"With {len(rows):,} distinct texts, Ward ran on {len(leaders):,} weighted micro-clusters: "
            "the most asked texts, each with its close rewordings."
        )
    followers = [rows[some] for some in members(following)]
    people = np.bincount(following + 1, traffic.people[rows])[1:].astype(np.float64)
    weights = np.append(np.sqrt(people.clip(1, 100)), np.ones(len(known)))
    progress("Finding neighbours", 0, None)
    space = smooth(np.vstack([points[leaders], points[len(rows) :]]), weights, pool)
    progress("Building Ward's tree", 0, None)
    linkage = ward_linkage(space.smoothed, weights, pool=pool)
    progress("Choosing topics", 0, None)
    cores = find_cores(space, linkage, np.append(np.full(len(leaders), -1), known.faqs), granularity, pool)

    topics = []
    for topic in Gaps(traffic, rows[leaders], people, known.faqs, space, cores).topics(centre, pool):
        asked = np.sort(np.concatenate([followers[leader] for leader in topic.members]))
        asked = asked[~traffic.answered[asked]] if topic.kind == "extend" else asked
        topics.append(replace(topic, members=asked))
    if not topics:
        notes.append(
            "The FAQs answer every message."
            if traffic.answered[rows].all()
            else f"No unanswered question came from {FEWEST_PEOPLE} or more people: the rest are one-off messages."
        )
    if granularity <= 0:
        topics = _united(topics, traffic.vectors, centre, pool)
    return Topics(_recognised(topics, traffic.vectors, dismissed, centre, pool), notes)


def halves(vectors: Vectors) -> Mask:
    """One side of the top split of the vectors' Ward tree."""
    return cut(ward_linkage(vectors), 2)[: len(vectors)] == 1


def _enough_wordings(wordings: Wordings) -> Ints:
    """A few dozen show where an FAQ is. More would outweigh the traffic. Each counter-example counts by itself."""
    rows = np.flatnonzero(wordings.vectors.any(axis=1))
    faqs, labels = np.unique(wordings.faqs[rows], return_inverse=True)
    most = np.where(faqs == NO_FAQ_ID, _MOST_WORDINGS // 3, np.clip(_MOST_WORDINGS // max(1, len(faqs)), 2, 30))
    kept = [some[spaced(len(some), limit)] for some, limit in zip(members(labels), most, strict=True)]
    return rows[np.concatenate(kept)] if kept else rows


def _micro_clusters(points: Vectors, people: Floats, pool: Pool) -> tuple[Ints, Ints]:
    """The rows that lead one, and the one that each row is in: -1 if no leader is close to it."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(people)), -people))
    leaders, rest = np.sort(order[:MOST_TEXTS]), order[MOST_TEXTS:]
    following = np.empty(len(points), np.int64)
    following[leaders] = np.arange(len(leaders))
    nearest, cosines = closest(points[rest], points[leaders], 1, pool)
    following[rest] = np.where(cosines[:, 0] > PARAPHRASE, nearest[:, 0], -1)
    return leaders, following


def _united(topics: list[Topic], vectors: Vectors, centre: Vectors, pool: Pool) -> list[Topic]:
    """In little traffic the cut parts one question by its phrasing. Join new topics whose members are paraphrases."""
    new = [topic for topic in topics if topic.kind == "new"]
    if len(new) < 2:
        return topics
    means = np.array([unit(vectors[topic.members] - centre).mean(axis=0) for topic in new])
    nearest, cosines = closest(means, means, min(4, len(new)), pool)
    one, column = np.nonzero(cosines > PARAPHRASE)
    graph = sparse.coo_array((np.ones(len(one)), (one, nearest[one, column])), (len(new), len(new)))
    united = []
    for parts in ([new[row] for row in rows.tolist()] for rows in members(connected_components(graph)[1])):
        strongest = max(parts, key=lambda part: part.strength)
        united.append(replace(strongest, members=np.sort(np.concatenate([part.members for part in parts]))))
    return united + [topic for topic in topics if topic.kind != "new"]


def _recognised(
    topics: list[Topic], vectors: Vectors, dismissed: Sequence[Vectors], centre: Vectors, pool: Pool
) -> list[Topic]:
    """Mark the topics that are a dismissed one again, in whatever words."""
    if not topics or not dismissed:
        return topics

    def direction(examples: Vectors) -> Vectors:
        """Scaled so that two samples of one topic have a product near 1, however small or loose they are."""
        examples = unit(examples[examples.any(axis=1)] - centre)
        count, total = len(examples), examples.sum(axis=0)
        within = (total @ total - count) / (count * (count - 1)) if count > 1 else 0.8
        return total / max(1, count) / max(0.3, float(within)) ** 0.5

    old = np.array([direction(examples) for examples in dismissed])
    nearest, products = closest(np.array([direction(vectors[topic.members]) for topic in topics]), old, 1, pool)
    return [
        replace(topic, dismissed=int(which)) if product > _SAME_AGAIN else topic
        for topic, which, product in zip(topics, nearest[:, 0], products[:, 0], strict=True)
    ]
