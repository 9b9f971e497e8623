from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from faqcluster.clustering import placing
from faqcluster.clustering.judging import Traffic, Votes
from faqcluster.clustering.similarity import RELATED, SAME_TOPIC, Centres
from faqcluster.clustering.space import common
from faqcluster.clustering.topics import find_topics, halves
from faqcluster.encoders import load_encoder
from faqcluster.matching.confidence import Calibration
from faqcluster.matching.examples import Examples, Wordings
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.records import NO_FAQ_ID
from tests.clustering.shop import GIFT_WRAP, ONE_OFFS, PASSWORD

NO_FAQS = Wordings([], np.zeros((0, 0), np.float32), np.zeros(0, np.int64))


def votes(rows, faq=NO_FAQ_ID, asked_back=True):
    """Each from another customer."""
    rows = np.array(rows, np.int64)
    return Votes(rows, np.arange(len(rows)), np.full(len(rows), faq), np.full(len(rows), asked_back))


def routed(texts, vectors, wordings=NO_FAQS, people=1):
    texts, count = list(texts), len(texts)
    rows = np.arange(count).repeat(np.array(people, int))
    senders = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (count, max(1, len(rows))))
    if not len(wordings):
        return Traffic(texts, vectors, senders, np.zeros(count, bool), np.full(count, -1), np.zeros(count), votes([]))
    origin = load_encoder("sbert").encode(ONE_OFFS).mean(axis=0)
    matcher = Matcher(Index.fit(wordings, Examples.of_wordings(wordings).take(rows[:0]), vectors, origin=origin))
    routes = matcher.decide(matcher.score(texts, vectors, [{}] * count, None), Calibration(), 0.05)
    answered = np.array(routes.outcomes) == "answer"
    return Traffic(texts, vectors, senders, answered, routes.faqs[:, 0], routes.confidences[:, 0], votes([]))


def found_texts(traffic, *args):
    return sorted(sorted(traffic.texts[row] for row in t.members) for t in find_topics(traffic, *args).proposed())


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
    return traffic, wordings, labels, keys, find_topics(traffic, wordings).proposed()


def test_finds_the_missing_half_of_banking77(half_known):
    _, _, labels, keys, topics = half_known
    useful = set(named(topics, labels)) - set(keys)
    assert 2 * len(useful) / (sum(topic.kind == "new" for topic in topics) + 77 - len(keys)) >= 0.76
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
    again = find_topics(routed(traffic.texts, traffic.vectors, more), more).proposed()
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
        confidences=np.where(hidden, 0.75, traffic.confidences),
        votes=votes(np.flatnonzero(hidden)[::2], asked_back=False),
    )
    assert len(named(find_topics(wrong, wordings).proposed(), labels)[label].members) >= 15


def test_two_samples_of_one_topic_are_the_same_topic_whatever_their_sizes(encoded):
    (_, many, labels), (_, few, few_labels) = encoded("banking77/test"), encoded("banking77/train_10")
    one, other = (
        Centres.of(vectors, np.unique(names, return_inverse=True)[1]).directions(common(many))
        for vectors, names in [(many, labels), (few, few_labels)]
    )
    similarities = one @ other.T
    assert np.mean(similarities.diagonal() > SAME_TOPIC) >= 0.8
    assert (similarities.diagonal() > RELATED).all()
    assert np.mean(np.where(np.eye(77), 0, similarities).max(axis=1) > SAME_TOPIC) <= 0.3


def test_granularity_makes_topics_finer_and_coarser(encoded):
    traffic = routed(*encoded("dstc11_banking/test")[:2])
    sizes = [np.mean([len(t.members) for t in find_topics(traffic, NO_FAQS, g).proposed()]) for g in (-2, 0, 2)]
    assert sizes[0] > sizes[1] > sizes[2]
    for extreme in (-10_000, 10_000):
        assert (found := find_topics(traffic, NO_FAQS, extreme)).proposed() or found.notes


def test_a_topic_that_floods_the_traffic_is_neither_lost_nor_shredded(encoded, encode):
    texts, vectors, _ = encoded("dstc11_banking/test")
    openings = ["", "hi, ", "hello ", "help! ", "hey ", "excuse me, ", "ugh ", "so ", "sorry, ", "urgent: "]
    middles = ["your website is down", "the site is down", "the website won't load", "is your website offline"]
    middles += ["your site is not loading", "the website is not working"]
    endings = ["", " again", " today", " right now", " for me", " since noon", ", please fix", "?", " here", " still"]
    flood = [a + b + c for a in openings for b in middles for c in endings]
    traffic = routed([*flood, *texts], np.vstack([encode(flood), vectors]))
    held = sorted(int((t.members < len(flood)).sum()) for t in find_topics(traffic, NO_FAQS).proposed())
    assert sum(held[-2:]) > 0.8 * len(flood)
    assert 12 <= held.count(0) >= len(held) - 3


def test_micro_clusters_find_the_same_topics_and_say_so(encoded, monkeypatch):
    texts, vectors, labels = encoded("dstc11_banking/test")
    monkeypatch.setattr(placing, "MOST_TEXTS", 250)
    found = find_topics(routed(texts, vectors), NO_FAQS)
    assert "250 weighted micro-clusters" in found.notes[0]
    assert len(named(found.proposed(), labels)) >= 14


def test_works_on_spelling_alone(encoded):
    texts, _, labels = encoded("dstc11_banking/test")
    topics = find_topics(routed(texts, load_encoder("ngrams").encode(list(texts))), NO_FAQS).proposed()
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
    assert not found.proposed() and why in found.notes[-1]


def test_unreadable_texts_are_left_out():
    texts = ["😀", "🎉🎉", "👍"]
    found = find_topics(routed(texts, load_encoder("ngrams").encode(texts), people=50), NO_FAQS)
    assert not found.proposed() and "cannot read: 3 of 3" in found.notes[0]


def test_only_stop_words(encode):
    texts = ["the", "and the", "of", "it is", "a", "to be or not to be"]
    found = find_topics(routed(texts, encode(texts)), NO_FAQS)
    assert found.proposed() or found.notes


def test_one_text_from_many_people_is_a_topic_until_it_is_answered(encode):
    texts = GIFT_WRAP[:1]
    assert found_texts(routed(texts, encode(texts), people=10_000), NO_FAQS) == [texts]
    faq = Wordings(texts, encode(texts), np.array([1]))
    found = find_topics(routed(texts, encode(texts), faq, people=10_000), faq)
    assert (found.proposed(), found.notes) == ([], ["The FAQs answer every message."])


def test_halves_part_two_topics(encode):
    side = halves(encode(GIFT_WRAP + PASSWORD))
    assert side.tolist() in ([True] * 6 + [False] * 6, [False] * 6 + [True] * 6)
    assert halves(np.ones((2, 3), np.float32)).sum() == 1
