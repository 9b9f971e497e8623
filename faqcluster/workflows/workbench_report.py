"""Pages that show a clustering, or a word-vector file. Each is one file with no script, and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from faqcluster.clustering.grouping import group
from faqcluster.clustering.titles import describe, varied
from faqcluster.formats.files import replacing
from faqcluster.plots import STYLESHEET
from faqcluster.plots.charts import lines
from faqcluster.plots.dendrogram import branches, dendrogram
from faqcluster.plots.scatter import Mark, project, scatter
from faqcluster.plots.svg import colour
from faqcluster.vectors import Floats, members
from faqcluster.workflows.workbench import Clustering, headline
from faqcluster.workflows.workbench_words import words_around

MAP_POINTS = 2500

_BRANCHES = (30, 120)  # in the tree: the fewest and the most
_EXAMPLES = 4
_GRID = 12  # with more groups or labels than this, a table of one against the other is unreadable
_PROJECTIONS = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
_CURVES = {
    "silhouette": "How much nearer texts are to their own group than to the next. Higher is better.",
    "elbow": "The summed squared distance to the centres. Look for where it stops falling fast.",
    "compactness": "The mean distance from a text to its centre. Lower is tighter.",
    "separation": "The mean distance from a centre to the nearest other. Higher is more distinct.",
}


def write_report(clustering: Clustering, path: str | Path, *, projection: str = "tsne") -> None:
    """Write a page with the map, the curves for k, the tree with its cut, and each group's words and examples."""
    texts, grouping = clustering.table.texts, clustering.grouping
    rows = members(grouping.labels)
    examples = [
        list(dict.fromkeys(headline(texts[row]) for row in own[varied(clustering.vectors[own], _EXAMPLES + 1)]))
        for own in rows
    ]
    labels = sorted(set(clustering.table.labels or ()) - {""})
    _write(
        path,
        "clustering.html",
        clustering=clustering,
        examples=examples,
        labels=labels,
        grid=max(len(labels), clustering.k) <= _GRID,
        map=_map(clustering, projection),
        grouped=sum(map(len, rows)),
        most_points=MAP_POINTS,
        projection=_PROJECTIONS.get(projection),
        curves=_curves(clustering),
        tree=_tree(clustering, grouping.linkage) if grouping.linkage is not None and len(grouping.linkage) else None,
        most_branches=_BRANCHES[1],
    )


def write_word_map(
    vectors: str | Path, path: str | Path, words: Sequence[str] = (), *, count: int = 100, projection: str = "tsne"
) -> None:
    """Write a map of `words` among their neighbours, or of the commonest words of the file `vectors`."""
    names, rows = words_around(vectors, words, count)
    points = project(rows, projection)
    groups = group(names, rows, min(len(words) or 10, int(rows.any(axis=1).sum())), plain=True).labels
    marks = [Mark(x, y, name, int(label), "word") for (x, y), name, label in zip(points, names, groups, strict=True)]
    figure = scatter(points[:0], [], [], marks, "A map of the words")
    _write(path, "words.html", file=Path(vectors).name, words=words, map=figure, projection=_PROJECTIONS[projection])


def _map(clustering: Clustering, projection: str) -> Markup:
    texts, labels = clustering.table.texts, clustering.grouping.labels
    rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:MAP_POINTS])
    # The improved pipeline pulls neighbours together, so a map of its space would flatter the groups.
    points = project(clustering.vectors[rows], projection)
    marks = []
    for each, own in zip(clustering.groups, members(labels[rows]), strict=False):
        if len(own):
            x, y = np.median(points[own], axis=0)  # a mean could fall in the empty space between two islands
            marks.append(
                Mark(x, y, ", ".join(each.keywords[:2]) or each.title, each.label, href=f"#group-{each.label}")
            )
    hovers = [f"Group {labels[row]}: {headline(texts[row])}" for row in rows]
    return scatter(points, labels[rows].tolist(), hovers, marks, "A map of the texts, coloured by group")


def _curves(clustering: Clustering) -> list[tuple[str, str, Markup]]:
    curves = clustering.grouping.curves
    # A log axis gives small k its room, but would straighten the elbow.
    chart = partial(lines, x_label="k", y_label="", marked_x=clustering.k, width=440, height=230)
    return [
        (name, meaning, chart(curves.ks, {name: getattr(curves, name)}, f"{name} by k", log_x=name != "elbow"))
        for name, meaning in _CURVES.items()
        if len(curves.ks) > 1
    ]


def _tree(clustering: Clustering, linkage: Floats) -> Markup:
    """The top of the tree. Each branch is named by its group and its own words."""
    grouping = clustering.grouping
    rows = np.flatnonzero(grouping.labels >= 0)
    count = int(np.clip(clustering.k, *_BRANCHES))
    tops = list(branches(linkage, count).values())
    names = [""] * len(rows)
    texts = clustering.table.texts
    for leaves, found in zip(tops, describe(texts, clustering.vectors, [rows[leaves] for leaves in tops]), strict=True):
        label = Counter(grouping.labels[rows[leaves]].tolist()).most_common(1)[0][0]
        for leaf in leaves:
            names[leaf] = f"{label} · {', '.join(found.keywords[:4]) or headline(texts[found.title])}"
    heights = [0, *linkage[:, 2]]
    below = len(rows) - clustering.k
    cut = (heights[below] + heights[below + 1]) / 2 if 1 < clustering.k <= count else None
    return dendrogram(linkage, names, cut, "Ward's tree", groups=grouping.labels[rows].tolist(), most=count)


def _write(path: str | Path, template: str, **values: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), STYLESHEET.parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"colour": colour, "thousands": "{:,}".format}
    with replacing(Path(path)) as draft:
        draft.write_text(pages.get_template(template).render(values), encoding="utf-8", errors="replace")
