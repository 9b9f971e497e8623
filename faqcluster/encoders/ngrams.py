"""An encoder that needs no model: hashed character and word n-grams. It sees spelling, not meaning."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from faqcluster.text.normalising import normalise, words
from faqcluster.vectors import Floats, Ints, Vectors, hashed_features, unit

_DIMENSIONS = 1024
_LONGEST_WORD = 40
_PAIR_WEIGHT = 0.3
_FUNCTION_WEIGHT = 0.4
"""Function words weigh this much. That stands in for IDF, which would tie the vectors to one corpus."""
_FUNCTION_WORDS = frozenset(
    """a about am an and any are as at be been but by can could did do does for from had has have hello hi how i i'm if
    in is it its me my of on or our please should so thanks that the there this to was we were what what's when where
    which who why will with would you your""".split()  # noqa: SIM905
)


class Ngrams:
    identity = "ngrams@1"
    """Stored vectors rely on it: any change to the features, or to `words`, needs a new number."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
        for row, text in enumerate(texts):
            if found := [word[:_LONGEST_WORD] for word in words(normalise(text))]:
                pairs = _hashed({f"{first} {second}" for first, second in pairwise(found)}, _PAIR_WEIGHT)
                features = zip(pairs, *map(_word_features, dict.fromkeys(found)), strict=True)
                hashes, weights = map(np.concatenate, features)
                vectors[row] = unit(hashed_features(np.zeros_like(hashes), hashes, weights, (1, _DIMENSIONS)))
        return vectors


def character_ngrams(word: str, length: int) -> list[str]:
    """The word's runs of this many characters, with its ends marked as fastText marks them."""
    marked = f"<{word}>"
    return [marked[start : start + length] for start in range(len(marked) - length + 1)]


@lru_cache(20_000)
def _word_features(word: str) -> tuple[Ints, Floats]:
    grams = {f"<{word}>", *character_ngrams(word, 3), *character_ngrams(word, 4)}
    weight = _FUNCTION_WEIGHT if word in _FUNCTION_WORDS else 1
    return _hashed(grams, weight / len(grams) ** 0.5)


def _hashed(grams: set[str], weight: float) -> tuple[Ints, Floats]:
    """Each n-gram's hash and weight. Half are negative, so that collisions cancel on average."""
    hashes = np.array(sorted(crc32(gram.encode()) for gram in grams), np.int64)
    return hashes, np.where(hashes >> 31, weight, -weight)
