"""Changing a database's encoder while its bots go on answering."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from faqcluster.encoders import DEFAULT
from faqcluster.records import Progress
from faqcluster.store import embeddings, messages, state
from faqcluster.store.database import Database
from faqcluster.text.normalising import normalise
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.nightly.backlog import Backlog
from faqcluster.workflows.nightly.learning import Learnt, derive
from faqcluster.workflows.serving.intake import BLANK_ID
from faqcluster.workflows.serving.snapshot import Snapshot, fit_snapshot
from faqcluster.workflows.workspace import Workspace

_PAGE = 1_000


@dataclass(slots=True)
class Reencoded:
    encoder: str
    identity: str
    texts: int
    """How many were encoded now. Those from an earlier attempt are not encoded again."""
    switched: bool
    """False if the database had this encoder already."""


def reencode(workspace: Workspace, name: str | None, progress: Progress) -> Reencoded:
    """Until the one transaction that switches, this only adds vectors that nothing uses."""
    db = workspace.db
    with db.alone("run"):
        with db.reading() as connection:
            facts = state.read(connection)
        known = facts.get("reencoding") or facts.get("encoder") or {"name": DEFAULT}
        embedder = Embedder(db, name or workspace.settings.encoder or known["name"])
        with db.writing() as connection:
            state.write(connection, reencoding=embedder.description())

        texts = _encode_stored_texts(db, embedder, progress)
        if switched := facts.get("encoder", {}).get("identity") != embedder.encoder.identity:
            progress("Fitting the matcher", 0, None)
            _switch(workspace, fit_snapshot(db, embedder, workspace.settings))
            texts += _encode_stored_texts(db, embedder, progress)  # those that came in meanwhile
        progress("Deleting the old vectors", 0, None)
        _delete_other_vectors(db, embedder)
        with db.writing() as connection:
            state.write(connection, encoder=embedder.description())  # its file may have moved
            state.remove(connection, "reencoding")
    return Reencoded(embedder.name, embedder.encoder.identity, texts, switched)


def _encode_stored_texts(db: Database, embedder: Embedder, progress: Progress) -> int:
    done = 0
    for table in embeddings.TEXT_TABLES:
        after = -1
        while True:
            with db.reading() as connection:
                page = embeddings.texts_without(connection, embedder.id, table, after, _PAGE)
            if not page:
                break
            forms = [normalise(text) for id, text in page.items() if id != BLANK_ID]
            embedder.vectors(forms, save=True)
            after, done = max(page), done + len(forms)
            progress("Encoding", done, None)
    return done


def _switch(workspace: Workspace, fit: Snapshot) -> None:
    data, learnt = fit.matcher.dumps(), _calibration(workspace, fit)
    with workspace.db.writing() as connection:
        embeddings.delete_matchers(connection)
        embeddings.save_matcher(connection, fit.embedder.id, workspace.settings.matcher, fit.versions.wordings, data)
        state.write(connection, encoder=fit.embedder.description())
        if learnt:
            learnt.save(connection)
        else:
            state.remove(connection, "calibration")
    workspace.refresher.refit()  # in case an admin changed the wordings meanwhile


def _calibration(workspace: Workspace, fit: Snapshot) -> Learnt | None:
    """What was learnt about the old encoder's scores says nothing of the new one's, so it is learnt again."""
    settings, now = workspace.settings, datetime.now(UTC)
    with workspace.db.reading() as connection:
        if "calibration" not in state.read(connection):
            return None
        recent = messages.questions(connection, now - timedelta(settings.window_days), now)
        backlog = Backlog([] if settings.pin_calibration else recent)
    snapshot, sample = fit, backlog.fair_sample()
    forms, tags = [backlog.forms[row] for row in sample], [backlog.tags[row] for row in sample]
    traffic = snapshot.score(forms, fit.embedder.vectors(forms), tags)
    return derive(workspace, snapshot, traffic, backlog.text_ids[sample])


def _delete_other_vectors(db: Database, embedder: Embedder) -> None:
    after: int | None = -1
    while after is not None:
        with db.writing(catalog=False, messages=True) as connection:
            after = embeddings.delete_others(connection, embedder.id, after, 2 * _PAGE)
        db.give_way()
