"""The map of messages, and a proposal's dendrogram. Each is computed on a bounded sample."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from faqcluster.clustering.ward import ward_linkage
from faqcluster.plots.scatter import project
from faqcluster.store import browsing, proposals, runs
from faqcluster.text.fingerprints import text_id
from faqcluster.vectors import Floats
from faqcluster.workflows.workspace import Workspace

_MESSAGES, _FAQS, _PROPOSALS, _EXAMPLES = 600, 40, 25, 10
"""The map shows this many recent messages, FAQs and proposals, and adds this many examples of each proposal."""
_LEAVES = 300
"""A dendrogram has at most this many leaves."""


@dataclass(slots=True)
class Landmark:
    """An FAQ or a proposal that is labelled on the map."""

    title: str
    faq: str | None
    proposal: int | None
    rows: list[int]
    """The positions of its texts in `Map.texts`."""
    medoid: int
    """The position of the one that lies most centrally among them, where its mark stands."""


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
        ids = [row.id for row in waiting]
        examples = proposals.examples(connection, ids, _EXAMPLES)
        members = proposals.text_ids(connection, ids)
    served = workspace.refresher.current().faqs

    asked = [message for message in recent if not message.handled]
    texts = {text_id(text): text for text in [*(t for id in ids for t in examples[id]), *(m.text for m in asked)]}
    free = {id: row for row, id in enumerate(texts)}
    groups: list[tuple[str, str | None, int | None, list[int]]] = [
        (row.title, None, row.id, [free.pop(id) for id in members[row.id] if id in free]) for row in waiting
    ]
    answered: dict[int, list[int]] = {}
    for message in asked:
        if message.faq_id in served and (id := text_id(message.text)) in free:
            answered.setdefault(message.faq_id, []).append(free.pop(id))
    busiest = sorted(answered, key=lambda id: -len(answered[id]))[:_FAQS]
    groups += [(served[id].question, served[id].key, None, answered[id]) for id in busiest]

    vectors = workspace.vectors(list(texts.values()))
    points = _projected(vectors.tobytes(), vectors.shape)
    landmarks = [Landmark(*group, _medoid(points, group[-1])) for group in groups if group[-1]]
    return Map(list(texts.values()), points, landmarks)


def _medoid(points: Floats, rows: list[int]) -> int:
    """A mean or a median could fall between two islands, among another topic's messages."""
    return rows[int(np.linalg.norm(points[rows, None] - points[rows], axis=2).sum(axis=1).argmin())]


@lru_cache(maxsize=1)
def _projected(vectors: bytes, shape: tuple[int, ...]) -> Floats:
    return project(np.frombuffer(vectors, np.float32).reshape(shape), "tsne")


def draw_tree(workspace: Workspace, id: int) -> Tree:
    """Cluster the texts of a proposal with Ward's method."""
    with workspace.db.reading() as connection:
        members = proposals.load_members(connection, proposals.get(connection, id).id, _LEAVES)
    texts = [member.text for member in members]
    linkage = ward_linkage(workspace.vectors(texts)) if len(texts) > 1 else np.zeros((0, 4))
    return Tree(texts, linkage, float(linkage[-2:, 2].mean()) if len(texts) > 2 else None)
