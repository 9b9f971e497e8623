"""Training a word-vector file, and looking into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from faqcluster.encoders import words_training
from faqcluster.encoders.words import WordVectors, load_word_vectors
from faqcluster.errors import InvalidInput, NotFound
from faqcluster.formats.files import replacing
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors, unit
from faqcluster.workflows.workbench import Source, read

_SUFFIXES = (".vec", ".txt", ".bin")


@dataclass(frozen=True, slots=True)
class Trained:
    words: int
    dimensions: int
    notes: list[str]


@dataclass(frozen=True, slots=True)
class NearWord:
    word: str
    cosine: float


def train_words(
    source: Source,
    out: str | Path,
    *,
    model: str = "word2vec",
    cbow: bool = False,
    dimensions: int = 100,
    start: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
) -> Trained:
    """Learn word vectors from the texts, or tune those of the file `start` to them, and write them to `out`."""
    out = Path(out)
    if out.suffix not in _SUFFIXES:
        raise InvalidInput(f"{out.name} has no known extension. Use .vec or .txt for text, or .bin for binary.")
    if start and model != "word2vec":
        raise InvalidInput("Tuning learns whole words, whichever model made the pretrained file. Leave out --model.")
    texts = read(source, columns=columns, format=format).texts
    binary = out.suffix == ".bin"
    with replacing(out) as draft:
        if start:
            pretrained = load_word_vectors(Path(start))
            keyed = learnt = words_training.tune(pretrained, texts, cbow=cbow)
            pieces_lost = pretrained.has_subwords
        else:
            learnt = words_training.train(texts, model, cbow=cbow, dimensions=dimensions)
            keyed, pieces_lost = learnt.wv, model == "fasttext" and not binary
        words_training.save(learnt, draft, binary=binary)
    advice = "" if start else " Name it .bin to keep fastText's pieces of words."
    notes = [f"{out.name} holds whole words only, so it cannot read unseen ones.{advice}"] if pieces_lost else []
    return Trained(len(keyed), keyed.vector_size, notes)


def similar_words(path: str | Path, word: str, *, count: int = 10) -> list[NearWord]:
    return _nearest(load_word_vectors(Path(path)), [word], [], count)


def analogy(path: str | Path, a: str, b: str, c: str, *, count: int = 5) -> list[NearWord]:
    """`a` is to `b` as `c` is to which word?"""
    return _nearest(load_word_vectors(Path(path)), [b, c], [a], count)


def words_around(path: str | Path, words: Sequence[str], count: int) -> tuple[list[str], Vectors]:
    """Up to about `count` words with their unit vectors: `words` and their neighbours, or else the file's commonest."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    file = load_word_vectors(Path(path))
    if words:
        found = [_key(file, word) for word in words]
        each = min(max(1, count // len(words) - 1), 25)
        found += [near.word for word in words for near in _nearest(file, [word], [], each)]
    else:
        telling = (
            word for word in file.keyed.index_to_key if word.isalpha() and word.lower() not in ENGLISH_STOP_WORDS
        )
        found = list(islice(telling, count)) or file.keyed.index_to_key[:count]
    found = list(dict.fromkeys(found))
    return found, unit(file.keyed[found])


def _nearest(file: WordVectors, added: list[str], taken: list[str], count: int) -> list[NearWord]:
    positive, negative = ([_key(file, word) for word in words] for words in (added, taken))
    with np.errstate(invalid="ignore"):  # a file may hold a zero vector, for padding, which has no cosine
        found = file.keyed.most_similar(positive, negative, topn=count)
    return [NearWord(word, cosine) for word, cosine in found if np.isfinite(cosine)]


def _key(file: WordVectors, word: str) -> str:
    if key := word if word in file.keyed.key_to_index else file.key(normalise(word)):
        return key
    raise NotFound(f"The file has no vector for '{word}'. Try another form of the word, or train with fasttext.")
