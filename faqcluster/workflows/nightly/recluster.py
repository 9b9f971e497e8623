"""The nightly job: learn from the recent messages, route them again, and propose what the FAQs miss."""

from datetime import UTC, datetime, timedelta

from faqcluster.concurrency import Pool, cause, open_pool
from faqcluster.records import Progress
from faqcluster.store import messages, proposals, runs
from faqcluster.store.runs import Run
from faqcluster.workflows.admin.privacy import delete_old
from faqcluster.workflows.nightly.backlog import Backlog
from faqcluster.workflows.nightly.learning import learn_overnight
from faqcluster.workflows.nightly.proposing import Changes, Proposer, without_messages
from faqcluster.workflows.workspace import Workspace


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
            return self._save(backlog, without_messages(self._db))
        embedder = self._workspace.refresher.embedder()
        encoding_pool = self._pool if self._remote else None  # an encoder uses this machine's cores by itself
        vectors = embedder.vectors(backlog.forms, save=True, pool=encoding_pool, progress=self._progress)
        self._progress("Learning", 0, None)
        self._notes.append(learn_overnight(self._workspace, backlog.text_ids[backlog.fair_sample()]))
        snapshot = self._workspace.refresher.fresh()
        proposer = Proposer(self._db, snapshot, backlog, vectors, self._since, self._until)
        return self._save(backlog, proposer.propose(granularity, self._pool, self._progress))

    def _why_no_messages(self) -> str:
        with self._db.reading() as connection:
            last = messages.last_stored(connection)
        if last is None:
            return "There are no messages yet. Connect the bot, or import a log."
        if last < self._since:
            return f"The last message was stored on {last:%Y-%m-%d}. Raise the setting 'window_days' to include it."
        return "All recent messages are blank, or were handled by the host bot's own intents."

    def _save(self, backlog: Backlog, changes: Changes) -> Run:
        with self._db.writing() as connection:
            proposals.delete_closed(connection, self._since)
            changes.save(connection)
            counts = {"messages": backlog.messages, "proposals": proposals.count(connection, "open")}
            return runs.finish(connection, self._run.id, **counts, notes=self._notes + changes.notes)
