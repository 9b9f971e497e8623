"""Texts as short vectors of their n-grams of characters and words, which see typing errors and product names."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faqcluster.vectors import Floats, Ints, Vectors, hashed_features, unit

DIMENSIONS = 2048
_TABLE_BITS = 19
_LONGEST = 4
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(65 - _TABLE_BITS)
_WORDS = np.uint64(1 << (_TABLE_BITS - 1))
_BOUNDARY = np.uint64(zlib.crc32(b"\0"))
_WORD_WEIGHT = 2.6
_WORDINGS_TO_TRUST_WORDS = 10
_RARITY = 0.7
_SHORT_LIST = 300


def fingerprints(bare_texts: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in bare_texts], np.int64)


def _grams(bare_texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The slots of the texts' n-grams, and the text of each.

    Runs of 2 to 4 characters fall in the first half of the table, and words and pairs of words in the second.
    """
    joined = "".join([f" {text} \0" for text in bare_texts])
    letters = np.frombuffer((joined + "\0\0\0").encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    words = np.fromiter(map(zlib.crc32, f"\0{joined}".encode(errors="replace").split(b" ")), np.uint64)

    count, present = len(joined), letters != 0
    running, inside = (letters[:count] + _MIX) * _MIX, present[:count]
    slots = []
    for extra in range(1, _LONGEST):
        running = (running ^ letters[extra : extra + count]) * _MIX
        inside = inside & present[extra : extra + count]
        slots.append((running >> _SHIFT) * inside)  # runs that span two texts go to slot 0, which weighs nothing

    single = words[:-1] * _MIX
    slots += [(single >> _SHIFT | _WORDS) * (words[:-1] != _BOUNDARY), (single ^ words[1:]) * _MIX >> _SHIFT | _WORDS]

    texts = np.arange(len(bare_texts))
    by_letter = texts.repeat([len(text) + 3 for text in bare_texts])
    by_word = texts.repeat([text.count(" ") + 2 for text in bare_texts])
    return np.concatenate(slots).view(np.int64), np.concatenate([by_letter] * (_LONGEST - 1) + [by_word] * 2)


@dataclass(frozen=True)
class Spelling:
    weights: NDArray[np.int8]
    """For each slot, how few FAQs use its n-gram, with a random sign."""
    used: NDArray[np.uint8]
    """One bit for each slot: whether any example has its n-gram."""

    @classmethod
    def fit(cls, groups: Sequence[Sequence[str]]) -> "Spelling":
        """From the bare wordings of each FAQ."""
        uses, squares = np.zeros((2, 1 << _TABLE_BITS))
        for texts in groups:
            slots, counts = np.unique(_grams(texts)[0], return_counts=True)
            uses[slots] += counts
            squares[slots] += counts**2
        faqs_using = np.maximum(uses, 1) ** 2 / np.maximum(squares, 1)
        wordings = sum(map(len, groups))
        # Unseen n-grams only add noise, but without them a short list would see nothing of a message but "how do i".
        unseen = max(0.0, 1 - wordings / _SHORT_LIST)
        rarity = np.log1p(len(groups) / faqs_using) ** _RARITY * np.where(uses, 1, unseen)
        # Whole words and their order tell FAQs apart only once there are wordings enough to repeat them.
        rarity[_WORDS:] *= _WORD_WEIGHT * wordings / (wordings + _WORDINGS_TO_TRUST_WORDS * len(groups) + 1)
        rarity[0] = 0
        rarity.reshape(-1, 2, DIMENSIONS)[:, 1] *= -1  # so that n-grams that share a dimension cancel out on average
        return cls(np.rint(rarity * 127 / np.abs(rarity).max(initial=1e-9)).astype(np.int8), np.packbits(uses > 0))

    def familiarity(self, bare_texts: Sequence[str]) -> Floats:
        """The share of each text's n-grams that some example has. It is low for a text in another language."""
        slots, texts = _grams(bare_texts)
        slots, texts = slots[slots > 0], texts[slots > 0]
        known = np.bincount(texts, self.used.take(slots >> 3) >> (7 - slots % 8) & 1, len(bare_texts))
        return known / np.maximum(1, np.bincount(texts, minlength=len(bare_texts)))

    def encode(self, bare_texts: Sequence[str]) -> Vectors:
        slots, texts = _grams(bare_texts)
        sums = hashed_features(texts, slots, self.weights.take(slots), (len(bare_texts), DIMENSIONS))
        return unit(sums.astype(np.float32))
