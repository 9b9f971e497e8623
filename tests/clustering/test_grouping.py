import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, silhouette_score

from faqcluster.clustering.grouping import METHODS, group
from faqcluster.clustering.ward import cut
from faqcluster.errors import InvalidInput
from faqcluster.vectors import members
from tests.clustering.shop import GIFT_WRAP, PASSWORD

POINTS = np.random.default_rng(0).normal(size=(200, 7)).astype(np.float32)
NAMES = [f"text {row}" for row in range(200)]


def test_plain_is_the_textbook():
    found = group(NAMES, POINTS, 9, plain=True)
    assert adjusted_rand_score(found.labels, fcluster(linkage(POINTS, "ward"), 9, "maxclust")) == 1
    assert (np.diff(np.bincount(found.labels)) <= 0).all()
    at = found.curves.ks.index(9)
    assert found.curves.silhouette[at] == pytest.approx(
        silhouette_score(POINTS, found.labels, metric="sqeuclidean"), 1e-4
    )
    spread = sum(((POINTS[rows] - POINTS[rows].mean(axis=0)) ** 2).sum() for rows in members(found.labels))
    assert found.curves.elbow[at] == pytest.approx(spread, 1e-4)


def test_the_default_beats_the_textbook_on_banking77(encoded):
    texts, vectors, labels = encoded("banking77/test")
    default, plain = (group(texts, vectors, 77, plain=plain) for plain in (False, True))
    assert default.k == 77
    assert adjusted_rand_score(labels, default.labels) > max(0.55, adjusted_rand_score(labels, plain.labels) + 0.03)
    assert 77 / 1.5 <= default.curves.best() <= 77 * 1.5


@pytest.mark.parametrize("method", METHODS)
def test_chooses_k(encoded, method):
    texts, vectors, labels = encoded("dstc11_banking/test")
    found = group(texts, vectors, None, method)
    assert 12 <= found.k <= 27
    assert adjusted_rand_score(labels, found.labels) > 0.7


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_small_and_odd_inputs(encode, method, plain):
    texts = GIFT_WRAP + PASSWORD
    labels = group([*texts, ""], encode([*texts, ""]), 2, method, plain).labels
    assert labels[-1] == -1 and adjusted_rand_score(labels[:-1], [0] * 6 + [1] * 6) == 1
    assert group(texts, encode(texts), 12, method, plain).k == 12
    for few, k, expected in [(texts[:1], None, 1), (texts[:2], None, 1), (texts[:2], 2, 2), (texts[:1] * 30, 3, 1)]:
        found = group(few, encode(few), k, method, plain)
        assert found.k == expected and np.isfinite(found.vectors).all()


@pytest.mark.parametrize(
    ("vectors", "k", "method", "message"),
    [
        (POINTS, 0, "ward", "from 1 to 200"),
        (POINTS, 201, "ward", "from 1 to 200"),
        (POINTS, 2, "dbscan", "ward, kmeans"),
        (0 * POINTS, 2, "ward", "none of these"),
    ],
)
def test_bad_arguments_are_named(vectors, k, method, message):
    with pytest.raises(InvalidInput, match=message):
        group(NAMES, vectors, k, method)


def test_cuts_and_their_members():
    tree = linkage([[0], [1], [10], [12], [40]], "ward")
    assert sorted(rows.tolist() for rows in members(cut(tree, 3))) == [[0, 1], [2, 3], [4]]
    assert len(set(cut(tree, 1))) == 1 and len(set(cut(tree, 99))) == 5
    assert [rows.tolist() for rows in members(np.array([2, -1, 0, 2]))] == [[2], [], [0, 3]]
