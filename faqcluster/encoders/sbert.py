"""What SBERT models have in common, whichever library runs them: unreadable texts, long texts and identity."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from faqcluster.encoders.english import in_latin_script
from faqcluster.text.normalising import storable
from faqcluster.vectors import Vectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_WEIGHTS = "53aa51172d14"
"""How the SHA-256 of its model.safetensors starts."""

Chunk = TypeVar("Chunk")


class Sbert(ABC, Generic[Chunk]):
    """A text too long for the model is cut into equal chunks, and its vector is the mean of theirs."""

    english_only: bool

    def __init__(self, identity: str, dimensions: int, max_tokens: int, truncate: bool) -> None:
        self.identity = f"{identity}:truncated" if truncate else identity
        self._dimensions = dimensions
        self._max_tokens = max_tokens
        self._truncate = truncate

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self._dimensions), np.float32)
        for start in range(0, len(texts), 4096):  # Bounds the memory that tokens take.
            chunks: list[Chunk] = []
            rows: list[int] = []
            for row, text in enumerate(map(storable, texts[start : start + 4096]), start):
                if self._can_read(text):
                    chunks += self._chunks(text)
                    rows += [row] * (len(chunks) - len(rows))
            if chunks:
                for row, vector in zip(rows, self._encode_chunks(chunks), strict=True):
                    vectors[row] += vector
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]
        return vectors

    @abstractmethod
    def has_word(self, word: str) -> bool:
        """Whether the model's vocabulary holds this word whole."""

    @abstractmethod
    def _chunks(self, text: str) -> list[Chunk]:
        """Cut a text at its `_spans`."""

    @abstractmethod
    def _encode_chunks(self, chunks: list[Chunk]) -> Vectors:
        """A unit row for each."""

    def _can_read(self, text: str) -> bool:
        # To an English model all Russian texts look alike, so they would match each other with great confidence.
        return any(map(str.isalnum, text)) and (not self.english_only or in_latin_script(text))

    def _spans(self, tokens: int) -> list[tuple[int, int]]:
        """Where each chunk of a text with this many tokens starts and ends."""
        if not tokens:
            return []
        if self._truncate or tokens <= self._max_tokens:
            return [(0, min(tokens, self._max_tokens))]
        count = -(-tokens // self._max_tokens)
        return list(pairwise(tokens * i // count for i in range(count + 1)))
