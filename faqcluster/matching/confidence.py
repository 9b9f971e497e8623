"""From evidence to two log-odds: that some FAQ answers the message, and, if one does, that it is the first."""

from dataclasses import dataclass

import numpy as np

from faqcluster.arrays import Floats, Mask

TEMPERATURE = 0.1

_PRIOR = np.array([[-3.0, 3.0, 2.0, 2.0, 2.0], [-0.5, 1.0, 10.0, 0.0, 0.0]])
_PLAIN_PRIOR = np.array([[-6.0, 10.0, 8.0, 0.0, 0.0], [-1.0, 2.0, 25.0, 0.0, 0.0]])
_FIRMNESS = np.array([2.0, 0.5, 0.5, 0.5, 0.5])


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def logit(share: float) -> float:
    return float(np.log(share / (1 - share)))


def logistic(features: Floats, targets: Mask, prior: Floats, firmness: Floats, offset: Floats | float = 0) -> Floats:
    """Logistic regression whose weights are drawn to `prior`, so that little data moves them little."""
    weights = prior.copy()
    for _ in range(30):
        chances = sigmoid(features @ weights + offset)
        gradient = features.T @ (chances - targets) + firmness * (weights - prior)
        curvature = (features.T * np.maximum(chances * (1 - chances), 0.02)) @ features + np.diag(firmness)
        weights -= np.linalg.solve(curvature, gradient)
    return weights


def features(evidence: Floats) -> Floats:
    rival = np.maximum(np.maximum(evidence[:, 1], evidence[:, 3]), 0)
    return np.array([np.ones(len(evidence)), evidence[:, 0], evidence[:, 0] - rival, evidence[:, 4], evidence[:, 5]]).T


@dataclass(frozen=True)
class Confidence:
    weights: Floats

    @classmethod
    def fit(cls, evidence: Floats, answerable: Mask, right: Mask, plain: bool) -> "Confidence":
        prior, table = _PLAIN_PRIOR if plain else _PRIOR, features(evidence)
        balance = np.log((answerable.sum() + 1) / ((~answerable).sum() + 1))
        if not answerable.any():
            return cls(prior)
        return cls(
            np.array(
                [
                    logistic(table, answerable, prior[0], _FIRMNESS, balance),
                    logistic(table[answerable], right[answerable], prior[1], _FIRMNESS),
                ]
            )
        )

    def log_odds(self, evidence: Floats) -> Floats:
        return features(evidence) @ self.weights.T
