"""The obvious build's routing: the cosine to each FAQ's mean."""

from collections.abc import Sequence

import numpy as np

from faqcluster.vectors import Floats, Vectors, unit

TEXTBOOK_COSINE = 0.7
"""It answers from this cosine on."""


def nearest_mean(wordings: Vectors, keys: Sequence[str], messages: Vectors) -> tuple[np.ndarray, Floats]:
    """The key of each message's nearest FAQ, and its cosine. `keys` has the FAQ of each wording."""
    faqs = np.unique(keys)
    cosines = messages @ unit(np.array([wordings[np.equal(keys, key)].mean(0) for key in faqs])).T
    return faqs[cosines.argmax(1)], cosines.max(1)
