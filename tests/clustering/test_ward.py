import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage, linkage

from faqcluster.clustering import neighbours
from faqcluster.clustering.ward import ward_linkage
from faqcluster.errors import InvalidInput


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def blobs(count, width, spread=0.5):
    return normal(count // 25, width, seed=1)[np.arange(count) % (count // 25)] + spread * normal(count, width)


def assert_same_tree(ours, theirs, rtol=1e-9):
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=rtol)


def assert_greedy(matrix, points, weights=None):
    """Ties allow several trees. In each of them, every merge is the cheapest that was left."""
    assert is_valid_linkage(matrix) and is_monotonic(matrix)
    weights = np.ones(len(points)) if weights is None else weights
    live = {row: (points[row].astype(float), weights[row]) for row in range(len(points))}
    for node, (a, b, height, _) in enumerate(matrix, len(points)):
        centres, masses = (np.array(column) for column in zip(*live.values(), strict=True))
        heights = np.sqrt(((centres[:, None] - centres) ** 2).sum(axis=2) * 2 / (1 / masses[:, None] + 1 / masses))
        np.fill_diagonal(heights, np.inf)
        own = heights[list(live).index(a), list(live).index(b)]
        assert height == pytest.approx(own, abs=1e-9) == pytest.approx(heights.min(), abs=1e-9)
        (x, m), (y, n) = live.pop(a), live.pop(b)
        live[node] = (m * x + n * y) / (m + n), m + n


@given(st.integers(2, 300), st.integers(1, 40), st.integers(0, 1000), st.sampled_from([np.float32, np.float64]))
def test_gives_scipys_matrix(count, width, seed, dtype):
    points = normal(count, width, seed=seed).astype(dtype)
    assert_same_tree(ward_linkage(points), linkage(points, "ward"))


@pytest.mark.parametrize(
    "points",
    [
        pytest.param(blobs(5500, 24), id="many tiles"),
        pytest.param(normal(1500, 200), id="no structure"),
        pytest.param(normal(1200, 30) * np.exp(normal(1200, 1, seed=2)), id="hubs and outliers"),
        pytest.param(1.5 ** np.arange(300.0)[:, None], id="geometric chain"),
        pytest.param(np.arange(1300.0)[:, None] ** 1.7, id="slow chain"),
        pytest.param(normal(300, 8) + 1e9, id="far from the origin"),
        pytest.param(normal(300, 8) * 1e-120, id="tiny"),
        pytest.param(normal(300, 8) * 1e120, id="huge"),
        pytest.param(blobs(500, 16, spread=1e-5), id="tighter than float32"),
        pytest.param(np.vstack([normal(200, 4) * 1e-9, [[1e9] * 4]]), id="one far outlier"),
        pytest.param(np.eye(60) + 1e-7 * normal(60, 60), id="near ties"),
        pytest.param(np.asfortranarray(normal(200, 10))[::2, ::2], id="strided"),
    ],
)
def test_gives_scipys_matrix_on_hard_shapes(points):
    assert_same_tree(ward_linkage(points), linkage(points, "ward"))


@given(arrays(np.int64, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=40), elements=st.integers(0, 2)))
def test_ties_and_duplicates_give_a_greedy_tree(points):
    assert_greedy(ward_linkage(points), points)


@given(st.integers(2, 80), st.integers(1, 5), st.integers(0, 1000))
def test_ties_with_weights_give_a_greedy_tree(count, width, seed):
    random = np.random.default_rng(seed)
    points, weights = random.integers(0, 4, (count, width)), random.choice([0.25, 1, 1, 3, 1000], count)
    assert_greedy(ward_linkage(points, weights), points, weights)


@pytest.mark.parametrize("points", [np.eye(70), np.indices((9, 9)).reshape(2, -1).T, np.arange(90)[:, None]])
def test_regular_shapes_give_a_greedy_tree(points):
    assert_greedy(ward_linkage(points), points)


@given(st.integers(2, 120), st.integers(0, 1000))
def test_a_weight_acts_as_copies(count, seed):
    points, weights = normal(count, 6, seed=seed), np.random.default_rng(seed).integers(1, 6, count)
    matrix = ward_linkage(points, weights)
    np.testing.assert_allclose(matrix[:, 2], linkage(points.repeat(weights, axis=0), "ward")[1 - count :, 2])
    assert matrix[-1, 3] == count


@pytest.mark.parametrize(("points", "height"), [(np.ones((10_000, 5)), 0), (np.eye(1100), 2**0.5)])
def test_everything_tied(points, height):
    matrix = ward_linkage(points)
    assert is_valid_linkage(matrix)
    np.testing.assert_allclose(matrix[:, 2], height)


def test_fewer_than_three_rows():
    for points in ([], np.empty((0, 3)), [[1, 2]]):
        assert ward_linkage(points).shape == (0, 4)
    assert ward_linkage([[0, 0], [3, 4]]).tolist() == [[0, 1, 5, 2]]


def test_leaves_its_input_alone():
    points, weights = normal(50, 3), np.arange(1.0, 51)
    points.flags.writeable = weights.flags.writeable = False
    assert len(ward_linkage(points, weights)) == 49


@pytest.mark.parametrize(
    ("points", "weights", "message"),
    [
        ([[0, 1], [np.nan, 1]], None, "row 1 holds NaN or infinity"),
        ([[-np.inf, 1], [0, 1]], None, "row 0 holds NaN or infinity"),
        ([1, 2, 3], None, "one row for each"),
        (np.empty((3, 0)), None, "at least one column"),
        ([[1, 2], [3]], None, "real numbers"),
        ([["a"], ["b"]], None, "real numbers"),
        ([[1j], [2]], None, "real numbers"),
        ([[0], [1]], [1], "Weights must be 2"),
        ([[0], [1]], [1, 0], "above 0"),
        ([[0], [1]], [1, np.nan], "finite"),
    ],
)
def test_bad_input_is_named(points, weights, message):
    with pytest.raises(InvalidInput, match=message):
        ward_linkage(points, weights)


def test_compares_fewer_than_n_squared_pairs_in_little_memory(monkeypatch):
    points, compared, least_costs = blobs(12_000, 32), [], neighbours.least_costs

    def counting(left, right, *shares):
        compared.append(len(left) * len(right))
        return least_costs(left, right, *shares)

    monkeypatch.setattr(neighbours, "least_costs", counting)
    monkeypatch.setattr("faqcluster.clustering.ward.least_costs", counting)
    tracemalloc.start()
    ward_linkage(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.5 < sum(compared) / len(points) ** 2 < 0.8
    assert peak < len(points) ** 2 * 4 / 2  # SciPy's distances alone take twice that


def test_needs_neither_scipy_nor_scikit_learn():
    code = "import sys, faqcluster.clustering.ward; sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
