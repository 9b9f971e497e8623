"""A tree of merges, lying on its side so that the leaves' labels can be read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from faqcluster.plots.svg import Scale, colour, element, figure, hover, label, polyline, shortened
from faqcluster.vectors import Floats

_WIDTH, _TREE, _ROW, _TOP = 760, 300, 19, 22


def dendrogram(
    linkage: Floats,
    labels: Sequence[str],
    cut: float | None,
    title: str,
    *,
    groups: Sequence[int] | None = None,
    most: int = 40,
) -> Markup:
    """Draw a SciPy linkage with a label for each leaf, and a line at the height `cut`.

    A larger tree is folded into its top `most` branches, each with its size and its commonest label. Colours follow
    the leaves' `groups`, or else the cut.
    """
    count = len(labels)
    rows = branches(linkage, most) if count else {}
    merges = [(node, *linkage[node - count, :3]) for node in range(2 * count - len(rows), 2 * count - 1)]
    if groups is None:
        groups = _groups_below(linkage, cut) if count else []
    across = Scale(0, max([height for *_, height in merges] + [cut or 0, 1e-9]), _TREE, 8)
    bottom = _TOP + _ROW * len(rows)

    parts, tips = [], {}
    for row, (node, leaves) in enumerate(rows.items()):
        y = _TOP + _ROW * (row + 0.5)
        group, text = Counter((int(groups[leaf]), labels[leaf]) for leaf in leaves).most_common(1)[0][0]
        tips[node] = (float(_TREE), y, group)
        size = f" ({len(leaves):,})" if len(leaves) > 1 else ""
        dot = element("circle", cx=_TREE, cy=y, r=3, class_=colour(group))
        name = label(shortened(text, 62 - len(size)) + size, _TREE + 10, y + 4, class_="name")
        parts.append(element("g", hover(text), dot, name))
    for node, first, second, height in merges:
        x, children = across(height), (tips[int(first)], tips[int(second)])
        middle = (children[0][1] + children[1][1]) / 2
        for tip, y, group in children:
            parts.append(polyline([(tip, y), (x, y), (x, middle)], f"branch {colour(group)}"))
        whole = children[0][2] == children[1][2] and (cut is None or height <= cut)
        tips[node] = (x, middle, children[0][2] if whole else -1)
    if cut is not None:
        parts += [polyline([(across(cut), _TOP - 4), (across(cut), bottom)], "cut"), label("cut", across(cut) - 8, 12)]
    return figure("tree", title, _WIDTH, bottom + 6, parts)


def branches(linkage: Floats, most: int) -> dict[int, list[int]]:
    """Return the top `most` branches in drawing order: each one's node in the linkage, and its leaves."""
    count = len(linkage) + 1
    children = np.reshape(linkage, (-1, 4))[:, :2].astype(int).tolist()

    def down_to(root: int, limit: int) -> list[int]:
        found, waiting = [], [root]  # no recursion: a chain of merges can be as deep as the tree has leaves
        while waiting:
            node = waiting.pop()
            if node < limit:
                found.append(node)
            else:
                waiting += reversed(children[node - count])
        return found

    return {node: down_to(node, count) for node in down_to(2 * count - 2, 2 * count - min(most, count))}


def _groups_below(linkage: Floats, cut: float | None) -> list[int]:
    groups = [0] * (len(linkage) + 1)
    if cut is not None:
        for group, leaves in enumerate(branches(linkage, 1 + sum(merge[2] > cut for merge in linkage)).values()):
            for leaf in leaves:
                groups[leaf] = group
    return groups
