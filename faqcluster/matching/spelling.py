"""Texts as short vectors of their character n-grams, which see typing errors and product names."""

import string
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faqcluster.arrays import Ints, Vectors
from faqcluster.matching.centroids import unit

DIMENSIONS = 1024
_TABLE_BITS = 18
_LONGEST = 4
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(64 - _TABLE_BITS)
_CHUNK = 2000

_SEPARATORS = "".join(set(string.punctuation) - set("#$%&+=@'")) + "¡¿«»“”„…–—、。「」،؟।\x00"
_PLAIN = str.maketrans(_SEPARATORS, " " * len(_SEPARATORS), "'")


def bare(text: str) -> str:
    """A normalised text without its punctuation. Signs that carry meaning, as in "c++", stay."""
    return " ".join(text.translate(_PLAIN).split()) or text


def fingerprints(bare_texts: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in bare_texts], np.int64)


def _grams(bare_texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The hashed 2- to 4-grams of all the texts, and the text of each. Both have one row for each length."""
    joined = "".join([f" {text} \0" for text in bare_texts]) + "\0" * _LONGEST
    letters = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    count = len(letters) - _LONGEST
    hashes = np.empty((_LONGEST - 1, count), np.uint64)
    running = (letters[:count] + _MIX) * _MIX
    inside = letters[:count] != 0
    for extra, row in enumerate(hashes, 1):
        following = letters[extra : extra + count]
        running = (running ^ following) * _MIX
        inside &= following != 0
        np.multiply(
            running >> _SHIFT, inside, out=row
        )  # n-grams that span two texts go to slot 0, which weighs nothing
    return hashes.view(np.int64), np.arange(len(bare_texts)).repeat([len(text) + 3 for text in bare_texts])


@dataclass(frozen=True)
class Spelling:
    weights: NDArray[np.int8]
    """For each hashed n-gram, its rarity among the wordings, with a random sign. Zero if no wording has it."""

    @classmethod
    def fit(cls, bare_texts: Sequence[str]) -> "Spelling":
        counts = np.zeros(1 << _TABLE_BITS)
        for start in range(0, len(bare_texts), _CHUNK):
            counts += np.bincount(_grams(bare_texts[start : start + _CHUNK])[0].ravel(), minlength=len(counts))
        rarity = np.sqrt(1 + np.log1p(len(bare_texts) / (1 + counts))) * (counts > 0)
        rarity[0] = 0
        rarity[len(rarity) // 2 :] *= -1  # so that n-grams that share a dimension cancel out on average
        return cls(np.rint(rarity * 30).astype(np.int8))

    def encode(self, bare_texts: Sequence[str]) -> Vectors:
        grams, owners = _grams(bare_texts)
        places = (grams & (DIMENSIONS - 1)) + owners * DIMENSIONS
        sums = np.bincount(places.ravel(), self.weights.take(grams).ravel(), len(bare_texts) * DIMENSIONS)
        return unit(sums.astype(np.float32).reshape(-1, DIMENSIONS))
