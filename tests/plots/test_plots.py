import subprocess
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage

from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.plots import STYLESHEET
from faqcluster.plots.charts import bars, lines
from faqcluster.plots.dendrogram import branches, dendrogram
from faqcluster.plots.scatter import Mark, project, scatter
from faqcluster.plots.svg import ticks

MARKUP = '</title><script>alert("x")</script>\x00\ud800'


def blobs(each=20):
    rng = np.random.default_rng(0)
    return (np.repeat(np.eye(3, 8), each, axis=0) + rng.normal(0, 0.05, (3 * each, 8))).astype(np.float32)


def found(svg, tag, class_=""):
    elements = ElementTree.fromstring(svg).iterfind(f".//{{*}}{tag}")
    return [element for element in elements if class_ in element.get("class", "")]


def figures(text):
    return [
        lines([1, 2], {text: [1, 2], "b": [2, 1]}, text, text, text, marked_x=2),
        bars([text], {text: [3]}, text),
        scatter(np.eye(2), [0, -1], [text, text], [Mark(0, 0, text, href=text)], text),
        dendrogram(linkage(np.eye(2), "ward"), [text, text], 0.5, text),
    ]


@pytest.mark.parametrize("svg", figures(MARKUP), ids=["lines", "bars", "scatter", "dendrogram"])
def test_markup_stays_text_and_every_class_is_styled(svg):
    root = ElementTree.fromstring(svg)
    assert root[0].text.startswith('</title><script>alert("x")')
    assert not found(svg, "script")
    assert not any("style" in element.attrib for element in root.iter())
    classes = {name for element in root.iter() for name in element.get("class", "").split()}
    assert {name for name in classes if f".{name}" not in STYLESHEET.read_text()} <= {"dash0", "plot-map"}


def test_figures_without_data_or_spread_hold_no_nan():
    for svg in [
        lines([], {"a": []}, "t", "x", "y"),
        lines([3], {"a": [0.5], "b": [float("nan")], "c": [None]}, "t", "x", "y"),
        bars([], {}, "t"),
        bars(["Monday"], {"a": [0]}, "t"),
        scatter(np.zeros((0, 2)), [], [], [], "t"),
        scatter(np.zeros((2, 2)), [0, 0], ["a", "b"], [], "t"),
        dendrogram(np.zeros((0, 4)), [], None, "t"),
        dendrogram(np.zeros((0, 4)), ["only"], 1.0, "t"),
        dendrogram(linkage(np.zeros((3, 2)), "ward"), list("abc"), 0.0, "t"),
    ]:
        assert ElementTree.fromstring(svg).get("role") == "img"
        assert "nan" not in svg


@given(st.floats(-1e7, 1e7), st.floats(0, 1e7), st.booleans())
def test_ticks_are_few_and_cover_the_values(low, span, whole):
    marks = ticks(low, low + span, whole)
    assert 2 <= len(marks) <= 8
    assert marks[0] - 0.02 <= low <= low + span <= marks[-1] + 0.02


def test_bars_stack_in_proportion():
    stack = found(bars(["Monday"], {"answered": [30], "handed over": [10]}, "t"), "g", "stack")[0]
    title, lower, upper = stack
    assert title.text == "Monday: answered 30, handed over 10"
    assert float(lower.get("height")) == pytest.approx(3 * float(upper.get("height")), abs=0.2)
    assert float(upper.get("y")) + float(upper.get("height")) == pytest.approx(float(lower.get("y")), abs=0.2)


def test_charts_load_no_numpy():
    code = "import sys, faqcluster.plots.charts; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_crowded_marks_keep_their_links_and_each_label_has_a_line_to_its_own_mark():
    marks = [Mark(0.5 + i / 300, 0.5, f"label {i}", href=f"/faqs/{i}") for i in range(9)]
    svg = scatter(np.eye(2), [0, 1], ["a", "b"], marks, "t")
    assert len(found(svg, "a")) == 9
    assert [text.text for text in found(svg, "text")] == [mark.label for mark in marks]
    assert ElementTree.fromstring(svg).get("role") == "group"
    for shape, text, line in zip(found(svg, "path"), found(svg, "text"), found(svg, "polyline"), strict=True):
        start, end = line.get("points").split()
        assert shape.get("d").startswith(f"M{start.replace(',', ' ')}m")
        assert np.allclose([float(text.get("x")), float(text.get("y"))], np.array(end.split(","), float), atol=12)


def test_all_marks_of_a_full_map_are_labelled():
    places = np.random.default_rng(0).normal(size=(65, 2))
    marks = [Mark(x, y, f"A question of the usual length {i}") for i, (x, y) in enumerate(places)]
    assert len(found(scatter(places[:0], [], [], marks, "t"), "text")) == len(marks)


def test_branches_are_scipys_clusters_in_its_order():
    tree = linkage(blobs(), "ward")
    parts, clusters = list(branches(tree, 7).values()), fcluster(tree, 7, "maxclust")
    assert [leaf for part in parts for leaf in part] == leaves_list(tree).tolist()
    assert [len(set(clusters[part])) for part in parts] == [1] * 7


def test_a_large_tree_is_folded_and_coloured_by_its_cut():
    svg = dendrogram(linkage(blobs(400), "ward"), np.repeat(list("abc"), 400).tolist(), 5.0, "t", most=3)
    assert sorted(text.text for text in found(svg, "text", "name")) == ["a (400)", "b (400)", "c (400)"]
    assert len({dot.get("class") for dot in found(svg, "circle")}) == 3


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_projection_keeps_groups_apart(method):
    points = project(blobs(), method)
    centres = points.reshape(3, 20, 2).mean(axis=1)
    assert np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1).tolist() == [0] * 20 + [1] * 20 + [2] * 20


@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("vectors", [np.ones((0, 4)), np.ones((1, 4)), np.eye(2), np.ones((30, 4)), np.eye(30, 1)])
def test_any_vectors_can_be_projected(vectors, method):
    points = project(vectors.astype(np.float32), method)
    assert points.shape == (len(vectors), 2)
    assert np.isfinite(points).all()


def test_umap_is_used_if_it_is_installed():
    if find_spec("umap"):
        assert project(blobs(), "umap").shape == (60, 2)
    else:
        with pytest.raises(Unavailable, match="pip install umap-learn"):
            project(blobs(), "umap")


def test_an_unknown_projection_lists_the_choices():
    with pytest.raises(InvalidInput, match="pca, tsne, umap"):
        project(blobs(), "isomap")


def test_a_log_axis_spaces_doublings_evenly():
    svg = lines([2, 4, 8], {"a": [1, 2, 3]}, "t", "k", "", marked_x=4, log_x=True)
    first, middle, last = (float(dot.get("cx")) for dot in found(svg, "circle"))
    assert middle - first == pytest.approx(last - middle)
    assert found(svg, "polyline", "cut")[0].get("points").startswith(f"{middle:g},")
