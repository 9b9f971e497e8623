"""An encoder with no model: hashed character and word n-grams."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from faqcluster.arrays import Vectors
from faqcluster.text.normalising import words


class Ngrams:
    identity = "ngrams@1"

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), 1024), np.float32)
        for row, text in enumerate(texts):
            for word in words(text.lower()):
                word = f" {word} "
                for gram in {word, *(word[i : i + n] for n in (3, 4) for i in range(len(word) - n + 1))}:
                    code = crc32(gram.encode())
                    vectors[row, code % 1024] += 1 if code >> 31 else -1
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
