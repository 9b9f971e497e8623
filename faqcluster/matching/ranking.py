"""From messages to their likeliest FAQs, with the evidence for each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from faqcluster.matching.examples import PADDING, Kind
from faqcluster.matching.index import Index
from faqcluster.matching.rescoring import NO_FAQ_TARGET, Neighbourhood
from faqcluster.matching.scopes import Scope, scope_of, serving
from faqcluster.matching.spelling import fingerprints
from faqcluster.matching.traffic import LocalDensity
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.text.normalising import bare
from faqcluster.vectors import Ints, Mask, Vectors, slices, unit

SHORTLIST = 5
FOR_CANDIDATE = ("score", "centroid", "nearest", "local score", "local centroid", "regression", "subspace")
"""`nearest` is the cosine to the FAQ's nearest example. `local` is of the mean of the nearest recent messages."""
FOR_MESSAGE = ("no FAQ", "local no FAQ", "density")

_SCORE, _REGRESSION = FOR_CANDIDATE.index("score"), FOR_CANDIDATE.index("regression")
_OVERRULED = 0.4
_CENTROID_WEIGHT = 0.25
_FOREIGN = 0.65
"""A message with fewer known n-grams than this is matched by its meaning alone, if the encoder is multilingual."""
_HIDDEN = -100.0
_CHUNK = 512
_CACHED_VIEWS = 256


@dataclass(frozen=True, slots=True)
class Evidence:
    groups: Ints
    """The shortlist of each message, of shape (messages, SHORTLIST), in no order and filled up with `PADDING`."""
    for_candidate: Vectors
    """Of shape (messages, SHORTLIST, FOR_CANDIDATE)."""
    for_message: Vectors
    """Of shape (messages, FOR_MESSAGE)."""

    @classmethod
    def none(cls, count: int) -> "Evidence":
        for_candidate = np.zeros((count, SHORTLIST, len(FOR_CANDIDATE)), np.float32)
        return cls(np.full((count, SHORTLIST), PADDING), for_candidate, np.zeros((count, len(FOR_MESSAGE)), np.float32))

    def overrule(self, message: int, place: int, heirs: list[int]) -> None:
        """Weaken a candidate that the message's words speak against, in favour of the twins that they speak for.

        The regression shares a topic's score among twins, so they inherit its part.
        """
        found = self.for_candidate[message]
        found[np.ix_(heirs, [_SCORE, _REGRESSION])] += max(0, found[place, _REGRESSION])
        found[place] *= _OVERRULED


@dataclass(frozen=True)
class View:
    """The groups as messages with certain tags see them."""

    tags: Scope
    in_scope: Mask
    competing: Mask
    """In scope, and not replaced by an FAQ with a narrower one."""
    bias: Vectors
    empty: bool
    inheritances: dict[int, tuple[Ints, Vectors] | None] = field(default_factory=dict)
    """For each neighbourhood, filled when it is first used."""


