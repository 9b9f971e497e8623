import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from faqcluster.encoders import fitted
from faqcluster.encoders.fitted import BAGS, EncoderOptions, fit_encoder
from faqcluster.errors import InvalidInput
from tests.support import need_extra

TEXTS = [
    "Where is my parcel? The parcel's late.",
    "My parcel is late again",
    "I want a refund for order 12",
    "Refund the order, please",
    "Reset my password",
]


def encoded(name, texts=TEXTS, **options):
    return fit_encoder(name, texts, EncoderOptions(**options)).encode(texts)


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("counts", {}, CountVectorizer(stop_words="english")),
        ("tfidf", {}, TfidfVectorizer(stop_words="english")),
        ("tfidf", {"min_df": 2, "stop_words": False}, TfidfVectorizer(min_df=2)),
        ("lsi", {}, TfidfVectorizer(stop_words="english")),  # with every direction kept, it only rotates
    ],
)
def test_cosines_are_scikit_learns(name, options, reference):
    vectors = encoded(name, **options)
    np.testing.assert_allclose(vectors @ vectors.T, cosine_similarity(reference.fit_transform(TEXTS)), atol=1e-5)


@pytest.mark.parametrize("name", BAGS)
def test_a_text_without_known_words_is_all_zero(name):
    encoder = fit_encoder(name, TEXTS, EncoderOptions())
    vectors = encoder.encode(["", "the of and", "unseen", "refund"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [0, 0, 0, 1], atol=1e-6)
    assert encoder.encode([]).shape == (0, vectors.shape[1])


@pytest.mark.parametrize("name", BAGS)
def test_one_word_is_enough(name):
    assert abs(encoded(name, ["refund"])).tolist() == [[1]]


def test_lsi_has_the_dimensions_asked_for():
    assert encoded("lsi", dimensions=2).shape == (5, 2)


def test_scripts_without_spaces_have_words():
    parcel, late_parcel, password = encoded("tfidf", ["我的包裹在哪里", "包裹还没到", "忘记密码"])
    assert parcel @ late_parcel > parcel @ password == 0


def test_an_empty_vocabulary_names_the_options():
    with pytest.raises(InvalidInput, match="--min-df"):
        encoded("tfidf", min_df=9)


def test_a_wide_vocabulary_is_folded_and_keeps_its_cosines(monkeypatch):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.zipf(1.2, 60) % 20_000) for _ in range(300)]
    exact = encoded("tfidf", texts)
    monkeypatch.setattr(fitted, "_MOST_CELLS", 1000)
    folded = encoded("tfidf", texts)
    assert folded.shape[1] == 1024 < exact.shape[1] / 4
    assert np.abs(folded @ folded.T - exact @ exact.T).mean() < 0.02


def test_word_vectors_can_be_weighted_and_tuned(tmp_path):
    need_extra("gensim", "words")
    path, texts = tmp_path / "glove.txt", ["the refund", "the parcel", "the waybill"]
    path.write_text("the 1 0 0\nrefund 0 1 0\nparcel 0 0 1\n")
    plain, weighted = encoded(str(path), texts)[0], encoded(str(path), texts, tfidf_weights=True)[0]
    assert plain[1] == plain[0]
    assert weighted[1] / weighted[0] == pytest.approx(1 + np.log(2))
    assert fit_encoder(str(path), texts, EncoderOptions(tune=True)).encode(["waybill"]).any()
