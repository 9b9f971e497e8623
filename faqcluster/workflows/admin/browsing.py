"""Paging through stored messages, in steps that take the same time however many there are."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from faqcluster.errors import InvalidInput
from faqcluster.store import browsing, faqs
from faqcluster.store.browsing import Glimpse, Place
from faqcluster.store.messages import Filter
from faqcluster.text.normalising import storable

_SEARCHED = 10_000
"""The most messages that one step looks at."""


@dataclass(slots=True)
class Named:
    key: str
    question: str


@dataclass(slots=True)
class ListedMessage:
    id: str
    text: str
    time: datetime
    outcome: str
    handled: bool
    faq: Named | None
    confidence: float
    reason: str
    candidates: list[Named]
    feedback: str | None
    chosen: Named | None


@dataclass(slots=True)
class MessagePage:
    messages: list[ListedMessage]
    older: str | None
    """Pass it as `after` to go on. A page can be short, or empty, and still have older ones to search."""
    searched_to: datetime | None


def browse(connection: Connection, where: Filter, after: str | None, limit: int) -> MessagePage:
    faq_id = faqs.get(connection, where.faq).id if where.faq else None
    given = {"faq_id": faq_id, "feedback": where.feedback, "outcome": where.outcome}
    equal = [(name, storable(value) if isinstance(value, str) else value) for name, value in given.items() if value]
    words = (where.search or "").casefold().split()
    most = _SEARCHED if words or equal[1:] else limit
    period = {"after": _place(after) if after else None, "since": where.since, "before": where.before}

    found: list[Glimpse] = []
    last, has_more = None, False
    # The narrowest condition goes to the database's index, and the others are tried on what it finds.
    with closing(browsing.newest(connection, most + 1, **period, **dict(equal[:1]))) as rows:  # type: ignore
        for seen, row in enumerate(rows):
            if has_more := seen == most or len(found) == limit:
                break
            last, text = row, row.text.casefold()
            if all(word in text for word in words) and all(getattr(row, name) == value for name, value in equal[1:]):
                found.append(row)
    if not (has_more and last):
        return MessagePage(_listed(connection, found), None, None)
    return MessagePage(_listed(connection, found), f"{last.sent_at!r}_{last.number}", _time(last))


def _place(text: str) -> Place:
    sent_at, _, number = text.partition("_")
    try:
        if 0 <= int(number) < 2**63:
            return Place(float(sent_at), int(number))
    except ValueError:
        pass
    raise InvalidInput("'after' must be the value of 'older' from the page before.")


def _time(row: Glimpse) -> datetime:
    return datetime.fromtimestamp(row.sent_at, UTC)


def _listed(connection: Connection, rows: list[Glimpse]) -> list[ListedMessage]:
    candidates = [[int(id) for id in row.candidates.split()] for row in rows]
    names = browsing.names(connection, {id for ids in candidates for id in ids})
    named: dict[int | None, Named] = {id: Named(*name) for id, name in names.items()}
    return [
        ListedMessage(
            id=row.id,
            text=row.text,
            time=_time(row),
            outcome=row.outcome,
            handled=row.handled,
            faq=named.get(row.faq_id),
            confidence=row.confidence,
            reason=row.reason,
            candidates=[named[id] for id in ids if id in named],
            feedback=row.feedback,
            chosen=named.get(row.chosen_id),
        )
        for row, ids in zip(rows, candidates, strict=True)
    ]
