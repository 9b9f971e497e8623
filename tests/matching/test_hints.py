"""An FAQ's key and answer count as examples of it, where they add something."""

import numpy as np
import pytest

from faqcluster import FaqBot
from faqcluster.encoders import load_encoder
from faqcluster.matching.centroids import UNRELATED_TEXTS
from faqcluster.matching.examples import Wordings
from faqcluster.matching.hints import in_words, with_hints

QUESTIONS = {
    "stolen_card": "Someone took my wallet on the bus",
    "opening_hours": "Can I come by at seven?",
    "mortgage_rates": "What would a loan for a house cost me?",
}


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("faq/ask_openingHours_2", "opening hours"),
        ("RETURN-EXCHANGE", "return exchange"),
        ("account.security_question", "account security question"),
        ("kb-000123", ""),
        ("3f2a9c1e-77b0-4c1d", ""),
    ],
)
def test_a_key_is_read_as_words(key, words):
    assert in_words(key) == words


def test_only_keys_that_add_something_are_kept():
    faqs = {
        "refund_policy": "can i get my money back?",
        "how_long_does_it_take_to": "how long does it take to ship to spain?",
        "gift_cards": "gift cards",
        "article_1": "can i return an article?",
        "article_2": "is this article in stock?",
        "volcano": "how do i change my password?",
    }
    encode, texts, ids = load_encoder("sbert").encode, list(faqs.values()), np.arange(1, len(faqs) + 1)
    keys, origin = dict(zip(ids.tolist(), faqs, strict=True)), encode(UNRELATED_TEXTS).mean(0)
    assert with_hints(Wordings(texts, encode(texts), ids), keys, {}, encode, origin).keys.texts == ["refund policy"]


def test_a_key_finds_its_faq_until_it_is_renamed(tmp_path):
    def confidence(text):
        return bot.ask(text, store=False).candidates[0].confidence

    with FaqBot(tmp_path / "faq.db") as bot:
        for key, question in QUESTIONS.items():
            bot.faqs.add(question, "An answer.", key=key)
        assert bot.ask("my card was stolen").candidates[0].faq == "stolen_card"
        assert confidence("stolen card") < 1  # It is no wording.
        with_key = confidence("my card was stolen")
        bot.faqs.edit("stolen_card", new_key="faq1")
        assert confidence("my card was stolen") < with_key - 0.2
        assert bot.faqs.show("faq1").wordings == [QUESTIONS["stolen_card"]]


def test_an_answer_finds_its_faq_until_it_is_rewritten(tmp_path):
    def first(text):
        return bot.ask(text, store=False).candidates[0]

    with FaqBot(tmp_path / "faq.db") as bot:
        bot.faqs.add("Can I come by at seven?", "The shop is open on weekdays, and closes at eight.", key="faq1")
        bot.faqs.add("Can I come by car?", "There is free parking behind the building.", key="faq2")
        bot.faqs.add("What time is the next delivery?", "Please call us.", key="faq3")
        assert first("at what time does the shop close").faq == "faq1"
        bot.faqs.edit("faq1", answer="Please call us.")
        assert first("at what time does the shop close").faq == "faq3"


def test_answers_are_encoded_once(tmp_path, monkeypatch):
    (file := tmp_path / "faqs.csv").write_text("question,answer\nCan I come by car?,There is free parking.\n")
    with FaqBot(tmp_path / "faq.db") as bot:
        bot.faqs.import_files([file])
        bot.messages.purge(0)
        encoder, encoded = load_encoder("sbert"), []
        encode = encoder.encode
        monkeypatch.setattr(encoder, "encode", lambda texts: encoded.extend(texts) or encode(texts))
        bot.faqs.add("Do you sell bicycles?", "Only folding ones.")
        assert "only folding ones." in encoded
        assert "there is free parking." not in encoded
