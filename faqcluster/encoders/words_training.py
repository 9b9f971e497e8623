"""Word vectors learnt from the owner's texts, from nothing or from a pretrained start."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faqcluster.encoders.words import WordVectors
from faqcluster.errors import InvalidInput, require
from faqcluster.text.normalising import normalise, words

MODELS = ("word2vec", "fasttext")

FURTHEST_MOVE = 0.3
"""How far tuning may move a pretrained vector, as a share of its length: its cosine to the start stays above 0.95."""

_WORDS_SEEN = 2_000_000  # a small corpus is read many times over, a large one five times
_SENTENCE = 10_000  # gensim ignores the words of a sentence after this many
_BUCKETS = 100_000  # fastText's own 2 million make a file of 800 MB from the smallest corpus


def train(texts: Sequence[str], model: str = "word2vec", *, cbow: bool = False, dimensions: int = 100) -> Any:
    """A gensim Word2Vec or FastText model. The same texts give the same vectors."""
    if model not in MODELS:
        raise InvalidInput(f"There is no word model '{model}'. Choose one of: {', '.join(MODELS)}.")
    if not 2 <= dimensions <= 1000:
        raise InvalidInput("Word vectors need from 2 to 1,000 dimensions.")
    sentences = _sentences(texts)
    learner = _learner(sentences, model, cbow, dimensions)
    learner.train(sentences, total_examples=len(sentences), epochs=learner.epochs)
    return learner


def tune(start: WordVectors, texts: Sequence[str], *, cbow: bool = False) -> Any:
    """KeyedVectors with all the words of `start`, moved a little toward their use in the texts, and the new words."""
    sentences = _sentences(texts)
    learner = _learner(sentences, "word2vec", cbow, start.keyed.vector_size)
    learnt = learner.wv
    keys = {row: start.spellings[word] for row, word in enumerate(learnt.index_to_key) if word in start.spellings}
    if not keys:
        raise InvalidInput("The pretrained vectors know no word of these texts. Train new vectors instead.")
    known, before = list(keys), start.keyed[list(keys.values())]
    lengths = np.linalg.norm(before, axis=1, keepdims=True)
    scale = 3 / (lengths.mean() or 1)  # the learning rate suits vectors about as long as word2vec's own

    # Known words learn slowly, so that the new ones settle into their space instead of all drifting off together.
    learnt.vectors[known] = before * scale
    learnt.vectors_lockf = np.ones(len(learnt), np.float32)
    learnt.vectors_lockf[known] = 0.05
    learner.train(sentences, total_examples=len(sentences), epochs=learner.epochs)

    after = learnt.vectors / scale
    moves = after[known] - before
    moves *= np.minimum(1, FURTHEST_MOVE * lengths / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-12))
    after[known] = before + moves
    # The owner's words go first, so that they are among those that are read from the saved file.
    names = [keys.get(row, word) for row, word in enumerate(learnt.index_to_key)]
    used = set(names)
    others = [row for row, name in enumerate(start.keyed.index_to_key) if name not in used]
    tuned = type(learnt)(learnt.vector_size)
    tuned.add_vectors(
        names + [start.keyed.index_to_key[row] for row in others], np.vstack([after, start.keyed.vectors[others]])
    )
    tuned.allocate_vecattrs(["count"], [np.int64])  # gensim saves by count, keeping the order among equals
    return tuned


def save(learnt: Any, path: Path, *, binary: bool) -> None:
    """Write what `train` or `tune` gave. Only a binary file keeps fastText's pieces of words."""
    models = require("gensim.models", "words")
    if isinstance(learnt, models.FastText) and binary:
        models.fasttext.save_facebook_model(learnt, str(path))
    else:
        getattr(learnt, "wv", learnt).save_word2vec_format(str(path), binary=binary)


def _sentences(texts: Sequence[str]) -> list[list[str]]:
    """Each distinct text once, mixed: a file sorted by topic would be learnt one topic after another."""
    distinct = [words(text) for text in sorted(set(map(normalise, texts)))]
    sentences = [text[at : at + _SENTENCE] for text in distinct for at in range(0, len(text), _SENTENCE)]
    if not sentences:
        raise InvalidInput("The texts hold no words to learn from. Check that the right column is read.")
    return [sentences[row] for row in np.random.default_rng(0).permutation(len(sentences))]


def _learner(sentences: list[list[str]], model: str, cbow: bool, dimensions: int) -> Any:
    models = require("gensim.models", "words")
    total = sum(map(len, sentences))
    settings = {
        "vector_size": dimensions,
        "sg": int(not cbow),
        "alpha": 0.05,
        "window": 10,
        "min_count": 1 if total < 10_000 else 2,
        "epochs": min(max(_WORDS_SEEN // total, 5), 50),
        "workers": 1,  # more would make the result depend on their timing
    }
    learner = models.FastText(bucket=_BUCKETS, **settings) if model == "fasttext" else models.Word2Vec(**settings)
    learner.build_vocab(sentences)
    if not len(learner.wv):
        raise InvalidInput("No word occurs twice in the texts, so there is nothing to learn. Give more texts.")
    return learner
