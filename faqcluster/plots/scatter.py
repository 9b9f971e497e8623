"""A map: vectors projected to two dimensions, drawn as points with named marks among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.plots.svg import CHARACTER, Scale, colour, element, figure, hover, label, number, shortened
from faqcluster.vectors import Floats, Vectors

METHODS = ("pca", "tsne", "umap")
_FEWEST_FOR_NEIGHBOURS = 10

_WIDTH, _HEIGHT, _MARGIN = 900, 620, 20
_RING = "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z"
_SHAPES = {"faq": "m-5-5h10v10h-10z", "proposal": "m0-8l8 8l-8 8l-8-8z", "word": "m-3-3h6v6h-6z"}

_Box = tuple[float, float, float]
"""The left, right and baseline of a label."""


def project(vectors: Vectors, method: str = "pca") -> Floats:
    """Project vectors of shape (n, dimensions) to points of shape (n, 2).

    PCA is instant and keeps the large distances. t-SNE and UMAP take seconds and keep neighbours together.
    """
    if method not in METHODS:
        raise InvalidInput(f"There is no projection '{method}'. Choose one of: {', '.join(METHODS)}.")
    if len(vectors) < 2 or not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 2))
    if method == "pca" or len(vectors) < _FEWEST_FOR_NEIGHBOURS:
        return _principal(vectors, 2)

    reduced = _principal(vectors, 50)
    if method == "tsne":
        from sklearn.manifold import TSNE

        start = reduced[:, :2] / reduced[:, 0].std() * 1e-4  # what init="pca" would work out again
        model = TSNE(perplexity=min(30, len(vectors) // 4), init=start, max_iter=500, angle=0.7, random_state=0)
    else:
        try:
            from umap import UMAP
        except ImportError as error:
            raise Unavailable("UMAP is not installed. Choose tsne, or run: pip install umap-learn") from error
        model = UMAP(n_neighbors=min(15, len(vectors) - 1), init="pca", random_state=0, n_jobs=1)
    return model.fit_transform(reduced).astype(np.float64)


def _principal(vectors: Vectors, count: int) -> Floats:
    """The first `count` principal components, and zeros where the vectors have fewer."""
    from sklearn.utils.extmath import randomized_svd

    left, lengths, _ = randomized_svd(vectors - vectors.mean(axis=0), min(count, *vectors.shape), random_state=0)
    return np.pad(left * lengths, ((0, 0), (0, count - len(lengths)))).astype(np.float64)


@dataclass(frozen=True, slots=True)
class Mark:
    """A named place on the map, in the coordinates of the points."""

    x: float
    y: float
    label: str
    group: int = -1
    kind: str = "centre"
    """Its shape: "faq" is a square, "proposal" a diamond, "word" a small square, and any other a circle."""
    href: str | None = None


def scatter(points: Floats, groups: Sequence[int], hovers: Sequence[str], marks: Sequence[Mark], title: str) -> Markup:
    """Draw points of shape (n, 2), coloured by group and grey for -1. Of overlapping labels, the earlier is shown."""
    places = np.vstack([np.reshape(points, (-1, 2)), np.reshape([(mark.x, mark.y) for mark in marks], (-1, 2))])
    low, high = (places.min(axis=0), places.max(axis=0)) if len(places) else (np.zeros(2), np.ones(2))
    across = Scale(low[0], high[0], _MARGIN, _WIDTH - _MARGIN)
    up = Scale(low[1], high[1], _HEIGHT - _MARGIN, _MARGIN)

    radius = 4.5 if len(points) <= 300 else 3.2 if len(points) <= 1500 else 2.5
    clouds = defaultdict(list)
    for (x, y), group, text in zip(points, groups, hovers, strict=True):
        clouds[int(group)].append(element("circle", hover(text), cx=across(x), cy=up(y), r=radius))
    parts = [element("g", *clouds[group], class_=f"cloud {colour(group)}") for group in sorted(clouds)]

    spots = [(across(mark.x), up(mark.y)) for mark in marks]
    taken = [(x - 5, x + 5, y + 4) for x, y in spots]
    labels = []
    for mark, (x, y) in zip(marks, spots, strict=True):
        outline = f"M{number(x)} {number(y)}{_SHAPES.get(mark.kind, _RING)}"
        shape = element("path", hover(mark.label), d=outline, class_=f"mark {colour(mark.group)}")
        parts.append(element("a", shape, href=mark.href, aria_label=mark.label) if mark.href else shape)
        text = shortened(mark.label, 30)
        if box := _free_box(x, y, CHARACTER * len(text), taken):
            taken.append(box)
            anchor, edge = ("start", box[0]) if box[0] > x else ("end", box[1]) if box[1] < x else ("middle", x)
            labels.append(label(text, edge, box[2], anchor, "name halo"))
    return figure("map", title, _WIDTH, _HEIGHT, parts + labels, links=any(mark.href for mark in marks))


def _free_box(x: float, y: float, width: float, taken: list[_Box]) -> _Box | None:
    """Room for a label to the right of a mark, to its left, above or below."""
    for left, base in ((x + 10, y + 4), (x - 10 - width, y + 4), (x - width / 2, y - 11), (x - width / 2, y + 20)):
        inside = left >= 6 and left + width <= _WIDTH - 6 and 12 <= base <= _HEIGHT - 3
        if inside and not any(left < end and start < left + width and abs(base - at) < 14 for start, end, at in taken):
            return left, left + width, base
    return None
