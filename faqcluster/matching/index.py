"""The fitted examples: building them, and changing a few of them quickly.

A group is an FAQ's place in the arrays. Rows and groups are only ever added: a patch drops rows, and hides groups.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faqcluster.matching.centroids import Metric
from faqcluster.matching.examples import Examples, Kind, Wordings, is_learnt
from faqcluster.matching.packing import pack, unpack
from faqcluster.matching.rescoring import NO_FAQ_TARGET, NO_TARGET, Neighbourhood, Subspaces
from faqcluster.matching.scopes import Scope, compatible, narrower, scope_of, serving
from faqcluster.matching.spelling import Spelling, fingerprints
from faqcluster.records import NO_FAQ_ID
from faqcluster.text.normalising import bare
from faqcluster.vectors import Compact, Ints, Mask, Vectors, members, slices, spaced, unit

_SIGNATURE = b"faqcluster index 10\n"

# Sizes of neighbourhoods, as (examples, groups). A bot that fits the first is not divided.
_UNDIVIDED = (2400, 320)
_NEIGHBOURHOOD = (1200, 112)
_CORE = (300, 48)
_SEARCHED_EXAMPLES = 8000
_PATCHED_HOMES = 2
"""A changed example is learnt by the neighbourhoods of this many nearest centroids."""
_AS_NEAR = 0.05
_HOMELESS = -1
_BLOCK = 2000


@dataclass(frozen=True)
class Index:
    """Immutable, and safe to share between threads. Texts come normalised."""

    metric: Metric | None
    """None for the plain nearest centroid, which has no neighbourhoods either."""
    spelling: Spelling
    multilingual: bool
    """Whether the encoder can match a message to wordings in another language."""
    traffic: Compact
    """The centred vectors of recent messages."""
    scopes: list[Scope]

    # One row for each example.
    texts: list[str]
    vectors: Compact
    """Centred."""
    fingerprints: Ints
    """Of the texts without their punctuation."""
    owners: Ints
    """The id of the FAQ that it is about."""
    kinds: Ints
    trust: Vectors
    """Zero for one that a patch has dropped."""
    asked_in: Ints
    """The place of its tags in `scopes`."""
    newest_faq: Ints
    anchors: Ints
    """The group of its FAQ or, if no FAQ answers it, the nearest group."""
    counts: Mask
    """False for a verdict of "no FAQ" where the nearest FAQ could not have been offered."""

    # One row for each group.
    faqs: Ints
    scope: Ints
    centroids: Vectors
    subspaces: Subspaces
    homes: Ints
    """The neighbourhood that re-scores the messages nearest to each group."""
    neighbourhoods: list[Neighbourhood]

    @classmethod
    def fit(
        cls,
        wordings: Wordings,
        learnt: Examples | None = None,
        traffic: Vectors | None = None,
        *,
        origin: Vectors | float = 0,
        plain: bool = False,
        multilingual: bool = False,
    ) -> "Index":
        """`origin` is the mean vector of unrelated texts. `plain` ranks by the cosine to each FAQ's mean alone."""
        examples = _joined(wordings, learnt, wordings.faqs, with_hints=not plain)
        width, none = examples.vectors.shape[1], np.zeros(0, np.int64)
        no_vectors = np.zeros((0, width), np.float32)
        own = np.flatnonzero(_is_for_faq(examples.faqs, examples.kinds))
        starts = np.unique(examples.faqs[own], return_index=True)[1]
        metric = None if plain else Metric.fit(examples.vectors[own], starts, examples.trust[own], origin)
        by_faq = [[bare(examples.texts[row]) for row in rows.tolist()] for rows in np.split(own, starts)[1:]]
        empty = cls(
            metric=metric,
            spelling=Spelling.fit([] if plain else by_faq),
            traffic=Compact.of(metric.centred(traffic) if metric and traffic is not None else no_vectors),
            multilingual=multilingual,
            scopes=[],
            texts=[],
            vectors=Compact.of(no_vectors),
            trust=np.zeros(0, np.float32),
            counts=np.zeros(0, bool),
            centroids=no_vectors,
            subspaces=Subspaces.empty(width),
            neighbourhoods=[],
            **dict.fromkeys(["fingerprints", "owners", "kinds", "asked_in", "newest_faq", "anchors"], none),
            **dict.fromkeys(["faqs", "scope", "homes"], none),
        )
        return empty._changed(none, examples)

    def patched(
        self, faqs: Collection[int], wordings: Wordings, texts: Collection[str] = (), learnt: Examples | None = None
    ) -> "Index":
        """A quick stand-in for a refit, which keeps the metric.

        `wordings` are all that the changed `faqs` now have, and `learnt` is all that is now known of the `texts`.
        """
        was_learnt = is_learnt(self.kinds)
        of_texts = np.isin(self.fingerprints, fingerprints([bare(text) for text in texts])) & was_learnt
        of_texts[of_texts] = [self.texts[row] in texts for row in np.flatnonzero(of_texts).tolist()]
        served = np.r_[np.setdiff1d(self.faqs[self.live], list(faqs)), wordings.faqs]
        of_faqs = np.isin(self.owners, list(faqs)) & ~was_learnt
        orphans = ~np.isin(self.owners, np.r_[served, NO_FAQ_ID])
        dropped = np.flatnonzero((of_texts | of_faqs | orphans) & (self.trust > 0))
        return self._changed(dropped, _joined(wordings, learnt, served, with_hints=bool(self.metric)))

    def dumps(self) -> bytes:
        return pack(self, _SIGNATURE)

    @classmethod
    def loads(cls, data: bytes) -> "Index":
        """Raises ValueError if the data is damaged, or in another release's format."""
        return unpack(data, _SIGNATURE, [cls, Metric, Spelling, Compact, Neighbourhood, Subspaces])

    def centred(self, vectors: Vectors) -> Vectors:
        return self.metric.centred(vectors) if self.metric else vectors

    def whitened(self, centred: Vectors) -> Vectors:
        return self.metric.whitened(centred) if self.metric else centred

    @cached_property
    def targets(self) -> Ints:
        """For each row, the output of the regression that it raises."""
        negative = np.where(self.owners == NO_FAQ_ID, NO_FAQ_TARGET, NO_TARGET)
        return np.where(_is_for_faq(self.owners, self.kinds), self.anchors, negative)

    @cached_property
    def own_rows(self) -> list[Ints]:
        """For each group, the rows that speak for it."""
        return self._by_group((self.targets < NO_FAQ_TARGET) & (self.trust > 0))

    def questions(self, group: int) -> Ints:
        """The rows that show how a group is asked for, which its answer does not."""
        rows = self.own_rows[group]
        return rows[self.kinds[rows] != Kind.ANSWER]

    @cached_property
    def live(self) -> Mask:
        """The groups that a patch has not emptied."""
        return np.array([len(rows) > 0 for rows in self.own_rows], bool)

    @property
    def learnt_count(self) -> int:
        """How many learnt examples are in force."""
        return int((is_learnt(self.kinds) & (self.trust > 0)).sum())

    def overrides(self) -> Ints:
        """Pairs of groups that share a wording, where the first has the narrower scope and so replaces the second."""
        sharing = defaultdict(set)
        if len(set(self.scope.tolist())) > 1:
            rows = np.flatnonzero((self.kinds == Kind.WORDING) & (self.targets < NO_FAQ_TARGET) & (self.trust > 0))
            _, inverse, uses = np.unique(self.fingerprints[rows], return_inverse=True, return_counts=True)
            for row in rows[uses[inverse] > 1].tolist():
                sharing[bare(self.texts[row])].add(int(self.anchors[row]))
        pairs = []
        for groups in {frozenset(groups) for groups in sharing.values()}:
            scopes = {group: self.scopes[self.scope[group]] for group in groups}
            longest = max(map(len, scopes.values()))
            for wider in (group for group in groups if len(scopes[group]) < longest):
                pairs += [(group, wider) for group in groups if narrower(scopes[group], scopes[wider])]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def _by_group(self, chosen: Mask) -> list[Ints]:
        found = members(np.where(chosen, self.anchors, -1))
        return found + [np.zeros(0, np.int64)] * (len(self.faqs) - len(found))

    def _changed(self, dropped: Ints, new: Examples) -> "Index":
        """Drop some rows, add others, and fit again all that they bear on."""
        index = self._appended(dropped, new)
        changed = np.r_[dropped, len(self.texts) + np.arange(len(new))]
        groups = np.unique(index.anchors[changed][index.targets[changed] < NO_FAQ_TARGET])
        index = index._with_centroids(groups)._anchored()
        if not index.metric or not index.live.any():
            return replace(index, homes=np.full_like(index.homes, _HOMELESS), neighbourhoods=[])
        if self.neighbourhoods:
            # A message for a changed FAQ may be nearest to the centroid of another, which must learn of the change.
            # A removed FAQ needs no fit: it is hidden, like one that is out of scope.
            changed = changed[index.live[index.anchors[changed]] | (index.owners[changed] == NO_FAQ_ID)]
            nearest = index._closeness(changed).argsort(axis=1)[:, -_PATCHED_HOMES:]
            groups = np.r_[groups[index.live[groups]], nearest.ravel()]
        return index._housed(groups)

    def _appended(self, dropped: Ints, new: Examples) -> "Index":
        scopes = [scope_of(tags) for tags in new.tags]
        distinct = {str(scope): scope for scope in self.scopes + scopes}
        places = {name: place for place, name in enumerate(distinct)}
        asked_in = np.array([places[str(scope)] for scope in scopes], np.int64)
        faqs = np.r_[self.faqs, np.setdiff1d(new.faqs, np.r_[self.faqs, NO_FAQ_ID])]
        groups, more = {faq: group for group, faq in enumerate(faqs.tolist())}, len(faqs) - len(self.faqs)
        anchors = np.array([groups.get(faq, 0) for faq in new.faqs.tolist()], np.int64)
        scope, defining = np.pad(self.scope, (0, more)), (new.kinds == Kind.WORDING) & (new.faqs != NO_FAQ_ID)
        scope[anchors[defining]] = asked_in[defining]
        trust = np.r_[self.trust, new.trust]
        trust[dropped] = 0
        return replace(
            self,
            scopes=list(distinct.values()),
            texts=self.texts + new.texts,
            vectors=self.vectors + Compact.of(self.centred(new.vectors)),
            fingerprints=np.r_[self.fingerprints, fingerprints([bare(text) for text in new.texts])],
            owners=np.r_[self.owners, new.faqs],
            kinds=np.r_[self.kinds, new.kinds],
            trust=trust,
            asked_in=np.r_[self.asked_in, asked_in],
            newest_faq=np.r_[self.newest_faq, new.newest_faq],
            anchors=np.r_[self.anchors, anchors],
            counts=np.r_[self.counts, np.ones(len(new), bool)],
            faqs=faqs,
            scope=scope,
            centroids=np.pad(self.centroids, ((0, more), (0, 0))),
            homes=np.pad(self.homes, (0, more), constant_values=_HOMELESS),
        )

    def _with_centroids(self, groups: Ints) -> "Index":
        """With new centroids and subspaces for these groups."""
        groups = groups[self.live[groups]]
        if not len(groups):
            return self
        centroids, weighted = self.centroids.copy(), []
        for group in groups.tolist():
            rows = self.own_rows[group]
            whitened = self.whitened(unit(self.vectors.rows(rows)))
            centroids[group] = unit(self.trust[rows] @ whitened)
            weighted.append(whitened * np.sqrt(self.trust[rows])[:, None])
        return replace(self, centroids=centroids, subspaces=self.subspaces.updated(groups, weighted, len(self.faqs)))

    def _closeness(self, rows: Ints) -> Vectors:
        """The cosine of each of these rows to each live centroid."""
        return np.where(self.live, self.whitened(unit(self.vectors.rows(rows))) @ self.centroids.T, -1)

    def _anchored(self) -> "Index":
        """Tie each text that no FAQ answers to its nearest FAQ, and see whether it can speak against that one."""
        anchors, counts = self.anchors.copy(), self.counts.copy()
        negative = np.flatnonzero((self.owners == NO_FAQ_ID) & (self.trust > 0) & self.live.any())
        for rows in (negative[part] for part in slices(len(negative), _BLOCK)):
            closeness = self._closeness(rows)
            asked_in, inverse = np.unique(self.asked_in[rows], return_inverse=True)
            in_scope = np.array([serving(self.scopes, dict(self.scopes[each])) for each in asked_in.tolist()])
            existed = self.faqs <= self.newest_faq[rows, None]
            offerable = np.where(in_scope[inverse][:, self.scope] & existed, closeness, -1).max(1)
            anchors[rows] = closeness.argmax(1)
            counts[rows] = (self.kinds[rows] == Kind.WORDING) | (offerable >= closeness.max(1) - _AS_NEAR)
        return replace(self, anchors=anchors, counts=counts)

    def _housed(self, stale: Ints) -> "Index":
        """Solve the neighbourhoods of the `stale` groups again, and make new ones for the groups that have none."""
        by_group = self._by_group((self.trust > 0) & self.counts)
        sizes = np.array([len(rows) for rows in by_group]) * self.live
        if not len(stale):
            return self
        if sizes.sum() <= _UNDIVIDED[0] and self.live.sum() <= _UNDIVIDED[1]:
            whole = self._neighbourhood(np.concatenate([by_group[group] for group in np.flatnonzero(self.live)]))
            return replace(self, homes=np.zeros_like(self.homes), neighbourhoods=[whole])
        homes = np.where(np.isin(self.homes, self.homes[stale]), _HOMELESS, self.homes)
        kept = np.unique(homes[homes != _HOMELESS])
        neighbourhoods = [self.neighbourhoods[home] for home in kept.tolist()]
        homes = np.where(homes == _HOMELESS, _HOMELESS, kept.searchsorted(homes))
        while len(homeless := np.flatnonzero(self.live & (homes == _HOMELESS))):
            seed = homeless[0]
            closeness = (self.centroids @ self.centroids[seed] + (self.scope == self.scope[seed]))[homeless]
            nearest = homeless[np.argsort(-closeness, kind="stable")[: _CORE[1]]]
            core = nearest[: max(1, np.searchsorted(sizes[nearest].cumsum(), _CORE[0], "right"))]
            homes[core] = len(neighbourhoods)
            neighbourhoods.append(self._neighbourhood(self._rows_around(core, by_group)))
        return replace(self, homes=homes, neighbourhoods=neighbourhoods)

    def _rows_around(self, core: Ints, by_group: list[Ints]) -> Ints:
        """The core's examples, and those of other groups that are most easily taken for them."""
        own = np.concatenate([by_group[group] for group in core.tolist()])
        if len(own) > (room := _NEIGHBOURHOOD[0] - 100):
            wordings = own[(self.kinds[own] == Kind.WORDING) & (self.targets[own] < NO_FAQ_TARGET)]
            own = np.union1d(own[spaced(len(own), room - 100)], wordings[spaced(len(wordings), 100)])
        seen_together = np.any([compatible(self.scopes, self.scopes[each]) for each in set(self.scope[core])], axis=0)
        rivals = np.setdiff1d(np.flatnonzero(self.live & seen_together[self.scope]), core)
        closeness = (self.centroids[core] @ self.centroids.T).max(0)[rivals]
        rivals = rivals[np.argsort(-closeness, kind="stable")[: _NEIGHBOURHOOD[1] - len(core)]]
        rows = np.concatenate([own[:0], *(by_group[group] for group in rivals.tolist())])[:_SEARCHED_EXAMPLES]
        whitened = self.whitened(self.vectors.rows(rows))
        at_home = np.vecdot(whitened, self.centroids[self.anchors[rows]])
        pull = (whitened @ self.centroids[core].T).max(1) - 0.5 * at_home
        return np.r_[own, rows[np.argsort(-pull, kind="stable")[: _NEIGHBOURHOOD[0] - len(own)]]]

    def _neighbourhood(self, rows: Ints) -> Neighbourhood:
        rows = rows[np.lexsort((rows, self.targets[rows]))]
        meanings = unit(self.vectors.rows(rows))
        spellings = self.spelling.encode([bare(self.texts[row]) for row in rows.tolist()])
        return Neighbourhood.fit(rows, self.targets[rows], self.trust[rows], meanings, spellings, self.multilingual)


def _is_for_faq(faqs: Ints, kinds: Ints) -> Mask:
    return (faqs != NO_FAQ_ID) & ~np.isin(kinds, [Kind.NONE_OF_THESE, Kind.WRONG, Kind.UNHELPFUL])


def _joined(wordings: Wordings, learnt: Examples | None, served: Ints, *, with_hints: bool) -> Examples:
    """Wordings and the learnt examples of the `served` FAQs, in an order that depends on their content alone."""
    examples = Examples.of_wordings(wordings)
    for kind, hints in (Kind.KEY, wordings.keys), (Kind.ANSWER, wordings.answers):
        if with_hints and hints:
            examples += Examples.of_wordings(hints, kind).take(np.isin(hints.faqs, wordings.faqs))
    if learnt:
        examples += learnt.take(np.isin(learnt.faqs, np.r_[served, NO_FAQ_ID])).pooled()
    contents = list(zip(examples.faqs.tolist(), examples.kinds.tolist(), examples.texts, strict=True))
    return examples.take(sorted(range(len(contents)), key=contents.__getitem__))
