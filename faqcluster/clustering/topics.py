"""Finding the topics in a bot's traffic that its FAQs miss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from faqcluster.arrays import Floats, Ints, Mask, Vectors
from faqcluster.clustering.pool import LocalPool, Pool
from faqcluster.clustering.space import prepare
from faqcluster.clustering.tree import cut, members
from faqcluster.clustering.ward import ward_linkage
from faqcluster.records import Progress, no_progress

if TYPE_CHECKING:
    from faqcluster.matching import Wordings


@dataclass(frozen=True, slots=True)
class Traffic:
    """Distinct texts, and what the bot does with each now."""

    texts: Sequence[str]
    vectors: Vectors
    people: Floats
    """Its distinct senders."""
    answered: Mask
    """It gets a direct answer."""
    faqs: Ints
    """Its first candidate, or -1."""
    confidences: Floats
    complaints: Floats
    """People who gave bad feedback on it."""


@dataclass(frozen=True, slots=True)
class Topic:
    members: Ints
    """Rows of the traffic."""
    kind: Literal["new", "extend"]
    faq: int | None
    """The FAQ to extend, or the nearest one."""
    dismissed: int | None
    """Which of the dismissed topics this is again."""
    strength: float
    """From 0 to 1: how sure it is that this is one topic, and a gap."""


@dataclass(frozen=True, slots=True)
class Topics:
    topics: list[Topic]
    notes: list[str]


def find_topics(
    traffic: Traffic,
    wordings: "Wordings",
    dismissed: Sequence[Vectors] = (),
    granularity: int = 0,
    pool: Pool | None = None,
    progress: Progress = no_progress,
) -> Topics:
    rows = np.flatnonzero(traffic.vectors.any(axis=1))
    if not len(rows):
        return Topics([], ["There are no messages that the encoder can read."])
    vectors = np.vstack([traffic.vectors[rows], wordings.vectors.reshape(-1, traffic.vectors.shape[1])])
    labels = cut(
        ward_linkage(prepare([], vectors, pool or LocalPool())), max(1, int(len(vectors) / 25 * 1.4**granularity))
    )
    topics = []
    for group in members(labels):
        own, known = rows[group[group < len(rows)]], wordings.faqs[group[group >= len(rows)] - len(rows)]
        if len(known) > 1:
            own = own[~traffic.answered[own]]
        if traffic.people[own].sum() < 3:
            continue
        faq = int(np.bincount(traffic.faqs[own].clip(0)).argmax()) or None
        centre = traffic.vectors[own].mean(axis=0)
        again = [i for i, old in enumerate(dismissed) if old.mean(axis=0) @ centre > 0.85 * centre @ centre]
        topics.append(Topic(own, "extend" if len(known) > 1 and faq else "new", faq, again[0] if again else None, 1.0))
    return Topics(topics, [] if topics else ["No question was asked by several people."])


def halves(vectors: Vectors) -> Mask:
    """One side of the top split of the vectors' Ward tree."""
    return cut(ward_linkage(vectors), 2)[: len(vectors)] == 1
