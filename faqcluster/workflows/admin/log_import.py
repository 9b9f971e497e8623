"""Importing logs: routing and storing customers' new messages, and keeping agents' replies with them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faqcluster.records import LogTurn, Progress, is_possible_time
from faqcluster.store import agent_replies, erasure, messages, state
from faqcluster.store.database import database_url
from faqcluster.store.log_imports import Line, Transcript
from faqcluster.store.statements import chunks
from faqcluster.text.dialogue_acts import is_acknowledgement
from faqcluster.text.fingerprints import fingerprint
from faqcluster.workflows.admin.log_identity import LARGEST_OFFSET, Identities, Row, look_up
from faqcluster.workflows.serving.intake import IncomingMessage
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.serving.buffer import RoutedMessage

_BATCH = 1_000
_ACKNOWLEDGEMENT, _STATEMENT, _QUESTION = range(3)
"""Kinds of a customer's turn, from the least to the most likely to be what an agent answers."""
_SAME_QUESTION_SECONDS = 120
"""Seconds within which a customer's next message still belongs to their question."""
_QUESTION_MARK = re.compile("[?？؟]")


@dataclass(slots=True)
class LogReport:
    read: int = 0
    """Customers' messages. Agents' and bots' turns are not counted."""
    added: int = 0
    """The others were stored already, or have been deleted since."""
    deleted: int = 0
    replies: int = 0
    """Agents' replies that were added."""
    outcomes: Counter[str] = field(default_factory=Counter)
    """Of the added ones: answer, clarify, handoff, or handled, which is small talk and what the host bot dealt with."""
    notes: list[str] = field(default_factory=list)


def check_log(path: str | Path, **reading: Any) -> None:
    """Raise what an import would raise before it stores its first batch, without a database."""
    from faqcluster.formats.files import can_be_read_twice, open_file
    from faqcluster.formats.transcripts import read_log
    from faqcluster.store.tracker import Tracker

    if _is_url(path):
        with closing(Tracker(str(path))) as tracker:
            next(tracker.events(0), None)
    elif can_be_read_twice(Path(path)):
        with open_file(Path(path)) as file:
            list(islice(read_log(file, **reading), _BATCH))


def _is_url(path: str | Path) -> bool:
    return "://" in str(path)


