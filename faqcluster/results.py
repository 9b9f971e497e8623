"""The results that the bot returns to its callers."""

from dataclasses import dataclass, field
from datetime import date
from math import sqrt
from typing import Any

ENOUGH_MARKS = 50
"""With this many judged answers, the wrong-answer rate counts as measured."""


@dataclass(slots=True)
class Candidate:
    faq: str
    question: str
    confidence: float


@dataclass(slots=True)
class FurtherAnswer:
    faq: str
    question: str
    answer: str | None


@dataclass(slots=True)
class FollowUp:
    faq: str
    question: str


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
    question: str | None = None
    """The public question of the FAQ that answers."""
    more: list[FurtherAnswer] = field(default_factory=list)
    """The answers to further questions in the same message."""
    follow_ups: list[FollowUp] = field(default_factory=list)
    """The FAQs that the answer leads on to, to offer as choices."""
    phrase: str | None = None
    """What the bot says on clarify and on handoff, in the owner's words."""
    none_of_these: str | None = None
    """On clarify, the label of the last choice."""

    @property
    def choices(self) -> list[str]:
        """The labels of the buttons to show, in order."""
        if self.none_of_these:
            return [*(candidate.question for candidate in self.candidates), self.none_of_these]
        return [follow_up.question for follow_up in self.follow_ups]

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "faq": self.faq,
            "question": self.question,
            "answer": self.answer,
            "confidence": self.confidence,
            "candidates": [{"faq": c.faq, "question": c.question, "confidence": c.confidence} for c in self.candidates],
            "reason": self.reason,
            "more": [{"faq": m.faq, "question": m.question, "answer": m.answer} for m in self.more],
            "follow_ups": [{"faq": f.faq, "question": f.question} for f in self.follow_ups],
            "phrase": self.phrase,
            "none_of_these": self.none_of_these,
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


@dataclass(slots=True)
class Rate:
    """Wrong answers as a share of direct answers. It is counted, and never estimated."""

    rate: float | None
    """`wrong` divided by `labels`; None until it is measured."""
    low: float | None
    high: float | None
    """The ends of its 95% interval."""
    budget: float
    measured: bool
    labels: int
    """How many direct answers were judged."""
    wrong: int
    needed: int
    """How many more must be judged before it is measured."""
    answered: float
    """The share of recent messages that got a direct answer."""
    first: date | None = None
    last: date | None = None
    """The days, in UTC, on which the first and the last of the judged answers were given."""
    faqs_changed: float = 0.0
    """The share of the FAQs whose wordings changed after most of the answers were judged."""
    outdated: bool = False
    notes: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def counted(cls, wrong: int, labels: int, budget: float, answered: float, enough: int = ENOUGH_MARKS) -> "Rate":
        """The rate of `wrong` in `labels` judged answers, which is measured if those are `enough`."""
        if labels < enough:
            return cls(None, None, None, budget, False, labels, wrong, enough - labels, answered)
        return cls(wrong / labels, *wilson_interval(wrong, labels), budget, True, labels, wrong, 0, answered)

    @property
    def over_budget(self) -> bool:
        return self.rate is not None and self.rate > self.budget

    @property
    def days(self) -> str:
        """When the judged answers were given, in words."""
        return f"on {self.first}" if self.first == self.last else f"from {self.first} to {self.last}"

    def __str__(self) -> str:
        budget = f"The budget is {self.budget:.1%}."
        if self.rate is None:
            marks = "1 more mark is" if self.needed == 1 else f"{self.needed} more marks are"
            return f"Wrong answers: not measured yet; {marks} needed. {budget}"
        days = f" given {self.days}" if self.first else ""
        count = f"{self.wrong:,} of {self.labels:,} direct answers{days}; probably {self.low:.1%} to {self.high:.1%}"
        caveat = " The marks are old, or many FAQs have changed since." if self.outdated else ""
        return f"Wrong answers: {self.rate:.1%} ({count}). {budget}{caveat}"


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    z = 1.96
    centre, spread = hits + z * z / 2, z * sqrt(hits * (trials - hits) / trials + z * z / 4)
    return max(0.0, (centre - spread) / (trials + z * z)), min(1.0, (centre + spread) / (trials + z * z))
