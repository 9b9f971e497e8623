"""The centres by which runs know dismissed topics again. They outlast a purge and a change of encoder."""

import numpy as np
from sqlalchemy import Connection

from faqcluster.clustering.similarity import Centres
from faqcluster.store import embeddings, proposals, state
from faqcluster.store.database import Database
from faqcluster.vectors import Vectors, unit
from faqcluster.workflows.embedding import STORED, packed

_MOST_MEMBERS = 300
_FEWEST_SENDERS = 3
"""The centre of fewer people's texts says too much about one of them to outlast their messages."""
_ANCHORS, _RIDGE = 3_000, 0.05


def dismissed_centres(connection: Connection, encoder_id: int) -> dict[int, Centres]:
    """The centre of each dismissed proposal: of its members, or the kept one if a purge has taken some of them."""
    kept = proposals.load_directions(connection, encoder_id)
    centres = {}
    for id in proposals.dismissed(connection):
        vectors = proposals.member_vectors(connection, id, encoder_id, _MOST_MEMBERS)
        if id in kept and kept[id][0] >= len(vectors):
            centres[id] = Centres(_unpacked([kept[id][1]]), np.array([kept[id][0]], float))
        elif vectors:
            centres[id] = Centres.of_rows(_unpacked(vectors), [np.arange(len(vectors))])
    return centres


def keep_centres(db: Database) -> None:
    """Store the dismissed topics' centres, before a purge deletes their messages."""
    with db.reading() as connection:
        encoder_id = embeddings.encoder_in_use(state.read(connection))
        centres = dismissed_centres(connection, encoder_id)
    with db.writing() as connection:
        for id, centre in centres.items():
            if proposals.get(connection, id).senders >= _FEWEST_SENDERS:
                proposals.save_direction(connection, id, encoder_id, int(centre.counts[0]), packed(centre.means)[0])


def translate_centres(connection: Connection, old_encoder_id: int, new_encoder_id: int) -> None:
    """Carry the kept centres over to another encoder, although their texts are gone.

    Ridge regression writes each centre as a weighted sum of stored texts' old vectors, and the same sum of their new
    vectors takes its place. The more varied the stored texts, the better that works.
    """
    kept = proposals.load_directions(connection, old_encoder_id)
    if kept and (pairs := proposals.vector_pairs(connection, old_encoder_id, new_encoder_id, _ANCHORS)):
        old, new = (_unpacked(list(side)) for side in zip(*pairs, strict=True))
        means = _unpacked([vector for _, vector in kept.values()])
        weights = old @ np.linalg.solve(old.T @ old + _RIDGE * np.eye(old.shape[1], dtype=np.float32), means.T)
        # A mean's length says how tight its topic is, so it is kept.
        translated = unit(weights.T @ new) * np.linalg.norm(means, axis=1, keepdims=True)
        for (id, (count, _)), vector in zip(kept.items(), packed(translated), strict=True):
            proposals.save_direction(connection, id, new_encoder_id, count, vector)


def _unpacked(blobs: list[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), STORED).reshape(len(blobs), -1).astype(np.float32)
