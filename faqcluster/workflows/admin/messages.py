"""Stored messages: listing, paging through, exporting, correcting and deleting them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from faqcluster.errors import FaqClusterError, InvalidInput
from faqcluster.records import Progress, listed, no_progress
from faqcluster.store import browsing, examples, faqs, messages
from faqcluster.store.browsing import Cursor, ListedRow
from faqcluster.store.messages import CALLS_FOR_A_PERSON, UNANSWERED, Filter, StoredMessage
from faqcluster.text.normalising import storable
from faqcluster.workflows.admin import privacy
from faqcluster.workflows.admin.corrections import Corrected, correct
from faqcluster.workflows.admin.log_import import LogImport, LogReport
from faqcluster.workflows.workspace import Workspace

_SEARCHED = 10_000
"""The most messages that one page of a search looks at, so that it takes the same time however many are stored."""

StoredMessages = list[StoredMessage]


@dataclass(slots=True)
class Named:
    """An FAQ, as far as a list needs it."""

    key: str
    question: str


@dataclass(slots=True)
class ListedMessage:
    id: str
    text: str
    time: datetime
    outcome: str
    handled: bool
    act: str | None
    tags: dict[str, str]
    faq: Named | None
    confidence: float
    reason: str
    candidates: list[Named]
    feedback: str | None
    chosen: Named | None
    taught: str | None
    """correction or label, if an admin has said which FAQ answers it."""
    should_be: Named | None
    """That FAQ; None if the admin said that none does."""


@dataclass(slots=True)
class MessagePage:
    messages: list[ListedMessage]
    older: str | None
    """Pass it as `after` to go on. A page can be short, or empty, and still have older ones to search."""
    searched_to: datetime | None


class Messages:
    """`bot.messages`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def stream(self, limit: int | None = None, offset: int = 0, **where: Any) -> Iterator[StoredMessage]:
        """Oldest first or, with a limit, newest first. `where` has the fields of `Filter`, such as sender."""
        wanted = _filter(self._workspace, where)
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

    def forget(self, *senders: str | Iterable[str]) -> privacy.Forgotten:
        """Erase these senders' messages, and all that was derived from them and from nobody else."""
        return privacy.forget(self._workspace, [sender for each in senders for sender in listed(each)])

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


def page(workspace: Workspace, limit: int, after: str | None, where: dict[str, Any]) -> MessagePage:
    """One page of a search, newest first. Unlike `Messages.stream`, it reads a bounded number of rows."""
    wanted = _filter(workspace, where)
    with workspace.db.reading() as connection:
        return _browse(connection, wanted, after, limit)


def _filter(workspace: Workspace, where: dict[str, Any]) -> Filter:
    """A sender is named by the id that the bot or the log gave them, and found by its hash."""
    if where.get("sender") == "":
        raise InvalidInput("Name the sender by the id that the bot or the log gave them.")
    hashed: dict[str, Any] = where | {"sender": workspace.intake.sender(where.get("sender"))}
    hashed["tags"] = workspace.intake.tags(where.get("tags"))
    hashed |= {name: storable(value) for name, value in hashed.items() if isinstance(value, str)}
    return Filter(**hashed)


def _browse(connection: Connection, where: Filter, after: str | None, limit: int) -> MessagePage:
    faq_id = faqs.get(connection, where.faq).id if where.faq else None
    unanswered = where.outcome == UNANSWERED
    outcome = None if unanswered else where.outcome
    given = {"sender": where.sender, "faq_id": faq_id, "feedback": where.feedback, "outcome": outcome}
    equal = [(name, value) for name, value in given.items() if value]
    words = (where.search or "").casefold().split()
    only_questions = where.only_questions or unanswered
    most = _SEARCHED if words or equal[1:] or only_questions or where.tags else limit
    period = {"after": _cursor(after) if after else None, "since": where.since, "before": where.before}

    def fits(row: ListedRow) -> bool:
        if only_questions and row.handled and row.act not in CALLS_FOR_A_PERSON:
            return False
        if unanswered and row.outcome == "answer":
            return False
        if where.tags and not where.tags.items() <= json.loads(row.tags).items():
            return False
        text = row.text.casefold()
        return all(word in text for word in words) and all(getattr(row, name) == value for name, value in equal[1:])

    found: list[ListedRow] = []
    last, has_more = None, False
    # The narrowest condition goes to the database's index, and the others are tried on what it finds.
    with closing(browsing.newest(connection, most + 1, **period, **dict(equal[:1]))) as rows:  # type: ignore
        for seen, row in enumerate(rows):
            if has_more := seen == most or len(found) == limit:
                break
            last = row
            if fits(row):
                found.append(row)
    if not (has_more and last):
        return MessagePage(_listed(connection, found), None, None)
    return MessagePage(_listed(connection, found), f"{last.sent_at!r}_{last.number}", _time(last))


def _cursor(text: str) -> Cursor:
    sent_at, _, number = text.partition("_")
    try:
        if 0 <= int(number) < 2**63:
            return Cursor(float(sent_at), int(number))
    except ValueError:
        pass
    raise InvalidInput("'after' must be the value of 'older' from the page before.")


def _time(row: ListedRow) -> datetime:
    return datetime.fromtimestamp(row.sent_at, UTC)


def _listed(connection: Connection, rows: list[ListedRow]) -> list[ListedMessage]:
    candidates = [[int(id) for id in row.candidates.split()] for row in rows]
    taught = examples.taught(connection, [row.id for row in rows])
    names = browsing.names(connection, {id for ids in candidates for id in ids} | {id for _, id in taught.values()})
    named: dict[int | None, Named] = {id: Named(*name) for id, name in names.items()}
    return [
        ListedMessage(
            id=row.id,
            text=row.text,
            time=_time(row),
            outcome=row.outcome,
            handled=row.handled,
            act=row.act,
            tags=json.loads(row.tags),
            faq=named.get(row.faq_id),
            confidence=row.confidence,
            reason=row.reason,
            candidates=[named[id] for id in ids if id in named],
            feedback=row.feedback,
            chosen=named.get(row.chosen_id),
            taught=taught[row.id][0] if row.id in taught else None,
            should_be=named.get(taught[row.id][1]) if row.id in taught else None,
        )
        for row, ids in zip(rows, candidates, strict=True)
    ]
