"""What unlabelled traffic tells about a message, and about each FAQ.

A missing topic that is nearly an FAQ's twin scores like an answerable one. The traffic gives it away: such a message is
far more like its neighbours than like the FAQ, while the FAQ's own neighbours lie elsewhere.
"""

import numpy as np

from faqcluster.vectors import Floats, Ints, Vectors, slices, unit

FOR_FAQ = ("FAQ density", "FAQ local centroid", "popularity", "typical closeness")

_NEIGHBOURS = 10
_SAME_TEXT = 0.995
_BLOCK = 500


class LocalDensity:
    """The nearest neighbours among recent messages, which are given both `centred` and `whitened`."""

    def __init__(self, centred: Vectors, whitened: Vectors) -> None:
        self._centred, self._whitened = centred, whitened

    def __bool__(self) -> bool:
        return len(self._centred) > 2 * _NEIGHBOURS

    def around(self, whitened: Vectors) -> tuple[Vectors, Vectors]:
        """The centred direction of each point's neighbours, and their mean cosine to it."""
        return self._around(whitened @ self._whitened.T, self._centred)

    def of_faqs(self, centroids: Vectors) -> Vectors:
        """The values of `FOR_FAQ` for each centroid, of shape (centroids, 4).

        They are the same two measures as for a message, the log of the FAQ's share of the traffic beside an even one,
        and the mean cosine of all the traffic to its nearest centroid.
        """
        found = np.zeros((len(centroids), len(FOR_FAQ)), np.float32)
        if not self or not len(centroids):
            return found
        best, nearest = np.full(len(self._whitened), -1.0), np.zeros(len(self._whitened), np.int64)
        for part in slices(len(centroids), _BLOCK):
            cosines = centroids[part] @ self._whitened.T
            nearest = np.where(cosines.max(0) > best, part.start + cosines.argmax(0), nearest)
            best = np.maximum(best, cosines.max(0))
            local, found[part, 0] = self._around(cosines, self._whitened)
            found[part, 1] = np.vecdot(local, centroids[part])
        found[:, 2] = log_shares(np.bincount(nearest, minlength=len(found)))
        found[:, 3] = best.mean()
        return found

    def _around(self, cosines: Vectors, points: Vectors) -> tuple[Vectors, Vectors]:
        cosines[cosines > _SAME_TEXT] = 0  # A text is not its own neighbour, however often it was sent.
        columns = cosines.argpartition(-_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
        nearest = np.maximum(cosines[np.arange(len(cosines))[:, None], columns], 0)
        return unit((nearest[:, None] ** 3 @ points[columns])[:, 0]), nearest.mean(1)


def log_shares(counts: Floats | Ints, smoothing: float = 1) -> Floats:
    """The log of each count beside their mean. Small counts say little, and so give values near zero."""
    return np.log((counts + smoothing) / (counts.sum() / max(1, len(counts)) + smoothing))
