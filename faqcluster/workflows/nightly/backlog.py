"""Stored messages as arrays: one row for each distinct text, with who asked it and when."""

import json
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from faqcluster.clustering.titles import describe, varied
from faqcluster.errors import InvalidInput
from faqcluster.records import Tags
from faqcluster.store import messages, proposals
from faqcluster.store.messages import COMPLAINTS, Question
from faqcluster.store.proposals import EXAMPLES, ProposalRow
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Ints, Vectors
from faqcluster.workflows.serving.intake import BLANK_ID
from faqcluster.workflows.workspace import Workspace

_WEEK = 7 * 86_400
_COMPLAINT_WEIGHT = 2
"""A person who said that the reply was no good counts this many times more."""
_MOST_TAGS = 100
"""A proposal counts only its commonest tags, since a tag may have a different value on each message."""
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
            scope = tags.setdefault(tag, len(tags))
            origin = sources.setdefault(source, len(sources))
            columns.extend((id, person, scope, origin, feedback in COMPLAINTS))
            times.append(sent_at)

        table = np.frombuffer(columns, np.int64).reshape(-1, 5)
        order = np.lexsort((table[:, 1], table[:, 0]))
        ids, self._person, self._scope, self._source, complained = table[order].T
        self._complained, self._sent_at = complained.astype(bool), np.frombuffer(times)[order]
        self.text_ids, self._first, self._row, self.counts = np.unique(
            ids, return_index=True, return_inverse=True, return_counts=True
        )
        self.texts = [spellings[id] for id in self.text_ids.tolist()]
        self.forms = [normalise(text) for text in self.texts]
        self._scopes: list[Tags] = [json.loads(name) for name in tags]
        self.tags = [self._scopes[scope] for scope in _commonest(self._row, self._scope, list(tags)).tolist()]
        """A text is routed under the tags that most of its messages have."""

    @property
    def messages(self) -> int:
        return len(self._row)

    def rows_of(self, text_ids: Sequence[int] | Ints) -> Ints:
        """The rows of these texts. Those that the backlog lacks are left out."""
        ids = np.array(text_ids, np.int64)
        rows = np.searchsorted(self.text_ids, ids)
        return rows[np.searchsorted(self.text_ids, ids, "right") > rows]

    @cached_property
    def senders(self) -> sparse.csr_array:
        """A (texts, people) matrix with an entry where that person sent that text."""
        people, columns = np.unique(self._person, return_inverse=True)
        return sparse.csr_array((np.ones(len(columns), bool), (self._row, columns)), (len(self.texts), len(people)))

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

    def summaries(
        self, groups: Sequence[Ints], strengths: Sequence[float], vectors: Vectors, now: float
    ) -> list[Summary]:
        """Describe groups of rows as proposals. Weeks are counted back from `now`, in seconds since 1970."""
        descriptions = describe(self.forms, vectors, groups, np.diff(self.senders.indptr)) if groups else []
        summaries = []
        for rows, strength, description in zip(groups, strengths, descriptions, strict=True):
            columns = self.figures(rows, strength, now)
            columns |= {"title": " ".join(self.texts[description.title].split()), "keywords": description.keywords}
            examples = rows[varied(vectors[rows], EXAMPLES)].tolist()
            typical_first = rows[np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)), kind="stable")].tolist()
            ranked = list(dict.fromkeys([description.title, *examples, *typical_first]))
            text_counts = list(zip(self.text_ids[ranked].tolist(), self.counts[ranked].tolist(), strict=True))
            summaries.append(Summary(columns, text_counts))
        return summaries

    def figures(self, rows: Ints, strength: float, now: float) -> dict[str, Any]:
        """The columns of a proposal that count its messages."""
        counts = self.counts[rows]
        own = np.repeat(self._first[rows] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        weeks_ago = (now - self._sent_at[own]).clip(0) // _WEEK
        senders = len(np.unique(self._person[own]))
        complaints = len(np.unique(self._person[own[self._complained[own]]]))
        return {
            "size": len(own),
            "senders": senders,
            "complaints": complaints,
            "last_week": int((weeks_ago == 0).sum()),
            "week_before": int((weeks_ago == 1).sum()),
            "tag_counts": self._tag_counts(own),
            "strength": strength,
            "score": strength * (senders + _COMPLAINT_WEIGHT * complaints),
        }

    def _tag_counts(self, own: Ints) -> dict[str, dict[str, int]]:
        tally: Counter[tuple[str, str]] = Counter()
        for scope, count in zip(*np.unique(self._scope[own], return_counts=True), strict=True):
            tally.update(dict.fromkeys(self._scopes[scope].items(), int(count)))
        found: dict[str, dict[str, int]] = {}
        for name, value in sorted(tally, key=lambda tag: (-tally[tag], tag))[:_MOST_TAGS]:
            found.setdefault(name, {})[value] = tally[name, value]
        return found


def summarise(workspace: Workspace, rows: Sequence[ProposalRow], groups: Sequence[Collection[int]]) -> list[Summary]:
    """Describe groups of text ids as a run would, when an admin reshapes the proposals `rows` into them.

    Each takes the kind and the FAQ of the first row.
    """
    since, until = min(row.since for row in rows), max(row.until for row in rows)
    with workspace.db.reading() as connection:
        backlog = Backlog(messages.questions(connection, since, until, {id for group in groups for id in group}))
        now = proposals.last_sent(connection, until)
        votes = proposals.votes(connection, since, until)
    found = [backlog.rows_of(sorted(set(group))) for group in groups]
    if not all(map(len, found)):
        raise InvalidInput(f"Proposal {rows[0].id} has too few different messages for that.")
    vectors = workspace.refresher.embedder().vectors(backlog.forms)
    summaries = backlog.summaries(found, [max(row.strength for row in rows)] * len(found), vectors, now)
    for group, summary in zip(map(set, groups), summaries, strict=True):
        choosers = {vote.voter for vote in votes if vote.faq_id == rows[0].faq_id and vote.text_id in group}
        summary.columns.update(chosen_by=len(choosers))
        summary.columns.update(kind=rows[0].kind, faq_id=rows[0].faq_id, since=since, until=until)
    return summaries


def _commonest(rows: Ints, scopes: Ints, names: Sequence[str]) -> Ints:
    """For each row, the scope that most of its messages have."""
    alphabetical, width = np.array(names, object).argsort().argsort(), max(1, len(names))
    pairs, votes = np.unique(rows * width + scopes, return_counts=True)
    rows, scopes = np.divmod(pairs, width)
    order = np.lexsort((alphabetical[scopes], -votes, rows))
    return scopes[order][np.unique(rows[order], return_index=True)[1]]
