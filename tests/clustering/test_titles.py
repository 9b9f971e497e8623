import numpy as np
import pytest

from faqcluster.clustering.titles import describe, varied
from tests.clustering.shop import GIFT_WRAP, PASSWORD


def test_each_group_gets_one_of_its_questions_and_its_words(encode):
    texts = GIFT_WRAP + PASSWORD
    gifts, passwords = describe(texts, encode(texts), [np.arange(6), np.arange(6, 12)])
    assert texts[gifts.title] in GIFT_WRAP and texts[gifts.title].endswith("?")
    assert texts[passwords.title] in PASSWORD
    assert (gifts.keywords[0], passwords.keywords[0]) == ("gift", "password")


@pytest.mark.parametrize(
    "personal",
    [
        "how do i reset my password for [email]?",
        "how do i reset my password, account 48 1516?",
        "my name is sam, how do i reset my password?",
        "okonkwo here, how do i reset my password?",
        "how do i reset my password? " * 8,
    ],
)
def test_a_personal_or_long_text_is_no_title_even_if_it_is_the_most_typical(encode, personal):
    vectors = encode(PASSWORD)
    centre = vectors.mean(axis=0) / np.linalg.norm(vectors.mean(axis=0))
    (described,) = describe([*PASSWORD, personal], np.vstack([vectors, centre]), [np.arange(7)])
    assert described.title < 6


def test_varied_covers_the_group(encode):
    vectors = encode(GIFT_WRAP * 3 + PASSWORD[:2])
    first, second = varied(vectors, 2)
    assert first < 18 <= second
    assert sorted(varied(vectors, 99)) == list(range(20))
    assert len(varied(vectors[:0], 3)) == 0
