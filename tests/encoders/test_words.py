import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

from faqcluster.encoders import load_encoder, words, words_training
from faqcluster.encoders.words import WordVectors, load_word_vectors
from faqcluster.errors import InvalidInput, NotFound
from tests.support import need_extra

GLOVE = "refund 1 0 0\nParis 0 2 0\nparis 0 0 9\nparcel 0 0 1\n"
TOPICS = [
    ["refund", "payment", "invoice", "charge", "money", "receipt"],
    ["parcel", "courier", "delivery", "tracking", "address", "doorstep"],
    ["password", "login", "username", "locked", "reset", "security"],
]


@pytest.fixture(autouse=True)
def gensim_is_installed():
    need_extra("gensim", "words")


def corpus(topics=TOPICS, each=300):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(topic, 8)) for topic in topics for _ in range(each)]


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def binary_word2vec():
    rows = [line.split() for line in GLOVE.splitlines()]
    return b"4 3\n" + b"".join(f"{word} ".encode() + np.float32(values).tobytes() + b"\n" for word, *values in rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("glove.txt.gz", gzip.compress(GLOVE.encode())),
        ("fasttext.vec", "4 3\n" + GLOVE.replace("\n", " \n")),
        ("windows.txt", "4 3\r\n" + GLOVE.replace("\n", "\r\n")),
        ("word2vec.bin", binary_word2vec()),
        ("word2vec.bin.gz", gzip.compress(binary_word2vec())),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_text_is_the_mean_of_its_known_words(name, content):
    vectors = load_word_vectors(written(name, content)).encode(["refund to paris?", "unknown words", "", "Parcel"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[5**-0.5, 2 * 5**-0.5, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]], atol=1e-6)


def test_a_bot_loads_a_file_by_its_name(tmp_path):
    assert load_encoder(str(tmp_path / written("own.txt", GLOVE))).encode([]).shape == (0, 3)


def test_identity_follows_the_content_and_not_the_name():
    first, renamed, edited = (
        load_word_vectors(written(name, content)).identity
        for name, content in [("a.txt", GLOVE), ("b.txt", GLOVE), ("a.txt", GLOVE.replace("9", "8"))]
    )
    assert first == renamed != edited


def test_only_the_commonest_words_are_read(monkeypatch):
    monkeypatch.setattr(words, "MOST_WORDS", 2)
    assert load_word_vectors(written("a.txt", GLOVE)).keyed.index_to_key == ["refund", "Paris"]


@pytest.mark.parametrize(
    "content",
    ["", "just some prose\n", "9 3\n" + GLOVE, GLOVE + "short 1 2\n", "a nan 1\n", "word\n", b"\xba\x16O/cut"],
)
def test_a_damaged_file_is_named(content):
    with pytest.raises(InvalidInput, match=r"bad\.txt cannot be read as word vectors"):
        load_word_vectors(written("bad.txt", content))


def test_a_missing_file_is_named():
    with pytest.raises(NotFound, match=r"missing\.vec"):
        load_word_vectors(Path("missing.vec"))


@pytest.mark.parametrize("name", ["vectors.model", "vectors.bin"])
def test_a_pickle_is_never_loaded(name):
    class Touches:
        def __reduce__(self):
            return Path("loaded").touch, ()

    with pytest.raises(InvalidInput, match="save_word2vec_format"):
        load_word_vectors(written(name, pickle.dumps(Touches())))
    assert not Path("loaded").exists()


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize("model", words_training.MODELS)
def test_words_that_are_used_alike_become_neighbours(model, cbow):
    keyed = words_training.train(corpus(), model, cbow=cbow, dimensions=16).wv
    for first, *others in TOPICS:
        assert {word for word, _ in keyed.most_similar(first, topn=5)} == set(others)


def test_training_ignores_the_order_of_the_texts():
    first, second = (words_training.train(texts, dimensions=8).wv for texts in (corpus(), corpus()[::-1]))
    np.testing.assert_array_equal(first.vectors, second.vectors)


@pytest.mark.parametrize("name", ["own.vec", "own.bin"])
@pytest.mark.parametrize("model", words_training.MODELS)
def test_saved_vectors_come_back(model, name):
    learnt = words_training.train(corpus(each=30), model, dimensions=4)
    words_training.save(learnt, Path(name), binary=name.endswith(".bin"))
    texts = ["refund my invoice", "locked"]
    np.testing.assert_allclose(
        load_word_vectors(Path(name)).encode(texts), WordVectors(learnt.wv, "").encode(texts), atol=1e-5
    )


def test_fasttext_reads_a_misspelling_but_not_noise():
    words_training.save(words_training.train(corpus(), "fasttext", dimensions=16), Path("own.bin"), binary=True)
    typo, word, other, noise = load_word_vectors(Path("own.bin")).encode(["passwrd", "password", "parcel", "xqzv 你好"])
    assert typo @ word > 0.9 > typo @ other
    assert not noise.any()


@pytest.mark.parametrize("scale", [0.05, 1, 20])
def test_tuning_stays_near_the_start_and_learns_new_words(scale):
    start = words_training.train(corpus(), dimensions=16).wv
    start.vectors *= scale
    before = start.vectors.copy()
    tuned = words_training.tune(WordVectors(start, ""), corpus([[*TOPICS[0], "chargeback"], [*TOPICS[1], "waybill"]]))
    words_training.save(tuned, Path("tuned.vec"), binary=False)
    tuned = load_word_vectors(Path("tuned.vec")).keyed

    np.testing.assert_array_equal(start.vectors, before)
    cosines = [tuned.get_vector(word, norm=True) @ start.get_vector(word, norm=True) for word in start.index_to_key]
    assert 0.95 < min(cosines) < 0.99999
    np.testing.assert_allclose(tuned["password"], start["password"], rtol=1e-5)
    assert {word for word, _ in tuned.most_similar("chargeback", topn=6)} == set(TOPICS[0])
    assert {word for word, _ in tuned.most_similar("waybill", topn=6)} == set(TOPICS[1])


def test_training_says_why_it_cannot_start():
    with pytest.raises(InvalidInput, match="no words"):
        words_training.train(["", "?!"])
    with pytest.raises(InvalidInput, match="word2vec, fasttext"):
        words_training.train(["a b"], "glove")
    with pytest.raises(InvalidInput, match="know no word"):
        words_training.tune(load_word_vectors(written("a.txt", GLOVE)), ["ganz andere wörter"])


@pytest.mark.parametrize(
    "name", ["test_glove.txt", "lee_fasttext.vec", "lee_fasttext_new.bin", "euclidean_vectors.bin"]
)
def test_files_written_by_the_original_tools(name):
    from gensim.test.utils import datapath

    assert np.linalg.norm(load_word_vectors(Path(datapath(name))).encode(["he said"])) == pytest.approx(1)
