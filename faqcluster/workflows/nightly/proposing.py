"""The second half of a run: find the traffic's topics, carry the proposals over, and save what has changed."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection

from faqcluster.clustering.judging import Traffic, Votes
from faqcluster.clustering.similarity import Centres
from faqcluster.clustering.topics import Topic, find_topics
from faqcluster.concurrency import Pool
from faqcluster.records import NO_FAQ_ID, Progress
from faqcluster.store import faqs, proposals
from faqcluster.store.database import Database
from faqcluster.store.proposals import ProposalRow, Vote
from faqcluster.vectors import Vectors
from faqcluster.workflows.fitting import served_wordings
from faqcluster.workflows.nightly.backlog import Backlog, Summary
from faqcluster.workflows.nightly.dismissals import dismissed_centres
from faqcluster.workflows.nightly.tracking import NO_MESSAGES, Closed, Earlier, track
from faqcluster.workflows.serving.intake import comparable
from faqcluster.workflows.serving.snapshot import Snapshot

_OUT_OF_SCOPE_CHANCE = 0.6


@dataclass(frozen=True)
class Changes:
    """What a run does to the proposals, worked out before the one transaction that saves it."""

    kept: list[tuple[ProposalRow | None, Summary]] = field(default_factory=list)
    closed: list[Closed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def save(self, connection: Connection) -> None:
        """A proposal that an admin has decided, merged or split during the run stays as the admin left it."""
        versions = {row.id: row.version for row in proposals.ranked(connection, "open", "lapsed")}

        def is_stale(row: ProposalRow | None) -> bool:
            return row is not None and versions.get(row.id) != row.version

        # Proposals that the run joins change together, or not at all.
        skipped = {each.into.id for each in self.closed if each.into and any(map(is_stale, (each.proposal, each.into)))}
        for old, summary in sorted(self.kept, key=lambda pair: -pair[1].columns["score"]):
            if old and (is_stale(old) or old.id in skipped):
                continue
            proposals.save(connection, old.id if old else None, summary.text_counts, **summary.columns)
            kind, faq_id = summary.columns["kind"], summary.columns["faq_id"]
            if old and (old.status != "open" or old.kind != kind or (kind == "extend" and old.faq_id != faq_id)):
                proposals.revise(connection, old.id, status="open")
        for each in self.closed:
            if each.into and each.into.id not in skipped:
                proposals.revise(connection, each.into.id)
                merged = {"status": "merged", "merged_into": each.into.id}
                proposals.revise(connection, each.proposal.id, **merged, reason=each.reason)
        for each in self.closed:
            if not each.into and not is_stale(each.proposal):
                proposals.revise(connection, each.proposal.id, status="lapsed", reason=each.reason)


def without_messages(db: Database) -> Changes:
    """The changes of a run that has no messages to go by."""
    with db.reading() as connection:
        return Changes(closed=[Closed(row, NO_MESSAGES) for row in proposals.ranked(connection, "open")])


@dataclass(frozen=True)
class Proposer:
    """Works on a backlog of the messages stored from `since` to `until`, with a vector for each of its texts."""

    db: Database
    snapshot: Snapshot
    backlog: Backlog
    vectors: Vectors
    since: datetime
    until: datetime

    def propose(self, granularity: int, pool: Pool, progress: Progress) -> Changes:
        progress("Routing the backlog again", 0, None)
        traffic = self._traffic()
        found = find_topics(traffic, served_wordings(self.db, self.snapshot.embedder), granularity, pool, progress)
        with self.db.reading() as connection:
            earlier, now = self._earlier(connection), proposals.last_sent(connection, self.until)
        progress("Describing proposals", 0, None)
        kept, closed = track(found, earlier, self._within_scope)

        groups, strengths = [each.topic.members for each in kept], [each.strength for each in kept]
        summaries = self.backlog.summaries(groups, strengths, self.vectors, now)
        for each, summary in zip(kept, summaries, strict=True):
            summary.columns.update(kind=each.topic.kind, faq_id=each.topic.faq, since=self.since, until=self.until)
            summary.columns.update(resembles=each.resembles, chosen_by=_choosers(each.topic, traffic.votes))
        notes = list(found.notes)
        if not kept and found.proposed():
            notes.append("Every topic that was found is dismissed already.")
        if closed:
            notes.append(f"Proposals that left the inbox, each with its reason: {len(closed):,}.")
        return Changes([(each.proposal, summary) for each, summary in zip(kept, summaries, strict=True)], closed, notes)

    def _traffic(self) -> Traffic:
        """What the bot would do with each text today, and what customers said. The stored replies stay as given."""
        snapshot, backlog = self.snapshot, self.backlog
        routes = snapshot.decide(snapshot.score(backlog.forms, self.vectors, backlog.tags))
        with self.db.reading() as connection:
            votes = proposals.votes(connection, self.since, self.until)
            merged = faqs.merged(connection)
        votes = [vote._replace(faq_id=merged.get(vote.faq_id, vote.faq_id)) for vote in votes]
        table = np.array(votes, np.int64).reshape(-1, len(Vote._fields))
        counting = np.isin(table[:, 0], backlog.text_ids) & np.isin(table[:, 2], [NO_FAQ_ID, *snapshot.faqs])
        text_ids, voters, chosen, asked_back = table[counting].T
        feedback = Votes(backlog.rows_of(text_ids), voters, chosen, asked_back > 0)
        answered = np.array(routes.outcomes) == "answer"
        first = routes.faqs[:, 0]
        confidences = routes.confidences[:, 0]
        return Traffic(backlog.forms, self.vectors, backlog.senders, answered, first, confidences, feedback)

    def _earlier(self, connection: Connection) -> list[Earlier]:
        by_id = {row.id: row for row in proposals.ranked(connection, "open", "lapsed")}
        by_id |= proposals.dismissed(connection)
        text_ids = proposals.text_ids(connection, by_id)
        centres = dismissed_centres(connection, self.snapshot.embedder.id)
        earlier = []
        for id, proposal in by_id.items():
            rows = self.backlog.rows_of(text_ids[id])
            earlier.append(Earlier(proposal, rows, centres.get(id) or Centres.of_rows(self.vectors, [rows])))
        return earlier

    def _within_scope(self, topic: Topic) -> Topic:
        """More wordings do not help an FAQ whose tags the messages lack. They need one of their own."""
        if topic.kind == "new":
            return topic
        if faq := self.snapshot.faqs.get(topic.faq or NO_FAQ_ID):
            scope = comparable(faq.tags).items()
            served = sum(scope <= self.backlog.tags[row].items() for row in topic.members.tolist())
            if 2 * served >= len(topic.members):
                return topic
        return replace(topic, kind="new", chance=_OUT_OF_SCOPE_CHANCE)


def _choosers(topic: Topic, votes: Votes) -> int:
    """How many of a topic's senders chose its FAQ in a clarification."""
    chose = np.flatnonzero(votes.faqs == topic.faq)
    return len(np.unique(votes.voters[chose[np.isin(votes.rows[chose], topic.members)]]))
