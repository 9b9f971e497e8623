"""The words that set each group of texts apart: class-based TF-IDF."""

import math
from collections import Counter
from collections.abc import Sequence

from faqcluster.text.normalising import words
from faqcluster.text.redaction import PLACEHOLDER


def public_words(text: str) -> list[str]:
    """The words of a text, without the placeholders that redaction left."""
    return words(PLACEHOLDER.sub(" ", text).lower())


def keywords(groups: Sequence[Sequence[str]], count: int = 6) -> list[list[str]]:
    """For each group of texts, up to `count` words that are common in it and rare in the others, the best first."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    # A word counts once a text, so that one rambling text cannot name its group.
    tallies = [Counter(word for text in texts for word in set(public_words(text))) for texts in groups]
    spread: dict[str, float] = {}
    for texts, tally in zip(groups, tallies, strict=True):
        for word, uses in tally.items():
            spread[word] = spread.get(word, 0) + uses / len(texts)

    def telling(word: str) -> bool:
        stem = word.partition("'")[0]
        filler = stem in ENGLISH_STOP_WORDS or stem in _FILLERS or word.endswith("n't")
        return not filler and not (word.isascii() and len(word) < 2) and sum(map(str.isdigit, word)) < 4

    found = []
    for texts, tally in zip(groups, tallies, strict=True):
        least = 2 if len(texts) > 2 else 1  # a word that only one person used may be their name
        scores = {
            word: uses * math.log(1 + len(groups) / spread[word])
            for word, uses in tally.items()
            if uses >= least and telling(word)
        }
        found.append(sorted(scores, key=lambda word: (-scores[word], word))[:count])
    return found


_FILLERS = frozenset(
    {"did", "does", "got", "hello", "hey", "hi", "im", "just", "know", "like", "need", "said", "tell", "thanks", "want"}
)
"""What scikit-learn's list lacks for chat."""
