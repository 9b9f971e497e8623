"""What a matcher learns from. Wordings, admins' labels and customers' clicks are all examples, each with its trust."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np

from faqcluster.records import Tags
from faqcluster.vectors import Floats, Ints, Mask, Vectors, members

PADDING = -1
"""Fills the empty places in a list of FAQ ids."""


class Kind(IntEnum):
    """Who said what about a text. With `NO_FAQ_ID` as the FAQ, a wording or a label says that no FAQ answers it."""

    WORDING = 0
    LABEL = 1
    """An admin named its FAQ."""
    CLICK = 2
    """A customer chose its FAQ, or found that FAQ's answer helpful."""
    NONE_OF_THESE = 3
    WRONG = 4
    """An admin said that this FAQ does not answer it."""
    UNHELPFUL = 5
    KEY = 6
    """The words of the FAQ's key."""
    ANSWER = 7


_TRUST = np.array([1, 1, 1 / 3, 1 / 3, 1 / 2, 1 / 15, 2 / 3, 1 / 3], np.float32)
"""For each kind, as a share of a wording. Many a thumbs-down is for an answer that is right but unwelcome."""
_MOST_TRUST_IN_A_TEXT = 1.5
_FULLY_HEARD = 3
"""A sender with more examples than this counts for less in all, so that no flood of clicks teaches anything."""
_LEAST_HEARD = 0.05
_SAME_PLACE = 0.6
"""From this cosine on, two examples of one sender share one vote."""


@dataclass
class Wordings:
    """Normalised texts, each with its vector and the id of its FAQ."""

    texts: list[str]
    vectors: Vectors
    faqs: Ints
    tags: Mapping[int, Tags] = field(default_factory=dict)
    """For scoped FAQs only."""
    keys: "Wordings | None" = None
    answers: "Wordings | None" = None
    """The FAQs' keys in words, and the openings of their answers, where they add something. See `hints`."""

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Ints) -> "Wordings":
        texts = [self.texts[row] for row in rows.tolist()]
        return replace(self, texts=texts, vectors=self.vectors[rows], faqs=self.faqs[rows])

    def tags_by_row(self) -> list[Tags]:
        return [self.tags.get(faq, {}) for faq in self.faqs.tolist()]


@dataclass(frozen=True)
class Examples:
    """Normalised texts with what was said about them. Every field has one row for each."""

    texts: list[str]
    vectors: Vectors
    faqs: Ints
    kinds: Ints
    trust: Vectors
    tags: list[Tags]
    """Those of a wording's FAQ, or those that a message came with."""
    newest_faq: Ints
    """The highest FAQ id at the time. That no FAQ answered a text then says nothing about later ones."""
    offered: Ints
    """The FAQs that a customer chose from, of shape (examples, 3)."""

    @classmethod
    def of_wordings(cls, wordings: Wordings, kind: Kind = Kind.WORDING) -> "Examples":
        count, tags = len(wordings), wordings.tags_by_row()
        kinds, trust = np.full(count, kind), np.full(count, _TRUST[kind])
        always, offered = np.full(count, np.iinfo(np.int64).max), np.full((count, 3), PADDING)
        return cls(wordings.texts, wordings.vectors, wordings.faqs, kinds, trust, tags, always, offered)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, more: "Examples") -> "Examples":
        pairs = zip(self._columns(), more._columns(), strict=True)
        columns: list[Any] = [a + b if isinstance(a, list) else np.concatenate([a, b]) for a, b in pairs]
        return Examples(*columns)

    def take(self, rows: Ints | Mask | Sequence[int]) -> "Examples":
        chosen = np.arange(len(self))[rows].tolist()
        columns: list[Any] = [[c[i] for i in chosen] if isinstance(c, list) else c[chosen] for c in self._columns()]
        return Examples(*columns)

    def _columns(self) -> list[Any]:
        return [getattr(self, each.name) for each in fields(self)]

    def pooled(self) -> "Examples":
        """Learnt examples, oldest first, with those that say the same of one text joined into one.

        An admin's latest label on a text replaces all else that was said of it.
        """
        said: defaultdict[tuple[str, str], dict[tuple[int, int], int]] = defaultdict(dict)
        labelled, trust = {}, self.trust.copy()
        for row, verdict in enumerate(zip(self.faqs.tolist(), self.kinds.tolist(), strict=True)):
            text = self.texts[row], str(self.tags[row])
            if verdict[1] == Kind.LABEL:
                labelled[text] = row
                continue
            if verdict[1] == Kind.WRONG and text in labelled and self.faqs[labelled[text]] == verdict[0]:
                del labelled[text]
            trust[row] += trust[said[text][verdict]] if verdict in said[text] else 0
            said[text][verdict] = row
        kept = list(labelled.values())
        for text in said.keys() - labelled.keys():
            kept += (rows := list(said[text].values()))
            trust[rows] *= min(1, _MOST_TRUST_IN_A_TEXT / trust[rows].sum())
        return replace(self, trust=trust).take(sorted(kept))


def is_learnt(kinds: Ints) -> Mask:
    return ~np.isin(kinds, [Kind.WORDING, Kind.KEY, Kind.ANSWER])


def is_from_customer(kinds: Ints) -> Mask:
    return np.isin(kinds, [Kind.CLICK, Kind.NONE_OF_THESE, Kind.UNHELPFUL])


def sender_weights(kinds: Ints, senders: Sequence[int | None]) -> Floats:
    """How much each example counts, given how many its sender has made. Zero means that it is best left out."""
    customers = is_from_customer(kinds).tolist()
    counts = Counter(sender for sender, is_customer in zip(senders, customers, strict=True) if is_customer)
    made = np.where(customers, [counts[sender] for sender in senders], 1)
    weights = np.minimum(1, _FULLY_HEARD / made) ** 2
    return weights * (weights >= _LEAST_HEARD)


def trust_in(kinds: Ints, senders: Sequence[int | None], vectors: Vectors, weights: Floats) -> Vectors:
    """The trust in each learnt example, given its `sender_weights`. A sender has one vote in a neighbourhood."""
    trust = (_TRUST[kinds] * weights).astype(np.float32)
    numbers: dict[int | None, int] = {}
    people = np.array([numbers.setdefault(sender, len(numbers)) for sender in senders], np.int64)
    for rows in members(np.where(is_from_customer(kinds), people, -1)):
        if len(rows) > 1:
            trust[rows] /= np.maximum(1, (vectors[rows] @ vectors[rows].T >= _SAME_PLACE).sum(1))
    return trust
