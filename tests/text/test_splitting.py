from hypothesis import given
from hypothesis import strategies as st

from faqcluster.text.normalising import normalise
from faqcluster.text.splitting import MOST_PASSAGES, passages


def test_a_short_message_is_not_cut():
    assert passages("my parcel is late. where is it?") == []


def test_sentences_are_passages():
    assert passages("hi there! i paid 1.50 too much. can i get it back?") == [
        "hi there!",
        "i paid 1.50 too much.",
        "can i get it back?",
    ]
    assert passages("你好。我买了一个杯子。怎么退款?") == ["你好。", "我买了一个杯子。", "怎么退款?"]


def test_a_text_without_punctuation_is_covered_to_its_last_word():
    words = [f"word{number}" for number in range(100)]
    found = passages(" ".join(words))
    assert {word for passage in found for word in passage.split()} == set(words)
    assert found[-1] == " ".join(words[-8:])


def test_of_too_many_the_questions_and_both_ends_are_kept():
    story = [f"this is sentence {number}." for number in range(300)]
    found = passages(" ".join([*story[:150], "where is my order?", *story[150:]]))
    assert len(found) == MOST_PASSAGES
    assert {story[0], "where is my order?", story[-1]} <= set(found)


@given(st.text("ab .?。字", min_size=100, max_size=2000))
def test_passages_are_distinct_parts_of_the_text(raw):
    text = normalise(raw)
    found = passages(text)
    assert len(set(found)) == len(found) <= MOST_PASSAGES
    assert all(passage and passage in text and passage != text for passage in found)
