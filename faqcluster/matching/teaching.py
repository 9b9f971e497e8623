"""Choosing the messages whose label helps most: greedy facility location over the traffic that gets no answer."""

import heapq

import numpy as np

from faqcluster.vectors import Floats, Mask, Vectors

_UNRELATED = 0.4
"""A label says nothing about a message below this similarity, on a scale from 0 for typical pairs to 1 for equals."""
_ALIKE = 0.3
"""From this reach on, a message is said to wait behind another."""


def most_helpful(
    vectors: Vectors, weights: Floats, eligible: Mask, settled: Vectors, count: int
) -> tuple[list[int], Mask]:
    """Pick up to `count` rows, each the one with the most traffic near it that earlier picks do not reach.

    `vectors` (texts, width) are unit vectors of unanswered texts, `weights` (texts,) their traffic, and `eligible`
    (texts,) those that may be picked. `settled` (others, width) are texts that need no label, nor do those near them.
    Returns the rows, best first, and a mask (picks, texts) of the texts that are like each.
    """
    cosines = vectors @ vectors.T
    # Encoders differ in the cosine that they give to unrelated texts, so it is read off the traffic.
    typical = min(float(np.quantile(cosines[::7, 1::7], 0.25)), 0.8) if len(vectors) > 1 else 0.0
    floor = typical + _UNRELATED * (1 - typical)
    reach = _reach(cosines, floor)
    reached = _reach(vectors @ settled.T, floor).max(1, initial=0)

    def gain(row: int) -> float:
        return round(float(np.maximum(reach[row] - reached, 0) @ weights), 4)

    # Gains only fall as picks are made, so a row whose fresh gain still leads the stale ones is the best.
    queue = [(-gain(row), row) for row in np.flatnonzero(eligible).tolist()]
    heapq.heapify(queue)
    picks: list[int] = []
    while queue and len(picks) < count:
        _, row = heapq.heappop(queue)
        if queue and (fresh := (-gain(row), row)) > queue[0]:
            heapq.heappush(queue, fresh)
        else:
            picks.append(row)
            reached = np.maximum(reached, reach[row])
    return picks, reach[picks] >= _ALIKE


def _reach(cosines: Vectors, floor: float) -> Vectors:
    """How far a label on one text settles another, from 0 to 1. It overwrites `cosines`."""
    cosines -= floor
    cosines /= 1 - floor
    return np.clip(cosines, 0, 1, out=cosines)
