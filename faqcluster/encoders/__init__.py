"""Texts to vectors. Each encoder's libraries are imported only when it is loaded."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from faqcluster.arrays import Vectors

DEFAULT = "sbert"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Encoder(Protocol):
    identity: str

    def encode(self, texts: Sequence[str]) -> Vectors: ...


@cache
def load_encoder(name: str, *, truncate: bool = False) -> Encoder:
    if name == DEFAULT:
        from faqcluster.encoders.minilm import MiniLM

        return MiniLM(truncate)
    if name == "ngrams":
        from faqcluster.encoders.ngrams import Ngrams

        return Ngrams()
    from faqcluster.encoders.words import load_word_vectors

    return load_word_vectors(Path(name))


def language_advice(encoder: Encoder, texts: Sequence[str]) -> str | None:
    return None
