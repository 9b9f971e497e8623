"""Approving a proposal, as a new FAQ or as more wordings for one, and previewing what that would change."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from faqcluster.clustering.titles import varied
from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.matching.examples import Wordings
from faqcluster.records import Tags
from faqcluster.store import faqs, messages, proposals
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.store.proposals import LARGEST_ID, Member, ProposalRow
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import bare_form, normalise, storable
from faqcluster.workflows.admin import proposal_history
from faqcluster.workflows.admin.faq_editor import admin_wordings, check_new_faq, editing, encode_ahead
from faqcluster.workflows.admin.proposal_history import seen, undecided
from faqcluster.workflows.serving.intake import comparable
from faqcluster.workflows.workspace import Workspace

_MAX_WORDINGS = 30
"""One decision adds at most this many wordings to an FAQ."""
_MAX_MEMBERS = 1_000
"""Only this many of a proposal's texts are encoded for a decision or a preview."""
_RECENT_MESSAGES = 5_000
"""A preview looks at this many of the latest messages, besides the proposal's own."""
_MAX_ROUTED = 1_000
"""A preview routes this many of those texts, the nearest to the new FAQ."""


@dataclass(slots=True)
class Approval:
    faq: str
    created: bool
    wordings: int


@dataclass(slots=True)
class Taken:
    """Messages that the FAQ `faq` answers now, and would lose."""

    faq: str
    messages: int
    examples: list[str]


@dataclass(slots=True)
class Preview:
    answered: int
    """How many stored messages the FAQ would answer that it does not answer now."""
    taken: list[Taken]
    """Those of them that other FAQs answer now."""
    sampled: bool
    """Only the proposal's own messages and the latest others were tried, so the counts are lower bounds."""
    duplicate: str | None = None
    """The key of an FAQ that has this question already, so that the approval would be refused."""


def approve(
    workspace: Workspace,
    id: int,
    fields: dict[str, Any],
    *,
    only: Collection[str],
    without: Collection[str],
    new: bool,
    version: int | None,
    by: str | None,
) -> Approval:
    """`fields` are those of the FAQ that the admin gave, validated. The rest is as for `Proposals.approve`."""
    proposal, members = _chosen(workspace, id, version, only, without)
    title = _title(proposal, members)
    fields.setdefault("question", title)
    picked = _varied_members(workspace, members)
    wordings = [Wording(0, member.text, member.text_id, "message") for member in picked]
    encode_ahead(workspace, [fields["question"]])
    with editing(workspace, by) as editor:
        connection = editor.connection
        undecided(connection, id, version)
        detail = {"proposal": id, **seen(proposal_history.current(connection, id, proposal.version))}
        target = None if new else _target(connection, proposal, fields.get("key"), fields.get("answer"))
        if target:
            _check_addition(target, fields, [title, proposal.title])
            editor.change(target, "extend", add=wordings, **detail)
        else:
            _check_creation(connection, fields)
            wordings[:0] = admin_wordings(0, [fields["question"]])
            faqs.credit_authors(connection, [wordings[0].text_id])
        faq = target or editor.create("approve", fields, wordings, **detail)
        proposals.revise(connection, id, status="approved")
    return Approval(faq.key, not target, len({wording.text_id for wording in wordings}))


def preview(
    workspace: Workspace, id: int, fields: dict[str, Any], *, only: Collection[str], without: Collection[str], new: bool
) -> Preview:
    """Tell what `approve` would do with the same arguments."""
    proposal, members = _chosen(workspace, id, None, only, without)
    fields.setdefault("question", _title(proposal, members))
    with workspace.db.reading() as connection:
        target = None if new else _target(connection, proposal, fields.get("key"), None)
        duplicate = None if target else _duplicate(connection, fields["question"], fields["tags"])
    found = _rerouted(workspace, members, target, fields["question"], fields["tags"])
    found.duplicate = duplicate
    return found


def _chosen(
    workspace: Workspace, id: int, version: int | None, only: Collection[str], without: Collection[str]
) -> tuple[ProposalRow, list[Member]]:
    """Load an undecided proposal, with those of its members that the admin has kept."""
    with workspace.db.reading() as connection:
        proposal = undecided(connection, id, version)
        members = proposal_history.members(connection, id)
        wanted = _text_ids(connection, members, only)
        unwanted = _text_ids(connection, members, without)
    members = [m for m in members if (m.text_id in wanted or not only) and m.text_id not in unwanted]
    if not members:
        raise InvalidInput(f"None of the messages of proposal {id} is left. Choose at least one.")
    return proposal, members


def _text_ids(connection: Connection, members: Sequence[Member], message_ids: Collection[str]) -> set[int]:
    known = {member.id: member.text_id for member in members}
    for id in set(message_ids) - known.keys():
        if not (row := messages.find(connection, storable(id))):
            hint = "Take their ids from: faqcluster proposals show ID --json"
            raise NotFound("One of those messages does not exist.", hint)
        known[id] = row["text_id"]
    return {known[id] for id in message_ids}