class Ranker:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._tag_names = {name for scope in set(index.scope.tolist()) for name, _ in index.scopes[scope]}
        self._overrides = index.overrides()
        self._views: dict[str, View] = {}
        recent = unit(index.traffic.rows(np.arange(len(index.traffic.scales))))
        self.traffic = LocalDensity(recent, index.whitened(recent))
        self.sizes = np.array([index.trust[rows].sum() for rows in index.own_rows], np.float32)
        """The total trust in each group's examples."""
        # Every score grows with the number of examples, so a large FAQ would take the messages of a small one.
        self._levelling = 0.88 * self.sizes.clip(1, 64) ** -0.25
        binding = np.flatnonzero((index.kinds <= Kind.LABEL) & (index.trust > 0))
        self._binding = binding[index.fingerprints[binding].argsort(kind="stable")]
        self._fingerprints = index.fingerprints[self._binding]
        # The examples of an undivided bot are few enough to be kept as floats, which spares each message that step.
        self._examples = index.vectors.rows(index.neighbourhoods[0].rows) if len(index.neighbourhoods) == 1 else None

    def view(self, tags: Tags) -> View:
        relevant = self._relevant(tags)
        if view := self._views.get(str(relevant)):
            return view
        index = self._index
        in_scope = serving(index.scopes, tags)[index.scope] & index.live
        competing = in_scope.copy()
        competing[self._overrides[in_scope[self._overrides[:, 0]], 1]] = False
        view = View(relevant, in_scope, competing, np.where(competing, 0, _HIDDEN).astype("f"), not competing.any())
        if len(self._views) >= _CACHED_VIEWS:
            self._views.clear()
        self._views[str(relevant)] = view
        return view

    def _relevant(self, tags: Tags) -> Scope:
        return scope_of({name: value for name, value in tags.items() if name in self._tag_names}) if tags else []

    def owners(self, bare_texts: Sequence[str], views: Sequence[View]) -> dict[int, list[int]]:
        """For each message that is itself a wording or was labelled, the ids of the FAQs that have it.

        `NO_FAQ_ID` is among them if it must not be answered.
        """
        prints = fingerprints(bare_texts)
        firsts, ends = self._fingerprints.searchsorted(prints), self._fingerprints.searchsorted(prints, "right")
        found = {}
        for message in (firsts < ends).nonzero()[0].tolist():
            rows = self._binding[firsts[message] : ends[message]].tolist()
            equal = [row for row in rows if bare(self._index.texts[row]) == bare_texts[message]]
            if not views[message].empty and (owners := self._owners(equal, views[message])):
                found[message] = owners
        return found

    def _owners(self, rows: list[int], view: View) -> list[int]:
        """A label for an FAQ outranks wordings. A label of "no FAQ" yields to them, as they may be newer."""
        index, (labels, wordings, replaced) = self._index, (list[int]() for _ in range(3))
        for row in rows:
            faq, group = int(index.owners[row]), index.anchors[row]
            if faq != NO_FAQ_ID and not view.in_scope[group]:
                continue
            if index.kinds[row] == Kind.WORDING:
                (wordings if faq == NO_FAQ_ID or view.competing[group] else replaced).append(faq)
            elif self._relevant(dict(index.scopes[index.asked_in[row]])) == view.tags and (
                index.counts[row] or index.faqs[group] <= index.newest_faq[row]
            ):
                labels.append(faq)
        return sorted(set(labels[-1:] if any(labels[-1:]) else wordings or replaced or labels[-1:]))

    def rank(self, bare_texts: Sequence[str], vectors: Vectors, views: Sequence[View]) -> Evidence:
        evidence, by_view = Evidence.none(len(bare_texts)), defaultdict(list)
        for row, (view, readable) in enumerate(zip(views, np.vecdot(vectors, vectors).tolist(), strict=True)):
            if readable and not view.empty:
                by_view[id(view)].append(row)
        for all_rows in by_view.values():
            for part in slices(len(all_rows), _CHUNK):
                rows = all_rows[part]
                self._rank([bare_texts[row] for row in rows], vectors[rows], views[rows[0]], evidence, np.array(rows))
        return evidence

    def _rank(self, bare_texts: list[str], vectors: Vectors, view: View, evidence: Evidence, rows: Ints) -> None:
        """Fill these rows of the evidence."""
        index = self._index
        points = index.centred(vectors)[None]
        whitened = index.whitened(points)
        if self.traffic:
            local, evidence.for_message[rows, 2] = self.traffic.around(whitened[0])
            points, whitened = np.array([points[0], local]), np.array([whitened[0], index.whitened(local)])
        cosines = whitened @ index.centroids.T + view.bias
        if not index.metric:
            self._rank_plainly(points[0], cosines[0], evidence, rows)
            return
        spellings, homes = index.spelling.encode(bare_texts), index.homes.take(cosines[0].argmax(1))
        if index.multilingual:  # A complement marks the home of a foreign message.
            homes = np.where(index.spelling.familiarity(bare_texts) < _FOREIGN, ~homes, homes)
        distinct = set(homes.tolist())
        for home in distinct:
            some = slice(None) if len(distinct) == 1 else np.flatnonzero(homes == home)
            messages = points[:, some], whitened[0, some], None if home < 0 else spellings[some], cosines[:, some]
            self._rescore(max(home, ~home), view, *messages, evidence, rows[some])

    def _rank_plainly(self, vectors: Vectors, cosines: Vectors, evidence: Evidence, rows: Ints) -> None:
        index, (messages, groups) = self._index, _shortlist(cosines)
        scores, count = cosines[messages, groups], groups.shape[1]
        evidence.groups[rows, :count] = np.where(scores > _HIDDEN / 2, groups, PADDING)
        evidence.for_candidate[rows, :count, 0] = scores * (scores > _HIDDEN / 2)
        if len(negative := np.flatnonzero((index.targets == NO_FAQ_TARGET) & index.counts & (index.trust >= 1))):
            evidence.for_message[rows, 0] = (index.vectors.products(negative, vectors).max(1) - scores.max(1)).clip(0)

    def _rescore(
        self,
        home: int,
        view: View,
        points: Vectors,
        whitened: Vectors,
        spellings: Vectors | None,
        cosines: Vectors,
        evidence: Evidence,
        rows: Ints,
    ) -> None:
        """The first axis of `points` and `cosines` has the messages, and then their local means if there is traffic."""
        index, neighbourhood = self._index, self._index.neighbourhoods[home]
        flat, examples = points.reshape(-1, points.shape[2]), self._examples
        to_examples = index.vectors.products(neighbourhood.rows, flat) if examples is None else flat @ examples.T
        outputs = neighbourhood.by_meaning(to_examples, alone=spellings is None).reshape(len(points), len(rows), -1)
        if spellings is not None:
            outputs[0] += neighbourhood.by_spelling(spellings)
        if inheritance := self._inheritance(home, neighbourhood, view):
            outputs += outputs[..., inheritance[0]] @ inheritance[1]
        cosines = cosines.take(neighbourhood.groups, axis=2)
        scores = outputs[0, :, :-1] + _CENTROID_WEIGHT * cosines[0]
        shortlist = _shortlist(scores * self._levelling.take(neighbourhood.groups))
        groups = neighbourhood.groups.take(shortlist[1])
        shares = index.subspaces.shares(whitened, groups)

        found = np.zeros((*groups.shape, len(FOR_CANDIDATE)), np.float32)
        found[..., 0] = (scores[shortlist] + shares) * self._levelling.take(groups)
        found[..., 1] = cosines[0][shortlist]
        found[..., 2] = neighbourhood.nearest(to_examples[: len(rows)])[shortlist]
        if self.traffic:
            found[..., 3], found[..., 4] = outputs[1][shortlist], cosines[1][shortlist]
        found[..., 5], found[..., 6] = outputs[0][shortlist], shares
        visible = view.competing.take(groups)
        groups, found = np.where(visible, groups, PADDING), found * visible[..., None]
        if spellings is None:
            # Across languages the regression ranks best. The other measures only say how sure that ranking is.
            order = np.where(visible, found[..., 5], _HIDDEN).argsort(axis=1)
            groups, found = np.take_along_axis(groups, order, axis=1), np.sort(found, axis=1)
        evidence.groups[rows, : groups.shape[1]], evidence.for_candidate[rows, : groups.shape[1]] = groups, found
        evidence.for_message[rows, : len(points)] = outputs[:, :, -1].T

    def _inheritance(self, home: int, neighbourhood: Neighbourhood, view: View) -> tuple[Ints, Vectors] | None:
        if home not in view.inheritances:
            hidden = np.flatnonzero(~view.competing[neighbourhood.groups])
            view.inheritances[home] = (hidden, neighbourhood.inheritance(hidden)) if len(hidden) else None
        return view.inheritances[home]


def _shortlist(scores: Vectors) -> tuple[Ints, Ints]:
    """The rows and columns of the highest scores in each row, for use as an index."""
    columns = scores.argpartition(max(0, scores.shape[1] - SHORTLIST), axis=1)[:, -SHORTLIST:]
    return np.arange(len(scores))[:, None], columns
