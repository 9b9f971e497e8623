"""Word-vector files, and texts as the mean of their words' vectors."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from faqcluster.encoders.ngrams import character_ngrams
from faqcluster.errors import InvalidInput, NotFound, require
from faqcluster.text.normalising import normalise, words
from faqcluster.vectors import Vectors, unit

MOST_WORDS = 500_000
"""At most this many words are read. Published files list the commonest first, and the rest would cost gigabytes."""

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_WORD2VEC_HEADER = re.compile(rb"\d+ \d+\s*")


class WordVectors:
    """An encoder over gensim's KeyedVectors. With `weights`, such as IDF, a word that has none counts as the rarest."""

    def __init__(self, keyed: Any, identity: str, weights: Mapping[str, float] | None = None) -> None:
        self.keyed = keyed
        self.identity = identity
        self.has_subwords = getattr(keyed, "bucket", 0) > 0
        # Texts arrive in lower case, while a file may know only "Paris". The commonest spelling stands for all.
        self.spellings = {normalise(word): word for word in reversed(keyed.index_to_key[:MOST_WORDS])}
        self._weights = weights or {}
        self._rarest = max(self._weights.values(), default=1.0)

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.keyed.vector_size), np.float32)
        for row, text in enumerate(texts):
            for word, count in Counter(words(normalise(text))).items():
                if key := self.key(word):
                    vectors[row] += count * self._weights.get(word, self._rarest) * self.keyed[key]
        return unit(vectors)

    def key(self, word: str) -> str | None:
        """The spelling under which the file has a vector for this normalised word, if it has one."""
        if word in self.spellings:
            return self.spellings[word]
        # fastText gives any string a vector, but from pieces that it never saw, that vector is noise.
        return word if self.has_subwords and not self._pieces.isdisjoint(character_ngrams(word, 4)) else None

    @cached_property
    def _pieces(self) -> set[str]:
        return {piece for word in self.spellings for piece in character_ngrams(word, 4)}


def load_word_vectors(path: Path) -> WordVectors:
    """Read a word2vec (text, or binary if named .bin), GloVe or fastText (.vec or .bin) file."""
    gensim = require("gensim", "words")
    if not path.is_file():
        raise NotFound(f"There is no word-vector file at {path.absolute()}.")
    name = str(path.absolute())
    try:
        with gensim.utils.open(name, "rb") as file:
            first_line = file.readline(100)
        if first_line.startswith(_FASTTEXT_MAGIC):
            keyed = gensim.models.fasttext.load_facebook_vectors(name)
        else:
            keyed = gensim.models.KeyedVectors.load_word2vec_format(
                name,
                binary=path.name.lower().endswith((".bin", ".bin.gz", ".bin.bz2")),
                no_header=not _WORD2VEC_HEADER.fullmatch(first_line),
                limit=MOST_WORDS,
                unicode_errors="replace",
            )
        if not keyed.vectors.size or not np.isfinite(keyed.vectors).all():
            raise ValueError("no vectors, or some that are not numbers")
    except Exception as error:  # gensim's parsers fail in a dozen ways on a damaged file
        raise InvalidInput(
            f"{path.name} cannot be read as word vectors ({type(error).__name__}). Give a complete word2vec, GloVe or "
            "fastText file, named .bin if it is binary; unpack a fastText .bin.gz. gensim's own files are pickles, "
            "which are never loaded: export those with save_word2vec_format."
        ) from error
    with path.open("rb") as file:
        return WordVectors(keyed, f"words@{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}:mean")
