"""From messages to their three best FAQs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from faqcluster.matching import stances
from faqcluster.matching.index import Index
from faqcluster.matching.scopes import serving
from faqcluster.matching.scores import CANDIDATES, Finding, Scores
from faqcluster.matching.spelling import fingerprints
from faqcluster.matching.wordings import PADDING
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.text.normalising import bare
from faqcluster.vectors import Ints, Mask, Vectors

_SHORTLIST = 4
_CENTROID_WEIGHT = 0.25
_CONTRADICTED = 0.4
_MILDLY_CONTRADICTED = 0.85
_FEW_WORDINGS = 4
"""An FAQ with more has shown which of its words matter."""
_SAME_WORDS, _SAME_MEANING = 0.65, 0.66
_HIDDEN = -100.0
_CHUNK = 512
_CACHED_VIEWS = 256

Shortlist = list[tuple[float, int]]
"""Scores with their groups, best first."""

_NOBODY = [(0.0, -1)] * CANDIDATES


@dataclass(frozen=True)
class View:
    """The groups as messages with certain tags see them."""

    in_scope: Mask
    competing: Mask
    """In scope, and not replaced by an FAQ with a narrower one."""
    bias: Vectors
    empty: bool
    inheritances: dict[int, tuple[Mask, Vectors] | None] = field(default_factory=dict)
    """For each neighbourhood, filled when it is first used."""


class Ranker:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._tag_names = {name for scope in index.scopes for name, _ in scope}
        self._overrides = index.overrides()
        self._faqs: list[int] = [*index.faqs.tolist(), PADDING]
        # Every score grows with the number of wordings, so a large FAQ would take the messages of a small one.
        self._levelling = (0.88 * np.minimum(np.diff(index.starts), 64) ** -0.25).astype(np.float32)
        self._views: dict[tuple[tuple[str, str], ...], View] = {}

    def rank(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags]) -> Scores:
        if len(texts) == 1:
            return self._rank(texts, vectors, self._view(self._relevant(tags[0])))
        by_view = defaultdict(list)
        for row, each in enumerate(tags):
            by_view[self._relevant(each)].append(row)
        scores = Scores.unmatched(len(texts))
        for relevant, all_rows in by_view.items():
            for start in range(0, len(all_rows), _CHUNK):
                rows = all_rows[start : start + _CHUNK]
                scores.put(rows, self._rank([texts[row] for row in rows], vectors[rows], self._view(relevant)))
        return scores

    def _relevant(self, tags: Tags) -> tuple[tuple[str, str], ...]:
        return tuple(sorted(pair for pair in tags.items() if pair[0] in self._tag_names)) if tags else ()

    def _view(self, tags: tuple[tuple[str, str], ...]) -> View:
        if view := self._views.get(tags):
            return view
        index = self._index
        in_scope = serving(index.scopes, dict(tags))[index.scope] & (index.faqs != PADDING)
        competing = in_scope.copy()
        competing[self._overrides[in_scope[self._overrides[:, 0]], 1]] = False
        bias = np.where(competing, 0, _HIDDEN).astype(np.float32)
        view = View(in_scope, competing, bias, empty=not index.faqs[competing].any())
        if len(self._views) >= _CACHED_VIEWS:
            self._views.clear()
        self._views[tags] = view
        return view

    def _rank(self, texts: Sequence[str], vectors: Vectors, view: View) -> Scores:
        if view.empty:
            return Scores.unmatched(len(texts))
        bare_texts = [bare(text) for text in texts]
        readable = np.vecdot(vectors, vectors).astype(bool).tolist()
        twins = self._twins(bare_texts, view)
        faqs, evidence, findings = [], [], []
        for row, shortlist in enumerate(self._shortlists(bare_texts, vectors, view)):
            candidates = [each for each in shortlist if self._faqs[each[1]] != NO_FAQ_ID and readable[row]]
            against = next((score for score, group in shortlist if self._faqs[group] == NO_FAQ_ID), 0.0)
            if not texts[row]:
                candidates, finding = [], Finding.BLANK
            elif row in twins:
                candidates, finding = self._exactly(twins[row], candidates)
            elif not readable[row]:
                finding = Finding.UNREADABLE
            elif not candidates or against > candidates[0][0]:
                finding = Finding.COUNTER_EXAMPLE
            else:
                candidates, finding = self._checked(texts[row], candidates)
                if finding == Finding.NOTHING and self._only_sounds_like(
                    bare_texts[row], vectors[row], candidates[0][1]
                ):
                    finding = Finding.OTHER_SUBJECT
            (top, first), (runner_up, second), (last, third) = (candidates + _NOBODY)[:CANDIDATES]
            faqs.append((self._faqs[first], self._faqs[second], self._faqs[third]))
            evidence.append((top, min(top, max(runner_up, against)), runner_up, last))
            findings.append(finding.value)
        return Scores(np.array(faqs), np.array(evidence), np.array(findings))

    def _shortlists(self, bare_texts: list[str], vectors: Vectors, view: View) -> list[Shortlist]:
        index = self._index
        centred = index.centred(vectors)
        whitened = index.whitened(centred)
        cosines = whitened @ index.centroids.T + view.bias
        if not index.neighbourhoods:
            groups, places = _best(cosines)
            return _sorted(cosines.take(places), groups)
        spellings = index.spelling.encode(bare_texts)
        homes = index.homes.take(cosines.argmax(1))
        distinct = set(homes.tolist())
        if len(distinct) == 1:
            return self._rescored(distinct.pop(), centred, whitened, spellings, cosines, view)
        shortlists: dict[int, Shortlist] = {}
        for home in distinct:
            rows = np.flatnonzero(homes == home)
            part = self._rescored(home, centred[rows], whitened[rows], spellings[rows], cosines[rows], view)
            shortlists.update(zip(rows.tolist(), part, strict=True))
        return [shortlists[row] for row in range(len(homes))]

    def _rescored(
        self, home: int, centred: Vectors, whitened: Vectors, spellings: Vectors, cosines: Vectors, view: View
    ) -> list[Shortlist]:
        neighbourhood = self._index.neighbourhoods[home]
        scores = neighbourhood.score(centred, spellings, self._index.vectors)
        if home not in view.inheritances:
            hidden = ~view.competing[neighbourhood.groups]
            view.inheritances[home] = (hidden, neighbourhood.inheritance(hidden)) if hidden.any() else None
        if inheritance := view.inheritances[home]:
            scores += scores[:, inheritance[0]] @ inheritance[1]
        scores += _CENTROID_WEIGHT * cosines.take(neighbourhood.groups, axis=1)
        columns, places = _best(scores * self._levelling.take(neighbourhood.groups))
        groups = neighbourhood.groups.take(columns)
        scores = scores.take(places) + self._index.subspaces.shares(whitened, groups)
        return _sorted(scores * self._levelling.take(groups), groups)

    def _twins(self, bare_texts: list[str], view: View) -> dict[int, list[int]]:
        """For each message that is itself a wording, the groups that have it."""
        index = self._index
        prints = fingerprints(bare_texts)
        firsts, ends = index.fingerprints.searchsorted(prints), index.fingerprints.searchsorted(prints, "right")
        twins = {}
        for message in (firsts < ends).nonzero()[0].tolist():
            rows = index.fingerprinted[firsts[message] : ends[message]].tolist()
            groups = index.group_of(np.array([row for row in rows if bare(index.texts[row]) == bare_texts[message]]))
            groups = groups[view.competing[groups] if view.competing[groups].any() else view.in_scope[groups]]
            if len(groups):
                twins[message] = sorted(set(groups.tolist()))
        return twins

    def _exactly(self, twins: list[int], candidates: Shortlist) -> tuple[Shortlist, Finding]:
        owners = [(1.0, group) for group in twins if self._faqs[group] != NO_FAQ_ID]
        if not owners:
            return candidates, Finding.COUNTER_EXAMPLE
        if len(twins) > 1:
            return owners, Finding.SHARED_WORDING
        return owners + [each for each in candidates if each[1] not in twins], Finding.EXACT

    def _checked(self, text: str, candidates: Shortlist) -> tuple[Shortlist, Finding]:
        """An FAQ that the message contradicts yields to a rival that it agrees with, and is otherwise in doubt."""
        tokens = stances.tokens(text)
        objections = [self._index.objections[group].split() for _, group in candidates]
        found = [stances.contradiction(tokens, each) for each in objections]
        if not any(found):
            return candidates, Finding.NOTHING
        checked = []
        for (score, group), objection in zip(candidates, found, strict=True):
            if objection == stances.NEGATIVE:
                markdown, objection = _MILDLY_CONTRADICTED, None
            elif objection and any(stances.settles(tokens, objection, each) for each in objections):
                markdown = _CONTRADICTED
            else:
                markdown = 1
            checked.append((score * markdown if self._index.metric else score, group, objection or ""))
        checked.sort(reverse=True)
        finding = {"": Finding.NOTHING, "#": Finding.OTHER_CODE}.get(checked[0][2][:1], Finding.OPPOSITE)
        return [(score, group) for score, group, _ in checked], finding

    def _only_sounds_like(self, bare_text: str, vector: Vectors, group: int) -> bool:
        """Spelling alone carries "the price of gold" to "the price of delivery". A paraphrase means the same too."""
        index = self._index
        start, end = index.starts[group : group + 2].tolist()
        if end - start > _FEW_WORDINGS or not index.metric:
            return False
        said, wordings = set(bare_text.split()), [set(bare(text).split()) for text in index.texts[start:end]]
        shared = max(2 * len(said & known) / (len(said) + len(known)) for known in wordings)
        if shared < _SAME_WORDS or not said.difference(*wordings):
            return False
        cosines = index.vectors.products(np.arange(start, end), index.centred(vector[None]))
        return bool(cosines.max() < _SAME_MEANING)


def _best(scores: Vectors) -> tuple[Ints, Ints]:
    """The columns of each row's highest scores, and their places in the flattened matrix."""
    count = scores.shape[1]
    columns = scores.argpartition(max(0, count - _SHORTLIST), axis=1)[:, -_SHORTLIST:]
    return columns, columns + np.arange(0, scores.size, count)[:, None]


def _sorted(scores: Vectors, groups: Ints) -> list[Shortlist]:
    """Without the hidden groups, and with no score below zero."""
    rows = (sorted(zip(*row, strict=True), reverse=True) for row in zip(scores.tolist(), groups.tolist(), strict=True))
    return [[(max(score, 0.0), group) for score, group in row if score > _HIDDEN / 50] for row in rows]
