"""How well labelled messages were routed."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from faqcluster.matching.confidence import Calibration
from faqcluster.matching.examples import Wordings
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.routes import CANDIDATES, Routes
from faqcluster.records import NO_FAQ_ID
from faqcluster.results import Evaluation
from faqcluster.vectors import Ints, Mask, Vectors

_LISTED = 10
_CURVE = (0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_FOLDS = 5


def measure(routes: Routes, truth: Ints, keys: Mapping[int, str]) -> Evaluation:
    """`truth`, of shape (messages,), has each message's FAQ id or `NO_FAQ_ID`. `keys` names the FAQs by their ids."""
    outcomes, first = np.array(routes.outcomes, str), routes.faqs[:, 0]
    answerable, answered = truth != NO_FAQ_ID, outcomes == "answer"
    correct = answerable & (first == truth)
    right = correct & answered
    offered = (outcomes == "clarify") & (routes.faqs == truth[:, None]).any(1)
    cuts = {level: routes.confidences[:, 0] >= level for level in _CURVE}
    counts, rights = Counter(truth[answerable].tolist()), Counter(truth[right].tolist())
    weak = [(faq, rights[faq] / count, count) for faq, count in counts.items() if rights[faq] < count]
    weak.sort(key=lambda each: (each[1], -each[2], each[0]))
    mistaken = answerable & ~correct & (first > NO_FAQ_ID)
    confusions = Counter(zip(truth[mistaken].tolist(), first[mistaken].tolist(), strict=True))
    return Evaluation(
        messages=len(truth),
        accuracy=_share(correct, answerable),
        right=_share(right, answerable),
        wrong=_share(~correct, answered),
        reached=_share(right | offered, answerable),
        oos_handed_over=None if answerable.all() else _share(outcomes == "handoff", ~answerable),
        curve=[
            {"confidence": level, "right": _share(correct & cut, answerable), "wrong": _share(~correct, cut)}
            for level, cut in cuts.items()
        ],
        weakest=[{"faq": keys[faq], "right": share, "messages": count} for faq, share, count in weak[:_LISTED]],
        confused=[
            {"faq": keys[true], "taken_for": keys[given], "messages": count}
            for (true, given), count in confusions.most_common(_LISTED)
        ],
    )


def _share(part: Mask, whole: Mask) -> float:
    return float(part[whole].mean()) if whole.any() else 0.0


def _places(wordings: Wordings) -> tuple[Ints, Ints, Ints]:
    """For each wording: the place of its FAQ among the FAQs, its own among the FAQ's wordings, and their number.

    The order looks random, but depends on the texts alone.
    """
    lots = np.array([zlib.crc32(text.encode(errors="replace")) for text in wordings.texts], np.int64)
    order = np.lexsort((lots, wordings.faqs))
    _, starts, sizes = np.unique(wordings.faqs[order], return_index=True, return_counts=True)
    faq_places = lots[order][starts].argsort(kind="stable").argsort()
    back = order.argsort()
    within = np.arange(len(order)) - starts.repeat(sizes)
    return faq_places.repeat(sizes)[back], within[back], sizes.repeat(sizes)[back]


def folds(wordings: Wordings, count: int) -> Iterator[Mask]:
    """Masks of the wordings that are held out. An FAQ's only wording never is."""
    faq, within, size = _places(wordings)
    for fold in range(count):
        if (held := ((within + faq) % count == fold) & (size > 1)).any():
            yield held


def cross_validate(
    wordings: Wordings, max_wrong: float, plain: bool = False, origin: Vectors | float = 0
) -> tuple[Routes, Ints]:
    """Route each wording with a matcher that has not seen it. An FAQ's only wording cannot be tried."""
    parts = [Routes([], np.zeros((0, CANDIDATES), np.int64), np.zeros((0, CANDIDATES)), [])]
    truth = [np.zeros(0, np.int64)]
    for held in folds(wordings, _FOLDS):
        trial = wordings.take(np.flatnonzero(held))
        matcher = Matcher(Index.fit(wordings.take(np.flatnonzero(~held)), origin=origin, plain=plain))
        scores = matcher.score(trial.texts, trial.vectors, trial.tags_by_row(), None)
        parts.append(matcher.decide(scores, Calibration(), max_wrong))
        truth.append(trial.faqs)
    routes = Routes(
        [outcome for part in parts for outcome in part.outcomes],
        np.concatenate([part.faqs for part in parts]),
        np.concatenate([part.confidences for part in parts]),
        [reason for part in parts for reason in part.reasons],
    )
    return routes, np.concatenate(truth)
