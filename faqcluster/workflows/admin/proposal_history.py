"""Reading the decisions on proposals: what has happened since a version, and what an undo would do.

A merge is recorded under the proposal that it closed, and a split under the one that kept its id. Both name the other
proposal in their detail `into`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from faqcluster.errors import Conflict, NotFound, Stale
from faqcluster.records import Change
from faqcluster.store import decisions, faqs, messages, proposals
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow
from faqcluster.store.proposals import Member, ProposalRow
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin.faq_history import ERASED

UNDECIDED = ("open", "lapsed")
"""A lapsed proposal can still be decided, since an admin may have been writing its answer during the run."""
RESHAPING = ("merge", "split")
KINDS = ("approve", "extend", "dismiss", *RESHAPING)

_VERBS = {
    "approve": "approved",
    "extend": "added to an FAQ",
    "dismiss": "dismissed",
    "merge": "merged with another",
    "split": "split",
    "undo": "changed back",
}


@dataclass(slots=True)
class Decided:
    """A decision that stands. `bot.proposals.undo(proposal, version=version)` takes it back."""

    kind: str
    """One of approve, extend, dismiss, merge and split."""
    actor: str
    made_at: datetime
    proposal: int
    """For a merge, the proposal that was closed. For a split, the half that was split off."""
    version: int
    title: str
    size: int
    other: int | None
    """The proposal that it was merged into, or split from."""
    other_title: str | None
    faq: str | None
    """The key of the FAQ that has its wordings now, after any merges. None if that FAQ has been removed."""
    can_undo: bool
    effect: str
    """What an undo would do, or why there can be none just now."""


def seen(*rows: ProposalRow) -> dict[str, Any]:
    """The detail by which a decision remembers the versions that it was made on."""
    return {"seen": {str(row.id): row.version for row in rows}}


def current(connection: Connection, id: int, version: int | None) -> ProposalRow:
    """Load a proposal in order to change it. Raises `Stale`, with what has happened, if it is past `version`."""
    row = proposals.get(connection, id)
    if version is None or version == row.version or (row.status == "lapsed" and version == row.version - 1):
        return row
    if not 0 <= version < row.version:
        raise Stale(f"Proposal {id} is at version {row.version}, and never had version {version}.", [], row.version)
    history = decisions.of_proposal(connection, id)
    since = [d for d in history if d.detail.get("seen", {}).get(str(id), -1) >= version and not d.part_of]
    cause = _what_happened(since[0]) if since else "changed by a nightly run"
    changes = [
        Change(f"{_VERBS[d.kind]} by {d.actor}", None, _subject(connection, d, id))
        for d in reversed(history)
        if d in since or any(d.part_of == first.id and d.kind == "merge" for first in since)
    ]
    if row.reason:
        changes.append(Change("left the inbox", None, row.reason))
    raise Stale(f"Nothing was done. Since you saw it, proposal {id} was {cause}.", changes, row.version)


def undecided(connection: Connection, id: int, version: int | None = None) -> ProposalRow:
    """Load a proposal that still waits for a decision."""
    row = current(connection, id, version)
    if row.status in UNDECIDED:
        return row
    if row.status == "merged" and row.merged_into:
        raise Conflict(f"Proposal {id} was already merged into proposal {row.merged_into}. Decide that one.")
    last = decisions.of_proposal(connection, id)[0]
    raise Conflict(f"Proposal {id} was already {row.status} by {_who_and_when(last)}.")


def _what_happened(decision: Decision) -> str:
    return f"{_VERBS[decision.kind]} by {_who_and_when(decision)}"


def _who_and_when(decision: Decision) -> str:
    return f"{decision.actor} at {decision.made_at:%Y-%m-%d %H:%M} UTC"


def _subject(connection: Connection, decision: Decision, id: int) -> str | None:
    """The FAQ or the other proposal that a decision on proposal `id` involved."""
    if decision.kind not in RESHAPING:
        return decision.faq
    other = _find(connection, decision.detail["into"] if decision.proposal_id == id else decision.proposal_id)
    return f"{other.title} ({counted(other.size, 'message')})" if other else None


def _find(connection: Connection, id: int | None) -> ProposalRow | None:
    """Closed proposals are deleted in time, while their decisions stay."""
    try:
        return proposals.get(connection, id or 0)
    except NotFound:
        return None


def standing(connection: Connection, id: int, kinds: Collection[str] = KINDS) -> list[Decision]:
    """Return the decisions of these kinds that involve a proposal and were not undone, newest first."""
    return [d for d in decisions.of_proposal(connection, id) if d.kind in kinds and not d.undone_at]


def to_undo(connection: Connection, row: ProposalRow) -> list[Decision]:
    """Return the latest decision on a proposal. Several proposals that were merged into it at once give one each."""
    found = standing(connection, row.id)
    if not found:
        raise Conflict(f"No admin's decision stands on proposal {row.id}, so there is nothing to undo.")
    if obstacle := _obstacle(connection, found[0]):
        raise Conflict(obstacle)
    return [d for d in found if (d.part_of or d.id) == (found[0].part_of or found[0].id)]


def _obstacle(connection: Connection, decision: Decision) -> str | None:
    """Why a merge or split cannot be undone now: a later decision was made on its result."""
    if decision.kind not in RESHAPING:
        return None
    own, into, is_split = decision.proposal_id or 0, decision.detail["into"], decision.kind == "split"
    result = "One of the halves" if is_split else "The merged proposal"
    for id in (own, into) if is_split else (into,):
        if not (row := _find(connection, id)):
            return f"{result} is gone, so this cannot be undone any more."
        if row.status not in UNDECIDED:
            return f"{result} has been {row.status} since. Undo that first."
    for later in standing(connection, into, RESHAPING if is_split else ["split"]):
        if later.id > decision.id:
            return f"{result} has been {_VERBS[later.kind]} since. Undo that first."
    return None


def _holder(connection: Connection, faq_id: int) -> FaqRow:
    """The FAQ itself, or the one that has taken it over."""
    return faqs.by_id(connection, faqs.merged(connection).get(faq_id, faq_id))


def is_built_on(connection: Connection, approval: Decision) -> bool:
    """Whether a later proposal was added to an approval's FAQ, or another FAQ merged into it."""
    additions = decisions.after(connection, approval.faq_id or 0, approval.id)
    return any(d.kind in ("extend", "merge") and not d.undone_at for d in additions)


