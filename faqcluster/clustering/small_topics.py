"""The topics that are too small for the cut: a few paraphrases, or one much repeated text, apart from all others."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from faqcluster.clustering.judging import FEWEST_PEOPLE, LITTLE_TRAFFIC
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.placing import Placed
from faqcluster.clustering.similarity import RELATED, SAME_TOPIC, Centres
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Ints, Mask, Vectors, members, slices

MOST_TOPICS = 500
"""Only so many are kept, those that most people asked."""
_FEWEST_IN_MUCH_TRAFFIC = 5
"""In much traffic, fewer people say the same by chance."""
_APART = 0.4
"""A small topic's similarity to every other topic is below this."""
_MANY_PEOPLE = 10
"""With so many people for each text, it is enough that it is not the same topic as another."""


def small_topics(placed: Placed, left: Mask, others: Centres) -> Ints:
    """A label for each point, or -1. Only the texts that are `left` count, and `others` are the topics so far."""
    traffic, rows, shared, pool = placed.traffic, placed.leaders, placed.common, placed.pool
    labels = _paraphrases(placed, left[rows])
    sets = [rows[points] for points in members(labels)]
    centres, people = Centres.of_rows(traffic.vectors, sets), np.array([traffic.people_of(some) for some in sets])
    own = centres.directions(shared)

    nearest = closest(own, others.directions(shared), 1, pool)[1][:, 0]
    enough = people >= (FEWEST_PEOPLE if len(rows) < LITTLE_TRAFFIC else _FEWEST_IN_MUCH_TRAFFIC)
    apart = (enough & (nearest < _APART)) | ((people >= _MANY_PEOPLE * centres.counts) & (nearest < SAME_TOPIC))
    tight = np.vecdot(centres.means, centres.means) > RELATED  # A long chain of paraphrases can end anywhere.
    barring = Centres.of_each(placed.wordings.vectors[placed.wordings.faqs == NO_FAQ_ID]).directions(shared)
    kept = np.flatnonzero(apart & tight & (closest(own, barring, 1, pool)[1][:, 0] < SAME_TOPIC))
    kept = kept[np.argsort(-people[kept], kind="stable")[:MOST_TOPICS]]

    topics = np.full(len(sets) + 1, -1)
    topics[kept] = connected_components(own[kept] @ own[kept].T > SAME_TOPIC, directed=False)[1]
    return np.append(topics[labels], np.full(len(placed.wordings), -1))


def _paraphrases(placed: Placed, left: Mask) -> Ints:
    """Each leader's set of `left` neighbours that say the same, or -1 if too few people sent it."""
    traffic, rows, links = placed.traffic, placed.leaders, placed.space.links

    def directions(points: Ints) -> Vectors:
        return Centres.of_each(traffic.vectors[rows[points]]).directions(placed.common)

    is_left = np.append(left, np.zeros(len(placed.wordings), bool))
    linked = is_left[links.row] & is_left[links.col] & (links.row < links.col)
    one, other, same = links.row[linked], links.col[linked], np.zeros(linked.sum(), bool)
    for part in slices(len(same), 4096):
        same[part] = np.vecdot(directions(one[part]), directions(other[part])) > SAME_TOPIC
    graph = sparse.coo_array((np.ones(same.sum()), (one[same], other[same])), (len(rows), len(rows)))
    labels = connected_components(graph, directed=False)[1]
    asked = np.bincount(labels, traffic.people[rows] * left) >= FEWEST_PEOPLE
    return np.where(asked, np.cumsum(asked) - 1, -1)[labels]
