import csv
import itertools
import socket
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from faqcluster import FaqBot
from faqcluster.clustering.neighbours import closest, neighbours
from faqcluster.clustering.ward import ward_linkage
from faqcluster.concurrency import LocalPool, open_pool
from faqcluster.errors import Unavailable
from tests.clustering.ray_nodes import ray_address  # noqa: F401
from tests.support import need_extra

POINTS = np.random.default_rng(0).normal(size=(5500, 16)).astype(np.float32)


@pytest.fixture
def address(request):
    return request.getfixturevalue("ray_address")


def test_neighbours_are_the_nearest_and_their_costs_are_lower_bounds():
    near, costs = neighbours(POINTS, 5, LocalPool())
    for row in range(0, len(POINTS), 97):
        squares = ((POINTS.astype(float) - POINTS[row]) ** 2).sum(axis=1)
        np.testing.assert_allclose(squares[near[row]], np.sort(squares)[1:6], rtol=1e-4)
        assert (costs[row] <= squares[near[row]]).all()


def test_closest_spans_tiles_and_pads():
    found, _ = closest(POINTS[:50], POINTS, 2, LocalPool())
    np.testing.assert_array_equal(found, np.argsort(-POINTS[:50] @ POINTS.T)[:, :2])
    assert closest(POINTS[:1], POINTS[:1], 2, LocalPool())[0].tolist() == [[0, -1]]
    assert closest(POINTS[:1], POINTS[:0], 1, LocalPool())[0].tolist() == [[-1]]


def test_jobs_are_drawn_lazily_and_answered_in_order():
    endless = ((number, 2) for number in itertools.count())
    assert list(itertools.islice(LocalPool().map(pow, endless), 4)) == [0, 1, 4, 9]


def test_a_dead_address_is_named():
    need_extra("ray", "ray")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"No Ray cluster answers at {address}"), open_pool(address):
            pass


def test_ray_uses_both_nodes_and_gives_the_same_tree(address):
    def where():
        import time

        import ray

        time.sleep(0.2)
        return ray.get_runtime_context().get_node_id()

    tied = np.round(POINTS[:, :8])
    with open_pool(address) as pool:
        for points in (POINTS, tied):
            np.testing.assert_array_equal(ward_linkage(points, pool=pool), ward_linkage(points))
        assert len(set(pool.map(where, [()] * 30))) == 2


def test_recluster_on_ray_gives_the_same_proposals(address, public, tmp_path):
    with (public / "data/banking77/test.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)][:1200]
    (tmp_path / "log.txt").write_text("\n".join(" ".join(text.split()) for text in texts), encoding="utf-8")

    def proposals(name, ray):
        with FaqBot(tmp_path / name) as bot:
            bot.messages.import_files([tmp_path / "log.txt"])
            with closing(sqlite3.connect(tmp_path / name)) as connection, connection:
                connection.execute("DELETE FROM faqcluster_vectors")  # so that the run has to encode too
            bot.recluster(ray=ray)
            shown = [bot.proposals.show(proposal.id) for proposal in bot.proposals.list()]
        return [(p.title, p.keywords, sorted(message["text"] for message in p.messages)) for p in shown]

    local = proposals("local.db", None)
    assert len(local) > 15
    assert proposals("ray.db", address) == local
