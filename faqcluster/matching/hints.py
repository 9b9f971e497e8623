"""An FAQ's key and its answer as two more examples of it.

A key such as `lost_or_stolen_card` names the topic without the details that any one question has, and an answer has
words that the question lacks. To a bot with one question an FAQ, they are worth as much as a second question.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from faqcluster.matching.examples import Wordings
from faqcluster.matching.matcher import Encode
from faqcluster.text.normalising import normalise
from faqcluster.text.splitting import opening
from faqcluster.vectors import Vectors, members, slices, unit

_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PREFIXES = frozenset({"ask", "faq", "faqs", "intent", "kb", "q", "qna", "question", "utter"})
_RELATED = 0.15
"""With a lower cosine to the FAQ's wordings, a key is a mere code, and an answer says no more than "Yes, we do."."""
_ALIKE = 0.9
"""What two FAQs have so nearly in common cannot tell them apart: the "article" of `article_7`, or a stock reply."""
_BLOCK = 1000


def in_words(key: str) -> str:
    """The normalised words of a key, without prefixes and numbers: "faq/ask_openingHours_2" gives "opening hours"."""
    words = normalise(_SEPARATOR.sub(" ", key.replace("'", ""))).split()
    return " ".join(dropwhile(_PREFIXES.__contains__, (word for word in words if not any(map(str.isdigit, word)))))


def with_hints(
    wordings: Wordings, keys: Mapping[int, str], answers: Mapping[int, str], encode: Encode, origin: Vectors
) -> Wordings:
    """The wordings, with those of their FAQs' keys and answers that add something.

    `keys` and `answers` are by the FAQ's id. `origin` is the mean vector of unrelated texts.
    """
    faqs, groups = np.unique(wordings.faqs, return_inverse=True)
    own = dict(zip(faqs.tolist(), members(groups), strict=True))

    def telling(texts: Mapping[int, str]) -> Wordings:
        ids = [faq for faq, text in texts.items() if text]
        found = Wordings(forms := [texts[faq] for faq in ids], encode(forms), np.array(ids, np.int64), wordings.tags)
        points = unit(found.vectors - origin)
        means = np.array([wordings.vectors[own[faq]].mean(0) for faq in ids]).reshape(points.shape)
        is_related = np.vecdot(points, unit(means - origin)) > _RELATED
        alike = sum(((points[part] @ points.T > _ALIKE).sum(0) for part in slices(len(points), _BLOCK)), 0)
        return found.take(np.flatnonzero(is_related & (alike == 1)))

    worded = {
        faq: key
        for faq, rows in own.items()
        if (key := in_words(keys.get(faq, ""))) and not _is_made_from(key, (wordings.texts[row] for row in rows))
    }
    openings = {faq: opening(answers[faq]) for faq in own if faq in answers}
    return replace(wordings, keys=telling(worded), answers=telling(openings))


def _is_made_from(key: str, wordings: Iterable[str]) -> bool:
    """A missing key is made from the question's first words, which can mislead: "how long does it take to"."""
    return any(text == key or (text.startswith(key) and key.count(" ") > 2) for text in map(in_words, wordings))
