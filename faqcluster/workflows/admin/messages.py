"""Stored messages: listing, exporting, correcting and deleting them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from faqcluster.errors import FaqClusterError, InvalidInput
from faqcluster.records import Progress, listed, no_progress
from faqcluster.store import messages
from faqcluster.store.messages import Filter, StoredMessage
from faqcluster.text.normalising import storable
from faqcluster.workflows.admin import privacy
from faqcluster.workflows.admin.corrections import Corrected, correct
from faqcluster.workflows.admin.log_import import LogImport, LogReport
from faqcluster.workflows.workspace import Workspace

StoredMessages = list[StoredMessage]


def message_filter(workspace: Workspace, where: dict[str, Any]) -> Filter:
    """A sender is named by the id that the bot or the log gave them, and found by its hash."""
    if where.get("sender") == "":
        raise InvalidInput("Name the sender by the id that the bot or the log gave them.")
    hashed: dict[str, Any] = where | {"sender": workspace.intake.sender(where.get("sender"))}
    hashed["tags"] = workspace.intake.query("", where.get("tags")).tags
    hashed |= {name: storable(value) for name, value in hashed.items() if isinstance(value, str)}
    return Filter(**hashed)


class Messages:
    """`bot.messages`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def stream(self, limit: int | None = None, offset: int = 0, **where: Any) -> Iterator[StoredMessage]:
        """Oldest first or, with a limit, newest first. `where` has the fields of `Filter`, such as sender."""
        wanted = message_filter(self._workspace, where)
        with self._db.reading() as connection:
            yield from messages.stream(connection, wanted, limit, offset)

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

    def correct(self, id: str, faq: str | None, *, by: str | None = None) -> Corrected:
        """Make a message a wording of the FAQ that should answer it or, with None, a counter-example.

        Another FAQ that has the same wording loses it. The result says whether the bot now replies as it was told.
        """
        return correct(self._workspace, id, faq, by)

    def forget(self, *senders: str) -> privacy.Forgotten:
        """Erase these senders' messages, and all that was derived from them and from nobody else."""
        return privacy.forget(self._workspace, senders)

    def purge(self, older_than: timedelta | float, *, progress: Progress = no_progress) -> int:
        """Delete messages by their own time, and return how many. A number is in days."""
        purged = privacy.purge(self._db, older_than, progress)
        with suppress(FaqClusterError):  # Without a model here, the next bot that needs the matcher fits it.
            self._workspace.examples_changed()
        return purged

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
        `reading` is for `read_log`: columns, format, day_first, timezone, speakers.
        """
        importing = LogImport(self._workspace, progress)
        for path in listed(paths):
            importing.add(path, source, **reading)
        return importing.report
