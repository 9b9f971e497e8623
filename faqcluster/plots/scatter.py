"""A map: vectors projected to two dimensions, drawn as points with named marks among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.plots.svg import CHARACTER, Scale, colour, element, figure, hover, label, number, polyline, shortened
from faqcluster.vectors import Floats, Ints, Vectors

METHODS = ("pca", "tsne", "umap")
_FEWEST_FOR_NEIGHBOURS = 10

_WIDTH, _HEIGHT, _MARGIN = 900, 620, 20
_RING = "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z"
_SHAPES = {"faq": "m-5-5h10v10h-10z", "proposal": "m0-8l8 8l-8 8l-8-8z", "word": "m-3-3h6v6h-6z"}

_LINE = 14
"""The height of a label."""
_BESIDE, _CLEAR = 11, 16
"""A label stands this far from its mark. If another mark is within `_CLEAR` of it there, it moves out on a line."""
_ANGLES = np.radians([0, 180, 270, 90, 330, 30, 210, 150, 300, 60, 240, 120])
_RADII = np.array([_BESIDE, 26, 40, 56, 76, 100, 130, 170, 220, 280])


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
    """Return the first `count` principal components, and zeros where the vectors have fewer."""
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
    """Draw points of shape (n, 2), coloured by group and grey for -1. Earlier marks get the nearer labels."""
    places = np.vstack([np.reshape(points, (-1, 2)), np.reshape([(mark.x, mark.y) for mark in marks], (-1, 2))])
    low, high = (places.min(axis=0), places.max(axis=0)) if len(places) else (np.zeros(2), np.ones(2))
    across = Scale(low[0], high[0], _MARGIN, _WIDTH - _MARGIN)
    up = Scale(low[1], high[1], _HEIGHT - _MARGIN, _MARGIN)

    radius = 4.5 if len(points) <= 300 else 3.2 if len(points) <= 1500 else 2.5
    clouds = defaultdict(list)
    for (x, y), group, text in zip(points, groups, hovers, strict=True):
        clouds[int(group)].append(element("circle", hover(text), cx=across(x), cy=up(y), r=radius))
    parts = [element("g", *clouds[group], class_=f"cloud {colour(group)}") for group in sorted(clouds)]

    spots = np.reshape([(across(mark.x), up(mark.y)) for mark in marks], (-1, 2))
    taken, drawn = np.hstack([spots - 8, spots + 8]), np.zeros((0, 4))
    leaders, shapes, labels = [], [], []
    for index, (mark, (x, y)) in enumerate(zip(marks, spots, strict=True)):
        outline = f"M{number(x)} {number(y)}{_SHAPES.get(mark.kind, _RING)}"
        shape = element("path", hover(mark.label), d=outline, class_=f"mark {colour(mark.group)}")
        shapes.append(element("a", shape, href=mark.href, aria_label=mark.label) if mark.href else shape)
        texts = (shortened(mark.label, length) for length in (30, 16))
        placed = ((text, _place_label(spots, index, CHARACTER * len(text), taken, drawn)) for text in texts)
        if found := next(((text, *place) for text, place in placed if place), None):
            text, box, end = found
            taken = np.vstack([taken, box])
            anchor, edge = ("start", box[0]) if box[0] > x else ("end", box[2]) if box[2] < x else ("middle", end[0])
            labels.append(label(text, edge, box[3] - 3, anchor, "name halo"))
            if np.linalg.norm(end - spots[index]) > _BESIDE + 1:
                leaders.append(polyline([(x, y), (end[0], end[1])], "leader"))
                drawn = np.vstack([drawn, np.tile(np.linspace(spots[index], end, 6), 2)])
    return figure("map", title, _WIDTH, _HEIGHT, parts + leaders + shapes + labels, links=any(m.href for m in marks))


def _place_label(spots: Floats, index: int, width: float, taken: Floats, drawn: Floats) -> tuple[Floats, Floats] | None:
    """Find the nearest room for the label of one of the marks at `spots`, of shape (marks, 2). None if there is none.

    Boxes are rows of left, top, right and bottom, and `taken` starts with those of the marks. `drawn` has points on
    earlier labels' lines, which are better left uncovered. Returns the label's box, and its point that faces the mark.
    """
    radii = np.repeat(_RADII, len(_ANGLES))
    directions = np.tile(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)].round(3), (len(_RADII), 1))
    ends, half = spots[index] + radii[:, None] * directions, np.array([width, _LINE]) / 2
    sides = np.sign(directions) * np.c_[np.ones(len(radii)), directions[:, 0] == 0]
    boxes = np.hstack([ends + (sides - 1) * half, ends + (sides + 1) * half])

    others = np.delete(taken, index, axis=0)
    inside = (boxes[:, :2] >= 2).all(axis=1) & (boxes[:, 2:] <= [_WIDTH - 2, _HEIGHT - 2]).all(axis=1)
    other_marks = np.tile(np.delete(spots, index, axis=0), 2)
    neighbours = _overlaps(boxes + np.array([-1, -1, 1, 1]) * _CLEAR, other_marks)
    usable = inside & (_overlaps(boxes, others) == 0) & ((radii > _BESIDE) | (neighbours == 0))
    if not usable.any():
        return None
    along = (spots[index] + share * (ends - spots[index]) for share in (0.4, 0.55, 0.7, 0.85))
    crossings = sum(_overlaps(np.tile(points, 2), others) for points in along) + _overlaps(boxes, drawn)
    best = np.where(usable, radii + 50 * neighbours + 30 * crossings, np.inf).argmin()
    return boxes[best], ends[best]


def _overlaps(boxes: Floats, others: Floats) -> Ints:
    """Count, for each box, the others that it overlaps."""
    return ((boxes[:, None, :2] < others[:, 2:]) & (others[:, :2] < boxes[:, None, 2:])).all(axis=2).sum(axis=1)
