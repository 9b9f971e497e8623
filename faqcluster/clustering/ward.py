"""Exact Ward linkage, bound by matrix products, in memory linear in the input.

A merge never brings a third cluster nearer than the nearer of its halves was. So all pairs of mutual nearest neighbours
can merge at once, and what a search has learned stays true as a lower bound. docs/clustering.md says why.
A cost here is the square of SciPy's height.
"""

from collections.abc import Callable
from itertools import starmap

import numpy as np
from numpy.typing import ArrayLike

from faqcluster.clustering.neighbours import Array, least_costs, lift, neighbours
from faqcluster.concurrency import LocalPool, Pool
from faqcluster.errors import InvalidInput
from faqcluster.vectors import Floats, Ints, Mask, slices

_CANDIDATES = 16
_TIE = 1 + 1e-10
"""Costs within this factor are equal: float64 cannot order them reliably."""
_SEARCH_RATIO = 100
"""A search is put off until a round merges fewer than one pair for this many clusters that wait for it."""
_CELLS = 2**16
"""This many numbers are gathered at a time, which is few enough to stay in a core's cache."""
_PARTS_A_JOB = 8


def ward_linkage(vectors: ArrayLike, weights: ArrayLike | None = None, *, pool: Pool | None = None) -> Floats:
    """The matrix of `scipy.cluster.hierarchy.linkage(vectors, "ward")`. It has no rows for fewer than two vectors.

    A row of weight w acts as w copies of it. The last column counts rows whatever their weights, as SciPy requires.
    Where costs tie, the tree is one of the equally right ones, and the same each time.
    """
    points, masses = _checked(vectors, weights)
    if len(points) < 2:
        return np.empty((0, 4))
    originals = first_equals(points)
    distinct = np.flatnonzero(originals == np.arange(len(points)))
    repeats = np.flatnonzero(originals != np.arange(len(points)))
    merges = [(originals[repeats], repeats, np.zeros(len(repeats)))]

    centroids, scale = _rescaled(points, distinct)
    masses = np.bincount(originals, masses)[distinct].astype(np.float64)
    clusters = _Clusters(centroids, masses / masses.min(), pool or LocalPool())
    while len(clusters.slots) > 1:
        kept, gone, costs = clusters.merge_round()
        merges.append((distinct[kept], distinct[gone], np.sqrt(costs) * np.sqrt(masses.min()) * scale))
    return _matrix(*(np.concatenate(column) for column in zip(*merges, strict=True)))


def cut(linkage: Floats, count: int) -> Ints:
    """Each row's group, numbered from 0, when the tree is cut into `count` groups."""
    rows = len(linkage) + 1
    made = max(0, rows - count)
    tops = np.arange(rows + made)
    tops[linkage[:made, :2].astype(np.int64)] = rows + np.arange(made)[:, None]
    while ((above := tops[tops]) != tops).any():
        tops = above
    return np.unique(tops[:rows], return_inverse=True)[1]


