"""Knowing last night's proposals in tonight's topics."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faqcluster.clustering.topics import Topic
from faqcluster.store.proposals import ProposalRow
from faqcluster.vectors import Ints, Vectors

_SAME_TOPIC = 0.9
"""The cosine between two centres that makes them one topic, though they share no message."""


@dataclass(frozen=True)
class Earlier:
    """An open, lapsed or dismissed proposal."""

    proposal: ProposalRow
    rows: Ints
    """Its members that are still in the backlog."""
    examples: Vectors


def centre(vectors: Vectors) -> Vectors:
    total = vectors.sum(axis=0)
    return total / (np.linalg.norm(total) or 1)


def carry_over(
    topics: Sequence[Topic], earlier: Sequence[Earlier], vectors: Vectors
) -> list[tuple[Topic, ProposalRow | None]]:
    """Each topic with the proposal that it continues. Dismissed ones are left out, and an admin's shapes are kept."""
    topic_of = np.full(len(vectors), -1)
    for number, topic in enumerate(topics):
        topic_of[topic.members] = number
    overlaps = [Counter(topic_of[old.rows].tolist()) for old in earlier]
    pairs = [
        (shared, old, number)
        for old, overlap in zip(earlier, overlaps, strict=True)
        for number, shared in overlap.items()
        if number >= 0 and 2 * shared >= min(len(old.rows), len(topics[number].members))
    ]
    pairs.sort(key=lambda pair: (-pair[0], pair[1].proposal.id, pair[2]))

    dismissed: Counter[int] = Counter()
    shapes = defaultdict(list)
    for shared, old, number in pairs:
        if old.proposal.status == "dismissed":
            dismissed[number] += shared
        elif old.proposal.shaped:
            shapes[number].append(old)
    left = {n: t for n, t in enumerate(topics) if t.dismissed is None and 2 * dismissed[n] <= len(t.members)}
    unwanted = np.concatenate([np.zeros(0, np.int64), *(e.rows for e in earlier if e.proposal.status == "dismissed")])
    left = {n: replace(t, members=t.members[~np.isin(t.members, unwanted)]) for n, t in left.items()}

    continued: dict[int, tuple[Topic, ProposalRow]] = {}
    for number, olds in shapes.items():
        if number in left:
            _deal_out(left.pop(number), olds, vectors, continued)
    free = [old for old in earlier if old.proposal.status != "dismissed"]
    for old, number in [
        *((old, n) for _, old, n in pairs if old.proposal.status != "dismissed"),
        *_alike(free, left, vectors),
    ]:
        if number in left and old.proposal.id not in continued:
            continued[old.proposal.id] = left.pop(number), old.proposal
    return [*continued.values(), *((topic, None) for topic in left.values())]


def _deal_out(
    topic: Topic, olds: Sequence[Earlier], vectors: Vectors, continued: dict[int, tuple[Topic, ProposalRow]]
) -> None:
    """Members stay where an admin put them, and new ones join the nearest of those proposals."""
    homes = (vectors[topic.members] @ np.array([centre(old.examples) for old in olds]).T).argmax(axis=1)
    for home, old in enumerate(olds):
        homes[np.isin(topic.members, old.rows)] = home
    for home, old in enumerate(olds):
        so_far = continued[old.proposal.id][0].members if old.proposal.id in continued else topic.members[:0]
        if len(members := np.r_[so_far, topic.members[homes == home]]):
            continued[old.proposal.id] = replace(topic, members=members), old.proposal


def _alike(earlier: Sequence[Earlier], topics: dict[int, Topic], vectors: Vectors) -> list[tuple[Earlier, int]]:
    if not earlier or not topics:
        return []
    numbers, centres = list(topics), np.array([centre(vectors[topic.members]) for topic in topics.values()])
    nearest = []
    for old in earlier:
        cosines = centres @ centre(old.examples)
        nearest.append((cosines.max(), old, cosines.argmax()))
    nearest.sort(key=lambda found: -found[0])
    return [(old, numbers[position]) for cosine, old, position in nearest if cosine >= _SAME_TOPIC]
