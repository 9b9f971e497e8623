"""The map of messages, a proposal's dendrogram, and its nearest proposals. Each is computed on a bounded sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from faqcluster.clustering.ward import ward_linkage
from faqcluster.plots.scatter import project
from faqcluster.store import browsing, proposals, runs
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Floats, Vectors
from faqcluster.workflows.workspace import Workspace

_MESSAGES, _FAQS, _PROPOSALS, _EXAMPLES = 600, 40, 25, 10
"""How many messages, FAQs, proposals and examples of each proposal the map shows."""
_LEAVES = 300
"""A dendrogram has at most this many leaves."""
_COMPARED = 250
"""The nearest proposals are sought among this many of the most valuable."""


@dataclass(slots=True)
class Landmark:
    """An FAQ or a proposal that is labelled on the map."""

    title: str
    faq: str | None
    proposal: int | None
    rows: list[int]
    """The positions of its texts in `Map.texts`."""


@dataclass(slots=True)
class Map:
    texts: list[str]
    points: Floats
    """The t-SNE coordinates of the texts, of shape (n_texts, 2)."""
    landmarks: list[Landmark]


@dataclass(slots=True)
class Tree:
    texts: list[str]
    linkage: Floats
    """SciPy's linkage matrix, of shape (n_texts - 1, 4)."""
    halves_at: float | None
    """A height at which a cut gives two clusters."""


def draw_map(workspace: Workspace) -> Map:
    """Project the messages that were newest at the last run, so that the map stands still between runs."""
    with workspace.db.reading() as connection:
        run = next((run for run in runs.latest(connection, 30) if run.messages), None)
        recent = list(browsing.newest(connection, _MESSAGES, before=run.started_at if run else None))
        waiting = proposals.ranked(connection, "open", limit=_PROPOSALS)
        examples = [proposals.load_members(connection, row.id, _EXAMPLES) for row in waiting]
    served = workspace.refresher.current().faqs

    rows: dict[str, int] = {}
    landmarks = [
        Landmark(row.title, None, row.id, [rows.setdefault(member.text, len(rows)) for member in members])
        for row, members in zip(waiting, examples, strict=True)
        if members
    ]
    answered: dict[int, list[int]] = {}
    for message in recent:
        if not message.handled and message.text not in rows:
            rows[message.text] = len(rows)
            if message.faq_id in served:
                answered.setdefault(message.faq_id, []).append(rows[message.text])
    busiest = sorted(answered, key=lambda id: -len(answered[id]))[:_FAQS]
    landmarks += [Landmark(served[id].question, served[id].key, None, answered[id]) for id in busiest]
    vectors = _vectors(workspace, list(rows))
    return Map(list(rows), _projected(vectors.tobytes(), vectors.shape), landmarks)


@lru_cache(maxsize=1)
def _projected(vectors: bytes, shape: tuple[int, ...]) -> Floats:
    return project(np.frombuffer(vectors, np.float32).reshape(shape), "tsne")


def draw_tree(workspace: Workspace, id: int) -> Tree:
    """Cluster the texts of a proposal with Ward's method."""
    with workspace.db.reading() as connection:
        members = proposals.load_members(connection, proposals.get(connection, id).id, _LEAVES)
    texts = [member.text for member in members]
    linkage = ward_linkage(_vectors(workspace, texts)) if len(texts) > 1 else np.zeros((0, 4))
    return Tree(texts, linkage, float(linkage[-2:, 2].mean()) if len(texts) > 2 else None)


def alike(workspace: Workspace, id: int, count: int) -> list[tuple[int, str]]:
    """Return the id and title of the open proposals whose titles are nearest to this one's, by cosine."""
    with workspace.db.reading() as connection:
        own = proposals.get(connection, id)
        others = [row for row in proposals.ranked(connection, "open", limit=_COMPARED) if row.id != id]
    vectors = _vectors(workspace, [row.title for row in [own, *others]])
    nearest = np.argsort(-(vectors[1:] @ vectors[0]), kind="stable")[:count]
    return [(others[row].id, others[row].title) for row in nearest.tolist()]


def _vectors(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    return workspace.refresher.embedder().vectors([normalise(text) for text in texts])
