"""Where a bot's traffic gathers.

A message that is far more like other users' messages than like its FAQ belongs to a topic of their own. Its score alone
cannot show that, when the topic is nearly the FAQ's twin.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faqcluster.matching.centroids import Metric
from faqcluster.matching.packing import pack, unpack
from faqcluster.matching.spelling import Spelling
from faqcluster.text.normalising import bare
from faqcluster.vectors import Floats, Vectors, unit

_SIGNATURE = b"faqcluster crowds 1\n"
_MOST_TEXTS = 5000
_FEWEST_TEXTS = 100
"""So each crowd blends at least six senders, and is no one's own vector."""
_CROWDS = 384
_SIZE = 0.6
"""Of a crowd, times the root of the number of texts."""
_SAME_WORDS = 0.8
_SHARPNESS = 7.0


@dataclass(frozen=True)
class Crowds:
    """It keeps the metric that it was made in, so it stays valid when the FAQs change."""

    metric: Metric
    directions: Vectors
    lengths: Vectors
    """Of each crowd's mean: the more alike its messages, the longer."""
    texts: int
    usual: float
    """The closeness of a message that an FAQ answers."""

    @classmethod
    def fit(
        cls, texts: Sequence[str], vectors: Vectors, answerable: Floats, metric: Metric, spelling: Spelling
    ) -> "Crowds | None":
        """`answerable` is each message's chance to be so. None if the texts are too few."""
        rows = np.random.default_rng(0).permutation(len(texts))[:_MOST_TEXTS]
        # One question in many spellings would be a crowd all by itself, and the most asked would be the most doubted.
        spellings = spelling.encode([bare(texts[row]) for row in rows.tolist()])
        distinct = rows[np.tril(spellings @ spellings.T > _SAME_WORDS, -1).sum(1) == 0]
        if len(distinct) < _FEWEST_TEXTS:
            return None
        points, size = metric.whitened(metric.centred(vectors[distinct])), int(_SIZE * len(distinct) ** 0.5)
        means = points[np.argpartition(-points[:_CROWDS] @ points.T, size)[:, :size]].mean(1)
        crowds = cls(metric, unit(means), np.linalg.norm(means, axis=1), len(distinct), 0.0)
        crowding, _ = crowds.around(vectors[rows])
        return replace(crowds, usual=float(np.average(crowding, weights=answerable[rows] + 1e-9)))

    def around(self, vectors: Vectors) -> tuple[Vectors, Vectors]:
        """Each message's mean cosine to the crowds around it, less the usual one; and the direction of those crowds."""
        points = self.metric.whitened(self.metric.centred(vectors))
        nearness = np.exp(_SHARPNESS * (points @ self.directions.T))
        means = (nearness * self.lengths / nearness.sum(1, keepdims=True)) @ self.directions
        return np.vecdot(points, means) - self.usual, unit(means)

    def dumps(self) -> bytes:
        return pack(self, _SIGNATURE)

    @classmethod
    def loads(cls, data: bytes) -> "Crowds":
        """Raises ValueError for another version's format."""
        return unpack(data, _SIGNATURE, [cls, Metric])
