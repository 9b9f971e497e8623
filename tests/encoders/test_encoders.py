"""What every encoder promises, and how one is chosen. The texts are model-written."""

import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faqcluster.encoders import language_advice, load_encoder
from faqcluster.errors import InvalidInput
from tests.support import CASES

with (CASES / "messages.csv").open(encoding="utf-8") as file:
    MESSAGES = [row["text"] for row in csv.DictReader(file)]


@pytest.fixture(scope="module", params=["sbert", "multilingual", "ngrams"])
def encoder(request):
    return load_encoder(request.param)


def test_no_texts_give_no_rows(encoder):
    assert encoder.encode([]).shape == (0, encoder.encode(["hello"]).shape[1])


@given(st.lists(st.text(st.characters(exclude_categories=[]), max_size=40), max_size=5))
def test_any_text_gives_a_unit_or_zero_row(encoder, texts):
    vectors = encoder.encode(texts)
    assert vectors.dtype == np.float32
    assert set(np.linalg.norm(vectors, axis=1).round(4)) <= {0, 1}


def test_texts_without_words_give_zero_rows(encoder):
    assert not encoder.encode(["", "  \n", "???", "👍", "\x00", "\ud800"]).any()


def test_a_text_gets_the_same_bits_alone_and_in_a_batch(encoder):
    texts = [*MESSAGES, *(f"where is parcel {number}" for number in range(100)), "a long story " * 200]
    assert np.array_equal(encoder.encode(texts), [encoder.encode([text])[0] for text in texts])


def test_rows_keep_their_order_in_a_large_batch(encoder):
    vectors = encoder.encode(["refund", *[""] * 5000, "delivery"])
    assert np.array_equal(vectors[[0, -1]], encoder.encode(["refund", "delivery"]))


def test_threads_share_an_encoder(encoder):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(encoder.encode, [MESSAGES] * 8))
    assert all(np.array_equal(result, encoder.encode(MESSAGES)) for result in results)


def test_similar_texts_are_near(encoder):
    asked, similar, other = encoder.encode(["how do i reset my password", "resetting passwords", "how do i pay"])
    assert asked @ similar > asked @ other


def test_an_encoder_is_loaded_once():
    assert load_encoder("sbert") is load_encoder("sbert", truncate=False)


@pytest.mark.parametrize("name", ["", "sbret", "vectors/glove.txt", "glove-50.bin", "./no/such/folder"])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(InvalidInput, match="ngrams"):
        load_encoder(name)


def test_ngrams_stay_as_stored_databases_know_them():
    encoder = load_encoder("ngrams")
    vector = encoder.encode(["Where is my 包裹?"])[0]
    assert (encoder.identity, vector @ np.arange(1024)) == ("ngrams@1", pytest.approx(828.2, abs=0.01))


@pytest.mark.parametrize(
    ("asked", "similar", "other"),
    [
        ("hw do i rset my pasword", "how do i reset my password", "how do i track my order"),
        ("где мой заказ", "статус заказа", "сменить пароль"),
        ("我想重置密码", "如何重置密码", "我的订单在哪里"),
    ],
)
def test_ngrams_see_through_typing_errors_and_read_any_script(asked, similar, other):
    asked, similar, other = load_encoder("ngrams").encode([asked, similar, other])
    assert asked @ similar > asked @ other + 0.1


GERMAN = ["Wie setze ich mein Passwort zurück?", "Wo bleibt meine Bestellung?", "Was kostet der Versand?"]
SPANISH = ["¿Cómo cambio mi contraseña?", "Quiero cancelar mi pedido", "¿Hacen envíos?"]
JARGON = ["kubectl rollout undo", "configure oauth webhooks", "How do I unregister nginx upstreams?", "SSO"]


@pytest.mark.parametrize("texts", [GERMAN, SPANISH, ["Где мой заказ?"], [*JARGON, "如何重置密码", "订单在哪里"]])
def test_foreign_faqs_get_advice(texts):
    advice = language_advice(load_encoder("sbert"), texts)
    assert "faqcluster reencode multilingual" in advice
    assert language_advice(load_encoder("multilingual"), texts) is None
    assert language_advice(load_encoder("ngrams"), texts) is None


SHORT = ["Can I get a refund?", "Do you have jobs?", "Is my data safe?", "Do you deliver to München?", "hi", "12345"]
NAMES = ["iPhone 15 Pro Max", "Samsung Galaxy S24 Ultra", "Nespresso Vertuo", "PayPal", "https://example.de/hilfe"]


@pytest.mark.parametrize("texts", [[], JARGON, MESSAGES, *([text] for text in SHORT + NAMES)])
def test_english_faqs_get_none(texts):
    assert language_advice(load_encoder("sbert"), texts) is None


def test_advice_on_public_data(public):
    def advised(name):
        with (public / "data" / f"{name}.csv").open(encoding="utf-8") as file:
            return bool(language_advice(load_encoder("sbert"), [row["text"] for row in csv.DictReader(file)]))

    assert all(advised(f"xsid/{language}") for language in ["ar", "de", "it", "ja", "nl", "tr", "zh"])
    assert not any(map(advised, ["xsid/en", "stackoverflow/all", "hint3_powerplay11/train", "hint3_sofmattress/test"]))
