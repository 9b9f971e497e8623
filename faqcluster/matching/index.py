"""The fitted wordings: building them, and changing a few of them quickly.

A group is an FAQ's wordings, or a single counter-example: counter-examples have nothing in common, so each competes
with the FAQs alone.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from faqcluster.matching.centroids import Metric
from faqcluster.matching.rescoring import Neighbourhood
from faqcluster.matching.scopes import Scope, compatible, narrower, scope_of
from faqcluster.matching.spelling import Spelling, fingerprints
from faqcluster.matching.stances import objections
from faqcluster.matching.subspaces import Subspaces
from faqcluster.matching.wordings import PADDING, Wordings
from faqcluster.records import NO_FAQ_ID
from faqcluster.text.normalising import bare
from faqcluster.vectors import Compact, Ints, Mask, Vectors, means, unit

# The size of a neighbourhood, as (wordings, groups). A list that fits the first is not divided.
_UNDIVIDED = (1600, 320)
_NEIGHBOURHOOD = (1200, 112)
_CORE = (300, 48)
_SEARCHED_WORDINGS = 8000
_REHOMED_NEIGHBOURS = 4
_HOMELESS = -1


@dataclass(frozen=True)
class Index:
    metric: Metric | None
    """None for the plain nearest centroid, which has no neighbourhoods either."""
    spelling: Spelling

    texts: list[str]
    vectors: Compact
    """Centred."""
    fingerprints: Ints
    """Of the bare texts, sorted. `fingerprinted` has the row of each."""
    fingerprinted: Ints

    starts: Ints
    """The first row of each group, and then the number of rows."""
    faqs: Ints
    """`PADDING` for a group that a patch has dropped."""
    centroids: Vectors
    subspaces: Subspaces
    objections: list[str]
    scopes: list[Scope]
    scope: Ints
    homes: Ints
    """The neighbourhood that re-scores the messages nearest to each group."""
    neighbourhoods: list[Neighbourhood]

    @classmethod
    def fit(cls, wordings: Wordings, plain: bool) -> "Index":
        wordings, starts = _grouped(wordings)
        dimensions = wordings.vectors.shape[1]
        metric = None if plain else Metric.fit(wordings.vectors, starts)
        spelling = Spelling.fit([] if plain else [list(map(bare, wordings.texts[a:b])) for a, b in pairwise(starts)])
        nothing, no_vectors = np.zeros(0, np.int64), np.zeros((0, dimensions), np.float32)
        empty = cls(
            metric=metric,
            spelling=spelling,
            texts=[],
            vectors=Compact.of(no_vectors),
            fingerprints=nothing,
            fingerprinted=nothing,
            starts=np.zeros(1, np.int64),
            faqs=nothing,
            centroids=no_vectors,
            subspaces=Subspaces.fit(no_vectors, nothing),
            objections=[],
            scopes=[],
            scope=nothing,
            homes=nothing,
            neighbourhoods=[],
        )
        return empty._with(wordings, starts)._housed()

    def patched(self, changed: Collection[int], wordings: Wordings) -> "Index":
        """Dropped groups stay in the arrays, hidden like FAQs that are out of scope. The metric is kept."""
        index = replace(self, faqs=np.where(np.isin(self.faqs, list(changed)), PADDING, self.faqs))
        if not len(wordings):
            return index
        index = index._with(*_grouped(wordings))
        # A message for a new FAQ may be nearest to the centroid of an old one, which must learn of its new rival.
        closeness = index.centroids[len(self.faqs) :] @ index.centroids.T
        closeness[:, index.faqs == PADDING] = -np.inf
        count = min(_REHOMED_NEIGHBOURS, len(index.faqs) - 1)
        index.homes[np.argpartition(-closeness, count)[:, : count + 1]] = _HOMELESS
        return index._housed()

    def centred(self, vectors: Vectors) -> Vectors:
        return self.metric.centred(vectors) if self.metric else vectors

    def whitened(self, centred: Vectors) -> Vectors:
        return self.metric.whitened(centred) if self.metric else centred

    def group_of(self, rows: Ints) -> Ints:
        return self.starts.searchsorted(rows, "right") - 1

    def centroids_of(self, faqs: Ints) -> Vectors:
        """`PADDING` gets any."""
        return self.centroids.take([self._groups.get(faq, 0) for faq in faqs.tolist()], axis=0)

    @cached_property
    def _groups(self) -> dict[int, int]:
        return {faq: group for group, faq in enumerate(self.faqs.tolist())}

    def rows_of(self, groups: Ints) -> Ints:
        sizes = self.starts[groups + 1] - self.starts[groups]
        return np.arange(sizes.sum()) + (self.starts[groups] - (sizes.cumsum() - sizes)).repeat(sizes)

    def overrides(self) -> Ints:
        """Pairs of groups that share a wording, where the first has the narrower scope and so replaces the second."""
        sharing = defaultdict(set)
        if len(self.scopes) > 1:
            repeated = np.isin(self.fingerprints, self.fingerprints[1:][np.diff(self.fingerprints) == 0])
            rows = self.fingerprinted[repeated]
            for row, group in zip(rows.tolist(), self.group_of(rows).tolist(), strict=True):
                sharing[bare(self.texts[row])].add(group)
        pairs = []
        for groups in {frozenset(groups) for groups in sharing.values()}:
            scopes = {group: self.scopes[self.scope[group]] for group in groups}
            longest = max(map(len, scopes.values()))
            for wider in (group for group in groups if len(scopes[group]) < longest):
                pairs += [(group, wider) for group in groups if narrower(scopes[group], scopes[wider])]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def _with(self, wordings: Wordings, starts: Ints) -> "Index":
        """With more groups, which have no home yet."""
        faqs = wordings.faqs[starts[:-1]]
        centred = self.centred(wordings.vectors)
        centred[np.vecdot(wordings.vectors, wordings.vectors) == 0] = 0  # an unreadable wording is near nothing
        whitened = self.whitened(centred)
        scopes = [scope_of(wordings.tags.get(faq, {})) for faq in faqs.tolist()]
        distinct = {str(scope): scope for scope in self.scopes + scopes}
        places = {name: place for place, name in enumerate(distinct)}
        prints = np.r_[self.fingerprints, fingerprints([bare(text) for text in wordings.texts])]
        order = prints.argsort(kind="stable")
        return replace(
            self,
            texts=self.texts + wordings.texts,
            vectors=self.vectors + Compact.of(centred),
            fingerprints=prints[order],
            fingerprinted=np.r_[self.fingerprinted, len(self.texts) + np.arange(len(wordings))][order],
            starts=np.r_[self.starts, len(self.texts) + starts[1:]],
            faqs=np.r_[self.faqs, faqs],
            centroids=np.r_[self.centroids, unit(means(whitened, starts))],
            subspaces=self.subspaces + Subspaces.fit(whitened, starts),
            objections=self.objections + [" ".join(objections(wordings.texts[a:b])) for a, b in pairwise(starts)],
            scopes=list(distinct.values()),
            scope=np.r_[self.scope, np.array([places[str(scope)] for scope in scopes], np.int64)],
            homes=np.r_[self.homes, np.full(len(faqs), _HOMELESS)],
        )

    def _housed(self) -> "Index":
        """With a neighbourhood for each group that lacks one."""
        live, sizes = self.faqs != PADDING, np.diff(self.starts)
        if not self.metric or not live.any():
            return self
        if sizes[live].sum() <= _UNDIVIDED[0] and live.sum() <= _UNDIVIDED[1]:
            whole = self._neighbourhood(self.rows_of(np.flatnonzero(live)))
            return replace(self, homes=np.zeros_like(self.homes), neighbourhoods=[whole])
        homes, neighbourhoods = self.homes.copy(), list(self.neighbourhoods)
        while len(homeless := np.flatnonzero(live & (homes == _HOMELESS))):
            seed = homeless[0]
            closeness = (self.centroids @ self.centroids[seed] + (self.scope == self.scope[seed]))[homeless]
            nearest = homeless[np.argsort(-closeness, kind="stable")[: _CORE[1]]]
            core = nearest[: max(1, np.searchsorted(sizes[nearest].cumsum(), _CORE[0], "right"))]
            homes[core] = len(neighbourhoods)
            neighbourhoods.append(self._neighbourhood(self._rows_around(core, live)))
        return replace(self, homes=homes, neighbourhoods=neighbourhoods)

    def _rows_around(self, core: Ints, live: Mask) -> Ints:
        """The core's wordings, and those of other groups that are most easily taken for them."""
        own = self.rows_of(core)
        own = own[:: 1 + len(own) // (_NEIGHBOURHOOD[0] - 100)]
        seen_together = np.any([compatible(self.scopes, self.scopes[each]) for each in set(self.scope[core])], axis=0)
        rivals = np.setdiff1d(np.flatnonzero(live & seen_together[self.scope]), core)
        closeness = (self.centroids[core] @ self.centroids.T).max(0)[rivals]
        rivals = rivals[np.argsort(-closeness, kind="stable")[: _NEIGHBOURHOOD[1] - len(core)]]
        rows = self.rows_of(rivals)[:_SEARCHED_WORDINGS]
        whitened = self.whitened(self.vectors.rows(rows))
        at_home = np.vecdot(whitened, self.centroids[self.group_of(rows)])
        pull = (whitened @ self.centroids[core].T).max(1) - 0.5 * at_home
        return np.sort(np.r_[own, rows[np.argsort(-pull, kind="stable")[: _NEIGHBOURHOOD[0] - len(own)]]])

    def _neighbourhood(self, rows: Ints) -> Neighbourhood:
        texts = [bare(self.texts[row]) for row in rows.tolist()]
        return Neighbourhood.fit(rows, self.group_of(rows), self.vectors, texts, self.spelling)


def _grouped(wordings: Wordings) -> tuple[Wordings, Ints]:
    """The wordings in an order that depends on their content alone, and where each group starts."""
    faqs = wordings.faqs.tolist()
    order = sorted(range(len(faqs)), key=lambda row: (faqs[row], wordings.texts[row]))
    wordings = wordings.take(np.array(order, np.int64))
    first = (np.diff(wordings.faqs, prepend=PADDING) != 0) | (wordings.faqs == NO_FAQ_ID)
    return wordings, np.r_[np.flatnonzero(first), len(wordings)]
