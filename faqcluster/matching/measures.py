"""How well labelled messages were routed."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from faqcluster.matching.folds import folds
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.scores import CANDIDATES, Routes
from faqcluster.matching.wordings import Wordings
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Ints, Mask

_LISTED = 10
_CURVE = (0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_FOLDS = 5


@dataclass(frozen=True)
class Measures:
    accuracy: float
    """Answerable messages whose first candidate is the right FAQ."""
    right: float
    """Answerable messages that get the right direct answer."""
    wrong: float
    """Wrong direct answers, as a share of all direct answers."""
    reached: float
    """Answerable messages that get the right answer, or a clarification that offers it."""
    oos_handed_over: float
    """Unanswerable messages that are handed over."""
    curve: list[tuple[float, float, float]]
    """(confidence, right, wrong), if all that is at least so confident were answered."""
    weakest: list[tuple[int, float, int]]
    """(FAQ, share of its messages that get the right answer, their number)."""
    confused: list[tuple[int, int, int]]
    """(true FAQ, first candidate, messages)."""


def measure(routes: Routes, truth: Ints) -> Measures:
    """`truth` has the id of each message's FAQ, or `NO_FAQ_ID` where none answers it."""
    outcomes, first = np.array(routes.outcomes, str), routes.faqs[:, 0]
    answerable, answered = truth != NO_FAQ_ID, outcomes == "answer"
    correct = answerable & (first == truth)
    right = correct & answered
    offered = (outcomes == "clarify") & (routes.faqs == truth[:, None]).any(1)
    cuts = {level: routes.confidences[:, 0] >= level for level in _CURVE}
    counts, rights = Counter(truth[answerable].tolist()), Counter(truth[right].tolist())
    weak = [(faq, rights[faq] / count, count) for faq, count in counts.items() if rights[faq] < count]
    mistaken = answerable & ~correct & (first > NO_FAQ_ID)
    confusions = Counter(zip(truth[mistaken].tolist(), first[mistaken].tolist(), strict=True))
    return Measures(
        accuracy=_share(correct, answerable),
        right=_share(right, answerable),
        wrong=_share(~correct, answered),
        reached=_share(right | offered, answerable),
        oos_handed_over=_share(outcomes == "handoff", ~answerable),
        curve=[(level, _share(correct & cut, answerable), _share(~correct, cut)) for level, cut in cuts.items()],
        weakest=sorted(weak, key=lambda each: (each[1], -each[2], each[0]))[:_LISTED],
        confused=[(true, given, count) for (true, given), count in confusions.most_common(_LISTED)],
    )


def _share(part: Mask, whole: Mask) -> float:
    return float(part[whole].mean()) if whole.any() else 0.0


def cross_validate(wordings: Wordings, max_wrong: float, plain: bool = False) -> tuple[Routes, Ints]:
    """Route each wording with a matcher that has not seen it. An FAQ's only wording cannot be tried."""
    parts = [Routes([], np.zeros((0, CANDIDATES), np.int64), np.zeros((0, CANDIDATES)), [])]
    truth = [np.zeros(0, np.int64)]
    for held, _ in folds(wordings, _FOLDS, whole_faqs=False):
        trial = wordings.take(np.flatnonzero(held))
        matcher = Matcher.fit(wordings.take(np.flatnonzero(~held)), plain=plain)
        parts.append(
            matcher.decide(matcher.score(trial.texts, trial.vectors, trial.tags_by_row(), None), None, max_wrong)
        )
        truth.append(trial.faqs)
    routes = Routes(
        [outcome for part in parts for outcome in part.outcomes],
        np.concatenate([part.faqs for part in parts]),
        np.concatenate([part.confidences for part in parts]),
        [reason for part in parts for reason in part.reasons],
    )
    return routes, np.concatenate(truth)
