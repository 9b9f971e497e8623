"""An admin's decisions on proposals. Each is one transaction, with a record of who and when."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.records import Tags, listed
from faqcluster.store import decisions, faqs, messages, proposals
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.store.proposals import Member, ProposalRow
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import storable
from faqcluster.workflows.admin.faq_rules import admin_wordings, announce, checked_fields, create_faq, encode_ahead
from faqcluster.workflows.workspace import Workspace, actor

if TYPE_CHECKING:
    from faqcluster.workflows.admin.proposal_edits import Preview

ProposalList = list["Proposal"]
Members = list[Member]
Decisions = list[Decision]


@dataclass(slots=True)
class Proposal:
    id: int
    kind: str
    """Either "new", a topic without an FAQ, or "extend", more wordings for `faq`."""
    status: str
    title: str
    keywords: list[str]
    size: int
    senders: int
    complaints: int
    """How many senders found the reply unhelpful, or had to choose."""
    trend: str
    """One of "new", "rising", "steady" and "falling", from comparing its last week with the week before."""
    last_week: int
    week_before: int
    faq: str | None
    """The key of the FAQ to extend."""
    nearest: str | None


@dataclass(slots=True)
class ShownProposal(Proposal):
    examples: list[str]
    messages: list[dict[str, str]]


@dataclass(slots=True)
class Approval:
    faq: str
    created: bool
    wordings: int


class Proposals:
    """`bot.proposals`. `only` and `without` choose members by the id of any of their messages."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def list(self, status: str = "open", limit: int | None = None, offset: int = 0) -> ProposalList:
        """List the proposals with this status, the most valuable first."""
        with self._db.reading() as connection:
            return [_described(row) for row in proposals.ranked(connection, status, limit=limit, offset=offset)]

    def count(self, status: str = "open") -> int:
        with self._db.reading() as connection:
            return proposals.count(connection, status)

    def get(self, id: int) -> Proposal:
        with self._db.reading() as connection:
            return _described(proposals.get(connection, id))

    def members(self, id: int, limit: int | None = None) -> Members:
        """Return its distinct texts: the title, then varied examples, then the rest from typical to unusual."""
        with self._db.reading() as connection:
            return proposals.load_members(connection, proposals.get(connection, id).id, limit)

    def show(self, id: int) -> ShownProposal:
        """Return the proposal with its examples and all its messages."""
        with self._db.reading() as connection:
            row = proposals.get(connection, id)
            examples = [member.text for member in proposals.load_members(connection, id, 10)]
            found = [{"id": id, "text": text} for id, text in proposals.load_messages(connection, row)]
        return ShownProposal(**asdict(_described(row)), examples=examples, messages=found)

    def decisions(self, limit: int = 50) -> Decisions:
        with self._db.reading() as connection:
            return decisions.latest(connection, limit, of_proposals=True)

    def export(self, path: str | Path, format: str | None = None) -> None:
        from faqcluster.formats.tabular import write_table

        header = ["id", "kind", "title", "keywords", "size", "senders", "trend", "faq", "nearest", "examples"]
        rows = []
        for p in self.list():
            keywords, examples = ", ".join(p.keywords), "\n".join(member.text for member in self.members(p.id, 10))
            rows.append([p.id, p.kind, p.title, keywords, p.size, p.senders, p.trend, p.faq, p.nearest, examples])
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
    ) -> "Preview":
        """Report what the bot would do with stored messages after `approve` with these arguments."""
        from faqcluster.workflows.admin import proposal_edits

        fields = checked_fields(key=key, question=question, tags=tags)
        proposal, members = self._chosen(id, only, without)
        with self._db.reading() as connection:
            target = _target(connection, proposal, fields.get("key"), None)
        fields.setdefault("question", _title(proposal, members))
        return proposal_edits.preview(self._workspace, members, target, fields["question"], fields.get("tags", {}))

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
        by: str | None = None,
    ) -> Approval:
        """With an answer or a new key, make an FAQ. Otherwise add to the FAQ `key`, or to the one that it extends."""
        from faqcluster.workflows.admin import proposal_edits

        fields = checked_fields(answer=answer, key=key, question=question, tags=tags)
        proposal, members = self._chosen(id, only, without)
        title = _title(proposal, members)
        fields.setdefault("question", title)
        picked = proposal_edits.varied_members(self._workspace, members)
        encode_ahead(self._workspace, [fields["question"]])
        with self._db.writing() as connection:
            _undecided(connection, id)
            target = _target(connection, proposal, fields.get("key"), fields.get("answer"))
            if target and (
                fields["question"] not in (title, proposal.title, target.question)
                or (tags and fields["tags"] != target.tags)
            ):
                raise InvalidInput(
                    f"This would add wordings to '{target.key}', which keeps its own question and tags. "
                    "Leave them out, or give an answer and a new key to make another FAQ."
                )
            faq = target or create_faq(connection, **fields)
            decision = decisions.record(connection, "extend" if target else "approve", actor(by), faq.id, id)
            new = [] if target else admin_wordings(faq.id, [faq.question])
            faqs.credit_authors(connection, [question.text_id for question in new])
            new += [Wording(faq.id, member.text, member.text_id, "message", None, decision) for member in picked]
            faqs.add_wordings(connection, new)
            proposals.update(connection, id, status="approved")
            announce(connection, [faq.id])
        self._workspace.catalog_changed(wordings=True)
        return Approval(faq.key, not target, len({wording.text_id for wording in new}))

    def add_to(self, id: int, key: str, **choice: Any) -> Approval:
        """Add its members to an FAQ that exists. `choice`: only, without, by."""
        with self._db.reading() as connection:
            faqs.get(connection, key)
        return self.approve(id, key=key, **choice)

    def dismiss(self, *ids: int, by: str | None = None) -> None:
        """Close these proposals without changing any FAQ. Their topics stay dismissed in later runs."""
        with self._db.writing() as connection:
            for id in dict.fromkeys(ids):
                _undecided(connection, id)
                proposals.update(connection, id, status="dismissed")
                decisions.record(connection, "dismiss", actor(by), None, id)

    def undo(self, id: int, *, by: str | None = None) -> Proposal:
        """Take back the approval, addition or dismissal of proposal `id`, which is then open again."""
        with self._db.writing() as connection:
            if proposals.get(connection, id).status not in ("approved", "dismissed"):
                raise Conflict(f"Proposal {id} is neither approved nor dismissed, so there is nothing to undo.")
            [decision] = decisions.latest(connection, 1, proposal_id=id)
            if decision.faq_id:
                faqs.remove_wordings_of_decision(connection, decision.id)
                if decision.kind == "approve":
                    _retire(connection, decision)
                announce(connection, [decision.faq_id])
            decisions.mark_undone(connection, decision.id)
            decisions.record(connection, "undo", actor(by), decision.faq_id, id)
            proposals.update(connection, id, status="open")
        self._workspace.catalog_changed(wordings=bool(decision.faq_id))
        return self.get(id)

    def merge(self, id: int, *others: int, by: str | None = None) -> Proposal:
        """Proposal `id` takes over the members of the others. Later runs keep them together."""
        from faqcluster.workflows.admin import proposal_edits

        ids = [*dict.fromkeys([id, *others])]
        if len(ids) < 2:
            raise InvalidInput("Name at least two different proposals to merge.")
        with self._db.reading() as connection:
            rows = [_undecided(connection, each) for each in ids]
        [merged] = proposal_edits.reshape(self._workspace, rows, split=False)
        with self._db.writing() as connection:
            for other in [_undecided(connection, each) for each in ids][1:]:
                proposals.update(connection, other.id, status="merged")
                decisions.record(connection, "merge", actor(by), None, other.id, into=id)
            proposals.save(connection, id, merged.text_counts, **merged.columns)
        return self.get(id)

    def split(self, id: int, *, by: str | None = None) -> ProposalList:
        """Cut it in two at the top of its Ward subtree. The larger half keeps the id. Later runs keep them apart."""
        from faqcluster.workflows.admin import proposal_edits

        with self._db.reading() as connection:
            row = _undecided(connection, id)
        larger, smaller = proposal_edits.reshape(self._workspace, [row], split=True)
        with self._db.writing() as connection:
            if _undecided(connection, id) != row:
                raise Conflict(f"Proposal {id} has just been changed. Look at it again.")
            proposals.save(connection, id, larger.text_counts, **larger.columns)
            other = proposals.save(connection, None, smaller.text_counts, **smaller.columns)
            decisions.record(connection, "split", actor(by), None, id, into=other)
        return [self.get(id), self.get(other)]

    def _chosen(self, id: int, only: Collection[str], without: Collection[str]) -> tuple[ProposalRow, Members]:
        with self._db.reading() as connection:
            proposal, members = _undecided(connection, id), proposals.load_members(connection, id)
            wanted, unwanted = _text_ids(connection, listed(only)), _text_ids(connection, listed(without))
        members = [m for m in members if (m.text_id in wanted or not only) and m.text_id not in unwanted]
        if not members:
            raise InvalidInput(f"None of the messages of proposal {id} is left. Choose at least one.")
        return proposal, members


