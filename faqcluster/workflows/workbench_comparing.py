"""Encoders side by side on labelled texts, and two texts under one encoder."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import LinearSVC

from faqcluster.clustering.agreement import Agreement, agreement
from faqcluster.clustering.grouping import group
from faqcluster.encoders import DEFAULT
from faqcluster.encoders.fitted import EncoderOptions, fit_encoder
from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.matching.examples import Wordings
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.measures import folds
from faqcluster.records import Progress, no_progress
from faqcluster.vectors import Mask, Vectors, unit
from faqcluster.workflows.workbench import Source, encode, normalised, read

ENCODERS = (DEFAULT, "ngrams", "counts", "tfidf", "lsi", "word2vec", "fasttext")

_MAX_TEXTS = 10_000
_MAX_DIMENSIONS = 2048  # the matcher's metric takes time with the cube of the dimensions


@dataclass(frozen=True, slots=True)
class Trial:
    """One encoder's figures. The plain ones are of its vectors alone, without the spelling that the product adds."""

    encoder: str
    clustering: Agreement
    plain_clustering: Agreement
    routing: float
    """The share of texts that are routed to their own label."""
    plain_routing: float
    svm: float
    """The accuracy of a linear SVM on the same vectors and halves."""
    seconds: float
    """The time taken to load or train the encoder, and to encode the texts."""


@dataclass(frozen=True, slots=True)
class Comparison:
    trials: list[Trial]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Similarity:
    cosine: float
    euclidean: float
    """The distance between the two vectors, each of length 1."""


def compare(
    source: Source,
    *,
    labels: Sequence[str] | None = None,
    encoders: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Comparison:
    """Score encoders on labelled texts: by default, all that are at hand. `options` are `EncoderOptions`.

    Clustering is told the number of labels. For routing, each half of every label's texts is the FAQ for the other.
    """
    table = read(source, labels, columns, format)
    rows = [row for row, label in enumerate(table.labels or ()) if label]
    notes = [f"Left out {left:,} texts with no label, or oos."] if (left := len(table.texts) - len(rows)) else []
    if len(rows) > _MAX_TEXTS:
        notes.append(f"Compared on a random {_MAX_TEXTS:,} of the {len(rows):,} labelled texts.")
        rows = sorted(np.random.default_rng(0).choice(rows, _MAX_TEXTS, replace=False).tolist())
    texts = normalised([table.texts[row] for row in rows])
    truth = [table.labels[row] for row in rows] if table.labels else []
    if len(set(truth)) < 2 or len(set(zip(texts, truth, strict=True))) < len(set(truth)) + 2:
        raise InvalidInput(
            "Comparing needs at least two labels, with several texts each. Give a table with a label column "
            "(or name it: --column label=HEADER), or a folder with a subfolder for each label."
        )

    trials: list[Trial] = []
    for name in encoders or ENCODERS:
        progress(f"Trying {name}", len(trials), len(encoders or ENCODERS))
        try:
            trials.append(_trial(name, texts, truth, EncoderOptions(**options)))
        except (InvalidInput, Unavailable) as error:
            if encoders:
                raise
            notes.append(f"Skipped {name}. {error}")
    return Comparison(trials, notes)


def similarity(
    first: str, second: str, *, encoder: str = DEFAULT, corpus: Source | None = None, **options: Any
) -> Similarity:
    """How alike two texts are. An encoder that learns does so from `corpus`, or else from the two texts."""
    texts = normalised([first, second])
    learnt_from = texts if corpus is None else normalised(read(corpus).texts)
    vectors = fit_encoder(encoder, learnt_from, EncoderOptions(**options)).encode(texts).astype(np.float64)
    for which, vector in zip(("first", "second"), vectors, strict=True):
        if not vector.any():
            raise InvalidInput(f"The {which} text holds nothing that the encoder {encoder} can read. Try another one.")
    return Similarity(float(np.clip(vectors[0] @ vectors[1], -1, 1)), float(np.linalg.norm(vectors[0] - vectors[1])))


def _trial(name: str, texts: list[str], truth: list[str], options: EncoderOptions) -> Trial:
    started = time.perf_counter()
    vectors = encode(fit_encoder(name, texts, options), texts, no_progress)
    seconds = time.perf_counter() - started

    ids = {label: number for number, label in enumerate(sorted(set(truth)), 1)}
    # A text that was in both halves would be routed for free.
    distinct = np.array(list({pair: row for row, pair in enumerate(zip(texts, truth, strict=True))}.values()))
    wordings = Wordings(texts, vectors, np.array([ids[label] for label in truth])).take(distinct)
    narrow = Wordings(wordings.texts, _narrowed(wordings.vectors), wordings.faqs)
    halves = list(folds(wordings, 2))
    return Trial(
        encoder=name,
        clustering=agreement(truth, group(texts, vectors, len(ids)).labels),
        plain_clustering=agreement(truth, group(texts, vectors, len(ids), plain=True).labels),
        routing=_share([_routed(narrow, held, plain=False) for held in halves]),
        plain_routing=_share([_routed(wordings, held, plain=True) for held in halves]),
        svm=_share([_classified(wordings, held) for held in halves]),
        seconds=seconds,
    )


def _routed(wordings: Wordings, held: Mask, *, plain: bool) -> Mask:
    matcher = Matcher(Index.fit(wordings.take(np.flatnonzero(~held)), plain=plain))
    asked = wordings.take(np.flatnonzero(held))
    return matcher.score(asked.texts, asked.vectors, [{}] * len(asked), None).faqs[:, 0] == asked.faqs


def _classified(wordings: Wordings, held: Mask) -> Mask:
    svm = LinearSVC(dual=True, random_state=0).fit(sparse.csr_matrix(wordings.vectors[~held]), wordings.faqs[~held])
    return svm.predict(wordings.vectors[held]) == wordings.faqs[held]


def _narrowed(vectors: Vectors) -> Vectors:
    if vectors.shape[1] <= _MAX_DIMENSIONS:
        return vectors
    return unit(GaussianRandomProjection(_MAX_DIMENSIONS, random_state=0).fit_transform(vectors))


def _share(hits: list[Mask]) -> float:
    return float(np.concatenate(hits).mean())
