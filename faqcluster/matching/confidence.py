"""From a message's scores to two log-odds: that an FAQ answers it, and, if one does, that it is the first candidate.

Both are logistic models, fitted to wordings that were held out and drawn towards priors. The priors are a pooled fit
to about a hundred FAQ lists of many sizes, sampled from public intent data.
"""

from dataclasses import dataclass

import numpy as np

from faqcluster.vectors import Floats, Mask, Vectors

_PRIOR = np.array([[0.1, 3.3, 1.45, 0, 0], [1.8, 0, 1.8, 0.55, 4.9]])
_PLAIN_PRIOR = np.array([[-0.2, 3.7, 4.1, 0, 0], [2.8, 0, 12.7, 1.3, -0.9]])
# Which FAQs happen to have a near twin is luck, so the first model's level mostly stays with its prior.
_FIRMNESS = np.array([[100, 1, 1, 1e6, 1e6], [5, 1e6, 3, 3, 3]])
# Held-out FAQs are harder to refuse than most real messages, which flattens the first model.
_STEEPENING = np.array([[1.15], [1]])
_USUAL_SCORE = 0.55
_OFF_TOPIC = 0.2
"""Of the typical score. Below it, a message is not even about the FAQs' subject."""
_HALF_ON_SUBJECT = 0.33
"""Of the unit."""
_CROWDED = np.array([0.62, 0.48, 4.2, -5.95])
"""Weights of 1, the first log-odds, the score and the crowding, set on many FAQ lists with topics left out."""
_CROWDING_LIMITS = (-0.36, 0.76)
_OWN_CROWD = (0.93, 0.95)
"""The cosine to an FAQ at which a crowd starts to be, and fully is, that FAQ's own, as after an approval."""
_OWN_CROWD_ODDS = 0.5
_TEXTS_TO_TRUST_CROWDS = 150


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def logit(chance: Floats | float) -> Floats:
    return np.log((chance + 1e-9) / (1 - chance + 1e-9))


def logistic(features: Floats, targets: Mask, prior: Floats, firmness: Floats, offset: float = 0) -> Floats:
    """Logistic regression whose weights are drawn to `prior`, so that little data moves them little."""
    weights = prior.copy()
    for _ in range(30):
        chances = sigmoid(features @ weights + offset)
        gradient = features.T @ (chances - targets) + firmness * (weights - prior)
        curvature = (features.T * np.maximum(chances * (1 - chances), 0.02)) @ features + np.diag(firmness)
        weights -= np.linalg.solve(curvature, gradient)
    return weights


def _features(evidence: Floats, unit: float) -> Floats:
    top, rival = evidence.T[:2] / unit
    margin = top - rival
    # Each is about zero for a middling message, so that the first weight is the level alone.
    return np.array([top * 0 + 1, top - 0.7, margin - 0.3, np.log(top + 0.1) + 0.2, margin / (top + 0.1) - 0.4]).T


@dataclass(frozen=True)
class Confidence:
    typical: float
    """The mean score of an answerable message. It depends on the encoder and on how alike the wordings are."""
    unit: float
    """What scores are divided by."""
    weights: Floats
    on_topic: float
    """The share of held-out FAQs' wordings that are not off topic."""

    @classmethod
    def fit(cls, evidence: Floats, answerable: Mask, right: Mask, wordings_per_faq: float, plain: bool) -> "Confidence":
        answered, refused = evidence[answerable, 0], evidence[~answerable, 0]
        # With one wording an FAQ, nothing answerable is held out, and the nearness of other FAQs is the only guide.
        guess = 0.25 + 0.8 * (refused.sum() + 5 * (0.4 if plain else 0.22)) / (len(refused) + 5)
        typical = float(answered.sum() + 10 * guess) / (len(answered) + 10)
        unit = _USUAL_SCORE * (typical / _USUAL_SCORE) ** 0.6 * (min(wordings_per_faq, 50) / 10) ** -0.06
        on_topic = float((refused > _OFF_TOPIC * typical).sum() + 5) / (len(refused) + 5)

        weights, features = (_PLAIN_PRIOR if plain else _PRIOR).copy(), _features(evidence, unit)
        weights[1, 0] -= 0.6 / wordings_per_faq  # a lead over a rival means less where each has one wording
        if len(answered):
            balance = np.log((len(answered) + 1) / (len(refused) + 1))
            weights[0] = logistic(features, answerable, weights[0], _FIRMNESS[0], balance)
            weights[1] = logistic(features[answerable], right[answerable], weights[1], _FIRMNESS[1])
        return cls(typical, float(unit), weights * _STEEPENING, on_topic)

    def log_odds(self, evidence: Floats, likeness: float) -> Floats:
        """Two for each message. The first supposes that half of all messages are answerable."""
        return _features(evidence, self.unit * likeness) @ self.weights.T

    def among_crowds(
        self, log_odds: Floats, top: Floats, crowding: Vectors, kinship: Vectors, texts: int, likeness: float
    ) -> Floats:
        """The first log-odds, among crowds of so many texts. `kinship` is their cosine to the first candidate."""
        level, slope, score, crowd = _CROWDED
        unit = self.unit * likeness
        usual = min(1.0, self.typical / self.unit)  # under a weak encoder, answerable messages score less than the unit
        crowded = (
            level + slope * log_odds + score * (top / unit - usual) + crowd * (crowding / unit).clip(*_CROWDING_LIMITS)
        )
        own = np.interp(kinship, _OWN_CROWD, (0, 1))
        crowded += own * (_OWN_CROWD_ODDS + (log_odds - crowded).clip(0))  # its own crowd never counts against an FAQ
        return log_odds + (crowded - log_odds) * (texts / (texts + _TEXTS_TO_TRUST_CROWDS))

    def off_topic_below(self, likeness: float) -> float:
        return _OFF_TOPIC * self.typical * likeness

    def on_subject(self, evidence: Floats, likeness: float) -> Floats:
        """The chance that a message is about the FAQs' subject at all, which the first model takes for granted."""
        return sigmoid(evidence[:, 0] * (20 / (self.unit * likeness)) - 20 * _HALF_ON_SUBJECT)