def _title(proposal: ProposalRow, members: Sequence[Member]) -> str:
    """Return the question of a new FAQ by default. A title that the admin has left out must not become it."""
    return proposal.title if members[0].text_id == text_id(proposal.title) else members[0].text


def _target(connection: Connection, proposal: ProposalRow, key: str | None, answer: str | None) -> FaqRow | None:
    """Return the FAQ that an approval adds to, or None if it makes one."""
    key = key or (proposal.faq_key if proposal.kind == "extend" else None)
    faq = faqs.find(connection, key) if key else None
    return faq if faq and answer in (None, faq.answer) else None


def _check_addition(target: FaqRow, fields: Mapping[str, Any], titles: Sequence[str]) -> None:
    if fields["question"] not in (*titles, target.question) or (fields.get("tags") or target.tags) != target.tags:
        raise InvalidInput(
            f"This would add wordings to '{target.key}', which keeps its own question and tags. "
            "Leave them out, or give an answer and a new key to make another FAQ."
        )


def _check_creation(connection: Connection, fields: Mapping[str, Any]) -> None:
    check_new_faq(fields["question"], fields.get("answer"), fields.get("key"))
    if fields.get("key") and faqs.find(connection, fields["key"]):
        raise Conflict(
            f"There is already an FAQ with the key '{fields['key']}'. Choose another key, or add to that FAQ."
        )
    if duplicate := _duplicate(connection, fields["question"], fields.get("tags", {})):
        raise Conflict(f"The FAQ '{duplicate}' has this question already. Add to that FAQ, or reword the question.")


def _duplicate(connection: Connection, question: str, tags: Tags) -> str | None:
    """Return the key of an FAQ with the same question and tags, letter case and punctuation aside."""
    asked, scope = bare_form(question), comparable(tags)
    rivals = (faq for faq in faqs.load_served(connection) if comparable(faq.tags) == scope and not faq.context_only)
    return next((faq.key for faq in rivals if bare_form(faq.question) == asked), None)


def _varied_members(workspace: Workspace, members: Sequence[Member]) -> list[Member]:
    """Choose the members that become wordings: a bounded set that covers the topic."""
    members = members[:_MAX_MEMBERS]
    vectors = workspace.vectors([member.text for member in members], save=True)
    return [members[row] for row in varied(vectors, _MAX_WORDINGS).tolist()]


def _rerouted(
    workspace: Workspace, members: Sequence[Member], target: FaqRow | None, question: str, tags: Tags
) -> Preview:
    """Route stored messages with and without the new wordings. `target` is None for a new FAQ."""
    snapshot, faq_id = workspace.refresher.current(), target.id if target else LARGEST_ID
    with workspace.db.reading() as connection:
        texts = [wording.text for wording in faqs.load_wordings(connection, faq_id)] or [question]
        recent = messages.latest(connection, _RECENT_MESSAGES)
        own = messages.tags_of(connection, [member.text_id for member in members[:_MAX_MEMBERS]])
    forms = list(dict.fromkeys(map(normalise, [*texts, *(m.text for m in _varied_members(workspace, members))])))
    scope = comparable(target.tags if target else tags)
    new = Wordings(
        forms, snapshot.embedder.vectors(forms), np.full(len(forms), faq_id), {faq_id: scope} if scope else {}
    )
    afterwards = replace(snapshot, index=snapshot.index.patched([faq_id], new))

    counts = Counter((text, tags) for id, text, tags in recent if id not in own)
    counts.update({(member.text, own[member.text_id]): member.count for member in members if member.text_id in own})
    tried = list(counts)
    vectors = snapshot.embedder.vectors([normalise(text) for text, _ in tried])
    nearest = np.argsort(-(vectors @ new.vectors.sum(axis=0)), kind="stable")[:_MAX_ROUTED]
    tried = [tried[row] for row in nearest.tolist()]
    queries = [normalise(text) for text, _ in tried], vectors[nearest], [json.loads(tags) for _, tags in tried]
    before, after = (each.decide(each.score(*queries)) for each in (snapshot, afterwards))

    gained = defaultdict(list)
    for row, message in enumerate(tried):
        was, will_be = (r.faqs[row, 0] if r.outcomes[row] == "answer" else None for r in (before, after))
        if will_be == faq_id != was:
            gained[was].append(message)
    sizes = {was: sum(counts[message] for message in found) for was, found in gained.items()}
    taken = [Taken(snapshot.faqs[was].key, sizes[was], [text for text, _ in gained[was][:5]]) for was in gained if was]
    sampled = len(recent) == _RECENT_MESSAGES or len(members) > _MAX_MEMBERS
    return Preview(sum(sizes.values()), sorted(taken, key=lambda each: -each.messages), sampled)
