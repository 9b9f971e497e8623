"""Listing proposals, and an admin's decisions on them. Each is one transaction, with a record of who and when."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from faqcluster.errors import InvalidInput
from faqcluster.records import Tags
from faqcluster.store import decisions, faqs, proposals, totals
from faqcluster.store.decisions import Decision
from faqcluster.store.proposals import Member, ProposalRow
from faqcluster.workflows.admin import proposal_history
from faqcluster.workflows.admin.drafts import AgentReply, Suggestion, suggest_answer
from faqcluster.workflows.admin.faq_editor import checked_fields, editing
from faqcluster.workflows.admin.faq_history import ERASED
from faqcluster.workflows.admin.proposal_history import KINDS, RESHAPING, UNDECIDED, Decided, seen, undecided
from faqcluster.workflows.workspace import Workspace, actor

if TYPE_CHECKING:
    from faqcluster.workflows.admin.proposal_approval import Approval, Preview

STATUSES = ("open", "approved", "dismissed", "merged", "lapsed")
_SEARCHED_FOR_REPLIES = 10_000
"""Agents' replies are sought among this many of a proposal's messages, so that its page stays quick."""

ProposalList = list["Proposal"]
Members = list[Member]
Decisions = list[Decision]
DecidedList = list[Decided]


@dataclass(slots=True)
class Proposal:
    id: int
    kind: str
    """Either new, for a topic without an FAQ, or extend, for more wordings of `faq`."""
    status: str
    title: str
    keywords: list[str]
    size: int
    senders: int
    complaints: int
    """How many senders found the reply unhelpful, or had to choose."""
    trend: str
    """One of new, rising, steady and falling, from its last week against the week before."""
    last_week: int
    week_before: int
    faq: str | None
    """The key of the FAQ to extend."""
    nearest: str | None
    same_as: str | None
    """The key of an FAQ that it may be the same as. Adding to that FAQ is then the first choice."""
    chosen_by: int
    """How many of its senders chose the nearest FAQ when they were asked back."""
    resembles: int | None
    """The id of a dismissed proposal on a similar topic."""
    tags: dict[str, str]
    """The tags that all its messages have."""
    tag_counts: dict[str, dict[str, int]]
    """How many of its messages have each value of each tag."""
    reason: str | None
    """Why a run took it out of the inbox."""
    merged_into: int | None
    version: int = field(compare=False)
    """It rises with each decision. A decision that names an older one is refused."""

    def commonest_tags(self) -> list[tuple[str, int]]:
        """List its tags as name=value, each with its number of messages, the commonest first."""
        counts = [(f"{name}={value}", n) for name, values in self.tag_counts.items() for value, n in values.items()]
        return sorted(counts, key=lambda each: -each[1])


@dataclass(slots=True)
class ShownProposal(Proposal):
    examples: list[str]
    messages: list[dict[str, str]]
    draft: str | None
    """An answer taken from agents' replies. It is never used unless an admin gives it to `approve`."""
    agent_replies: list[AgentReply]


@dataclass(slots=True)
class Undone(Proposal):
    effect: str
    """What the undo did, in a sentence or two."""


@dataclass(slots=True)
class Inbox:
    """One proposal, beside a page of the open ones."""

    proposal: Proposal
    merged: list[int]
    """The ids of those that were merged into it."""
    previous: int
    following: int
    """The ids of its neighbours in the list, or 0."""
    listed: ProposalList
    page: int
    has_more: bool
    is_filtered: bool
    tags: list[tuple[str, int]]
    """The commonest tags as name=value, each with its number of open proposals."""


