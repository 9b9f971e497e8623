"""The results that the bot returns to its callers."""

from dataclasses import dataclass, field
from typing import Any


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
class Nearby:
    faq: str
    question: str
    confidence: float
    wording: str
    """The one that matched best. It may be another customer's words, so it is for admins only."""
    similarity: float


@dataclass(slots=True)
class Explanation:
    reply: Reply
    text: str
    """As it was matched: redacted and normalised."""
    nearest: list[Nearby]
    why: str


@dataclass(slots=True)
class Health:
    status: str
    """ok, or degraded: the bot answers from memory."""
    buffered: int
    dropped: int


@dataclass(slots=True)
class Evaluation:
    """How well labelled messages were routed. The measures are fractions."""

    messages: int
    accuracy: float
    """The share of answerable messages whose first candidate is the right FAQ."""
    right: float
    """The share of answerable messages that get the right direct answer."""
    wrong: float
    """Wrong direct answers, as a share of all direct answers."""
    reached: float
    """The share of answerable messages that get the right answer, or a clarification that offers it."""
    oos_handed_over: float | None
    """The share of unanswerable messages that are handed over; None if there are none."""
    curve: list[dict[str, float]]
    """`right` and `wrong` as they would be if every message of at least this `confidence` were answered."""
    weakest: list[dict[str, Any]]
    """Each has `faq`, the number of its `messages`, and the share of them that is answered `right`."""
    confused: list[dict[str, Any]]
    """Each has `faq`, the FAQ that it is `taken_for`, and in how many `messages`."""
    notes: list[str] = field(default_factory=list)