class LogImport:
    """One call of `bot.messages.import_files`."""

    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self._workspace, self._db, self._intake, self._progress = workspace, workspace.db, workspace.intake, progress
        self._identities = Identities(workspace)
        self.report = LogReport()

    def add(self, path: str | Path, source: str | None, **reading: Any) -> None:
        """Import one file or one tracker store."""
        from faqcluster.formats.files import can_be_read_twice, open_file
        from faqcluster.formats.transcripts import read_log

        if _is_url(path):
            self._import_tracker(str(path))
            return
        with open_file(path := Path(path)) as file:
            name = source or path.name
            if not source and not can_be_read_twice(path):
                name = self._identities.name_of_pipe(lambda: read_log(file, **reading), name)
            turns = read_log(file, notes=self.report.notes, **reading)
            if unpaired := self._store(self._identities.of(turns, name, named=bool(source)), source or path.name):
                self.report.notes.append(
                    f"{file.name}: agents' rows that answer no message were skipped: {unpaired:,}."
                )

    def _import_tracker(self, url: str) -> None:
        from faqcluster.formats.rasa_events import read_turns
        from faqcluster.store.tracker import Tracker, bookmark_at

        name = f"tracker {fingerprint(str(database_url(url)))}"  # the password is left out
        with self._db.reading() as connection:
            bookmark = state.read(connection).get(name)
        with closing(Tracker(url)) as tracker:
            after = tracker.position(bookmark)
            if isinstance(bookmark, list) and not after:
                self.report.notes.append(
                    f"{tracker.name} may have been emptied or made anew since the last import, "
                    "so it was read from its start."
                )
            for batch in chunks(read_turns(tracker.events(after), growing=True), 10 * _BATCH):
                self._store(self._identities.of((turn for turn, _ in batch), "rasa"), "rasa")
                if done := [event for _, event in batch if event]:
                    with self._db.writing() as connection:
                        state.write(connection, **{name: bookmark_at(done[-1])})

    def _store(self, rows: Iterable[Row], source: str) -> int:
        """Route batches side by side, and store them in their order. Return how many replies answer no message."""
        from faqcluster.concurrency import LocalPool
        from faqcluster.workflows.serving.buffer import save_messages

        report = self.report
        with closing(Transcript()) as transcript:
            jobs = ((batch, source) for batch in chunks(rows, _BATCH))
            for batch, routed in LocalPool().map(self._route_new, jobs):
                report.read += sum(not row.turn.by_agent for row in batch)
                report.deleted += sum(row.status == "deleted" for row in batch)
                report.added += save_messages(self._db, routed) if routed else 0
                report.outcomes.update(messages.counted_as(message.row) for message in routed)
                transcript.add(map(self._line, batch))
                beside = (row for row in batch if row.id and row.turn.reply)
                self._save_replies([(row.id, self._intake.agent_reply(row.turn.reply)) for row in beside])
                self._progress("Routing messages", report.read, None)

            unpaired = 0
            for pairs in chunks(_paired(transcript), _BATCH):
                self._save_replies([(id, reply) for id, reply in pairs if id])
                unpaired += sum(id is None for id, _ in pairs)
        return unpaired

    def _route_new(self, batch: Sequence[Row], source: str) -> tuple[Sequence[Row], Sequence["RoutedMessage"]]:
        """Return the rows, each with its status, and the new messages among them."""
        from faqcluster.workflows.serving.answering import route_messages

        with self._db.reading() as connection:
            look_up(connection, batch)
            rows = {row.id: row for row in batch if row.id and row.status == "new"}
            new = [self._intake.accept(replace(row.turn.message, source=source), id=id) for id, row in rows.items()]
            erased = erasure.erasure_times(connection, filter(None, map(_said, new)))
        for message in new:
            if _was_sent_before(rows[message.id].turn, erased.get(_said(message) or (0, 0))):
                rows[message.id].status = "deleted"
        if not (new := [message for message in new if rows[message.id].status == "new"]):
            return batch, []
        snapshot = self._workspace.refresher.current()
        return batch, route_messages(snapshot, new, snapshot.embedder.vectors([message.query.form for message in new]))

    def _line(self, row: Row) -> Line:
        turn, text = row.turn, row.turn.message.text
        time = turn.message.sent_at.timestamp() if turn.message.sent_at else None
        id, answers = (fingerprint(value) if value else None for value in (turn.message.id, turn.answers))
        weight = _QUESTION if _QUESTION_MARK.search(text) else _STATEMENT
        weight = _ACKNOWLEDGEMENT if is_acknowledgement(text) else weight
        reply = self._intake.agent_reply(text) if turn.by_agent else None
        return Line(fingerprint(turn.conversation), time, id, answers, row.id or None, weight, reply)

    def _save_replies(self, replies: Sequence[tuple[str, str]]) -> None:
        if replies := [(id, text) for id, text in replies if text]:
            with self._db.writing(catalog=False, messages=True) as connection:
                self.report.replies += agent_replies.add(connection, replies)


def _said(message: IncomingMessage) -> tuple[int, int] | None:
    """The sender and the text id, by which an erasure is remembered."""
    return None if message.sender is None else (message.sender, fingerprint(message.query.form))


def _was_sent_before(turn: LogTurn, erased_at: float | None) -> bool:
    """Whether a row may be older than its text's erasure. Options and file names change a row's id, but not this."""
    if erased_at is None:
        return False
    if not (time := turn.written[0].time) or not is_possible_time(time):
        return True
    return (time.timestamp() if time.tzinfo else time.replace(tzinfo=UTC).timestamp() - LARGEST_OFFSET) <= erased_at


def _paired(transcript: Transcript) -> Iterator[tuple[str | None, str]]:
    """Yield each agent's reply with the id of the message that it answers, if there is one.

    Unless the log names that message, it is the customer's latest, passing over an "ok", a request for a person, and
    the details that follow a question at once or that the agent asked for.
    """
    for _, conversation in groupby(transcript.in_order(), attrgetter("conversation")):
        asked: Line | None = None
        last_reply = None
        for line in conversation:
            if line.reply is not None:
                last_reply = line.reply
                yield transcript.message_answered_by(line) or (asked and asked.message_id), line.reply
            elif not asked or line.weight >= asked.weight or not _adds_to(line, asked, last_reply):
                asked, last_reply = line, None


def _adds_to(line: Line, asked: Line, last_reply: str | None) -> bool:
    """Whether a turn only adds to the question `asked`. An agent's "anything else?" invites a new one."""
    if line.weight == _ACKNOWLEDGEMENT:
        return True
    if last_reply is None:
        return (line.time or 0) - (asked.time or 0) <= _SAME_QUESTION_SECONDS
    return bool(_QUESTION_MARK.match(last_reply[-1:])) and " else" not in last_reply
