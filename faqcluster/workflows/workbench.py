"""Splitting any texts into titled groups, and the reading and encoding of texts that the workbench's tools share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from faqcluster.clustering.agreement import Agreement, agreement, memberships
from faqcluster.clustering.grouping import Grouping, group
from faqcluster.clustering.titles import describe
from faqcluster.encoders import DEFAULT, Encoder
from faqcluster.encoders.fitted import EncoderOptions, fit_encoder
from faqcluster.errors import InvalidInput
from faqcluster.formats.messages import Texts, read_texts
from faqcluster.formats.tabular import write_table
from faqcluster.plots.svg import shortened
from faqcluster.records import OUT_OF_SCOPE, Progress, no_progress
from faqcluster.text.normalising import normalise, storable
from faqcluster.vectors import Vectors, members

_TITLE_CHARS = 120

Source = Sequence[str] | str | Path
"""The texts themselves, or the path of a table, a file of lines or a folder of documents."""

_STEP_CHARS = 200_000  # encoded between two reports of progress


@dataclass(frozen=True, slots=True)
class Group:
    label: int
    title: str
    keywords: list[str]
    size: int
    true_labels: dict[str, int]
    """How many of its texts have each of the owner's labels, the commonest first."""


@dataclass(frozen=True, slots=True)
class Clustering:
    k: int
    chosen: bool
    """Whether k was chosen from the texts, and not given."""
    encoder: str
    method: str
    plain: bool
    groups: list[Group] = field(repr=False)
    scores: Agreement | None
    """How well the groups agree with the owner's labels, if there are any."""
    notes: list[str]
    table: Texts = field(repr=False)
    vectors: Vectors = field(repr=False)
    """The vectors as the encoder gave them, of shape (texts, dimensions)."""
    grouping: Grouping = field(repr=False)

    @property
    def labels(self) -> list[int]:
        """Each text's group; -1 where the encoder could not read it."""
        return self.grouping.labels.tolist()

    def memberships(self) -> list[dict[int, float]]:
        """For each text, its share in each of the three groups with the nearest centres, the largest first."""
        shares: list[dict[int, float]] = [{} for _ in self.table.texts]
        rows = np.flatnonzero(self.grouping.labels >= 0)
        nearest, parts = memberships(self.grouping.vectors[rows], self.grouping.labels[rows])
        for row, groups, values in zip(rows, nearest.tolist(), parts.round(3).tolist(), strict=True):
            shares[row] = dict(zip(groups, values, strict=True))
        return shares

    def most_doubtful(self, count: int) -> list[tuple[str, dict[int, float]]]:
        """The texts whose largest share is the smallest, with their shares."""
        shares = {text: each for text, each in zip(self.table.texts, self.memberships(), strict=True) if each}
        return [
            (headline(text), shares[text]) for text in sorted(shares, key=lambda t: max(shares[t].values()))[:count]
        ]

    def to_dict(self, *, soft: bool = False) -> dict[str, Any]:
        fields = {
            "k": self.k,
            "labels": self.labels,
            "groups": [asdict(each) for each in self.groups],
            "curves": asdict(self.grouping.curves),
            "scores": self.scores and asdict(self.scores),
        }
        if soft:
            fields["memberships"] = [
                [{"label": label, "share": share} for label, share in shares.items()] for shares in self.memberships()
            ]
        return fields

    def write(self, path: str | Path, *, soft: bool = False) -> None:
        """Write the rows as they were read, each with its group, as CSV, TSV, XLSX or JSON Lines."""
        names = ["group", "group_title"]
        added: list[list[Any]] = [[label, self.groups[label].title if label >= 0 else None] for label in self.labels]
        if soft:
            names += ["share", "next_group", "next_share"]
            for cells, shares in zip(added, self.memberships(), strict=True):
                own = shares.pop(cells[0], 0.0 if shares else None)
                cells += [own, *next(iter(shares.items()), (None, None))]
        while not set(names).isdisjoint(self.table.header):  # as when a result is clustered again
            names = [f"new_{name}" for name in names]
        rows = ([*row, *cells] for row, cells in zip(self.table.rows, added, strict=True))
        write_table(Path(path), [*self.table.header, *names], rows)


def cluster(
    source: Source,
    *,
    k: int | None = None,
    encoder: str = DEFAULT,
    method: str = "ward",
    plain: bool = False,
    labels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Clustering:
    """Cluster a list of texts, or a file or folder of them, into `k` groups, or into as many as suit them.

    `plain` is the textbook method, with nothing added. Labels only score the result. `options` are `EncoderOptions`.
    """
    table = read(source, labels, columns, format)
    texts = normalised(table.texts)
    progress("Preparing the encoder", 0, None)
    vectors = encode(fit_encoder(encoder, texts, EncoderOptions(**options), truncate=plain), texts, progress)
    progress("Clustering", 0, None)
    grouping = group(texts, vectors, k, method, plain)

    rows = members(grouping.labels)
    truth = table.labels or [""] * len(texts)
    groups = [
        Group(
            label=label,
            title=headline(table.texts[description.title]),
            keywords=description.keywords,
            size=len(rows[label]),
            true_labels=dict(Counter(truth[row] for row in rows[label] if truth[row]).most_common()),
        )
        for label, description in enumerate(describe(texts, vectors, rows))
    ]
    labelled = [row for row, label in enumerate(truth) if label]
    scores = agreement([truth[row] for row in labelled], grouping.labels[labelled]) if labelled else None

    notes = []
    if unread := int((grouping.labels < 0).sum()):
        notes.append(
            f"Left without a group (-1): {unread:,} of {len(texts):,} texts, which are blank or hold nothing that "
            f"the encoder {encoder} can read."
        )
    if k is not None and len(groups) < k:
        notes.append(f"There are too few different texts for {k:,} groups, so there are {len(groups):,}.")
    if 0 < len(labelled) < len(texts):
        notes.append(f"The scores cover the {len(labelled):,} texts that have a label other than oos.")
    return Clustering(len(groups), k is None, encoder, method, plain, groups, scores, notes, table, vectors, grouping)


def headline(text: str) -> str:
    """A text on one short line. A long one is known by its first line, unless that is a mere greeting."""
    first = text.strip().partition("\n")[0]
    shown = first if len(text) > _TITLE_CHARS and len(first.split()) >= 3 else text
    return shortened(" ".join(shown.split()), _TITLE_CHARS)


def read(
    source: Source,
    labels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    format: str | None = None,
) -> Texts:
    """Read the texts. `labels` replace those of a file. The label `oos` names no topic, so it counts as none."""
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
    """Return vectors of shape (texts, dimensions). Each distinct text is encoded once."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    distinct = list(rows)
    step = max(1, _STEP_CHARS * len(distinct) // (1 + sum(map(len, distinct))))
    parts = []
    for start in range(0, len(distinct), step):
        progress("Encoding", start, len(distinct))
        parts.append(encoder.encode(distinct[start : start + step]))
    vectors = np.vstack(parts)
    return vectors if len(distinct) == len(texts) else vectors[[rows[text] for text in texts]]