def effect(connection: Connection, decision: Decision) -> str:
    """Say what undoing a decision does."""
    if decision.kind == "dismiss":
        return "The proposal is open again."
    if decision.kind == "merge":
        return "The proposals are apart again."
    if decision.kind == "split":
        return "The two halves are one proposal again."
    faq = faqs.by_id(connection, decision.faq_id or 0)
    holder = _holder(connection, decision.faq_id or 0)
    if holder.removed:
        fate = f"The FAQ '{holder.key}' stays in Removed FAQs."
    elif holder.id != faq.id:
        fate = f"The FAQ '{holder.key}', which took over '{faq.key}', loses the wordings that this added."
    elif decision.kind == "extend":
        fate = f"The FAQ '{faq.key}' loses the wordings that this added."
    elif is_built_on(connection, decision):
        fate = f"The FAQ '{faq.key}' loses the wordings that this added, but stays in use for what was added later."
    else:
        fate = f"The FAQ '{faq.key}' goes to Removed FAQs, and the bot no longer gives its answer."
    return f"{fate} The proposal is open again."


def decided(connection: Connection, kinds: Collection[str], limit: int, offset: int) -> list[Decided]:
    found = []
    for decision in decisions.standing(connection, kinds, limit, offset):
        row = proposals.get(connection, decision.proposal_id or 0)
        other = _find(connection, decision.detail.get("into"))
        if decision.kind == "split" and other:
            row, other = other, row
        faq = _holder(connection, decision.faq_id) if decision.faq_id else None
        obstacle = _obstacle(connection, decision)
        found.append(
            Decided(
                kind=decision.kind,
                actor=decision.actor,
                made_at=decision.made_at,
                proposal=row.id,
                version=row.version,
                title=faq.question if faq and row.title == ERASED else row.title,
                size=row.size,
                other=other.id if other else None,
                other_title=other.title if other else None,
                faq=faq.key if faq and not faq.removed else None,
                can_undo=not obstacle,
                effect=obstacle or effect(connection, decision),
            )
        )
    return found


def members(connection: Connection, id: int, limit: int | None = None) -> list[Member]:
    """Load a proposal's members. After an undone approval, its wordings stand in for messages that were purged."""
    found = proposals.load_members(connection, id, limit)
    history = decisions.of_proposal(connection, id)
    undone = next((d for d in history if d.kind in ("approve", "extend")), None)
    if not undone or not undone.undone_at:
        return found
    undos = decisions.wordings_of(connection, [d.id for d in history if d.kind == "undo"]).values()
    wordings = faqs.load_wordings(connection, undone.faq_id or 0)
    wordings += [wording for removed, _ in undos for wording in removed]
    texts = {w.text_id: w.text for w in wordings if w.decision_id == undone.id and (w.origin == "message" or not found)}
    stored = messages.tags_of(connection, list(texts))
    purged = [
        Member(f"wording-{text_id:x}", text, text_id, 1) for text_id, text in texts.items() if text_id not in stored
    ]
    return [*found, *purged][:limit]
