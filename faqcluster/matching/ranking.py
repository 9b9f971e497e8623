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
_CENTROID_WEIGHT = 0.4
_CONTRADICTION_PENALTY = 0.4
_HIDDEN = -100.0
_CHUNK = 1024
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
        for row, (candidates, counter_example) in enumerate(shortlists):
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
            evidence.append((first[0], second[0], third[0], counter_example, first[2], first[3]))
            findings.append(finding)
        return Ranking(self._faqs[np.array(faqs)], np.array(evidence), np.array(findings))

    def _shortlists(self, bare_texts: list[str], vectors: Vectors, view: View) -> list[tuple[list["Candidate"], float]]:
        """The best FAQs of each message, and the score of its best counter-example."""
        index = self.index
        centred = index.centred(vectors)
        cosines = index.whitened(centred) @ index.centroids.T + view.bias
        if not index.neighbourhoods:
            return self._best(np.arange(len(index.faqs)), cosines, cosines, cosines)
        spellings = index.spelling.encode(bare_texts)
        homes = index.homes[cosines.argmax(1)]
        distinct = set(homes.tolist())
        if len(distinct) == 1:
            return self._rescored(distinct.pop(), centred, spellings, cosines, view)
        shortlists: dict[int, tuple[list[Candidate], float]] = {}
        for home in distinct:
            rows = np.flatnonzero(homes == home)
            part = self._rescored(home, centred[rows], spellings[rows], cosines[rows], view)
            shortlists.update(zip(rows.tolist(), part, strict=True))
        return [shortlists[row] for row in range(len(homes))]

    def _rescored(
        self, home: int, centred: Vectors, spellings: Vectors, cosines: Vectors, view: View
    ) -> list[tuple[list["Candidate"], float]]:
        neighbourhood = self.index.neighbourhoods[home]
        scores, nearest = neighbourhood.score(centred, spellings, self.index.vectors)
        if home not in view.inheritances:
            hidden = ~view.competing[neighbourhood.groups]
            view.inheritances[home] = (hidden, neighbourhood.inheritance(hidden)) if hidden.any() else None
        if inheritance := view.inheritances[home]:
            scores += scores[:, inheritance[0]] @ inheritance[1]
        cosines = cosines.take(neighbourhood.groups, axis=1)
        return self._best(neighbourhood.groups, scores + _CENTROID_WEIGHT * cosines, cosines, nearest)

    def _best(
        self, groups: Ints, scores: Vectors, cosines: Vectors, nearest: Vectors
    ) -> list[tuple[list["Candidate"], float]]:
        against = self._counter_examples[groups]
        counter_scores = [_NOBODY[0]] * len(scores)
        if against.any():
            counter_scores = scores[:, against].max(1).tolist()
            scores = np.where(against, np.float32(_HIDDEN), scores)
        best = np.argpartition(-scores, min(CANDIDATES, len(groups)) - 1, axis=1)[:, :CANDIDATES]
        flat = best + np.arange(0, scores.size, len(groups))[:, None]
        columns = [each.tolist() for each in (scores.take(flat), groups[best], cosines.take(flat), nearest.take(flat))]
        return [
            (sorted([each for each in zip(*row, strict=True) if each[0] > _HIDDEN / 10], reverse=True), counter_score)
            for *row, counter_score in zip(*columns, counter_scores, strict=True)
        ]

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
        owners = [(1.0, group, 1.0, 1.0) for group in twins if not self._counter_examples[group]]
        if not owners:
            return candidates, Finding.COUNTER_EXAMPLE
        if len(owners) > 1:
            return owners, Finding.SHARED_WORDING
        return owners + [each for each in candidates if each[1] not in twins], Finding.EXACT

    def _checked(self, text: str, candidates: list["Candidate"]) -> tuple[list["Candidate"], Finding]:
        """The candidates with those that the message contradicts marked down."""
        tokens = stances.tokens(text)
        objections = {
            group: objection
            for _, group, _, _ in candidates
            if (objection := stances.contradiction(tokens, self.index.objections[group].split()))
        }
        if not objections:
            return candidates, Finding.NOTHING
        if self.index.metric:
            marked = [
                (score - _CONTRADICTION_PENALTY * (group in objections), group, *rest)
                for score, group, *rest in candidates
            ]
            reordered = sorted(marked, reverse=True)
            if reordered[0][1] not in objections:
                return reordered, Finding.NOTHING
        objection = objections.get(candidates[0][1])
        if not objection:
            return candidates, Finding.NOTHING
        return candidates, Finding.OTHER_CODE if objection.startswith("#") else Finding.OPPOSITE


Candidate = tuple[float, int, float, float]
"""Its score, its group, and the cosines of its centroid and its nearest wording."""

_NOBODY: Candidate = (-1.0, -1, 0.0, 0.0)


def _unranked(count: int) -> Ranking:
    return Ranking(np.full((count, CANDIDATES), NO_FAQ), np.zeros((count, 6)), np.full(count, Finding.NO_FAQS))
