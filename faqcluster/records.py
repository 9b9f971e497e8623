"""Plain records that pass between files, the store and the workflows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any

Tags = Mapping[str, str]

Progress = Callable[[str, int, int | None], None]
"""Told the current step, how much of it is done, and its total if that is known."""

OUT_OF_SCOPE = "oos"
"""The label of a text that no FAQ answers."""


class Unsaid(Enum):
    """The default of an argument for which None has a meaning."""

    UNSAID = "unsaid"


UNSAID = Unsaid.UNSAID


def no_progress(step: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who shows none."""


@dataclass(slots=True)
class Message:
    """What a user sent, before redaction."""

    text: str
    sender: str | None = None
    tags: Tags = field(default_factory=dict)
    id: str | None = None
    """Its id in `source`. With one, a redelivered message is stored once."""
    source: str = "live"
    sent_at: datetime | None = None
    handled: bool = False
    """The host bot dealt with it through an intent of its own."""


@dataclass(slots=True)
class Candidate:
    faq: str
    question: str
    confidence: float


@dataclass(slots=True)
class Reply:
    outcome: str
    """answer, clarify or handoff."""
    faq: str | None
    answer: str | None
    confidence: float
    """The chance that the first candidate is the right FAQ."""
    candidates: list[Candidate]
    """At most three, best first: the choices to offer on clarify, and the nearest FAQs otherwise."""
    reason: str
    message_id: str | None = None
    """None where storing was turned off."""
    stored: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "faq": self.faq,
            "answer": self.answer,
            "confidence": self.confidence,
            "candidates": [{"faq": c.faq, "question": c.question, "confidence": c.confidence} for c in self.candidates],
            "reason": self.reason,
        } | ({"message_id": self.message_id, "stored": self.stored} if self.message_id else {})


@dataclass(slots=True)
class Labelled:
    """A message with the key of the FAQ that answers it, or `OUT_OF_SCOPE`."""

    text: str
    label: str
    tags: Tags = field(default_factory=dict)


@dataclass(slots=True)
class FaqRecord:
    """An FAQ as a file holds it."""

    question: str
    wordings: list[str]
    """All of them, without repeats, the question first."""
    answer: str | None = None
    key: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    draft: bool = False
    approved: list[str] = field(default_factory=list)
    """Those of `wordings` that an admin added or approved. Only the product's own format carries this."""
    external_id: str | None = None
    """Its id in the product that exported it, such as a QnaId."""
    source: str = ""
    """The name of the file, without its folder."""
    place: str = ""
    """Where it starts, for messages: "faqs.csv, row 7"."""


@dataclass(slots=True)
class FaqList:
    """The contents of FAQ files."""

    faqs: list[FaqRecord] = field(default_factory=list)
    counter_examples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be carried over, each with its place."""
