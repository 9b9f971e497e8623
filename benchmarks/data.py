"""The public data sets, from the folder that PUBLIC_DATA_DIR names."""

import csv
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from faqcluster.records import OUT_OF_SCOPE

Labelled = tuple[list[str], list[str]]
"""Texts, and the label of each."""


def folder() -> Path:
    """The folder that holds `data/` and `faq_files/`."""
    if not os.environ.get("PUBLIC_DATA_DIR"):
        raise SystemExit("Set PUBLIC_DATA_DIR to the folder of public data.")
    return Path(os.environ["PUBLIC_DATA_DIR"])


def path(name: str) -> Path:
    """The file of a set such as "banking77/test"."""
    return folder() / "data" / f"{name}.csv"


def rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def load(name: str) -> Labelled:
    table = rows(path(name))
    return [row["text"] for row in table], [row["label"] for row in table]


def part(rows: Labelled, chosen: Iterable[int]) -> Labelled:
    pairs = [(rows[0][row], rows[1][row]) for row in chosen]
    return [text for text, _ in pairs], [label for _, label in pairs]


def half_known(texts: Sequence[str], labels: Sequence[str], *, other: bool = False) -> Labelled:
    """The rows of every other label, in sorted order: from the first label on, or with `other` from the second."""
    known = set(sorted(set(labels) - {OUT_OF_SCOPE})[other::2])
    kept = [row for row, label in enumerate(labels) if label in known]
    return [texts[row] for row in kept], [labels[row] for row in kept]
