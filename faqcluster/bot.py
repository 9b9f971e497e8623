"""`FaqBot` opens a database and hands out the workflows. Those with numeric libraries are imported on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from faqcluster.concurrency import Lock
from faqcluster.records import UNSAID, Message, Progress, Tags, Unsaid, listed, no_progress
from faqcluster.results import Reply
from faqcluster.settings import load_settings
from faqcluster.store import runs
from faqcluster.store.runs import Run
from faqcluster.workflows.admin.access import Access, Authenticator
from faqcluster.workflows.admin.faqs import Faqs
from faqcluster.workflows.admin.insights import Insights
from faqcluster.workflows.admin.messages import Messages
from faqcluster.workflows.admin.phrases import Phrases
from faqcluster.workflows.admin.proposals import Proposals
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from concurrent.futures import Future

    from faqcluster.results import Evaluation, Explanation, Health, Rate
    from faqcluster.workflows.admin.maintenance import Check
    from faqcluster.workflows.admin.quality import Quality
    from faqcluster.workflows.admin.reencode import Reencoded
    from faqcluster.workflows.serving.answering import Answering
    from faqcluster.workflows.serving.chat import Chat


class FaqBot:
    """One bot's FAQs, messages and proposals. Safe to share between threads, and to fork.

    `db` is a path or an SQLAlchemy URL. Other keyword arguments are settings, and win over the environment's.
    With `create=False`, a missing database is an error.
    """

    def __init__(self, db: str | os.PathLike[str] | None = None, *, create: bool = True, **settings: Any) -> None:
        self.settings = load_settings(db=None if db is None else str(db), **settings)
        self._workspace = Workspace(self.settings, create=create)
        self._started: Answering | None = None
        self._lock = Lock()
        self.faqs = Faqs(self._workspace)
        self.messages = Messages(self._workspace)
        self.phrases = Phrases(self._workspace)
        self.proposals = Proposals(self._workspace)
        self.authenticator = Authenticator(self._workspace)
        """For the server, which checks keys and sessions with it."""
        self.access = Access(self._workspace, self.authenticator)
        self.insights = Insights(self._workspace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Store what is still held, finish a refit, and release the database."""
        if self._started:
            self._started.close()
        self.authenticator.close()
        self._workspace.close()

    @property
    def _answering(self) -> Answering:
        if self._started is None:
            from faqcluster.workflows.serving.answering import Answering

            with self._lock:
                self._started = self._started or Answering(self._workspace)
        return self._started

    @property
    def quality(self) -> Quality:
        """Teaching the bot, its wrong-answer rate, and flaws in the FAQs."""
        from faqcluster.workflows.admin.quality import Quality

        return Quality(self._workspace)

    def warm_up(self) -> None:
        """Load the model and the matcher now, rather than at the first message. Servers call this as they start."""
        self._answering.warm_up()

    def health(self) -> Health:
        return self._answering.health()

    def ask(
        self,
        text: str,
        sender: str | None = None,
        *,
        tags: Tags | None = None,
        id: str | None = None,
        store: bool = True,
    ) -> Reply:
        """Route a message, and commit it before returning. With the caller's own `id`, a redelivery is stored once."""
        return self._answering.ask([Message(text, sender, tags or {}, id)], store=store)[0]

    def ask_many(self, messages: Iterable[Message | str] | Message, *, store: bool = True) -> list[Reply]:
        """Route a batch of texts or messages, and commit it in one transaction."""
        return self._answering.ask([Message(m) if isinstance(m, str) else m for m in listed(messages)], store=store)

    def ask_file(self, path: str | Path, *, tags: Tags | None = None, **reading: Any) -> Iterator[tuple[str, Reply]]:
        """Each text of a file with its reply, in order. Nothing is stored."""
        return self._answering.ask_file(Path(path), tags or {}, reading)

    def submit(self, message: Message) -> Future[Reply]:
        """`ask` for servers: it returns at once, and messages that wait together are routed and committed together."""
        return self._answering.submit(message)

    def explain(self, text: str, *, tags: Tags | None = None) -> Explanation:
        """The reply, the nearest FAQs with the wordings that matched, and why. Nothing is stored."""
        return self.chat(tags=tags).explain(text)

    def chat(self, *, tags: Tags | None = None) -> Chat:
        """A conversation for trying the bot, which stores and teaches nothing."""
        from faqcluster.workflows.serving.chat import Chat

        return Chat(self._workspace, tags)

    def feedback(
        self,
        message_id: str,
        helpful: bool | None = None,
        *,
        chose: str | Unsaid | None = UNSAID,
        sender: str | None = None,
    ) -> None:
        """Record whether a reply helped, or the key that was chosen (None for "none of these"). No FAQ changes.

        With `sender`, it counts only if the message is that sender's.
        """
        self._answering.feedback(message_id, helpful, chose, sender)

    def choose(self, message_id: str, position: int | None, *, sender: str | None = None) -> Reply:
        """Answer a click on a candidate or a follow-up, counted from 0, or on "none of these".

        Raises `NotFound` unless that choice was offered to this sender.
        """
        return self._answering.choose(message_id, position, sender)

    def agent_reply(self, message_id: str, text: str) -> None:
        """Keep what a person replied to a message after the bot handed it over. Proposals draw drafts from these."""
        self._answering.agent_reply(message_id, text)

    def reject(self, message_id: str, *, sender: str | None = None) -> Reply:
        """Record a thumbs-down on an answer, and reply to it: offer the other candidates, or hand over."""
        return self._answering.reject(message_id, sender)

    def recluster(self, *, granularity: int = 0, ray: str | None = None, progress: Progress = no_progress) -> Run:
        """The nightly job. Each step of `granularity` above 0 makes topics finer, and each below coarser."""
        from faqcluster.workflows.nightly.recluster import recluster

        return recluster(self._workspace, granularity, ray, progress)

    def runs(self, limit: int = 30) -> list[Run]:
        """Newest first."""
        with self._workspace.db.reading() as connection:
            return runs.latest(connection, limit)

    def reencode(self, encoder: str | None = None, *, progress: Progress = no_progress) -> Reencoded:
        """Change to this encoder, or to the setting's, while all processes keep answering. It resumes if repeated."""
        from faqcluster.workflows.admin.reencode import reencode

        return reencode(self._workspace, encoder, progress)

    def backup(self, path: str | Path, *, progress: Progress = no_progress) -> None:
        """Write one consistent moment of the database to an SQLite file."""
        from faqcluster.workflows.admin.maintenance import backup

        backup(self.settings.db, Path(path), progress)

    def copy_to(self, db: str | os.PathLike[str], *, progress: Progress = no_progress) -> dict[str, int]:
        """Copy everything to an empty database, all or nothing. Returns the number of rows in each table."""
        from faqcluster.workflows.admin.maintenance import copy

        return copy(self.settings.db, str(db), progress)

    @staticmethod
    def upgrade(db: str | os.PathLike[str] | None = None, *, share: bool = False) -> bool:
        """Create or migrate the tables; with `share`, even in another program's file. False if they were up to date."""
        from faqcluster.workflows.admin.maintenance import upgrade

        return upgrade(load_settings(db=None if db is None else str(db)).db, share)

    @staticmethod
    def doctor(db: str | os.PathLike[str] | None = None, **settings: Any) -> list[Check]:
        """Check what `FaqBot(db, **settings)` would depend on, even where that would not open."""
        from faqcluster.workflows.admin.maintenance import examine

        return examine({"db": None if db is None else str(db), **settings})

    @staticmethod
    def record_failed_start(db: str | None, cause: str, *, unless_run_since: datetime) -> None:
        """For a scheduler: record a run that failed before its bot opened, unless one was recorded since that time."""
        from faqcluster.workflows.admin.maintenance import record_failed_start

        record_failed_start(db, cause, unless_run_since)

    @staticmethod
    def download_model(encoder: str | None = None) -> str:
        """Fetch and prepare this encoder, or the setting's, and return its identity. It needs no database."""
        from faqcluster.encoders import DEFAULT, load_encoder

        return load_encoder(encoder or load_settings().encoder or DEFAULT).identity

    def evaluate(self, path: str | Path | None = None, **reading: Any) -> Evaluation:
        """Score routing on labelled messages or, with no file, by cross-validating the wordings."""
        return self.quality.evaluate(path, **reading)

    def calibrate(self, path: str | Path, **reading: Any) -> Rate:
        """Learn when to answer from a random sample of real messages with their labels."""
        return self.quality.calibrate(path, **reading)
