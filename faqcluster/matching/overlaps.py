"""FAQs that say the same, and wordings that are filed under the wrong FAQ."""

from dataclasses import dataclass

import numpy as np

from faqcluster.matching.centroids import Metric
from faqcluster.matching.examples import Wordings
from faqcluster.matching.negations import contradiction, objections, tokens
from faqcluster.matching.scopes import compatible, narrower, scope_of
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Ints, Mask, Vectors, unit

_DUPLICATE = 0.85
_STRAY_MARGIN = 0.1
_CHUNK = 1000


@dataclass(frozen=True)
class Overlaps:
    duplicates: list[tuple[int, int, float]]
    """(FAQ, FAQ, similarity), the most similar first."""
    strays: list[tuple[int, int]]
    """(row of a wording, the FAQ that it is closer to), the clearest first."""


def find_overlaps(wordings: Wordings) -> Overlaps:
    """FAQs are compared only where one message can see both, and neither has the narrower scope."""
    rows = np.flatnonzero((wordings.faqs != NO_FAQ_ID) & wordings.vectors.any(axis=1))
    rows = rows[wordings.faqs[rows].argsort(kind="stable")]
    faqs, firsts, groups = np.unique(wordings.faqs[rows], return_index=True, return_inverse=True)
    if len(faqs) < 2:
        return Overlaps([], [])
    starts = np.r_[firsts, len(rows)]
    vectors = Metric.fit(wordings.vectors[rows], firsts, np.ones(len(rows), np.float32)).centred(wordings.vectors[rows])
    sums = np.add.reduceat(vectors, firsts)
    scope, rivals = _rival_scopes(wordings, faqs)

    def opposed(one: int, other: int) -> bool:
        texts = [[wordings.texts[row] for row in rows[starts[each] : starts[each + 1]]] for each in (one, other)]
        against = objections(texts[0])
        return 2 * sum(bool(contradiction(tokens(text), against)) for text in texts[1]) > len(texts[1])

    pairs = [pair for pair in _close_pairs(unit(sums), scope, rivals) if not opposed(pair[0], pair[1])]
    return Overlaps(
        [(int(faqs[one]), int(faqs[other]), similarity) for one, other, similarity in pairs],
        [(int(rows[row]), int(faqs[group])) for row, group in _strays(vectors, groups, sums, scope, rivals)],
    )


def _rival_scopes(wordings: Wordings, faqs: Ints) -> tuple[Ints, Mask]:
    """The number of each FAQ's scope, and which scopes compete with which."""
    scopes = [scope_of(wordings.tags.get(faq, {})) for faq in faqs.tolist()]
    _, firsts, scope = np.unique([str(each) for each in scopes], return_index=True, return_inverse=True)
    distinct = [scopes[first] for first in firsts]
    nested = np.array([[narrower(one, other) for other in distinct] for one in distinct])
    return scope, np.array([compatible(distinct, each) for each in distinct]) & ~nested & ~nested.T


def _close_pairs(centroids: Vectors, scope: Ints, rivals: Mask) -> list[tuple[int, int, float]]:
    """Each FAQ with its closest earlier rival: a thousand copies of one FAQ make a thousand pairs, not a million."""
    pairs = []
    for start in range(0, len(centroids), _CHUNK):
        part = slice(start, start + _CHUNK)
        cosines = np.tril(centroids[part] @ centroids.T * rivals[scope[part]][:, scope], start - 1)
        closest, similarity = cosines.argmax(1), cosines.max(1)
        pairs += [
            (int(closest[row]), start + row, min(1.0, float(similarity[row])))
            for row in np.flatnonzero(similarity >= _DUPLICATE).tolist()
        ]
    return sorted(pairs, key=lambda pair: -pair[2])


def _strays(vectors: Vectors, groups: Ints, sums: Vectors, scope: Ints, rivals: Mask) -> list[tuple[int, int]]:
    centroids, has_company = unit(sums), np.bincount(groups)[groups] > 1
    found = []
    for start in range(0, len(vectors), _CHUNK):
        part = slice(start, start + _CHUNK)
        own = groups[part]
        at_home = np.vecdot(vectors[part], unit(sums[own] - vectors[part]))
        cosines = vectors[part] @ centroids.T * rivals[scope[own]][:, scope]
        cosines[np.arange(len(own)), own] = 0
        closest, lead = cosines.argmax(1), cosines.max(1) - np.maximum(at_home, 0.3)
        strays = np.flatnonzero((lead > _STRAY_MARGIN) & has_company[part]).tolist()
        found += [(-lead[row], start + row, int(closest[row])) for row in strays]
    return [(row, group) for _, row, group in sorted(found)]
