"""Merging and splitting proposals, undoing either, and finding the proposals that are worth merging.

This needs numeric libraries, so `proposals` imports it only when it is used.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from faqcluster.clustering.topics import halves
from faqcluster.errors import InvalidInput, Stale
from faqcluster.store import decisions, proposals
from faqcluster.store.decisions import Decision
from faqcluster.store.proposals import ProposalRow
from faqcluster.text.normalising import normalise
from faqcluster.vectors import unit
from faqcluster.workflows.admin import proposal_history
from faqcluster.workflows.admin.proposal_history import RESHAPING, seen
from faqcluster.workflows.nightly.backlog import Summary, summarise
from faqcluster.workflows.workspace import Workspace

MAX_COMPARED = 250
"""Only this many proposals, the most valuable, are ranked by their likeness to another."""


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
    vectors = workspace.vectors([text for each in texts for text in each])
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
    side = halves(workspace.vectors([member.text for member in members]))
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
