"""The nightly job: route the backlog again, adapt the confidence to it, and propose what the FAQs miss."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from faqcluster.clustering.topics import Topic, Traffic, find_topics
from faqcluster.concurrency import Pool, cause, open_pool
from faqcluster.records import Progress
from faqcluster.store import messages, proposals, runs
from faqcluster.store.proposals import EXAMPLES, ProposalRow
from faqcluster.store.runs import Run
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors
from faqcluster.workflows.admin.privacy import delete_old
from faqcluster.workflows.fitting import served_wordings
from faqcluster.workflows.nightly.backlog import Backlog, Summary
from faqcluster.workflows.nightly.learning import learn_overnight
from faqcluster.workflows.nightly.tracking import Earlier, carry_over
from faqcluster.workflows.serving.intake import comparable
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace

_FEWEST_MESSAGES = 3


def recluster(workspace: Workspace, granularity: int, ray: str | None, progress: Progress) -> Run:
    """Safe to repeat, to overlap and to kill: proposals change in one transaction, at the end."""
    db = workspace.db
    with db.alone("run"):
        with db.writing() as connection:
            run = runs.start(connection)
        try:
            with open_pool(ray) as pool:
                return _Night(workspace, run, pool, ray is not None, progress).work(granularity)
        except (Exception, KeyboardInterrupt) as error:
            with db.writing() as connection:
                runs.finish(connection, run.id, error=cause(error))
            raise


class _Night:
    def __init__(self, workspace: Workspace, run: Run, pool: Pool, remote: bool, progress: Progress) -> None:
        self._workspace, self._db, self._run = workspace, workspace.db, run
        self._pool, self._remote, self._progress = pool, remote, progress
        self._until = datetime.now(UTC)
        self._since = self._until - timedelta(workspace.settings.window_days)
        self._notes: list[str] = []

    def work(self, granularity: int) -> Run:
        days = self._workspace.settings.retention_days
        if days and (purged := delete_old(self._db, days, self._progress)):
            self._notes.append(f"Messages older than {days} days were deleted: {purged:,}.")
        self._progress("Reading messages", 0, None)
        with self._db.reading() as connection:
            backlog = Backlog(messages.questions(connection, self._since, self._until))
        if not backlog.messages:
            self._notes.append(self._why_no_messages())
            return self._save(backlog, [], [])
        embedder = self._workspace.refresher.embedder()
        encoding_pool = self._pool if self._remote else None  # an encoder uses this machine's cores by itself
        vectors = embedder.vectors(backlog.forms, save=True, pool=encoding_pool, progress=self._progress)
        self._progress("Learning", 0, None)
        self._notes.append(learn_overnight(self._workspace, backlog.text_ids[backlog.fair_sample()]))
        snapshot = self._workspace.refresher.fresh()
        traffic = self._route_again(snapshot, backlog, vectors)

        earlier = self._earlier(snapshot, backlog)
        dismissed = [old.examples for old in earlier if old.proposal.status == "dismissed"]
        wordings = served_wordings(self._db, snapshot.embedder)
        found = find_topics(traffic, wordings, dismissed, granularity, self._pool, self._progress)
        self._notes += found.notes

        self._progress("Describing proposals", 0, None)
        topics = [_within_scope(topic, snapshot, backlog) for topic in found.topics]
        kept = [
            (topic, old)
            for topic, old in carry_over(topics, earlier, vectors)
            if backlog.counts[topic.members].sum() >= _FEWEST_MESSAGES or (old and old.shaped)
        ]
        if topics and not kept:
            self._notes.append("Every topic that was found is dismissed already, or has too few messages.")
        summaries = backlog.summaries([topic.members for topic, _ in kept], [t.strength for t, _ in kept], vectors)
        return self._save(backlog, kept, summaries)

    def _why_no_messages(self) -> str:
        with self._db.reading() as connection:
            last = messages.last_stored(connection)
        if last is None:
            return "There are no messages yet. Connect the bot, or import a log with: faqcluster messages import FILE"
        if last < self._since:
            return f"The last message was stored on {last:%Y-%m-%d}. Raise the setting 'window_days' to include it."
        return "All recent messages are blank, or were handled by the host bot's own intents."

    def _route_again(self, snapshot: Snapshot, backlog: Backlog, vectors: Vectors) -> Traffic:
        """What the bot would do today. The stored replies stay as they were given."""
        self._progress("Routing the backlog again", 0, None)
        routes = snapshot.decide(snapshot.score(backlog.forms, vectors, backlog.tags))
        answered = np.array(routes.outcomes) == "answer"
        people, complaints = backlog.people(), backlog.people(complaining=True)
        return Traffic(
            backlog.forms, vectors, people, answered, routes.faqs[:, 0], routes.confidences[:, 0], complaints
        )

    def _earlier(self, snapshot: Snapshot, backlog: Backlog) -> list[Earlier]:
        with self._db.reading() as connection:
            rows = proposals.ranked(connection, "open", "lapsed", "dismissed")
            text_ids = proposals.text_ids(connection, [row.id for row in rows])
            examples = [proposals.load_members(connection, row.id, EXAMPLES) for row in rows]
        vectors = snapshot.embedder.vectors([normalise(member.text) for members in examples for member in members])
        earlier, start = [], 0
        for row, members in zip(rows, examples, strict=True):
            if members:
                earlier.append(Earlier(row, backlog.rows_of(text_ids[row.id]), vectors[start : start + len(members)]))
                start += len(members)
        return earlier

    def _save(
        self, backlog: Backlog, kept: Sequence[tuple[Topic, ProposalRow | None]], summaries: Sequence[Summary]
    ) -> Run:
        with self._db.writing() as connection:
            present = proposals.ranked(connection, "open", "lapsed")
            # What an admin decided, merged or split during the run stays as the admin left it.
            untouched = {row.id: row for row in present if row.updated_at < self._run.started_at}
            best_first = sorted(zip(kept, summaries, strict=True), key=lambda pair: -pair[1].columns["score"])
            for (topic, old), summary in best_first:
                if old and old.id not in untouched:
                    continue
                columns = {"kind": topic.kind, "faq_id": topic.faq, "since": self._since, "until": self._until}
                id = proposals.save(
                    connection, old.id if old else None, summary.text_counts, **summary.columns, **columns
                )
                untouched.pop(id, None)
            proposals.lapse(connection, [row.id for row in untouched.values() if row.status == "open"], self._since)
            counts = {"messages": backlog.messages, "proposals": proposals.count(connection, "open")}
            return runs.finish(connection, self._run.id, **counts, notes=self._notes)


def _within_scope(topic: Topic, snapshot: Snapshot, backlog: Backlog) -> Topic:
    """More wordings do not help an FAQ whose tags the messages lack. They need one of their own."""
    faq = snapshot.faqs.get(topic.faq or 0)
    if topic.kind == "new" or (faq and not faq.tags):
        return topic
    if faq:
        scope = comparable(faq.tags).items()
        served = sum(scope <= backlog.tags[row].items() for row in topic.members.tolist())
        if served and 2 * served >= len(topic.members):
            return topic
    return replace(topic, kind="new")