def _described(row: ProposalRow) -> Proposal:
    kind = row.kind if row.faq_key else "new"  # the FAQ to extend may have been removed since the run
    return Proposal(
        id=row.id,
        kind=kind,
        status=row.status,
        title=row.title,
        keywords=row.keywords,
        size=row.size,
        senders=row.senders,
        complaints=row.complaints,
        trend=_trend(row),
        last_week=row.last_week,
        week_before=row.week_before,
        faq=row.faq_key if kind == "extend" else None,
        nearest=row.faq_key,
    )


def _trend(row: ProposalRow) -> str:
    if row.last_week == row.size:
        return "new"
    if is_rising(row.last_week, row.week_before):
        return "rising"
    return "falling" if is_rising(row.week_before, row.last_week) else "steady"


def is_rising(count: int, before: int) -> bool:
    """Whether a count has grown by more than chance would explain."""
    return count > before and (count - before) ** 2 > 2 * (count + before)


def _title(proposal: ProposalRow, members: Sequence[Member]) -> str:
    """Return the default question: the title or, if the admin has left that out, the first text that is left."""
    return proposal.title if members[0].text_id == text_id(proposal.title) else members[0].text


def _undecided(connection: Connection, id: int) -> ProposalRow:
    """Load a proposal that can still be decided. A lapsed one can: an admin may have had it open during the run."""
    proposal = proposals.get(connection, id)
    if proposal.status in ("open", "lapsed"):
        return proposal
    [last] = decisions.latest(connection, 1, proposal_id=id)
    raise Conflict(f"Proposal {id} was already {proposal.status} by {last.actor} at {last.made_at:%Y-%m-%d %H:%M} UTC.")


def _target(connection: Connection, proposal: ProposalRow, key: str | None, answer: str | None) -> FaqRow | None:
    """Return the FAQ that an approval adds to, or None if it makes a new one."""
    key = key or (proposal.faq_key if proposal.kind == "extend" else None)
    faq = faqs.find(connection, key) if key else None
    return faq if faq and answer in (None, faq.answer) else None


def _text_ids(connection: Connection, message_ids: Collection[str]) -> set[int]:
    rows = [messages.find(connection, storable(id)) for id in message_ids]
    if not all(rows):
        raise NotFound("One of those messages does not exist. Take their ids from: faqcluster proposals show ID --json")
    return {row["text_id"] for row in rows if row}


def _retire(connection: Connection, approval: Decision) -> None:
    """Remove the FAQ that an approval made. If it has been worked on since, it stays restorable."""
    [last] = decisions.latest(connection, 1, faq_id=approval.faq_id)
    faqs.update(connection, approval.faq_id or 0, removed="undo" if last.id == approval.id else "admin")
