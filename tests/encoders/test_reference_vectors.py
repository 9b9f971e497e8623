"""The default encoder against stored vectors, so that a change to it shows even where PyTorch is not installed.

`cases/reference_vectors.csv` holds `SentenceTransformer("all-MiniLM-L6-v2").encode(text)`, to four decimals.
"""

import numpy as np
import pytest

from faqcluster.encoders import load_encoder
from tests.support import CASES, read_csv


@pytest.mark.parametrize(("truncate", "least_cosine"), [(False, 0.99), (True, 0.9999)], ids=["int8", "float32"])
def test_the_default_encoder_gives_the_reference_vectors(truncate, least_cosine):
    rows = read_csv(CASES / "reference_vectors.csv")
    reference = np.array([row["vector"].split() for row in rows], float)
    vectors = load_encoder("sbert", truncate=truncate).encode([row["text"] for row in rows])
    assert (vectors * reference).sum(axis=1).min() > least_cosine
