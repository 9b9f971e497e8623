"""Changing a database's encoder while its bots go on answering."""

from dataclasses import dataclass

from faqcluster.encoders import DEFAULT
from faqcluster.records import Progress
from faqcluster.store import embeddings, proposals, state
from faqcluster.store.database import Database
from faqcluster.text.normalising import normalise
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.fitting import Material
from faqcluster.workflows.nightly.dismissals import translate_centres
from faqcluster.workflows.nightly.learning import fit_and_calibrate
from faqcluster.workflows.serving.intake import BLANK_ID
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
        if switched := (old_id := embeddings.encoder_in_use(facts)) != embedder.id:
            with db.writing() as connection:
                translate_centres(connection, old_id, embedder.id)
            progress("Fitting the matcher", 0, None)
            fit_and_calibrate(workspace, Material.read(db, embedder, workspace.settings.matcher))
            texts += _encode_stored_texts(db, embedder, progress)  # those that came in meanwhile
        progress("Deleting the old vectors", 0, None)
        _delete_other_vectors(db, embedder)
        with db.writing() as connection:
            state.write(connection, encoder=embedder.description())  # its file may have moved
            state.remove(connection, "reencoding")
            proposals.delete_other_directions(connection, embedder.id)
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


def _delete_other_vectors(db: Database, embedder: Embedder) -> None:
    after: int | None = -1
    while after is not None:
        with db.writing(catalog=False, messages=True) as connection:
            after = embeddings.delete_others(connection, embedder.id, after, 2 * _PAGE)
        db.give_way()
