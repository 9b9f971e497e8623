"""Exhaustive neighbour searches as tiled matrix products, in memory linear in the input."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faqcluster.concurrency import Pool
from faqcluster.vectors import Floats, Ints, Vectors, slices

_BLOCK = 1024
_SPAN = 4 * _BLOCK
"""A job compares one block of rows with this many others."""

Array = NDArray[Any]
_Finds = tuple[Ints, Ints, Array]
"""Rows, their neighbours, and the costs between them."""


def lift(vectors: Array, rows: Ints, dtype: type[np.floating[Any]]) -> Array:
    """Centre `vectors[rows]` and append two columns, so that one product gives squared distances.

    The squared lengths are shortened by the most that rounding can add, which makes each result a lower bound.
    """
    width = vectors.shape[1]
    centre = vectors[rows[:: 1 + len(rows) // _BLOCK]].mean(axis=0)
    shortened = 1 - 2 * (width + 8) * np.finfo(dtype).eps
    points = np.ones((len(rows), width + 2), dtype)
    for part in slices(len(rows), 256):
        points[part, :width] = centred = vectors[rows[part]] - centre
        points[part, width] = np.einsum("ij,ij->i", centred, centred) * shortened - np.finfo(dtype).tiny * width
    return points


def least_costs(left: Array, right: Array, left_shares: Array | None, right_shares: Array | None) -> Array:
    """Lower bounds of Ward's cost between lifted points. A share is 1 / (2 * weight); None stands for weights of 1."""
    turned = left * -2
    turned[:, -2], turned[:, -1] = 1, left[:, -2]
    costs = turned @ right.T
    if left_shares is not None and right_shares is not None:
        for part in slices(len(left), 64):
            costs[part] /= left_shares[part, None] + right_shares
    return costs


def neighbours(
    vectors: Array, count: int, pool: Pool, rows: Ints | None = None, weights: Floats | None = None, first: int = 0
) -> tuple[Ints, Array]:
    """The `count` nearest others of each of `vectors[rows]`, nearest first, as positions in `rows`.

    Also returns tight lower bounds of the costs: squared distances, or Ward's if there are `weights` (each at least 1).
    With `first`, only that many rows get a list. Each pair is compared once, for both of its ends.
    """
    rows = np.arange(len(vectors)) if rows is None else rows
    total, wanted = len(rows), first or len(rows)
    count = min(count, total - 1)
    points = pool.share(lift(vectors, rows, np.float32))
    shares = None if weights is None else pool.share(np.maximum(0.5 / weights, 1e-30).astype(np.float32))
    listed = max(wanted, count + 1)  # a block gives each of its rows a first list
    edges = np.linspace(0, listed, -(-listed // max(_BLOCK, 2 * count + 2)) + 1).astype(int)
    blocks = [slice(start, stop) for start, stop in pairwise(edges)]

    # Rows that want no list keep costs that nothing can beat.
    near, costs = np.zeros((total, count), np.int64), np.full((total, count), -np.inf, np.float32)
    for block, lists in zip(
        blocks, pool.map(_search_within, ((points, shares, b, count) for b in blocks)), strict=True
    ):
        near[block], costs[block] = lists
    costs[wanted:] = -np.inf

    # Each job takes the costs to beat as they stand when it starts. A stale one only lets more losers through.
    spans = ((b, slice(b.stop + skip, b.stop + skip + _SPAN)) for skip in range(0, total, _SPAN) for b in blocks)
    jobs = ((points, shares, b, s, costs[b, -1].copy(), costs[s, -1].copy()) for b, s in spans if s.start < total)
    for finds in pool.map(_search_between, jobs):
        _admit(near, costs, finds)
    return near[:wanted], costs[:wanted]


def closest(vectors: Vectors, targets: Vectors, count: int, pool: Pool) -> tuple[Ints, Floats]:
    """For each vector, the `count` targets with the largest dot products, and those products.

    Both results have shape (vectors, count), and are padded with -1 if there are too few targets. Keep `count` small.
    """
    shared = pool.share(targets)
    found, products = np.full((len(vectors), count), -1), np.full((len(vectors), count), -1.0)
    parts = list(slices(len(vectors) if len(targets) else 0, _BLOCK))
    for part, best in zip(parts, pool.map(_closest, ((vectors[p], shared, count) for p in parts)), strict=True):
        found[part], products[part] = best
    return found, products


def _closest(vectors: Vectors, targets: Vectors, count: int) -> tuple[Ints, Floats]:
    found, costs, turned = [np.full((len(vectors), count), -1)], [np.ones((len(vectors), count))], -vectors
    for span in slices(len(targets), _SPAN):
        columns, least = _least(turned @ targets[span].T, count)
        found.append(columns + span.start)
        costs.append(least)
    order, least = _least(np.hstack(costs), count)
    return np.take_along_axis(np.hstack(found), order, axis=1), -least


def _least(tile: Array, count: int) -> tuple[Ints, Array]:
    """The columns of each row's least values, in rising order, and those values. It overwrites them in the tile.

    For a few columns, this is quicker than a partition.
    """
    rows = np.arange(len(tile))
    columns, values = np.empty((len(tile), count), np.int64), np.empty((len(tile), count), tile.dtype)
    for place in range(count):
        columns[:, place] = best = tile.argmin(axis=1)
        values[:, place], tile[rows, best] = tile[rows, best], np.inf
    return columns, values


def _tile(points: Array, shares: Array | None, block: slice, span: slice) -> Array:
    if shares is None:
        return least_costs(points[block], points[span], None, None)
    return least_costs(points[block], points[span], shares[block], shares[span])


def _search_within(points: Array, shares: Array | None, block: slice, count: int) -> tuple[Ints, Array]:
    tile = _tile(points, shares, block, block)
    np.fill_diagonal(tile, np.inf)
    near, costs = _least(tile, count)
    return near + block.start, costs.clip(0)


def _search_between(
    points: Array, shares: Array | None, block: slice, span: slice, block_limits: Array, span_limits: Array
) -> _Finds:
    tile = _tile(points, shares, block, span)
    width = tile.shape[1]
    hits = np.concatenate(
        [
            np.flatnonzero((tile[part] < block_limits[part, None]) | (tile[part] < span_limits)) + part.start * width
            for part in slices(len(tile), 64)  # both comparisons while the rows are in cache
        ]
    )
    left, right = np.divmod(hits, width)
    left, right, costs = left + block.start, right + span.start, tile.ravel()[hits].clip(0)
    return np.concatenate([left, right]), np.concatenate([right, left]), np.concatenate([costs, costs])


def _admit(near: Ints, costs: Array, finds: _Finds) -> None:
    """Put finds in the sorted lists. Among equal costs the earlier stays, so the timing of jobs changes nothing."""
    better = finds[2] < costs[finds[0], -1]
    rows, others, found = (column[better] for column in finds)
    changed, added = np.unique(rows, return_counts=True)
    count = near.shape[1]
    others, found = np.append(near[changed], others), np.append(costs[changed], found)
    # One integer key sorts by row and then by cost: floats that are not negative order as their bits do.
    keys = np.append(np.repeat(changed, count), rows) << 32 | np.abs(found).view(np.int32)
    starts = np.cumsum(added + count) - added - count
    kept = keys.argsort(kind="stable")[starts[:, None] + np.arange(count)]
    near[changed], costs[changed] = others[kept], found[kept]
