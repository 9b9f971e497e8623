"""The first step: the nearest centroid, in a metric learnt from the FAQs."""

from dataclasses import dataclass

import numpy as np

from faqcluster.vectors import Ints, Vectors, unit, whitening

_SHRINKAGE = 0.6
_FAQS_TO_TRUST_THE_CENTRE = 5
_EXAMPLES_TO_TRUST_THE_SPREAD = 30

UNRELATED_TEXTS = (
    *("the river froze in january", "who painted this portrait?", "add two eggs and stir", "my knee hurts when i run"),
    *("jupiter has many moons", "the train leaves at noon", "why do cats purr?", "she plays the violin well"),
    *("prime numbers never end", "our team lost the final", "plant the bulbs in autumn", "is latin hard to learn?"),
    *("the senate passed the law", "copper conducts heat", "what a lovely wedding", "the engine will not start"),
)
"""Model-written. Their mean vector shows what an encoder gives to any text at all, which is much for some models."""


@dataclass(frozen=True)
class Metric:
    centre: Vectors
    """What all the FAQs have in common, and so tells none from another."""
    whitening: Vectors
    """Shrinks the directions in which the examples of one FAQ differ."""

    @classmethod
    def fit(cls, vectors: Vectors, starts: Ints, trust: Vectors, origin: Vectors | float = 0) -> "Metric":
        """`starts` (FAQs,) has the first row of each FAQ in `vectors` (examples, width) and `trust` (examples,).

        With few FAQs, or one wording each, this falls back smoothly to the cosine around `origin`.
        """
        sums = np.add.reduceat(vectors * trust[:, None], starts)
        centroids = sums / np.add.reduceat(trust, starts)[:, None]
        centre = (centroids.sum(0) + _FAQS_TO_TRUST_THE_CENTRE * origin) / (len(starts) + _FAQS_TO_TRUST_THE_CENTRE)
        residuals = vectors - centroids.repeat(np.diff(starts, append=len(vectors)), axis=0)
        residuals *= np.sqrt(trust)[:, None]
        freedom = max(0.0, float(trust.sum()) - len(starts))
        strength = _SHRINKAGE * freedom / (freedom + _EXAMPLES_TO_TRUST_THE_SPREAD)
        return cls(centre, whitening(np.asarray(residuals, np.float32), strength))

    def centred(self, vectors: Vectors) -> Vectors:
        """Unit vectors around the centre. The zero vector of an unreadable text stays zero."""
        return unit(vectors - self.centre * vectors.any(axis=1, keepdims=True))

    def whitened(self, centred: Vectors) -> Vectors:
        return unit(centred @ self.whitening)