class _Clusters:
    """The live clusters, each with a few candidates for its nearest neighbour.

    Invariant: a cluster's cost to any other is at least the smaller of its `bound` and its `costs` for that one.
    """

    def __init__(self, centroids: Floats, weights: Floats, pool: Pool) -> None:
        count = len(centroids)
        self.pool = pool
        self.random = np.random.default_rng(0)
        self.centroids = centroids
        self.slots = np.arange(count)
        """Each cluster's row of `centroids`, which is that of one of its members."""
        self.weights = weights
        self.near = np.zeros((count, _CANDIDATES), np.int64)
        self.costs = np.full((count, _CANDIDATES), np.inf)
        self.exact = np.zeros((count, _CANDIDATES), bool)
        self.bound = np.zeros(count)

    def merge_round(self) -> tuple[Ints, Ints, Floats]:
        """Merge at least one pair. Returns the slots that live on, those that end, and the costs."""
        kept, gone, costs, unsure = self._pairs()
        if len(kept) * _SEARCH_RATIO < len(unsure):
            if len(unsure) > _CANDIDATES:
                self._search(unsure)
                unsure = self._pairs()[3]
            self._search_precisely(unsure)
            kept, gone, costs, _ = self._pairs()
        merged = self.slots[kept], self.slots[gone], costs
        self._merge(kept, gone, costs)
        return merged

    def _pairs(self) -> tuple[Ints, Ints, Floats, Ints]:
        """Disjoint pairs that are surely each other's nearest, their costs, and the clusters that need a search."""
        rows = np.arange(len(self.slots))
        best, costs = self._settle(rows, self.near, self.costs, self.exact, self.bound)
        others = self.near[rows, best]
        reach = np.minimum(self.costs.min(axis=1), self.bound) * _TIE
        sure = costs <= reach
        ends = np.flatnonzero(sure & (costs <= reach[others]))
        # Ties can put a cluster in several pairs. A pair goes ahead if it draws the first turn at both of its ends.
        turns, first = self.random.permutation(len(ends)), np.full(len(rows), len(ends))
        first[ends] = turns
        np.minimum.at(first, others[ends], turns)
        ends = ends[(first[ends] == turns) & (first[others[ends]] == turns)]
        return ends, others[ends], costs[ends], np.flatnonzero(~sure)

    def _settle(self, rows: Ints, near: Ints, costs: Floats, exact: Mask, bound: Floats) -> tuple[Ints, Floats]:
        """Make exact, in place, the costs that could be a row's least. Returns the best exact column and its cost."""
        index = np.arange(len(rows))
        lowest = costs.argmin(axis=1)
        at = np.flatnonzero(~exact[index, lowest] & (costs[index, lowest] < np.inf))
        costs[at, lowest[at]] = self._cost(rows[at], near[at, lowest[at]])
        exact[at, lowest[at]] = True
        limit = np.minimum(costs[index, lowest], bound * _TIE**2)
        at, column = np.nonzero(~exact & (costs * _TIE < limit[:, None]))
        costs[at, column] = self._cost(rows[at], near[at, column])
        exact[at, column] = True
        known = np.where(exact, costs, np.inf)
        best = known.argmin(axis=1)
        return best, known[index, best]

    def _cost(self, left: Ints, right: Ints) -> Floats:
        """Ward's cost of pairs, from differences in float64."""
        squares = np.empty(len(left))

        def measure(part: slice) -> None:
            gaps = self.centroids.take(self.slots[left[part]], axis=0)
            gaps -= self.centroids.take(self.slots[right[part]], axis=0)
            squares[part] = np.vecdot(gaps, gaps)

        self._in_parts(measure, len(left))
        return squares / (0.5 / self.weights[left] + 0.5 / self.weights[right])

    def _in_parts(self, work: Callable[[slice], None], count: int) -> None:
        """Work through `count` centroids a few at a time, on this machine's threads if there are many."""
        parts = list(slices(count, _CELLS // self.centroids.shape[1]))

        def run(some: slice) -> None:
            for part in parts[some]:
                work(part)

        jobs = zip(slices(len(parts), _PARTS_A_JOB))
        list((LocalPool().map if len(parts) > _PARTS_A_JOB else starmap)(run, jobs))

    def _search(self, rows: Ints) -> None:
        """Give `rows` new candidates from float32 products."""
        order = np.append(rows, np.setdiff1d(np.arange(len(self.slots)), rows, assume_unique=True))
        weights = self.weights[order] if self.weights.max() > 1 else None
        near, costs = neighbours(self.centroids, _CANDIDATES, self.pool, self.slots[order], weights, len(rows))
        self.near[rows], self.costs[rows], self.exact[rows] = order[near], costs, False
        self.bound[rows] = costs[:, -1]

    def _search_precisely(self, rows: Ints) -> None:
        """Find the nearest for certain, where float32 could not tell it from the rest."""
        if not len(rows):
            return
        points, shares = lift(self.centroids, self.slots, np.float64), 0.5 / self.weights
        for part in slices(len(rows), 16 * _CELLS // len(points)):
            some = rows[part]
            costs = least_costs(points[some], points, shares[some], shares).clip(0)
            # Without jitter, tied clusters would all choose the same few candidates, and few could merge in a round.
            costs /= self.random.uniform(1, _TIE**0.25, costs.shape)
            costs[np.arange(len(some)), some] = np.inf
            near, exact = np.broadcast_to(np.arange(len(points)), costs.shape), np.zeros(costs.shape, bool)
            bound = np.full(len(some), np.inf)
            self._settle(some, near, costs, exact, bound)
            self._shortlist(some, near, costs, exact, bound)

    def _shortlist(self, rows: Ints, near: Ints, costs: Floats, exact: Mask, bound: Floats) -> None:
        """Keep the best of longer lists. What is dropped lowers the bound."""
        count = min(_CANDIDATES, costs.shape[1])
        order = np.argpartition(np.where(exact, costs / _TIE**2, costs), count - 1, axis=1)
        index, kept = np.arange(len(rows))[:, None], order[:, :count]
        self.costs[rows], self.exact[rows] = np.inf, False
        self.near[rows, :count], self.costs[rows, :count] = near[index, kept], costs[index, kept]
        self.exact[rows, :count] = exact[index, kept]
        self.bound[rows] = np.minimum(bound, costs[index, order[:, count:]].min(axis=1, initial=np.inf))

    def _merge(self, kept: Ints, gone: Ints, costs: Floats) -> None:
        a, b = self.weights[kept], self.weights[gone]

        def move(part: slice) -> None:
            into, away = self.slots[kept[part]], self.slots[gone[part]]
            self.centroids[into] += (self.centroids[away] - self.centroids[into]) * (b / (a + b))[part, None]

        self._in_parts(move, len(kept))
        self.weights[kept] = a + b

        # Lance and Williams' update, for a stranger to both lists. It is least at an extreme of the stranger's weight.
        bound_a, bound_b = np.maximum(self.bound[kept], costs), np.maximum(self.bound[gone], costs)
        lightest = ((a + 1) * bound_a + (b + 1) * bound_b - costs) / (a + b + 1)
        bound = np.minimum(lightest, bound_a + bound_b - costs)

        live, changed = np.ones(len(self.slots), bool), np.zeros(len(self.slots), bool)
        live[gone], changed[kept], changed[gone] = False, True, True
        renumbered = np.cumsum(live) - 1
        renumbered[gone] = renumbered[kept]
        rows = renumbered[kept]
        near = np.sort(renumbered[np.hstack([self.near[kept], self.near[gone]])], axis=1)
        self.exact = (self.exact & ~changed[self.near])[live]
        self.near, self.costs = renumbered[self.near[live]], self.costs[live]
        self.slots, self.weights, self.bound = self.slots[live], self.weights[live], self.bound[live]

        exact = (near != rows[:, None]) & (np.diff(near, axis=1, prepend=-1) > 0)
        new_costs = np.full(near.shape, np.inf)
        new_costs[exact] = self._cost(rows[np.nonzero(exact)[0]], near[exact])
        self._shortlist(rows, near, new_costs, exact, bound)


def _checked(vectors: ArrayLike, weights: ArrayLike | None) -> tuple[Array, Floats]:
    try:
        points = np.asarray(vectors)
        if points.dtype != np.float32:
            points = points.astype(np.float64, casting="same_kind", copy=False)
        masses = np.ones(points.shape[:1]) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidInput("Vectors and weights must be dense arrays of real numbers.") from error
    if points.shape != (0,) and (points.ndim != 2 or (len(points) and not points.shape[1])):
        raise InvalidInput(
            f"Vectors must have one row for each item and at least one column, not shape {points.shape}."
        )
    if not np.isfinite([points.min(initial=0), points.max(initial=0)]).all():
        row = np.isfinite(points).all(axis=1).argmin()
        raise InvalidInput(f"Vectors must be finite, but row {row} holds NaN or infinity. Drop or repair such rows.")
    if masses.shape != (len(points),) or not (np.isfinite(masses) & (masses > 0)).all():
        raise InvalidInput(f"Weights must be {len(points)} finite numbers above 0, one for each row.")
    return points, masses


def first_equals(points: Array) -> Ints:
    """For each row of `points` (n, d), the index of the first row that equals it."""
    seen: dict[int, int] = {}
    firsts = (seen.setdefault(hash((point + 0.0).tobytes()), row) for row, point in enumerate(points))  # -0.0 is 0.0
    originals = np.fromiter(firsts, np.int64, len(points))
    repeats = np.flatnonzero(originals != np.arange(len(points)))
    for part in slices(len(repeats), _CELLS // points.shape[1]):
        rows = repeats[part]
        collisions = rows[(points[rows] != points[originals[rows]]).any(axis=1)]
        originals[collisions] = collisions
    return originals


def _rescaled(points: Array, rows: Ints) -> tuple[Floats, float]:
    """`points[rows]` in float64, moved toward 0 and scaled to about 1 in ways that lose no digits; and the scale."""
    low, high = points.min(axis=0).astype(np.float64), points.max(axis=0).astype(np.float64)
    shift = np.clip(0, low, high)
    scale = float(np.ldexp(0.5, np.frexp(np.maximum(high - shift, shift - low).max())[1]))
    centroids = np.empty((len(rows), points.shape[1]))
    for part in slices(len(rows), _CELLS // points.shape[1]):
        centroids[part] = (points[rows[part]] - shift) / scale
    return centroids, scale


def _matrix(kept: Ints, gone: Ints, heights: Floats) -> Floats:
    """SciPy's matrix from merges in the order that they were made, each side named by the row that stands for it."""
    count = len(heights) + 1
    nodes, sizes, tops = list(range(count)), [1] * count, [0.0] * count
    made = []
    for step, (a, b, height) in enumerate(zip(kept.tolist(), gone.tolist(), heights.tolist(), strict=True)):
        tops[a] = max(height, tops[a], tops[b])  # rounding must not sort a parent before its child
        sizes[a] += sizes[b]
        made.append((nodes[a], nodes[b], tops[a], sizes[a]))
        nodes[a] = count + step
    matrix = np.array(made, np.float64)
    order = matrix[:, 2].argsort(kind="stable")
    names = np.arange(2 * count - 1)
    names[count + order] = count + np.arange(count - 1)
    matrix[:, :2] = np.sort(names[matrix[:, :2].astype(np.int64)], axis=1)
    return matrix[order]
