"""The numeric side of a review: choosing wordings, previewing an approval, and merging and splitting with undo.

It is apart from `proposals`, so that listing proposals loads no numeric library.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from faqcluster.clustering.titles import varied
from faqcluster.clustering.topics import halves
from faqcluster.errors import InvalidInput, Stale
from faqcluster.matching.examples import Wordings
from faqcluster.records import Tags
from faqcluster.store import decisions, faqs, messages, proposals
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow
from faqcluster.store.proposals import LARGEST_ID, Member, ProposalRow
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors, unit
from faqcluster.workflows.admin import proposal_history
from faqcluster.workflows.admin.proposal_history import RESHAPING, seen
from faqcluster.workflows.nightly.backlog import Summary, summarise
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
MAX_COMPARED = 250
"""Only this many proposals, the most valuable, are ranked by their likeness to another."""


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


def varied_members(workspace: Workspace, members: Sequence[Member]) -> list[Member]:
    """Choose the members that become wordings: a bounded set that covers the topic."""
    members = members[:_MAX_MEMBERS]
    vectors = workspace.refresher.embedder().vectors([normalise(member.text) for member in members], save=True)
    return [members[row] for row in varied(vectors, _MAX_WORDINGS).tolist()]


def preview(
    workspace: Workspace, members: Sequence[Member], target: FaqRow | None, question: str, tags: Tags
) -> Preview:
    """Route stored messages with and without the new wordings. `target` is None for a new FAQ."""
    snapshot, faq_id = workspace.refresher.current(), target.id if target else LARGEST_ID
    with workspace.db.reading() as connection:
        texts = [wording.text for wording in faqs.wordings_by_faq(connection, [faq_id])[faq_id]] or [question]
        recent = messages.latest(connection, _RECENT_MESSAGES)
        own = messages.tags_of(connection, [member.text_id for member in members[:_MAX_MEMBERS]])
    forms = list(dict.fromkeys(map(normalise, [*texts, *(m.text for m in varied_members(workspace, members))])))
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


def alike(workspace: Workspace, own: ProposalRow, others: Sequence[ProposalRow], search: str) -> list[ProposalRow]:
    """Rank proposals by the cosine between their examples' centroid and that of `own`, the nearest first.

    Only those are kept that have each word of `search` in their title, keywords or examples.
    """
    with workspace.db.reading() as connection:
        examples = proposals.examples(connection, [row.id for row in [own, *others]])
    wanted = normalise(search).split()

    def fits(row: ProposalRow) -> bool:
        said = normalise(" ".join([row.title, *row.keywords, *examples[row.id]])) if wanted else ""
        return all(word in said for word in wanted)

    rows = [own, *[row for row in others if fits(row)][:MAX_COMPARED]]
    texts = [examples[row.id] or [row.title] for row in rows]
    vectors = _vectors(workspace, [text for each in texts for text in each])
    centroids = unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, texts[:-1])])))
    return [rows[1 + position] for position in np.argsort(-(centroids[1:] @ centroids[0]), kind="stable").tolist()]


def merge(workspace: Workspace, rows: Sequence[ProposalRow], by: str) -> None:
    """Give the first proposal the members of the others. They keep their own too, for an undo."""
    holder, *others = rows
    [merged] = summarise(workspace, rows, [_text_ids(workspace, *rows)])
    with _unchanged(workspace, rows) as connection:
        first = None
        for other in others:
            detail = {"into": holder.id, "strength": holder.strength, **seen(holder, other)}
            decision = decisions.record(connection, "merge", by, None, other.id, first, **detail)
            first = first or decision
            proposals.revise(connection, other.id, status="merged", merged_into=holder.id)
        _save(connection, holder.id, merged)


def split(workspace: Workspace, row: ProposalRow, by: str) -> int:
    """Cut a proposal at the top of its Ward subtree, and return the id of the smaller half."""
    with workspace.db.reading() as connection:
        members = sorted(proposals.load_members(connection, row.id), key=lambda member: member.text_id)
    if len(members) < 2:
        raise InvalidInput(f"Proposal {row.id} has too few different messages for that.")
    side = halves(_vectors(workspace, [member.text for member in members]))
    text_ids = np.array([member.text_id for member in members])
    summaries = summarise(workspace, [row], [text_ids[side].tolist(), text_ids[~side].tolist()])
    larger, smaller = sorted(summaries, key=lambda summary: -summary.columns["size"])
    with _unchanged(workspace, [row]) as connection:
        half = proposals.save(connection, None, smaller.text_counts, **smaller.columns, shaped=True)
        decisions.record(connection, "split", by, None, row.id, into=half, **seen(row))
        _save(connection, row.id, larger)
    return half


def unmerge(workspace: Workspace, merges: Sequence[Decision], by: str) -> None:
    """Give merged proposals their members back. Those that have joined since stay with the one that took them over."""
    with workspace.db.reading() as connection:
        holder = proposals.get(connection, merges[0].detail["into"])
        others = [proposals.get(connection, decision.proposal_id or 0) for decision in merges]
    groups = [_text_ids(workspace, other) for other in others]
    groups.append(_text_ids(workspace, holder).difference(*groups))
    rows = [*others, replace(holder, strength=merges[0].detail.get("strength", holder.strength))]
    summaries = [
        summarise(workspace, [replace(row, since=holder.since, until=holder.until)], [group])[0]
        for row, group in zip(rows, groups, strict=True)
    ]
    with _unchanged(workspace, [holder, *others]) as connection:
        for decision, other in zip(merges, others, strict=True):
            decisions.mark_undone(connection, decision.id)
            decisions.record(connection, "undo", by, None, other.id, into=holder.id, **seen(holder, other))
        for row, summary in zip(rows, summaries, strict=True):
            _save(connection, row.id, summary)


def unsplit(workspace: Workspace, decision: Decision, by: str) -> None:
    """Give the proposal that was split the members of its other half."""
    with workspace.db.reading() as connection:
        whole, half = (proposals.get(connection, id) for id in (decision.proposal_id or 0, decision.detail["into"]))
    [summary] = summarise(workspace, [whole, half], [_text_ids(workspace, whole, half)])
    with _unchanged(workspace, [whole, half]) as connection:
        decisions.mark_undone(connection, decision.id)
        decisions.record(connection, "undo", by, None, whole.id, into=half.id, **seen(whole, half))
        proposals.revise(connection, half.id, status="merged", merged_into=whole.id)
        _save(connection, whole.id, summary)


@contextmanager
def _unchanged(workspace: Workspace, rows: Sequence[ProposalRow]) -> Iterator[Connection]:
    """A transaction in which the proposals are still as they were read. No lock was held while they were encoded."""
    with workspace.db.writing() as connection:
        for row in rows:
            if (now := proposal_history.current(connection, row.id, row.version)).updated_at != row.updated_at:
                raise Stale(f"A nightly run has just changed proposal {row.id}. Try again.", [], now.version)
        yield connection


def _save(connection: Connection, id: int, summary: Summary) -> None:
    """Runs keep a proposal's shape for as long as an admin's merge or split of it stands."""
    proposals.save(connection, id, summary.text_counts, **summary.columns)
    proposals.revise(connection, id, status="open", shaped=bool(proposal_history.standing(connection, id, RESHAPING)))


def _text_ids(workspace: Workspace, *rows: ProposalRow) -> set[int]:
    with workspace.db.reading() as connection:
        return {id for ids in proposals.text_ids(connection, [row.id for row in rows]).values() for id in ids}


def _vectors(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    return workspace.refresher.embedder().vectors([normalise(text) for text in texts])
