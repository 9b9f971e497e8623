"""Reading groups off a linkage matrix."""

import numpy as np

from faqcluster.vectors import Floats, Ints


def cut(linkage: Floats, count: int) -> Ints:
    """Each row's group, numbered from 0, when the tree is cut into `count` groups."""
    rows = len(linkage) + 1
    made = max(0, rows - count)
    tops = np.arange(rows + made)
    tops[linkage[:made, :2].astype(np.int64)] = rows + np.arange(made)[:, None]
    while ((above := tops[tops]) != tops).any():
        tops = above
    return np.unique(tops[:rows], return_inverse=True)[1]


def members(labels: Ints) -> list[Ints]:
    """The rows of each label from 0 to the largest. Rows labelled -1 are in none."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 1)))[1:]
