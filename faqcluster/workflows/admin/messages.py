"""Stored messages: bringing logs in, reading them, correcting them and taking them out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faqcluster.errors import InvalidInput, NotFound
from faqcluster.records import NO_FAQ_ID, Message, Progress, listed, no_progress
from faqcluster.store import decisions, erasure, faqs, messages, state
from faqcluster.store.database import database_url
from faqcluster.store.faqs import Wording
from faqcluster.store.messages import Filter, StoredMessage
from faqcluster.store.statements import chunks
from faqcluster.store.tally import Tally
from faqcluster.text.fingerprints import fingerprint
from faqcluster.text.normalising import storable
from faqcluster.workflows.admin import privacy
from faqcluster.workflows.admin.faq_rules import announce, encode_ahead
from faqcluster.workflows.serving.intake import BLANK_ID, IncomingMessage, tags_json
from faqcluster.workflows.workspace import Workspace, actor

if TYPE_CHECKING:
    from faqcluster.workflows.serving.buffer import RoutedMessage

_BATCH = 1_000

StoredMessages = list[StoredMessage]


@dataclass(slots=True)
class LogReport:
    read: int = 0
    added: int = 0
    """The others were stored already, or have been deleted since."""
    deleted: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    """Of the added ones: answer, clarify, handoff, or handled by the host bot."""
    notes: list[str] = field(default_factory=list)


def check_log(path: str | Path, **reading: Any) -> None:
    """Raise what an import would raise before it stores its first batch, without a database."""
    from faqcluster.formats.files import can_be_read_twice
    from faqcluster.formats.messages import read_messages
    from faqcluster.store.tracker import read_tracker

    if _is_url(path):
        next(read_tracker(str(path), 0), None)
    elif can_be_read_twice(Path(path)):
        next(chunks(read_messages(Path(path), **reading), _BATCH), None)


def _is_url(path: str | Path) -> bool:
    return "://" in str(path)


class Messages:
    """`bot.messages`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def stream(self, limit: int | None = None, offset: int = 0, **where: Any) -> Iterator[StoredMessage]:
        """Oldest first or, with a limit, newest first. `where`: search, outcome, faq, feedback, since, before."""
        where = {name: storable(value) if isinstance(value, str) else value for name, value in where.items()}
        with self._db.reading() as connection:
            yield from messages.stream(connection, Filter(**where), limit, offset)

    def list(self, limit: int | None = None, offset: int = 0, **where: Any) -> StoredMessages:
        return [*self.stream(limit, offset, **where)]

    def export(self, path: str | Path, format: str | None = None, **where: Any) -> None:
        from faqcluster.formats.cells import tags_text
        from faqcluster.formats.tabular import write_table

        header = ["id", "time", "sender", "text", "tags", "outcome", "faq", "confidence", "feedback"]
        rows = (
            [m.id, m.time, m.sender, m.text, tags_text(m.tags), m.outcome, m.faq, m.confidence, m.feedback]
            for m in self.stream(**where)
        )
        write_table(Path(path), header, rows, format)

    def correct(self, id: str, faq: str | None, *, by: str | None = None) -> None:
        """Make a message a wording of the FAQ that should answer it or, with None, a counter-example."""
        with self._db.reading() as connection:
            row = messages.find(connection, storable(id))
        if not row:
            raise NotFound("There is no such message. See: faqcluster messages list")
        if row["text_id"] == BLANK_ID:
            raise InvalidInput("That message is blank or too long, so it cannot be a wording. Choose another.")
        encode_ahead(self._workspace, [row["text"]])
        with self._db.writing() as connection:
            faq_id = NO_FAQ_ID if faq is None else faqs.get(connection, faq).id
            earlier = faqs.withdraw_message_wording(connection, row["text_id"])
            decision = decisions.record(connection, "correct", actor(by), faq_id, added_wordings=1)
            faqs.add_wordings(connection, [Wording(faq_id, row["text"], row["text_id"], "message", None, decision)])
            announce(connection, [faq_id, *earlier])
        self._workspace.catalog_changed(wordings=True)

    def forget(self, *senders: str) -> privacy.Forgotten:
        """Erase these senders' messages, and all that was derived from them and from nobody else."""
        return privacy.forget(self._workspace, senders)

    def purge(self, older_than: timedelta | float, *, progress: Progress = no_progress) -> int:
        """Delete messages by their own time, and return how many. A number is in days."""
        return privacy.purge(self._db, older_than, progress)

    def import_files(
        self,
        paths: Iterable[str | Path] | Path,
        *,
        source: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> LogReport:
        """Route and store logs: files, "-" for standard input, or the URL of Rasa's SQL tracker store or event broker.

        Messages that are stored already are skipped, so an import can be repeated, and resumed after any failure.
        `reading` is for `read_messages`: columns, format, day_first, timezone.
        """
        from faqcluster.formats.messages import read_messages

        report = LogReport()
        for path in listed(paths):
            if _is_url(path):
                self._import_tracker(str(path), report, progress)
                continue
            log = read_messages(Path(path), notes=report.notes, **reading)
            self._store(self._identified(log, source or Path(path).name, named=bool(source)), report, progress)
        return report

    def _identified(self, log: Iterable[Message], source: str, *, named: bool) -> Iterator[IncomingMessage]:
        """A row without an id is known by its content and by how many equal rows came before it.

        A row with a time is the same message under any file name, since logs are rotated and copied.
        """
        with closing(Tally()) as seen:
            for message in log:
                time = message.sent_at and message.sent_at.timestamp()
                content = f"{message.id}\0{time}\0{message.sender}\0{tags_json(message.tags)}"
                repeats = 0 if message.id else seen.count(fingerprint(f"{content}\0{message.text.strip()}"))
                message.id, message.source = f"{content}\0{repeats}", source
                yield self._workspace.intake.accept(message, id_is_global=time is not None and not named)

    def _import_tracker(self, url: str, report: LogReport, progress: Progress) -> None:
        from faqcluster.store.tracker import read_tracker

        bookmark = f"tracker {fingerprint(str(database_url(url)))}"  # the password is left out
        with self._db.reading() as connection:
            after = state.read(connection).get(bookmark, 0)
        for batch in chunks(read_tracker(url, after), 10 * _BATCH):
            self._store([self._workspace.intake.accept(message) for message, _ in batch], report, progress)
            with self._db.writing() as connection:
                state.write(connection, **{bookmark: batch[-1][1]})

    def _store(self, log: Iterable[IncomingMessage], report: LogReport, progress: Progress) -> None:
        """Batches are routed side by side, and stored in their order."""
        from faqcluster.concurrency import LocalPool
        from faqcluster.workflows.serving.buffer import save_messages

        for read, deleted, routed in LocalPool().map(self._route_new, zip(chunks(log, _BATCH))):
            report.read += read
            report.deleted += deleted
            report.added += save_messages(self._db, routed) if routed else 0
            report.outcomes.update("handled" if m.row["handled"] else m.row["outcome"] for m in routed)
            progress("Routing messages", report.read, None)

    def _route_new(self, batch: Sequence[IncomingMessage]) -> tuple[int, int, Sequence["RoutedMessage"]]:
        """How many were read, how many of them had been deleted, and the new ones."""
        from faqcluster.workflows.serving.answering import route_messages

        with self._db.reading() as connection:
            deleted = erasure.deleted_ids(connection, (message.id for message in batch))
            known = deleted | messages.known_ids(connection, (message.id for message in batch))
        if not (new := [*{message.id: message for message in batch if message.id not in known}.values()]):
            return len(batch), len(deleted), []
        snapshot = self._workspace.router.current()
        vectors = snapshot.embedder.vectors([message.query.form for message in new])
        return len(batch), len(deleted), route_messages(snapshot, new, vectors)[1]
