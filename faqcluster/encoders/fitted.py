"""Encoders that learn their vocabulary from the texts. They change with the texts, so a bot cannot use them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from faqcluster.encoders import Encoder, load_encoder, words_training
from faqcluster.encoders.words import WordVectors
from faqcluster.errors import InvalidInput
from faqcluster.text.normalising import normalise, words
from faqcluster.vectors import Vectors

BAGS = ("counts", "tfidf", "lsi")

_MOST_CELLS = 2**25  # of a dense matrix: 128 MB
_FEWEST_COLUMNS = 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class EncoderOptions:
    """How an encoder learns from the texts. Each encoder ignores those that are not its own."""

    min_df: int | None = None
    """Bags of words drop words that are in fewer texts than this: by default 1, rising to 10 in large corpora."""
    stop_words: bool = True
    """Whether bags of words drop English stop words."""
    dimensions: int = 100
    """The length of the vectors that LSI, word2vec and fastText learn."""
    cbow: bool = False
    """Whether word vectors are trained or tuned with CBOW in place of skip-gram."""
    tfidf_weights: bool = False
    """Whether a text's word vectors are weighted by TF-IDF before they are averaged."""
    tune: bool = False
    """Whether a word-vector file is tuned to the texts first."""


def fit_encoder(name: str, texts: Sequence[str], options: EncoderOptions, *, truncate: bool = False) -> Encoder:
    """The encoder of any name that the workbench takes. Those that a bot takes learn nothing unless asked to."""
    if name in BAGS:
        return BagOfWords(name, texts, options)
    if name in words_training.MODELS:
        keyed = words_training.train(texts, name, cbow=options.cbow, dimensions=options.dimensions).wv
    else:
        try:
            encoder = load_encoder(name, truncate=truncate)
        except InvalidInput as error:
            learners = ", ".join([*BAGS, *words_training.MODELS])
            raise InvalidInput(f"{error} Here you can also learn an encoder from the texts: {learners}.") from error
        if not isinstance(encoder, WordVectors) or not (options.tune or options.tfidf_weights):
            return encoder
        keyed = words_training.tune(encoder, texts, cbow=options.cbow) if options.tune else encoder.keyed
    return WordVectors(keyed, name, _idf(texts) if options.tfidf_weights else None)


class BagOfWords:
    """Counts of words, their TF-IDF, or its strongest singular directions (LSI)."""

    def __init__(self, kind: str, texts: Sequence[str], options: EncoderOptions) -> None:
        if options.min_df is None:
            options = replace(options, min_df=min(1 + sum(map(len, texts)) // 400_000, 10))
        self.identity = kind
        self._stop_words = ENGLISH_STOP_WORDS if options.stop_words else frozenset()
        self._counter = TfidfVectorizer(
            analyzer=self._terms, min_df=options.min_df, use_idf=kind != "counts", dtype=np.float32
        )
        try:
            matrix = self._counter.fit_transform(texts)
        except ValueError as error:
            raise InvalidInput(
                f"No words are left for {kind}. Lower --min-df, pass --keep-stop-words, or choose the encoder sbert."
            ) from error
        self._columns = _lsi_projection(matrix, options.dimensions) if kind == "lsi" else _column_projection(matrix)

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not len(texts):
            return np.zeros((0, self._columns.shape[1]), np.float32)
        vectors = self._counter.transform(texts) @ self._columns
        vectors = vectors.toarray() if sparse.issparse(vectors) else vectors
        vectors[np.linalg.norm(vectors, axis=1) < 1e-4] = 0  # rounding noise, of a text outside LSI's directions
        return normalize(vectors, copy=False)

    def _terms(self, text: str) -> list[str]:
        """The same as scikit-learn's own in English, while scripts without spaces get words too."""
        found = words(normalise(text).replace("'", " "))
        return [word for word in found if word not in self._stop_words and (len(word) > 1 or not word.isascii())]


def _lsi_projection(matrix: Any, dimensions: int) -> Vectors:
    if dimensions < 1:
        raise InvalidInput("LSI needs at least 1 dimension.")
    _, lengths, directions = randomized_svd(matrix, min(dimensions, *matrix.shape), random_state=0)
    return directions[lengths > 1e-4 * lengths[0]].T


def _column_projection(matrix: Any) -> Any:
    """Gives each word a column, while the dense matrix stays small. Past that, rare words share columns.

    Random signs make their collisions cancel on average, which keeps the distances between texts.
    """
    rows, count = matrix.shape
    width = min(count, max(_MOST_CELLS // rows, _FEWEST_COLUMNS))
    commonest_first = np.argsort(-matrix.getnnz(axis=0), kind="stable")
    signs = np.concatenate([np.ones(width), np.random.default_rng(0).choice([-1, 1], count - width)])
    return sparse.csr_array((signs, (commonest_first, np.arange(count) % width)), (count, width), dtype=np.float32)


def _idf(texts: Sequence[str]) -> dict[str, float]:
    found = [words(normalise(text)) for text in texts]
    if not any(found):
        return {}
    counter = TfidfVectorizer(analyzer=list).fit(found)
    return dict(zip(counter.get_feature_names_out(), counter.idf_.tolist(), strict=True))
