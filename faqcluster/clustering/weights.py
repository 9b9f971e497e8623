"""The weights of the three logistic models, as `python -m benchmarks.fit_proposals` prints them."""

from collections.abc import Mapping

Weights = Mapping[str, tuple[float, float]]
"""Each feature's weight in much traffic, and in little."""

COVERED: Weights = {
    "intercept": (-1.51, -3.82),
    "confidence": (0.99, 0.62),
    "few wordings": (2.73, 1.8),
    "votes": (0.77, 1.52),
    "nearest FAQ": (2.59, 4.02),
    "wordings": (0.34, 1.01),
    "texts": (-0.54, 0.46),
}
SAME: Weights = {
    "intercept": (-4.67, -4.23),
    "smoothed cosine": (2.23, 2.8),
    "similarity": (5.53, 6.04),
    "crowding": (-5.08, -11.39),
    "topics' cohesion": (-2.43, -4.54),
    "larger than topics": (-3.16, 4.06),
    "one covered": (-2.7, -3.71),
    "both rare gaps": (1.65, 0.57),
    "both rewordings": (-0.33, -1.31),
    "tighter": (3.16, 6.68),
    "both repeated": (3.28, 0.79),
}
WHOLE: Weights = {
    "intercept": (-2.82, -6.52),
    "inner links": (4.35, 3.92),
    "smoothed cohesion": (3.09, 6.6),
    "cohesion": (4.68, -1.38),
    "topics' cohesion": (-7.48, -3.71),
    "covered": (-4.9, -2.91),
    "far from FAQs": (-3.81, -2.08),
    "part of a larger gap": (-3.73, -5.0),
    "unusually small": (-0.4, -1.97),
    "people": (-0.22, 1.19),
    "no FAQs": (-0.39, -0.26),
}
