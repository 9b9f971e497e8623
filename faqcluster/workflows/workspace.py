"""What the workflows of one bot share."""

import getpass
from collections.abc import Iterable
from typing import TYPE_CHECKING

from faqcluster.concurrency import Lock
from faqcluster.records import Progress, no_progress
from faqcluster.settings import Settings
from faqcluster.store.database import Database
from faqcluster.store.schema import open_schema
from faqcluster.text.normalising import normalise
from faqcluster.workflows.serving.intake import Intake

if TYPE_CHECKING:
    from faqcluster.vectors import Vectors
    from faqcluster.workflows.serving.refresher import Refresher

REPLY_TIMEOUT = 2.0
"""Seconds that a customer waits for the database, before the bot goes on without it."""


class Workspace:
    def __init__(self, settings: Settings, *, create: bool) -> None:
        self.settings = settings
        self.db = Database(settings.db)
        self.quick_db = Database(settings.db, REPLY_TIMEOUT)
        """The same database, for work that a reply waits for."""
        self.intake = Intake(self.db, settings)
        self._refresher: Refresher | None = None
        self._refresher_lock = Lock()
        try:
            open_schema(self.db, create=create)
        except BaseException:
            self.close()
            raise

    @property
    def refresher(self) -> "Refresher":
        """It is made on first use, so that listing things loads no numeric library."""
        if self._refresher is None:
            from faqcluster.workflows.serving.refresher import Refresher

            with self._refresher_lock:
                self._refresher = self._refresher or Refresher(self.db, self.quick_db, self.settings)
        return self._refresher

    def vectors(self, texts: Iterable[str], *, save: bool = False, progress: Progress = no_progress) -> "Vectors":
        """Return the vectors of raw texts under the database's encoder, of shape (n_texts, n_dimensions)."""
        return self.refresher.embedder().vectors([normalise(text) for text in texts], save=save, progress=progress)

    def catalog_changed(self, *, wordings: bool) -> None:
        """Show a committed change in this process at once, and refit the matcher for all processes if it needs that."""
        if wordings:
            self.note_doubts()
            self.refresher.refit_soon()
        elif self._refresher:
            self._refresher.expire()

    def examples_changed(self) -> None:
        """Put a committed change of the learnt examples into force in this process, and refit for all the others."""
        self.note_doubts()
        self.refresher.refit_soon(patch_first=True)

    def note_doubts(self) -> None:
        """Work out again which FAQs are doubted, after a change to them or to what was said of their answers."""
        from faqcluster.workflows.admin.wrong_answers import note_doubts

        note_doubts(self.db, self.settings)

    def close(self) -> None:
        if self._refresher:
            self._refresher.close()
        self.db.close()
        self.quick_db.close()


def actor(by: str | None) -> str:
    """The name to record with a decision: the one given, or else this computer's user."""
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # containers often run as a user without a name
        return "unknown"
