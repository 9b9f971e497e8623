"""The numeric side of a review: choosing wordings, previewing an approval, merging and splitting.

It is apart from `proposals`, so that listing proposals loads no numeric library.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faqcluster.clustering.titles import varied
from faqcluster.clustering.topics import halves
from faqcluster.errors import InvalidInput
from faqcluster.matching import Wordings
from faqcluster.records import Tags
from faqcluster.store import faqs, messages, proposals
from faqcluster.store.faqs import FaqRow
from faqcluster.store.proposals import LARGEST_ID, Member, ProposalRow
from faqcluster.text.normalising import normalise
from faqcluster.workflows.nightly.backlog import Backlog, Summary
from faqcluster.workflows.nightly.tracking import centre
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
    afterwards = replace(snapshot, matcher=snapshot.matcher.patched([faq_id], new))

    counts = Counter((text, tags) for id, text, tags in recent if id not in own)
    counts.update({(member.text, own[member.text_id]): member.count for member in members if member.text_id in own})
    tried = list(counts)
    vectors = snapshot.embedder.vectors([normalise(text) for text, _ in tried])
    nearest = np.argsort(-(vectors @ centre(new.vectors)), kind="stable")[:_MAX_ROUTED]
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


def reshape(workspace: Workspace, rows: Sequence[ProposalRow], *, split: bool) -> list[Summary]:
    """Summarise the members of these proposals as one proposal or, with `split`, as two with the larger first."""
    first = rows[0]
    since, until = min(row.since for row in rows), max(row.until for row in rows)
    with workspace.db.reading() as connection:
        text_ids = {id for ids in proposals.text_ids(connection, [row.id for row in rows]).values() for id in ids}
        backlog = Backlog(messages.questions(connection, since, until, text_ids))
    if len(backlog.forms) < 1 + split:
        raise InvalidInput(f"Proposal {first.id} has too few different messages for that.")
    vectors = workspace.refresher.embedder().vectors(backlog.forms)
    side = halves(vectors) if split else np.ones(len(vectors), bool)
    groups = [np.flatnonzero(side), np.flatnonzero(~side)][: 1 + split]
    summaries = backlog.summaries(groups, [max(row.strength for row in rows)] * len(groups), vectors)
    for summary in summaries:
        summary.columns.update(kind=first.kind, faq_id=first.faq_id, since=since, until=until, shaped=True)
    return sorted(summaries, key=lambda summary: -summary.columns["size"])
