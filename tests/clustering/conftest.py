import csv
from functools import cache

import numpy as np
import pytest

from faqcluster.encoders import load_encoder
from faqcluster.text.normalising import normalise


@pytest.fixture(scope="session")
def encode():
    return load_encoder("sbert").encode


@pytest.fixture(scope="session")
def encoded(public, encode):
    """A public set's distinct texts, their vectors and their labels."""

    @cache
    def load(name):
        with (public / "data" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            labels = {normalise(row["text"]): row["label"] for row in csv.DictReader(file)}
        return np.array(list(labels), object), encode(list(labels)), np.array(list(labels.values()))

    return load
