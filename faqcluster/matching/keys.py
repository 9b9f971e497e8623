"""An FAQ's key as one more example of it.

A key such as `lost_or_stolen_card` names the topic without the details that any one question has. To a bot with one
question an FAQ, it is worth as much as a second question.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from faqcluster.matching.examples import Wordings
from faqcluster.matching.matcher import Encode
from faqcluster.records import NO_FAQ_ID
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors, members, unit

_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PREFIXES = frozenset({"ask", "faq", "faqs", "intent", "kb", "q", "qna", "question", "utter"})
_RELATED = 0.15
"""A key with a lower cosine to its FAQ's wordings is a code, or was left over from another question."""


def in_words(key: str) -> str:
    """The normalised words of a key, without prefixes and numbers: "faq/ask_openingHours_2" gives "opening hours"."""
    words = normalise(_SEPARATOR.sub(" ", key.replace("'", ""))).split()
    return " ".join(dropwhile(_PREFIXES.__contains__, (word for word in words if not any(map(str.isdigit, word)))))


def with_keys(wordings: Wordings, keys: Mapping[int, str], encode: Encode, origin: Vectors) -> Wordings:
    """The wordings, with those of their FAQs' keys that add something.

    `keys` has the key of every FAQ by its id, and `origin` is the mean vector of unrelated texts.
    """
    worded = {faq: in_words(key) for faq, key in keys.items() if faq != NO_FAQ_ID}
    uses = Counter(worded.values())  # "article_1" and "article_2" say nothing.
    faqs, groups = np.unique(wordings.faqs, return_inverse=True)
    own = {
        faq: rows
        for faq, rows in zip(faqs.tolist(), members(groups), strict=True)
        if (text := worded.get(faq)) and uses[text] == 1
        if not any(_is_made_from(text, wordings.texts[row]) for row in rows.tolist())
    }
    texts = [worded[faq] for faq in own]
    found = Wordings(texts, encode(texts), np.array(list(own), np.int64), wordings.tags)
    means = np.array([wordings.vectors[rows].mean(0) for rows in own.values()]).reshape(found.vectors.shape)
    cosines = np.vecdot(unit(found.vectors - origin), unit(means - origin))
    return replace(wordings, keys=found.take(np.flatnonzero(cosines > _RELATED)))


def _is_made_from(key: str, wording: str) -> bool:
    """A missing key is made from the question's first words, which can mislead: "how long does it take to"."""
    words = in_words(wording)
    return words == key or (words.startswith(key) and key.count(" ") > 2)
