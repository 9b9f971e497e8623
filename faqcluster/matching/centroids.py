"""The first step: the nearest centroid, in a metric learnt from the FAQs."""

from dataclasses import dataclass

import numpy as np

from faqcluster.vectors import Ints, Vectors, means, unit, whitening

_SHRINKAGE = 0.6
_FAQS_TO_TRUST_THE_CENTRE = 5
_WORDINGS_TO_TRUST_THE_SPREAD = 30


@dataclass(frozen=True)
class Metric:
    centre: Vectors
    """What all the FAQs have in common, and so tells none from another."""
    whitening: Vectors
    """Shrinks the directions in which the wordings of one FAQ differ."""

    @classmethod
    def fit(cls, vectors: Vectors, starts: Ints) -> "Metric":
        """With few FAQs, or one wording each, this falls back smoothly to the plain cosine."""
        centroids = means(vectors, starts)
        centre = centroids.sum(0) / (len(centroids) + _FAQS_TO_TRUST_THE_CENTRE)
        residuals = vectors - centroids.repeat(np.diff(starts), axis=0)
        freedom = len(vectors) - len(centroids)
        strength = _SHRINKAGE * freedom / (freedom + _WORDINGS_TO_TRUST_THE_SPREAD)
        return cls(centre, whitening(residuals, strength))

    def centred(self, vectors: Vectors) -> Vectors:
        return unit(vectors - self.centre)

    def whitened(self, centred: Vectors) -> Vectors:
        return unit(centred @ self.whitening)