class Proposals:
    """`bot.proposals`. `only` and `without` choose members by the id of any of their messages.

    A decision that is given the `version` that the admin saw raises `Stale` if the proposal has changed since.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def list(
        self, status: str = "open", limit: int | None = None, offset: int = 0, *, tags: Tags | None = None
    ) -> ProposalList:
        """List proposals, the most valuable first. With `tags`, only those with messages that have them."""
        if status not in STATUSES:
            raise InvalidInput(f"There is no status '{status}'. Choose one of: {', '.join(STATUSES)}.")
        with self._db.reading() as connection:
            rows = proposals.ranked(connection, status, tags=tags, limit=limit, offset=offset)
            return _described(connection, rows)

    def inbox(self, size: int, id: int | None = None, page: int = 1, *, tags: Tags | None = None) -> Inbox | None:
        """Return the page that holds the proposal `id`, or else `page` with its first one. None if nothing is open.

        Tags that no open proposal has are ignored.
        """
        with self._db.reading() as connection:
            matching = proposals.count(connection, "open", tags)
            tags, total = (tags or {}, matching) if matching else ({}, proposals.count(connection, "open"))
            if not (id or total):
                return None
            row = proposals.get(connection, id) if id else None
            place = proposals.position(connection, row, tags) if row else min(page - 1, (total - 1) // size) * size
            start = max(place, 0) // size * size
            first = max(start - 1, 0)  # A neighbour may be on another page.
            rows = dict(enumerate(proposals.ranked(connection, "open", tags=tags, limit=size + 2, offset=first), first))
            row = row or rows[place]
            proposal, *listed = _described(connection, [row, *(rows[n] for n in rows if start <= n < start + size)])
            return Inbox(
                proposal=proposal,
                merged=proposals.merged_into(connection, row.id),
                previous=rows[place - 1].id if place - 1 in rows else 0,
                following=rows[place + 1].id if place + 1 in rows else 0,
                listed=listed,
                page=start // size + 1,
                has_more=total > start + size,
                is_filtered=bool(tags),
                tags=proposals.count_by_tag(connection).most_common(size),
            )

    def count(self, status: str = "open") -> int:
        with self._db.reading() as connection:
            return proposals.count(connection, status)

    def left(self) -> ProposalList:
        """List the proposals that runs took out of the inbox, each with its `reason`, the latest first."""
        with self._db.reading() as connection:
            rows = [
                row for row in proposals.ranked(connection, "lapsed", "merged") if row.reason or row.status == "lapsed"
            ]
            return _described(connection, sorted(rows, key=lambda row: row.updated_at, reverse=True))

    def get(self, id: int) -> Proposal:
        with self._db.reading() as connection:
            return _described(connection, [proposals.get(connection, id)])[0]

    def members(self, id: int, limit: int | None = None) -> Members:
        """List its distinct texts: the title, then varied examples, then the rest from typical to unusual."""
        with self._db.reading() as connection:
            return proposal_history.members(connection, proposals.get(connection, id).id, limit)

    def show(self, id: int) -> ShownProposal:
        """Return a proposal with all its messages."""
        with self._db.reading() as connection:
            row = proposals.get(connection, id)
            examples = [member.text for member in proposal_history.members(connection, id, 10)]
            found = [{"id": id, "text": text} for id, text in proposals.load_messages(connection, row)]
            fields = asdict(_described(connection, [row])[0])
        said = self.suggestion(id)
        return ShownProposal(
            **fields, examples=examples, messages=found, draft=said.draft, agent_replies=said.agent_replies
        )

    def suggestion(self, id: int) -> Suggestion:
        """Return what agents replied to a proposal's messages, and a draft answer taken from that."""
        with self._db.reading() as connection:
            found = proposals.load_messages(connection, proposals.get(connection, id), _SEARCHED_FOR_REPLIES)
            return suggest_answer(
                self._workspace, (id for id, _ in found)
            )  # They are read only if agents ever replied.

    def alike(self, id: int, limit: int = 20, *, search: str = "") -> ProposalList:
        """List the other open proposals, the nearest first. With `search`, only those that have all its words."""
        from faqcluster.workflows.admin import proposal_reshaping

        with self._db.reading() as connection:
            own = proposals.get(connection, id)
            others = proposals.ranked(connection, "open", limit=None if search else proposal_reshaping.MAX_COMPARED + 1)
        nearest = proposal_reshaping.alike(self._workspace, own, [row for row in others if row.id != id], search)
        with self._db.reading() as connection:
            return _described(connection, nearest[:limit])

    def decisions(self, limit: int = 50) -> Decisions:
        """List the record of decisions, undone ones too, the latest first."""
        with self._db.reading() as connection:
            return decisions.latest(connection, limit, of_proposals=True)

    def decided(self, limit: int = 50, offset: int = 0, *, only_dismissed: bool = False) -> DecidedList:
        """List the decisions that stand, each with what its undo would do, the latest first."""
        with self._db.reading() as connection:
            return proposal_history.decided(connection, ["dismiss"] if only_dismissed else KINDS, limit, offset)

    def export(self, path: str | Path, format: str | None = None) -> None:
        from faqcluster.formats.cells import tags_text
        from faqcluster.formats.tabular import write_table

        header = ["id", "kind", "title", "keywords", "size", "senders", "trend", "faq", "nearest", "examples", "tags"]
        rows, found = [], self.list()
        with self._db.reading() as connection:
            texts = proposals.examples(connection, [p.id for p in found])
        for p in found:
            keywords = ", ".join(p.keywords)
            examples = "\n".join(texts[p.id] or [member.text for member in self.members(p.id, 10)])
            figures = [p.size, p.senders, p.trend]
            rows.append([p.id, p.kind, p.title, keywords, *figures, p.faq, p.nearest, examples, tags_text(p.tags)])
        write_table(Path(path), header, rows, format)

    def preview(
        self,
        id: int,
        *,
        key: str | None = None,
        question: str | None = None,
        tags: Tags | None = None,
        only: Collection[str] = (),
        without: Collection[str] = (),
        new: bool = False,
    ) -> "Preview":
        """Tell what the bot would do with stored messages after `approve` with these arguments."""
        from faqcluster.workflows.admin.proposal_approval import preview

        fields = checked_fields(key=key, question=question, tags=tags or {})
        return preview(self._workspace, id, fields, only=only, without=without, new=new)

    def approve(
        self,
        id: int,
        answer: str | None = None,
        *,
        key: str | None = None,
        question: str | None = None,
        tags: Tags | None = None,
        only: Collection[str] = (),
        without: Collection[str] = (),
        new: bool = False,
        version: int | None = None,
        by: str | None = None,
    ) -> "Approval":
        """With an answer or a new key, make an FAQ. Otherwise add to the FAQ `key`, or to the one that it extends.

        With `new`, it never adds to an FAQ, and a key that is taken is refused.
        """
        from faqcluster.workflows.admin.proposal_approval import approve

        fields = checked_fields(answer=answer, key=key, question=question, tags=tags)
        return approve(self._workspace, id, fields, only=only, without=without, new=new, version=version, by=by)

    def add_to(self, id: int, key: str, **choice: Any) -> "Approval":
        """Add its members to an FAQ that exists. `choice` may hold only, without, version and by."""
        with self._db.reading() as connection:
            faqs.get(connection, key)
        return self.approve(id, key=key, **choice)

    def dismiss(self, *ids: int, version: int | None = None, by: str | None = None) -> None:
        """Close proposals. Their topics stay dismissed in later runs."""
        if version is not None and len(ids) > 1:
            raise InvalidInput("A version is that of one proposal. Dismiss them one at a time, or give none.")
        with self._db.writing() as connection:
            for id in dict.fromkeys(ids):
                decisions.record(connection, "dismiss", actor(by), None, id, **seen(undecided(connection, id, version)))
                proposals.revise(connection, id, status="dismissed")

    def merge(
        self, id: int, *others: int, versions: Mapping[int, int | None] | None = None, by: str | None = None
    ) -> Proposal:
        """Let proposal `id` take over the members of the others. Later runs keep them together.

        `versions` has the version that the admin saw of any of them, by its id.
        """
        from faqcluster.workflows.admin import proposal_reshaping

        ids = [*dict.fromkeys([id, *others])]
        if len(ids) < 2:
            raise InvalidInput("Choose at least two different proposals to merge.")
        with self._db.reading() as connection:
            rows = [undecided(connection, each, (versions or {}).get(each)) for each in ids]
        proposal_reshaping.merge(self._workspace, rows, actor(by))
        return self.get(id)

    def split(self, id: int, *, version: int | None = None, by: str | None = None) -> ProposalList:
        """Cut it in two at the top of its Ward subtree. The larger half keeps the id. Later runs keep them apart."""
        from faqcluster.workflows.admin import proposal_reshaping

        with self._db.reading() as connection:
            row = undecided(connection, id, version)
        half = proposal_reshaping.split(self._workspace, row, actor(by))
        return [self.get(id), self.get(half)]

    def undo(self, id: int, *, version: int | None = None, by: str | None = None) -> Undone:
        """Take back the latest decision on a proposal: its approval, addition or dismissal, or a merge or split."""
        with self._db.reading() as connection:
            row = proposal_history.current(connection, id, version)
            last, *others = proposal_history.to_undo(connection, row)
            effect = proposal_history.effect(connection, last)
        if last.kind in RESHAPING:
            from faqcluster.workflows.admin import proposal_reshaping

            if last.kind == "merge":
                proposal_reshaping.unmerge(self._workspace, [last, *others], actor(by))
            else:
                proposal_reshaping.unsplit(self._workspace, last, actor(by))
                id = last.proposal_id or id
        else:
            effect = self._reopen(row, last, by)
        return Undone(**asdict(self.get(id)), effect=effect)

    def _reopen(self, row: ProposalRow, decision: Decision, by: str | None) -> str:
        """Undo an approval, an addition or a dismissal, and say what that did."""
        with editing(self._workspace, by) as editor:
            connection = editor.connection
            detail = seen(proposal_history.current(connection, row.id, row.version))
            effect = proposal_history.effect(connection, decision)
            if decision.faq_id:
                keep_faq = proposal_history.is_built_on(connection, decision)
                editor.undo(decision.id, keep_faq=keep_faq, proposal=row.id, **detail)
            else:
                decisions.mark_undone(connection, decision.id)
                decisions.record(connection, "undo", editor.by, None, row.id, **detail)
            proposals.revise(connection, row.id, status="open")
        return effect


