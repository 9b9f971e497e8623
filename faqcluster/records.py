"""Plain records that pass between files, the store and the workflows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from typing import Any, NamedTuple

Tags = Mapping[str, str]

Progress = Callable[[str, int, int | None], None]
"""Told the current step, how much of it is done, and its total if that is known."""

OUT_OF_SCOPE = "oos"
"""The label of a text that no FAQ answers."""

SMALL_TALK_PREFIX = "smalltalk/"
"""The start of the key of a reply to small talk. No FAQ stands behind it."""

NO_FAQ_ID = 0
"""Stands in for an FAQ's id where no FAQ answers: in a label, in a choice, and as the owner of the counter-examples."""


class Unsaid(Enum):
    """The default of an argument for which None has a meaning."""

    UNSAID = "unsaid"


UNSAID = Unsaid.UNSAID


def is_possible_time(time: datetime) -> bool:
    """Whether a message can have been sent then. Exports write dates such as 9999-12-31 for "unknown".

    A day is allowed for wrong clocks and zones.
    """
    now = datetime.now(UTC)
    return 1970 <= time.year <= now.year + 1 and time.timestamp() <= now.timestamp() + 86_400


def no_progress(step: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who shows none."""


def listed(items: object) -> list[Any]:
    """The argument as a list. A lone text, path or message is a list of one, and never a list of its letters."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        return [items]
    return list(items)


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


class Written(NamedTuple):
    """What tells one row of a log from another, as the file has it."""

    id: str | None
    sender: str | None
    text: str
    time: datetime | None
    """It is naive unless the file names the zone."""


@dataclass(slots=True)
class LogTurn:
    """What a customer, or a person on the owner's side, wrote in a log."""

    message: Message
    by_agent: bool = False
    conversation: str = ""
    answers: str | None = None
    """The id of the turn that this one answers, where the log says so."""
    reply: str = ""
    """An agent's reply that stands beside the message."""
    ids: tuple[str, ...] = ()
    """Ids that its source vouches for: the one to store it by, then any that an earlier release used."""
    written: tuple[Written, ...] = ()
    """Its row as this release reads it, then as an earlier release did, if that differs."""


class RasaEvent(NamedTuple):
    number: int
    sender: str | None
    data: dict[str, Any]


@dataclass(slots=True)
class Labelled:
    """A message with the key of the FAQ that answers it, or `OUT_OF_SCOPE`."""

    text: str
    label: str
    tags: Tags = field(default_factory=dict)
    sender: str | None = None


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
    follow_ups: list[str] = field(default_factory=list)
    """The FAQs that it leads on to, in order: their keys, or in another product's file their ids or questions."""
    context_only: bool = False
    """It is served only when it is chosen as a follow-up."""
    main_questions: list[str] | None = None
    """The wordings that an exported table marks as the question. None in files where the first one is."""


@dataclass(slots=True)
class Change:
    """How one field differs between two versions, in words for people. None stands for no value."""

    field: str
    """The field's name. With "wording", one wording was removed (`old`) or added (`new`)."""
    old: str | None
    new: str | None


@dataclass(slots=True)
class FaqList:
    """The contents of FAQ files."""

    faqs: list[FaqRecord] = field(default_factory=list)
    counter_examples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be carried over, each with its place."""
    sources: list[str] = field(default_factory=list)
    """The names of the files."""
    export: str | None = None
    """An export's mark, which tells the database and the moment that it came from."""
    absent: set[str] = field(default_factory=set)
    """The fields that the file has no place for, and so says nothing about."""
