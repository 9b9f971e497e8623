"""What the workbench's jobs start with: the owner's texts, and their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faqcluster.encoders import Encoder
from faqcluster.errors import InvalidInput
from faqcluster.formats.messages import Texts, read_texts
from faqcluster.records import OUT_OF_SCOPE, Progress
from faqcluster.text.normalising import normalise, storable
from faqcluster.vectors import Vectors

Source = Sequence[str] | str | Path
"""The texts themselves, or the path of a table, a file of lines or a folder of documents."""

_STEP_CHARS = 200_000  # encoded between two reports of progress


def read(
    source: Source,
    labels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
) -> Texts:
    """`labels` replace those of a file. A text labelled `oos` is about no topic, so it counts as having no label."""
    if isinstance(source, str | Path):
        table = read_texts(Path(source), columns=columns or {}, format=format)
    else:
        texts = list(source)
        if not all(isinstance(text, str) for text in texts):
            raise InvalidInput("Every text has to be a string. Give an empty one for a missing value.")
        texts = list(map(storable, texts))
        table = Texts(texts, None, ["text"], [[text] for text in texts])
    if not table.texts:
        raise InvalidInput("There are no texts. Give a table with a text column, a file of lines, or a folder.")
    labels = table.labels if labels is None else labels
    if labels is not None and len(labels) != len(table.texts):
        raise InvalidInput(f"There are {len(labels):,} labels for {len(table.texts):,} texts. Give one for each.")
    topics = ["" if label in (None, OUT_OF_SCOPE) else str(label) for label in (() if labels is None else labels)]
    return replace(table, labels=topics if any(topics) else None)


def normalised(texts: Sequence[str]) -> list[str]:
    return [normalise(text) for text in texts]


def encode(encoder: Encoder, texts: Sequence[str], progress: Progress) -> Vectors:
    """Each distinct text is encoded once."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    distinct = list(rows)
    step = max(1, _STEP_CHARS * len(distinct) // (1 + sum(map(len, distinct))))
    parts = []
    for start in range(0, len(distinct), step):
        progress("Encoding", start, len(distinct))
        parts.append(encoder.encode(distinct[start : start + step]))
    vectors = np.vstack(parts)
    return vectors if len(distinct) == len(texts) else vectors[[rows[text] for text in texts]]
