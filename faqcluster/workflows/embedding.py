"""Vectors for texts: from the store where they are known, and from the encoder where not."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faqcluster.encoders import DEFAULT, NAMES, load_encoder
from faqcluster.errors import Conflict
from faqcluster.matching.centroids import UNRELATED_TEXTS
from faqcluster.records import Progress, no_progress
from faqcluster.store import embeddings, state
from faqcluster.store.database import Database
from faqcluster.store.statements import chunks
from faqcluster.text.fingerprints import fingerprint
from faqcluster.vectors import Vectors

if TYPE_CHECKING:
    from faqcluster.concurrency import Pool

STORED = np.dtype("<f2")
_BATCH = 1_000


def _rounded(fresh: Vectors) -> Vectors:
    """Round vectors to their stored precision, so that a fresh vector and a stored one lead to the same reply."""
    return fresh.astype(STORED).astype(np.float32)


def _encode_elsewhere(name: str, identity: str, forms: Sequence[str]) -> Vectors:
    return _rounded(load_encoder(name, stored=identity).encode(forms))


class Embedder:
    """One encoder and its vectors in one database. All texts are in normalised form."""

    def __init__(self, db: Database, name: str, stored: str | None = None) -> None:
        """`stored` is the identity of the vectors that the database has, and is to keep."""
        self._db = db
        self.name = name
        self.encoder = load_encoder(name, stored=stored)
        self.id = fingerprint(self.encoder.identity)
        self._width = self.encoder.encode([]).shape[1]

    @classmethod
    def of_database(cls, db: Database, wanted: str | None) -> "Embedder":
        """Load the database's encoder. A database that has no vectors yet changes to the `wanted` one."""
        with db.reading() as connection:
            known = state.read(connection).get("encoder")
        embedder = cls(db, wanted or (known["name"] if known else DEFAULT), known and known["identity"])
        if known and known["identity"] == embedder.encoder.identity:
            return embedder
        with db.writing() as connection:
            known = state.read(connection).get("encoder")
            if known and known["identity"] != embedder.encoder.identity and embeddings.exist(connection):
                raise Conflict(
                    f"The database's vectors are from the encoder {known['identity']}, and cannot be mixed with those "
                    f"of {embedder.encoder.identity}.",
                    hint="Remove the setting 'encoder', "
                    f"or change the database with: faqcluster reencode {embedder.name}",
                )
            state.write(connection, encoder=embedder.description())
        return embedder

    @cached_property
    def origin(self) -> Vectors:
        """The mean vector of unrelated texts."""
        return self.encode(UNRELATED_TEXTS).mean(0)

    def description(self) -> dict[str, str]:
        """Return the name and identity to store. A local model gets its absolute path, which any process can find."""
        path = Path(self.name).expanduser()
        is_local = self.name not in NAMES and path.exists()
        return {"name": str(path.resolve()) if is_local else self.name, "identity": self.encoder.identity}

    def encode(self, forms: Sequence[str]) -> Vectors:
        """Encode the texts without the database. The result has the shape (n_texts, n_dimensions)."""
        return _rounded(self.encoder.encode(forms))

    def vectors(
        self, forms: Sequence[str], *, save: bool = False, pool: "Pool | None" = None, progress: Progress = no_progress
    ) -> Vectors:
        """Return vectors of shape (n_texts, n_dimensions).

        Each distinct text that has no stored vector is encoded once, and with `save` its vector is stored.
        """
        first_rows: dict[int, int] = {}
        sources = [first_rows.setdefault(fingerprint(form), row) for row, form in enumerate(forms)]
        found = np.empty((len(forms), self._width), np.float32)
        with self._db.reading() as connection:
            for known in chunks(embeddings.load(connection, self.id, sorted(first_rows))):
                blobs = np.frombuffer(b"".join(blob for _, blob in known), STORED)
                found[[first_rows.pop(id) for id, _ in known]] = blobs.reshape(len(known), -1)

        batches = list(chunks(first_rows.values(), _BATCH))
        texts = [[forms[row] for row in rows] for rows in batches]
        jobs = ((self.name, self.encoder.identity, batch) for batch in texts)
        fresh = pool.map(_encode_elsewhere, jobs) if pool else map(self.encode, texts)
        for done, (rows, batch, encoded) in enumerate(zip(batches, texts, fresh, strict=True)):
            found[rows] = encoded
            if save:
                with self._db.writing(catalog=False, messages=True) as connection:
                    embeddings.save(
                        connection, self.id, dict(zip(map(fingerprint, batch), packed(encoded), strict=True))
                    )
            progress("Encoding", done * _BATCH + len(rows), len(first_rows))

        repeats = [row for row, source in enumerate(sources) if row != source]
        found[repeats] = found[[sources[row] for row in repeats]]
        return found


def packed(rows: Vectors) -> list[bytes]:
    return [row.tobytes() for row in rows.astype(STORED)]
