from dataclasses import astuple

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from faqcluster.clustering.agreement import agreement, memberships


def test_groups_that_are_the_labels_score_one():
    assert astuple(agreement(list("aabbc"), np.array([2, 2, 0, 0, 1]))) == pytest.approx([1] * 6)


def test_splitting_a_label_costs_completeness_and_not_homogeneity():
    labels, groups = list("aaaabb"), np.array([0, 0, 1, 1, 2, 2])
    scores = agreement(labels, groups)
    assert scores.homogeneity == pytest.approx(1)
    assert scores.completeness < 0.6
    assert scores.accuracy == pytest.approx(4 / 6)
    assert scores.nmi == pytest.approx(normalized_mutual_info_score(labels, groups))


def test_a_text_without_a_group_is_never_right():
    assert agreement(list("aabb"), np.array([0, 0, -1, -1])).accuracy == 0.5


def test_a_text_between_two_groups_is_shared_between_them():
    vectors = np.float32([[0, 0], [0, 0], [0, 0], [4, 0], [9, 0], [9, 0], [9, 0], [0, 30]])
    nearest, shares = memberships(vectors, np.array([0, 0, 0, 0, 1, 1, 1, 2]), most=2)
    assert nearest[:, 0].tolist() == [0, 0, 0, 0, 1, 1, 1, 2]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert 0.5 < shares[3, 0] < 0.7 < shares[0, 0]


def test_one_group_holds_everything():
    assert memberships(np.ones((2, 3), np.float32), np.array([0, 0]))[1].tolist() == [[1], [1]]
