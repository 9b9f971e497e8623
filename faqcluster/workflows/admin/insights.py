"""Looking at the bot without changing it. Only figures for a tag take longer as stored messages pile up."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from faqcluster.concurrency import Lock
from faqcluster.errors import InvalidInput
from faqcluster.records import Tags
from faqcluster.store import browsing, examples, faqs, state
from faqcluster.store.browsing import Glimpse, Place
from faqcluster.store.messages import CALLS_FOR_A_PERSON, UNANSWERED, Filter
from faqcluster.workflows.admin.messages import message_filter
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.admin.faq_checks import Flaw
    from faqcluster.workflows.admin.maps import Map, Tree
    from faqcluster.workflows.admin.overview import Overview, RunStatus

_SEARCHED = 10_000
"""The most messages that one page of a search looks at, so that it takes the same time however many are stored."""


@dataclass(slots=True)
class Named:
    """An FAQ, as far as a list needs it."""

    key: str
    question: str


@dataclass(slots=True)
class ListedMessage:
    id: str
    text: str
    time: datetime
    outcome: str
    handled: bool
    act: str | None
    tags: dict[str, str]
    faq: Named | None
    confidence: float
    reason: str
    candidates: list[Named]
    feedback: str | None
    chosen: Named | None
    taught: str | None
    """correction or label, if an admin has said which FAQ answers it."""
    should_be: Named | None
    """That FAQ; None if the admin said that none does."""


@dataclass(slots=True)
class MessagePage:
    messages: list[ListedMessage]
    older: str | None
    """Pass it as `after` to go on. A page can be short, or empty, and still have older ones to search."""
    searched_to: datetime | None


class Insights:
    """`bot.insights`. The parts with numeric libraries are imported on first use."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._flaws: tuple[int, list[Flaw]] | None = None
        self._checking = Lock()

    def overview(self, days: int = 30, *, tags: Tags | None = None) -> Overview:
        """Outcomes by day, the wrong-answer rate, top and rising topics, what approvals gained, and the last run.

        With `tags`, the traffic is that of the stored messages that have them, which are read for it.
        """
        from faqcluster.workflows.admin.overview import overview

        return overview(self._workspace, days, self._workspace.intake.query("", tags).tags)

    def run_status(self) -> RunStatus:
        """The last run, whether it is still going, and a warning if it failed or is long past."""
        from faqcluster.workflows.admin.overview import run_status

        return run_status(self._workspace)

    def messages(self, limit: int = 25, after: str | None = None, **where: Any) -> MessagePage:
        """A page of messages, newest first. `where` has the fields of `Filter`; a search wants all its words."""
        wanted = message_filter(self._workspace, where)
        with self._db.reading() as connection:
            return _browse(connection, wanted, after, limit)

    def flaws(self) -> list[Flaw]:
        """As `bot.quality.check()`, but the FAQs are compared again only when they have changed."""
        from faqcluster.workflows.admin.faq_checks import find_flaws, without_well_learnt

        with self._checking:
            with self._db.reading() as connection:
                version = state.read(connection)["catalog"]
            if not self._flaws or self._flaws[0] != version:
                self._flaws = version, find_flaws(self._workspace)
            return without_well_learnt(self._workspace, self._flaws[1])

    def map(self) -> Map:
        """A sample of messages in two dimensions, with the FAQs and proposals among them."""
        from faqcluster.workflows.admin.maps import draw_map

        return draw_map(self._workspace)

    def tree(self, proposal: int) -> Tree:
        """Ward's tree over a proposal's texts."""
        from faqcluster.workflows.admin.maps import draw_tree

        return draw_tree(self._workspace, proposal)


def _browse(connection: Connection, where: Filter, after: str | None, limit: int) -> MessagePage:
    faq_id = faqs.get(connection, where.faq).id if where.faq else None
    unanswered = where.outcome == UNANSWERED
    outcome = None if unanswered else where.outcome
    given = {"sender": where.sender, "faq_id": faq_id, "feedback": where.feedback, "outcome": outcome}
    equal = [(name, value) for name, value in given.items() if value]
    words = (where.search or "").casefold().split()
    only_questions = where.only_questions or unanswered
    most = _SEARCHED if words or equal[1:] or only_questions or where.tags else limit
    period = {"after": _place(after) if after else None, "since": where.since, "before": where.before}

    def fits(row: Glimpse) -> bool:
        if only_questions and row.handled and row.act not in CALLS_FOR_A_PERSON:
            return False
        if unanswered and row.outcome == "answer":
            return False
        if where.tags and not where.tags.items() <= json.loads(row.tags).items():
            return False
        text = row.text.casefold()
        return all(word in text for word in words) and all(getattr(row, name) == value for name, value in equal[1:])

    found: list[Glimpse] = []
    last, has_more = None, False
    # The narrowest condition goes to the database's index, and the others are tried on what it finds.
    with closing(browsing.newest(connection, most + 1, **period, **dict(equal[:1]))) as rows:  # type: ignore
        for seen, row in enumerate(rows):
            if has_more := seen == most or len(found) == limit:
                break
            last = row
            if fits(row):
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
    taught = examples.taught(connection, [row.id for row in rows])
    names = browsing.names(connection, {id for ids in candidates for id in ids} | {id for _, id in taught.values()})
    named: dict[int | None, Named] = {id: Named(*name) for id, name in names.items()}
    return [
        ListedMessage(
            id=row.id,
            text=row.text,
            time=_time(row),
            outcome=row.outcome,
            handled=row.handled,
            act=row.act,
            tags=json.loads(row.tags),
            faq=named.get(row.faq_id),
            confidence=row.confidence,
            reason=row.reason,
            candidates=[named[id] for id in ids if id in named],
            feedback=row.feedback,
            chosen=named.get(row.chosen_id),
            taught=taught[row.id][0] if row.id in taught else None,
            should_be=named.get(taught[row.id][1]) if row.id in taught else None,
        )
        for row, ids in zip(rows, candidates, strict=True)
    ]
