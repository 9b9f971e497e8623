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


def known_half(labels: Iterable[str]) -> set[str]:
    """The labels that become FAQs in a half-known setting: every other one, in sorted order."""
    return set(sorted(set(labels) - {OUT_OF_SCOPE})[::2])


def half_known(texts: Sequence[str], labels: Sequence[str]) -> Labelled:
    """The rows of a training set that belong to its known half."""
    known = known_half(labels)
    kept = [row for row, label in enumerate(labels) if label in known]
    return [texts[row] for row in kept], [labels[row] for row in kept]
