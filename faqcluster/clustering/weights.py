"""The weights of the three logistic models, as `python -m benchmarks.fit_proposals` prints them."""

from collections.abc import Mapping

Weights = Mapping[str, tuple[float, float]]
"""Each feature's weight in much traffic, and in little."""

COVERED: Weights = {
    "intercept": (-1.57, -3.87),
    "confidence": (0.99, 0.62),
    "few wordings": (2.72, 1.81),
    "votes": (0.77, 1.52),
    "nearest FAQ": (2.56, 4.02),
    "wordings": (0.31, 1.01),
    "people": (-0.49, 0.49),
}
SAME: Weights = {
    "intercept": (-4.67, -4.22),
    "smoothed cosine": (2.23, 2.8),
    "similarity": (5.54, 6.03),
    "crowding": (-5.07, -11.39),
    "topics' cohesion": (-2.44, -4.5),
    "larger than topics": (-3.17, 4.19),
    "one covered": (-2.7, -3.71),
    "both rare gaps": (1.64, 0.55),
    "both rewordings": (-0.33, -1.31),
    "tighter": (3.16, 6.64),
    "both repeated": (3.22, 0.79),
}
WHOLE: Weights = {
    "intercept": (-2.65, -6.65),
    "inner links": (4.39, 3.92),
    "smoothed cohesion": (2.96, 6.67),
    "cohesion": (4.68, -1.43),
    "topics' cohesion": (-7.6, -3.69),
    "covered": (-4.82, -2.89),
    "far from FAQs": (-3.85, -2.13),
    "part of a larger gap": (-3.74, -4.97),
    "unusually small": (-0.4, -1.94),
    "people": (-0.23, 1.23),
    "no FAQs": (-0.4, -0.26),
}
