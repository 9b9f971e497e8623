from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from faqcluster.clustering import topics as finding
from faqcluster.clustering.topics import Traffic, find_topics, halves
from faqcluster.encoders import load_encoder
from faqcluster.matching import Matcher, Wordings
from faqcluster.records import NO_FAQ_ID
from tests.clustering.shop import GIFT_WRAP, ONE_OFFS, PASSWORD

NO_FAQS = Wordings([], np.zeros((0, 0), np.float32), np.zeros(0, np.int64))


def routed(texts, vectors, wordings=NO_FAQS, people=1):
    texts, matcher = list(texts), Matcher.fit(wordings)
    scored = matcher.score(texts, vectors, [{}] * len(texts), None)
    calibration = matcher.calibrate(scored, scored.take([]), np.zeros(0, bool), None)
    routes = matcher.decide(scored, calibration, 0.05)
    answered, people = np.array(routes.outcomes) == "answer", np.ones(len(texts)) * people
    return Traffic(texts, vectors, people, answered, routes.faqs[:, 0], routes.confidences[:, 0], 0 * people)


def found_texts(traffic, *args):
    return sorted(sorted(traffic.texts[row] for row in t.members) for t in find_topics(traffic, *args).topics)


def named(topics, labels, kind="new"):
    """The topics of one kind that are mostly one label, by that label. The largest wins."""
    tallies = [(t, *Counter(labels[t.members]).most_common(1)[0]) for t in topics if t.kind == kind]
    return {label: t for t, label, count in sorted(tallies, key=lambda x: x[2]) if count >= 0.7 * len(t.members)}


@pytest.fixture(scope="module")
def half_known(encoded):
    texts, vectors, labels = encoded("banking77/train_10")
    keys = sorted(set(labels))[::2]
    known = np.isin(labels, keys)
    wordings = Wordings(list(texts[known]), vectors[known], np.searchsorted(keys, labels[known]) + 1)
    texts, vectors, labels = encoded("banking77/test")
    traffic = routed(texts, vectors, wordings)
    return traffic, wordings, labels, keys, find_topics(traffic, wordings).topics


def test_finds_the_missing_half_of_banking77(half_known):
    _, _, labels, keys, topics = half_known
    useful = set(named(topics, labels)) - set(keys)
    assert 2 * len(useful) / (sum(topic.kind == "new" for topic in topics) + 77 - len(keys)) >= 0.72
    rows = np.concatenate([topic.members for topic in topics])
    assert len(set(rows)) == len(rows)
    assert all(0 < topic.strength <= 1 for topic in topics)


def test_extensions_hold_unanswered_messages_of_their_faq(half_known):
    traffic, _, labels, keys, topics = half_known
    pairs = [(row, keys[topic.faq - 1]) for topic in topics if topic.kind == "extend" for row in topic.members]
    assert len(pairs) > 200
    assert not any(traffic.answered[row] for row, _ in pairs)
    assert np.mean([labels[row] == key for row, key in pairs]) > 0.7


def test_approved_topics_do_not_come_back(half_known):
    traffic, wordings, _, _, topics = half_known
    approved = [topic.members[:15] for topic in topics if topic.kind == "new"]
    rows = np.concatenate(approved)
    ids = np.repeat(100 + np.arange(len(approved)), [len(some) for some in approved])
    texts = wordings.texts + [traffic.texts[row] for row in rows]
    more = Wordings(texts, np.vstack([wordings.vectors, traffic.vectors[rows]]), np.append(wordings.faqs, ids))
    again = find_topics(routed(traffic.texts, traffic.vectors, more), more).topics
    before = np.concatenate([topic.members for topic in topics if topic.kind == "new"])
    assert not [t for t in again if t.kind == "new" and np.isin(t.members, before).mean() > 0.5]


def test_a_topic_is_found_under_wrong_answers(half_known):
    traffic, wordings, labels, _, topics = half_known
    label, topic = max(named(topics, labels).items(), key=lambda item: item[1].strength)
    hidden = labels == label
    wrong = replace(
        traffic,
        answered=traffic.answered | hidden,
        faqs=np.where(hidden, topic.faq, traffic.faqs),
        confidences=np.where(hidden, 0.9, traffic.confidences),
        complaints=1.0 * (hidden & (np.arange(len(labels)) % 4 == 0)),
    )
    assert len(named(find_topics(wrong, wordings).topics, labels)[label].members) >= 15


def test_dismissed_topics_are_known_in_new_words_and_swallow_no_others(encoded):
    texts, vectors, labels = encoded("banking77/test")
    _, old_vectors, old_labels = encoded("banking77/train_10")
    keys = sorted(set(labels))[::3]
    dismissed = [old_vectors[old_labels == key] for key in keys]
    topics = named(find_topics(routed(texts, vectors), NO_FAQS, dismissed).topics, labels)
    same = [topic.dismissed == keys.index(label) for label, topic in topics.items() if label in keys]
    assert np.mean(same) >= 0.8
    assert np.mean([topic.dismissed is not None for label, topic in topics.items() if label not in keys]) <= 0.06


