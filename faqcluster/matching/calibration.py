"""Correcting the priors by a bot's own examples, and seeing how sure the bot is of its traffic.

Both use cross-validation, since a matcher is always sure of the examples that it has learnt.
"""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.matching.confidence import Calibration, chances
from faqcluster.matching.examples import PADDING, Examples, Kind, Wordings, is_from_customer
from faqcluster.matching.matcher import Encode, Matcher
from faqcluster.matching.routes import Finding, Scores
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.vectors import Floats, Ints, Vectors, spaced

MOST_TRAFFIC = 3_000
"""So many recent texts stand for the traffic. Every reply is compared with them."""
_FOLDS = 4
_ROWS_IN_ALL_FOLDS = 2400
"""A larger bot is tried on fewer folds, down to one, which then holds out plenty."""
_OFFSETS = np.linspace(-4, 4, 81)
_PRIOR_SPREAD = 0.5
"""The standard deviation of the offset among bots."""
_CAUTION = 0.1
"""The budget is kept for the offset at this quantile of its posterior."""
_DENIALS_TO_HALVE_THE_MARGIN = 300
"""Clicks on "none of these" show where the FAQs end. The more there are, the fewer surprises are left."""
_NEARLY_ANSWERED, _SUREST_SHARE = 0.75, 0.25
"""The offset decides what is answered, so it is fitted on the examples from this confidence on, or on the surest.

A bot can be too sure of its best matches and too unsure of the rest, and the two would cancel out.
"""
_CARELESS, _ADMINS_SLIP = 0.15, 0.02
_QUANTILES = 200
_MOST_JUDGED = 4000


@dataclass(frozen=True)
class Traffic:
    """Recent messages: distinct normalised texts, from as many senders."""

    texts: Sequence[str]
    vectors: Vectors
    tags: Sequence[Tags]

    @classmethod
    def sample(cls, recent: Mapping[str, Tags], wordings: Wordings, encode: Encode) -> "Traffic":
        """Wordings that were sent as messages, as by a menu's buttons, are left out. They would flatter the FAQs."""
        own = set(wordings.texts)
        texts = [text for text in recent if text not in own]
        texts = [texts[row] for row in spaced(len(texts), MOST_TRAFFIC).tolist()]
        return cls(texts, encode(texts), [recent[text] for text in texts])


@dataclass(frozen=True)
class HeldOut:
    """Scores from matchers that had not learnt the texts."""

    rows: Ints
    """The examples that were tried."""
    examples: Scores
    traffic: Scores


def held_out(
    whole: Matcher, fit: Callable[[Examples], Matcher], learnt: Examples, traffic: Traffic, *, every_fold: bool = False
) -> HeldOut:
    """`fit` makes a matcher like `whole` from some of the learnt examples."""
    of_examples, of_traffic = _folds(learnt.texts), _folds(traffic.texts)
    count = _FOLDS if every_fold or not len(learnt) else _ROWS_IN_ALL_FOLDS // max(1, len(whole.index.texts))
    tried, examples, messages = [], [], []
    for fold in range(min(_FOLDS, max(1, count))):
        rows, others = np.flatnonzero(of_examples == fold), np.flatnonzero(of_traffic == fold).tolist()
        matcher = fit(learnt.take(of_examples != fold)) if len(rows) else whole
        trial = learnt.take(rows := rows[spaced(len(rows), _MOST_JUDGED)])
        tried.append(rows)
        examples.append(matcher.score(trial.texts, trial.vectors, trial.tags, None))
        texts, tags = [traffic.texts[row] for row in others], [traffic.tags[row] for row in others]
        messages.append(matcher.score(texts, traffic.vectors[others], tags, None))
    return HeldOut(np.concatenate(tried), Scores.joined(examples), Scores.joined(messages))


def _folds(texts: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(text.encode(errors="replace")) % _FOLDS for text in texts], np.int64)


def calibrate(found: HeldOut, learnt: Examples, doubted: Collection[int] = ()) -> Calibration:
    """The errors of `doubted` FAQs are dealt with where they are, and so do not count against the others."""
    judged = learnt.take(found.rows)
    first = found.examples.faqs[:, 0]
    usable = (found.examples.findings < Finding.EXACT) & (first <= judged.newest_faq) & ~np.isin(first, list(doubted))
    usable &= judged.kinds != Kind.UNHELPFUL  # Without the thumbs that were not given, these say nothing of a rate.
    hopes = chances(found.examples.logits)[:, 0]
    usable &= hopes >= min(_NEARLY_ANSWERED, np.quantile(hopes[usable], 1 - _SUREST_SHARE) if usable.any() else 1)
    evidence, by_customer = _log_likelihoods(found.examples.take(usable), judged.take(usable))
    # Customers who find nothing that fits often just leave, so their clicks alone can never vouch for the priors.
    (by_all, _), (by_admins, low) = _posterior(evidence.sum(1)), _posterior(evidence[:, ~by_customer].sum(1))
    denials = np.count_nonzero(learnt.kinds == Kind.NONE_OF_THESE)
    margin = (by_admins - low) / (1 + denials / _DENIALS_TO_HALVE_THE_MARGIN)
    offset, cautious = float(min(by_all, max(by_admins, 0))), min(by_all, by_admins - margin)

    # Exact wordings are left out, so that they cannot pay for wrong answers to other messages.
    logits = found.traffic.logits[found.traffic.findings <= Finding.REREAD]
    levels, risks = chances(logits + offset)[:, 0], 1 - chances(logits + cautious)[:, 0]
    rows = np.argsort(-levels, kind="stable")[spaced(len(levels), _QUANTILES)]
    of_risks, of_levels = (tuple(each[rows].round(4).tolist()) for each in (risks, levels))
    return Calibration(offset, len(levels), of_risks, of_levels, int((~is_from_customer(learnt.kinds)).sum()))


def _log_likelihoods(scores: Scores, judged: Examples) -> tuple[Floats, np.ndarray]:
    """Of what was said about each example under each offset, of shape (offsets, examples); and who is a customer."""
    by_customer = is_from_customer(judged.kinds)
    named = scores.faqs == judged.faqs[:, None]
    offered = (scores.faqs[:, :, None] == judged.offered[:, None]).any(2) & (scores.faqs != PADDING)
    is_denial = (judged.kinds == Kind.WRONG) | (judged.faqs == NO_FAQ_ID) | ~named.any(1)
    denied = np.where((judged.kinds == Kind.NONE_OF_THESE)[:, None], offered, True)
    concerned = np.where((judged.kinds == Kind.WRONG)[:, None] | ~is_denial[:, None], named, denied)
    mass = (chances(scores.logits + _OFFSETS[:, None, None]) * concerned).sum(2)
    noise = np.where(by_customer, _CARELESS, _ADMINS_SLIP)
    likelihoods = (1 - noise) * np.where(is_denial, 1 - mass, mass) + noise / 3
    return np.log(likelihoods) * np.minimum(1, 3 * judged.trust), by_customer


def _posterior(log_likelihoods: Floats) -> Floats:
    """The likeliest offset, and a cautious one."""
    log_density = log_likelihoods - 0.5 * (_OFFSETS / _PRIOR_SPREAD) ** 2
    below = np.exp(log_density - log_density.max()).cumsum()
    return _OFFSETS[[log_density.argmax(), below.searchsorted(_CAUTION * below[-1])]].round(2)
