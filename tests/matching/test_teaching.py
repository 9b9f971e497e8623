import numpy as np

from faqcluster.matching.teaching import most_helpful

SIZES = [30, 12, 6, 1]
TOPICS = np.repeat(range(4), SIZES)


def traffic():
    """Four tight topics, of the sizes in `SIZES`."""
    vectors = np.eye(64)[TOPICS] + np.random.default_rng(0).normal(0, 0.03, (len(TOPICS), 64))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def pick(count, weights=None, eligible=None, settled=slice(0)):
    vectors, everything = traffic(), np.ones(len(TOPICS))
    weights, eligible = everything if weights is None else weights, everything > 0 if eligible is None else eligible
    return most_helpful(vectors, weights, eligible, vectors[settled], count)


def test_the_busiest_topics_come_first_and_each_once():
    picks, alike = pick(3)
    assert TOPICS[picks].tolist() == [0, 1, 2]
    assert alike.sum(1).tolist() == SIZES[:3]


def test_a_text_that_many_send_outweighs_a_topic_of_single_ones():
    assert TOPICS[pick(1, weights=np.where(TOPICS == 3, 100, 1))[0]].tolist() == [3]


def test_settled_topics_wait_and_only_eligible_texts_are_picked():
    assert TOPICS[pick(2, settled=slice(3))[0]].tolist() == [1, 2]
    assert set(TOPICS[pick(100, eligible=TOPICS == 2)[0]].tolist()) == {2}


def test_a_single_text_is_picked():
    assert most_helpful(traffic()[:1], np.ones(1), np.ones(1, bool), traffic()[:0], 5)[0] == [0]
