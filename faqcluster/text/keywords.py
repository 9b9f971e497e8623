"""The words that set each group of texts apart: class-based TF-IDF."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

from faqcluster.text.normalising import words
from faqcluster.text.redaction import PLACEHOLDER


def public_words(text: str) -> list[str]:
    """Return the words of a text, without the placeholders that redaction left."""
    return words(PLACEHOLDER.sub(" ", text).lower())


def keywords(groups: Sequence[Sequence[str]], count: int = 6) -> list[list[str]]:
    """Return for each group up to `count` words that are common in it and rare in the others, the best first."""
    # A word counts once a text, so that one rambling text cannot name its group.
    tallies = [Counter(word for text in texts for word in set(public_words(text))) for texts in groups]
    spread: dict[str, float] = {}
    for texts, tally in zip(groups, tallies, strict=True):
        for word, uses in tally.items():
            spread[word] = spread.get(word, 0) + uses / len(texts)

    found = []
    for texts, tally in zip(groups, tallies, strict=True):
        least = 2 if len(texts) > 2 else 1  # a word that only one person used may be their name
        scores = {
            word: uses * math.log(1 + len(groups) / spread[word])
            for word, uses in tally.items()
            if uses >= least and not is_filler(word) and sum(map(str.isdigit, word)) < 4
        }
        found.append(sorted(scores, key=lambda word: (-scores[word], word))[:count])
    return found


def is_filler(word: str) -> bool:
    """Return whether this is an English stop word. In other languages, TF-IDF alone has to discount those."""
    return word.partition("'")[0] in _fillers() or word.endswith("n't") or (word.isascii() and len(word) < 2)


@cache
def _fillers() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    chat = {"did", "does", "got", "hello", "hey", "hi", "im", "just", "know", "like", "need", "tell", "thanks", "want"}
    topical = {"amount", "back", "bill", "call", "empty", "fire", "interest", "move", "name", "system", "top"}
    return frozenset(ENGLISH_STOP_WORDS - topical | chat)