def test_granularity_makes_topics_finer_and_coarser(encoded):
    traffic = routed(*encoded("dstc11_banking/test")[:2])
    sizes = [np.mean([len(t.members) for t in find_topics(traffic, NO_FAQS, (), g).topics]) for g in (-2, 0, 2)]
    assert sizes[0] > sizes[1] > sizes[2]
    for extreme in (-10_000, 10_000):
        assert (found := find_topics(traffic, NO_FAQS, (), extreme)).topics or found.notes


def test_a_topic_that_floods_the_traffic_is_neither_lost_nor_shredded(encoded, encode):
    texts, vectors, _ = encoded("dstc11_banking/test")
    openings = ["", "hi, ", "hello ", "help! ", "hey ", "excuse me, ", "ugh ", "so ", "sorry, ", "urgent: "]
    middles = ["your website is down", "the site is down", "the website won't load", "is your website offline"]
    middles += ["your site is not loading", "the website is not working"]
    endings = ["", " again", " today", " right now", " for me", " since noon", ", please fix", "?", " here", " still"]
    flood = [a + b + c for a in openings for b in middles for c in endings]
    traffic = routed([*flood, *texts], np.vstack([encode(flood), vectors]))
    held = sorted(int((t.members < len(flood)).sum()) for t in find_topics(traffic, NO_FAQS).topics)
    assert sum(held[-2:]) > 0.8 * len(flood)
    assert 12 <= held.count(0) >= len(held) - 3


def test_micro_clusters_find_the_same_topics_and_say_so(encoded, monkeypatch):
    texts, vectors, labels = encoded("dstc11_banking/test")
    monkeypatch.setattr(finding, "MOST_TEXTS", 250)
    found = find_topics(routed(texts, vectors), NO_FAQS)
    assert "250 weighted micro-clusters" in found.notes[0]
    assert len(named(found.topics, labels)) >= 14


def test_works_on_spelling_alone(encoded):
    texts, _, labels = encoded("dstc11_banking/test")
    topics = find_topics(routed(texts, load_encoder("ngrams").encode(list(texts))), NO_FAQS).topics
    assert len(named(topics, labels)) >= max(10, 0.6 * len(topics))


def test_a_few_messages_give_their_topics_and_no_one_offs(encode):
    texts = GIFT_WRAP + PASSWORD + ONE_OFFS
    found = found_texts(routed(texts, encode(texts)), NO_FAQS)
    assert len(found) == 2
    for topic in (GIFT_WRAP, PASSWORD):
        assert any(set(some) <= set(topic) and len(some) >= 4 for some in found)


def test_one_topic_alone_is_one_topic(encode):
    assert found_texts(routed(GIFT_WRAP, encode(GIFT_WRAP)), NO_FAQS) == [sorted(GIFT_WRAP)]


@pytest.mark.parametrize("people", [[10], [4, 3, 2, 1], [1] * 6])
def test_a_few_people_are_heard_among_thousands(half_known, encode, people):
    traffic, wordings, *_ = half_known
    texts = GIFT_WRAP[: len(people)]
    vectors = np.vstack([encode(texts), traffic.vectors])
    found = found_texts(routed(texts + traffic.texts, vectors, wordings, np.append(people, traffic.people)), wordings)
    assert any(len(set(some) & set(texts)) >= 0.7 * max(len(some), len(texts)) for some in found)


def test_counter_examples_are_not_proposed(encode):
    texts, wordings = GIFT_WRAP + PASSWORD + ONE_OFFS, ["where is my parcel?", "do you do gift wrap?"]
    known = Wordings(wordings, encode(wordings), np.array([1, NO_FAQ_ID]))
    (only,) = found_texts(routed(texts, encode(texts), known, people=3 * np.isin(texts, GIFT_WRAP) + 1), known)
    assert set(only) <= set(PASSWORD)


@pytest.mark.parametrize(
    ("texts", "why"),
    [([], "too few"), (["hello"], "too few"), (GIFT_WRAP[:2], "too few"), (ONE_OFFS, "one-off")],
)
def test_says_why_there_is_nothing(encode, texts, why):
    found = find_topics(routed(texts, encode(texts)), NO_FAQS)
    assert not found.topics and why in found.notes[-1]


def test_unreadable_texts_are_left_out():
    texts = ["😀", "🎉🎉", "👍"]
    found = find_topics(routed(texts, load_encoder("ngrams").encode(texts), people=50), NO_FAQS)
    assert not found.topics and "cannot read 3 of 3" in found.notes[0]


def test_only_stop_words(encode):
    texts = ["the", "and the", "of", "it is", "a", "to be or not to be"]
    found = find_topics(routed(texts, encode(texts)), NO_FAQS)
    assert found.topics or found.notes


def test_one_text_from_many_people_is_a_topic_until_it_is_answered(encode):
    texts = GIFT_WRAP[:1]
    assert found_texts(routed(texts, encode(texts), people=10_000), NO_FAQS) == [texts]
    faq = Wordings(texts, encode(texts), np.array([1]))
    found = find_topics(routed(texts, encode(texts), faq, people=10_000), faq)
    assert (found.topics, found.notes) == ([], ["The FAQs answer every message."])


def test_halves_part_two_topics(encode):
    side = halves(encode(GIFT_WRAP + PASSWORD))
    assert side.tolist() in ([True] * 6 + [False] * 6, [False] * 6 + [True] * 6)
    assert halves(np.ones((2, 3), np.float32)).sum() == 1
