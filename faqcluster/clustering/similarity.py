"""The one rule for whether two sets of texts are about the same topic."""

from dataclasses import dataclass

import numpy as np

from faqcluster.clustering.space import sums
from faqcluster.vectors import Floats, Ints, Mask, Vectors

SAME_TOPIC = 0.85
"""Two sets of texts are one topic from this similarity on. For two single texts it means that they are paraphrases."""
RELATED = 0.6
"""Below this similarity, two sets of texts have nothing to do with each other."""

_PARAPHRASE_COSINE = 0.8
"""The cosine that is assumed between the texts of a set until it has a few pairs to measure."""
_LOOSEST = 0.3


@dataclass(frozen=True, slots=True)
class Centres:
    """Sets of texts, each known only by the mean of its unit vectors and by their number."""

    means: Vectors
    counts: Floats

    @classmethod
    def of(cls, vectors: Vectors, labels: Ints, count: int = 0) -> "Centres":
        """The sets with each label from 0 to the largest, and at least `count`. Rows labelled -1 are in none."""
        counts = np.bincount(labels + 1, minlength=count + 1)[1:].astype(np.float64)
        totals = np.zeros((len(counts), vectors.shape[1]), np.float32)
        totals[: labels.max(initial=-1) + 1] = sums(vectors, labels + 1)[1:]
        return cls(np.divide(totals, counts.clip(1)[:, None], dtype=np.float32), counts)

    @classmethod
    def of_each(cls, vectors: Vectors) -> "Centres":
        """Each text as a set of its own."""
        return cls(vectors, np.ones(len(vectors)))

    @classmethod
    def of_rows(cls, vectors: Vectors, sets: list[Ints]) -> "Centres":
        """A set for each list of rows. The sets may overlap."""
        means = np.array([vectors[rows].sum(axis=0) / max(1, len(rows)) for rows in sets], np.float32)
        return cls(means.reshape(len(sets), vectors.shape[1]), np.array([len(rows) for rows in sets], np.float64))

    def take(self, sets: Ints | Mask) -> "Centres":
        return Centres(self.means[sets], self.counts[sets])

    def joined(self, labels: Ints) -> "Centres":
        """The unions of the sets that share a label."""
        counts = np.bincount(labels, self.counts).astype(np.float64)
        return Centres(sums(self.means, labels, self.counts / counts.clip(1)[labels]), counts)

    def directions(self, common: Vectors) -> Vectors:
        """A row for each set, such that the dot product of two rows is the similarity of their sets.

        The similarity is the mean cosine between the two sets' texts, relative to that within each set (Spearman's
        correction for attenuation). Two samples of one topic get about 1, however small, large or loose they are.
        `common` (d,) is what all texts share, and is taken out first.
        """
        scales = (self.counts > 0) / np.sqrt(self.cohesion(common).clip(_LOOSEST) * self._squared_lengths(common))
        return (self.means - common) * scales[:, None].astype(np.float32)

    def cohesion(self, common: Vectors) -> Floats:
        """The mean cosine between two texts of each set, once `common` is taken out."""
        centred, counts = self.means - common, self.counts
        pair_products = counts**2 * np.vecdot(centred, centred) / self._squared_lengths(common) - counts
        return (pair_products + 2 * _PARAPHRASE_COSINE) / (counts * (counts - 1) + 2)

    def _squared_lengths(self, common: Vectors) -> Vectors:
        """The mean squared length of each set's vectors, once `common` is taken out."""
        return (1 - 2 * self.means @ common + common @ common).clip(1e-6)
