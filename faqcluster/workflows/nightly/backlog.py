"""Stored messages as arrays: one row for each distinct text, with who asked it and when."""

import json
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faqcluster.clustering.titles import describe, varied
from faqcluster.records import Tags
from faqcluster.store.messages import COMPLAINTS, Question
from faqcluster.store.proposals import EXAMPLES
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Floats, Ints, Vectors
from faqcluster.workflows.serving.intake import BLANK_ID

_WEEK = 7 * 86_400
_COMPLAINT_WEIGHT = 2
"""A person who said that the reply was no good counts this many times more."""
_TRAFFIC_SAMPLE = 20_000
_SOURCE_FLOOR = 1_000


@dataclass(frozen=True)
class Summary:
    """A proposal's columns and members."""

    columns: dict[str, Any]
    text_counts: list[tuple[int, int]]


class Backlog:
    """Rows are in the order of their text ids, so nothing depends on the order in which the messages came."""

    def __init__(self, questions: Iterable[Question]) -> None:
        spellings: dict[int, str] = {}
        tags: dict[str, int] = {}
        sources: dict[str, int] = {}
        columns, times = array("q"), array("d")
        for id, text, tag, person, sent_at, feedback, source in questions:
            if id == BLANK_ID:
                continue
            known = spellings.setdefault(id, text)
            if known != text and (text.isupper(), text) < (known.isupper(), known):
                spellings[id] = text
            scope, origin = tags.setdefault(tag, len(tags)), sources.setdefault(source, len(sources))
            columns.extend((id, person, scope, origin, feedback in COMPLAINTS))
            times.append(sent_at)

        table = np.frombuffer(columns, np.int64).reshape(-1, 5)
        order = np.lexsort((table[:, 1], table[:, 0]))
        ids, self._person, scope, self._source, complained = table[order].T
        self._complained, self._sent_at = complained.astype(bool), np.frombuffer(times)[order]
        self.text_ids, self._first, self._row, self.counts = np.unique(
            ids, return_index=True, return_inverse=True, return_counts=True
        )
        self.texts = [spellings[id] for id in self.text_ids.tolist()]
        self.forms = [normalise(text) for text in self.texts]
        self.tags = _commonest_tags(self._row, scope, list(tags))
        """A text is routed under the tags that most of its messages have."""

    @property
    def messages(self) -> int:
        return len(self._row)

    def rows_of(self, text_ids: Sequence[int]) -> Ints:
        """Those that the backlog lacks are left out."""
        ids = np.array(text_ids, np.int64)
        rows = np.searchsorted(self.text_ids, ids).clip(max=len(self.text_ids) - 1)
        return rows[self.text_ids[rows] == ids]

    def people(self, *, complaining: bool = False) -> Floats:
        """The distinct senders of each text."""
        chosen = self._complained if complaining else slice(None)
        row, person = self._row[chosen], self._person[chosen]
        is_new = np.r_[True, (row[1:] != row[:-1]) | (person[1:] != person[:-1])][: len(row)]
        return np.bincount(row[is_new], minlength=len(self.texts)).astype(float)

    def fair_sample(self) -> Ints:
        """Rows to adapt to: each text and each sender once, and no more of one source than of all others together."""
        _, firsts = np.unique(self._person, return_index=True)  # text ids are hashes, so the first is a random one
        firsts = np.sort(firsts)
        firsts = firsts[np.unique(self._row[firsts], return_index=True)[1]]
        sizes = np.bincount(self._source[firsts], minlength=1)
        if (sizes > 0).sum() > 1:
            of_largest = np.flatnonzero(self._source[firsts] == sizes.argmax())
            firsts = np.delete(firsts, of_largest[max(_SOURCE_FLOOR, len(firsts) - sizes.max()) :])
        return self._row[firsts[:: 1 + len(firsts) // _TRAFFIC_SAMPLE]]

    def summaries(self, groups: Sequence[Ints], strengths: Sequence[float], vectors: Vectors) -> list[Summary]:
        """Describe groups of rows as proposals."""
        descriptions = describe(self.forms, vectors, groups, self.people()) if groups else []
        newest = self._sent_at.max(initial=0)
        summaries = []
        for rows, strength, description in zip(groups, strengths, descriptions, strict=True):
            counts = self.counts[rows]
            own = np.repeat(self._first[rows] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
            weeks_ago = (newest - self._sent_at[own]) // _WEEK
            senders = len(np.unique(self._person[own]))
            complaints = len(np.unique(self._person[own[self._complained[own]]]))
            columns = {
                "title": " ".join(self.texts[description.title].split()),
                "keywords": description.keywords,
                "size": len(own),
                "senders": senders,
                "complaints": complaints,
                "last_week": int((weeks_ago == 0).sum()),
                "week_before": int((weeks_ago == 1).sum()),
                "strength": strength,
                "score": strength * (senders + _COMPLAINT_WEIGHT * complaints),
            }
            examples = rows[varied(vectors[rows], EXAMPLES)].tolist()
            typical_first = rows[np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)), kind="stable")].tolist()
            ranked = list(dict.fromkeys([description.title, *examples, *typical_first]))
            text_counts = list(zip(self.text_ids[ranked].tolist(), self.counts[ranked].tolist(), strict=True))
            summaries.append(Summary(columns, text_counts))
        return summaries


def _commonest_tags(rows: Ints, scopes: Ints, names: Sequence[str]) -> list[Tags]:
    alphabetical, width = np.array(names, object).argsort().argsort(), max(1, len(names))
    pairs, votes = np.unique(rows * width + scopes, return_counts=True)
    rows, scopes = np.divmod(pairs, width)
    order = np.lexsort((alphabetical[scopes], -votes, rows))
    winners = scopes[order][np.unique(rows[order], return_index=True)[1]]
    parsed = [json.loads(name) for name in names]
    return [parsed[winner] for winner in winners.tolist()]
