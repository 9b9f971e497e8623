"""From messages to their three best FAQs, with the evidence for the first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

import numpy as np

from faqcluster.arrays import Floats, Ints, Mask, Vectors
from faqcluster.matching import stances
from faqcluster.matching.index import Index
from faqcluster.matching.scopes import serving
from faqcluster.matching.spelling import bare, fingerprints
from faqcluster.matching.wordings import COUNTER_EXAMPLE, NO_FAQ
from faqcluster.records import Tags

CANDIDATES = 3
_SHORTLIST = 4
_CENTROID_WEIGHT = 0.25
_SUBSPACE_WEIGHT = 1.0
_SCALE = 0.5
_CONTRADICTED = 0.4
_HIDDEN = -100.0
_CHUNK = 1024
_SUBSPACE_CHUNK = 16
_CACHED_VIEWS = 256


class Finding(IntEnum):
    """What was noticed about a message, besides its similarity to the FAQs."""

    NOTHING = 0
    PASSAGE = 1
    EXACT = 2
    SHARED_WORDING = 3
    OPPOSITE = 4
    OTHER_CODE = 5
    COUNTER_EXAMPLE = 6
    NO_FAQS = 7
    UNREADABLE = 8
    BLANK = 9


@dataclass(frozen=True)
class Ranking:
    faqs: Ints
    """Three for each message, best first, padded with `NO_FAQ`."""
    evidence: Floats
    """The three scores; the best counter-example's; the cosines of the first FAQ's centroid and nearest wording."""
    findings: Ints


@dataclass(frozen=True)
class View:
    """The groups as messages with certain tags see them."""

    in_scope: Mask
    competing: Mask
    """In scope, and not replaced by an FAQ with a narrower one."""
    bias: Vectors
    inheritances: dict[int, tuple[Mask, Vectors] | None] = field(default_factory=dict)


class Ranker:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._tag_names = {name for scope in index.scopes for name, _ in scope}
        self._overrides = index.overrides()
        self._counter_examples = index.faqs == COUNTER_EXAMPLE
        self._faqs = np.append(index.faqs, NO_FAQ)
        self._view = lru_cache(_CACHED_VIEWS)(self._new_view)

    def view(self, tags: Tags) -> View:
        return self._view(self._relevant(tags))

    def rank(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags]) -> Ranking:
        count = len(texts)
        if count <= _CHUNK and not self._tag_names:
            return self._rank(texts, vectors, self._view(()))
        by_view: dict[tuple[tuple[str, str], ...], list[int]] = {}
        for row, each in enumerate(tags):
            by_view.setdefault(self._relevant(each), []).append(row)
        whole = _unranked(count)
        for key, all_rows in by_view.items():
            for start in range(0, len(all_rows), _CHUNK):
                rows = all_rows[start : start + _CHUNK]
                part = self._rank([texts[row] for row in rows], vectors[rows], self._view(key))
                whole.faqs[rows], whole.evidence[rows], whole.findings[rows] = part.faqs, part.evidence, part.findings
        return whole

    def _relevant(self, tags: Tags) -> tuple[tuple[str, str], ...]:
        return tuple(sorted(pair for pair in tags.items() if pair[0] in self._tag_names))

    def _new_view(self, tags: tuple[tuple[str, str], ...]) -> View:
        in_scope = serving(self.index.scopes, dict(tags))[self.index.scope] & (self.index.faqs != NO_FAQ)
        competing = in_scope.copy()
        competing[self._overrides[in_scope[self._overrides[:, 0]], 1]] = False
        if (competing <= self._counter_examples).all():
            competing[:] = False
        return View(in_scope, competing, np.where(competing, 0, _HIDDEN).astype(np.float32))

    def _rank(self, texts: Sequence[str], vectors: Vectors, view: View) -> Ranking:
        if not len(texts) or not view.competing.any():
            return _unranked(len(texts))
        bare_texts = [bare(text) for text in texts]
        shortlists = self._shortlists(bare_texts, vectors, view)
        readable = vectors.any(axis=1).tolist()
        twins = self._twins(bare_texts, view)
        faqs, evidence, findings = [], [], []
        for row, shortlist in enumerate(shortlists):
            candidates = [each for each in shortlist if not self._counter_examples[each[1]]]
            counter_example = next((each for each in shortlist if each not in candidates), _NOBODY)[0]
            if row in twins:
                candidates, finding = self._exactly(twins[row], candidates)
            elif not readable[row]:
                candidates, finding = [], Finding.UNREADABLE if texts[row] else Finding.BLANK
            else:
                candidates, finding = self._checked(texts[row], candidates)
                if not candidates or counter_example > candidates[0][0]:
                    finding = Finding.COUNTER_EXAMPLE
            first, second, third = [*candidates, _NOBODY, _NOBODY, _NOBODY][:CANDIDATES]
            faqs.append((first[1], second[1], third[1]))
            evidence.append((first[0], second[0], third[0], counter_example, *first[2:]))
            findings.append(finding)
        return Ranking(self._faqs[np.array(faqs)], np.array(evidence), np.array(findings))

    def _shortlists(self, bare_texts: list[str], vectors: Vectors, view: View) -> list[list["Candidate"]]:
        """The best groups of each message, best first."""
        index = self.index
        centred = index.centred(vectors)
        whitened = index.whitened(centred)
        cosines = whitened @ index.centroids.T + view.bias
        if not index.neighbourhoods:
            places, flat = _best(cosines)
            best = cosines.take(flat)
            return _candidates(best, places, best, best, best)
        spellings = index.spelling.encode(bare_texts)
        homes = index.homes[cosines.argmax(1)]
        distinct = set(homes.tolist())
        if len(distinct) == 1:
            return self._rescored(distinct.pop(), centred, whitened, spellings, cosines, view)
        shortlists: dict[int, list[Candidate]] = {}
        for home in distinct:
            rows = np.flatnonzero(homes == home)
            part = self._rescored(home, centred[rows], whitened[rows], spellings[rows], cosines[rows], view)
            shortlists.update(zip(rows.tolist(), part, strict=True))
        return [shortlists[row] for row in range(len(homes))]

    def _rescored(
        self, home: int, centred: Vectors, whitened: Vectors, spellings: Vectors, cosines: Vectors, view: View
    ) -> list[list["Candidate"]]:
        neighbourhood = self.index.neighbourhoods[home]
        scores, nearest = neighbourhood.score(centred, spellings, self.index.vectors)
        if home not in view.inheritances:
            hidden = ~view.competing[neighbourhood.groups]
            view.inheritances[home] = (hidden, neighbourhood.inheritance(hidden)) if hidden.any() else None
        if inheritance := view.inheritances[home]:
            scores += scores[:, inheritance[0]] @ inheritance[1]
        cosines = cosines.take(neighbourhood.groups, axis=1)
        scores += _CENTROID_WEIGHT * cosines
        places, flat = _best(scores)
        groups = neighbourhood.groups.take(places)
        shares = self.index.subspaces.shares(whitened, groups)
        scores = _SCALE * (scores.take(flat) + _SUBSPACE_WEIGHT * shares)
        return _candidates(scores, groups, cosines.take(flat), nearest.take(flat), shares)

    def _twins(self, bare_texts: list[str], view: View) -> dict[int, list[int]]:
        """For each message that is itself a wording, the groups that have it."""
        index = self.index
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

    def _exactly(self, twins: list[int], candidates: list["Candidate"]) -> tuple[list["Candidate"], Finding]:
        owners = [(1.0, group, 1.0, 1.0, 1.0) for group in twins if not self._counter_examples[group]]
        if not owners:
            return candidates, Finding.COUNTER_EXAMPLE
        if len(owners) > 1:
            return owners, Finding.SHARED_WORDING
        return owners + [each for each in candidates if each[1] not in twins], Finding.EXACT

    def _checked(self, text: str, candidates: list["Candidate"]) -> tuple[list["Candidate"], Finding]:
        """An FAQ that the message contradicts yields to a rival that it agrees with, and is otherwise in doubt."""
        tokens = stances.tokens(text)
        objections = [self.index.objections[candidate[1]].split() for candidate in candidates]
        found = [stances.contradiction(tokens, each) for each in objections]
        if not any(found):
            return candidates, Finding.NOTHING
        checked = []
        for (score, *rest), objection in zip(candidates, found, strict=True):
            if objection and self.index.metric and any(stances.settles(tokens, objection, each) for each in objections):
                score *= _CONTRADICTED
            checked.append(((score, *rest), objection or ""))
        checked.sort(reverse=True)
        finding = {"": Finding.NOTHING, "#": Finding.OTHER_CODE}.get(checked[0][1][:1], Finding.OPPOSITE)
        return [candidate for candidate, _ in checked], finding


Candidate = tuple[float, int, float, float, float]
"""Its score, its group, and the cosines of its centroid and its nearest wording."""

_NOBODY: Candidate = (-1.0, -1, 0.0, 0.0, 0.0)


def _best(scores: Vectors) -> tuple[Ints, Ints]:
    """The columns of each row's highest scores, and their places in the flattened matrix."""
    count = scores.shape[1]
    columns = scores.argpartition(max(0, count - _SHORTLIST), axis=1)[:, -_SHORTLIST:]
    return columns, columns + np.arange(0, scores.size, count)[:, None]


def _candidates(*columns: Vectors | Ints) -> list[list[Candidate]]:
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [sorted([each for each in zip(*row, strict=True) if each[0] > _HIDDEN / 20], reverse=True) for row in rows]


def _unranked(count: int) -> Ranking:
    return Ranking(np.full((count, CANDIDATES), NO_FAQ), np.zeros((count, 7)), np.full(count, Finding.NO_FAQS))