def _described(connection: Connection, rows: Sequence[ProposalRow]) -> list[Proposal]:
    has_two_weeks = cache(partial(_has_two_weeks, connection))
    return [_proposal(connection, row, _trend(row, has_two_weeks)) for row in rows]


def _proposal(connection: Connection, row: ProposalRow, trend: str) -> Proposal:
    kind = row.kind if row.faq_key else "new"  # the FAQ to extend may have been removed since the run
    is_untitled = row.title == ERASED and row.status in UNDECIDED
    first = proposal_history.members(connection, row.id, 1) if is_untitled else []
    return Proposal(
        id=row.id,
        kind=kind,
        status=row.status,
        title=first[0].text if first else row.title,
        keywords=row.keywords,
        size=row.size,
        senders=row.senders,
        complaints=row.complaints,
        trend=trend,
        last_week=row.last_week,
        week_before=row.week_before,
        faq=row.faq_key if kind == "extend" else None,
        nearest=row.faq_key,
        same_as=row.same_as,
        chosen_by=row.chosen_by,
        resembles=row.resembles,
        tags=row.tags,
        tag_counts=row.tag_counts,
        reason=row.reason,
        merged_into=row.merged_into,
        version=row.version,
    )


def _has_two_weeks(connection: Connection, until: datetime) -> bool:
    newest = datetime.fromtimestamp(proposals.last_sent(connection, until), UTC).date()
    return totals.last_day(connection, newest - timedelta(13)) is not None


def _trend(row: ProposalRow, has_two_weeks: Callable[[datetime], bool]) -> str:
    if row.last_week == row.size:
        return "new"
    if is_rising(row.last_week, row.week_before):
        return "rising" if has_two_weeks(row.until) else "new"  # Without them, every topic would seem to rise.
    return "falling" if is_rising(row.week_before, row.last_week) else "steady"


def is_rising(count: int, before: int) -> bool:
    """Whether a count has grown by more than chance would explain."""
    return count > before and (count - before) ** 2 > 2 * (count + before)
