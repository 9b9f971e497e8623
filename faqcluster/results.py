"""What a chatbot gets back from the bot."""

from dataclasses import dataclass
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
