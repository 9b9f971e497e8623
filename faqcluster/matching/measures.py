"""How well labelled messages were routed."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from faqcluster.matching.folds import folds
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.scores import CANDIDATES, Routes
from faqcluster.matching.wordings import Wordings
from faqcluster.records import NO_FAQ_ID
from faqcluster.results import Evaluation
from faqcluster.vectors import Ints, Mask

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
