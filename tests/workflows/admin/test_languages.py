"""Which model a database gets, and what its owner is told about languages. The texts are model-written."""

import csv
from pathlib import Path

import pytest

from faqcluster import FaqBot

GERMAN = {
    "passwort": "Wie setze ich mein Passwort zurück?",
    "bestellung": "Wo bleibt meine Bestellung?",
    "versand": "Was kostet der Versand?",
    "retoure": "Wie kann ich einen Artikel zurückschicken?",
    "zahlung": "Welche Zahlungsarten gibt es?",
    "konto": "Wie lösche ich mein Konto?",
    "rechnung": "Wo finde ich meine Rechnung?",
    "adresse": "Kann ich meine Lieferadresse ändern?",
}
PARAPHRASES = {
    "passwort": "Wie kann ich mein Passwort zurücksetzen?",
    "bestellung": "wo bleibt denn meine bestellung",
    "versand": "Wie viel kostet der Versand?",
    "konto": "Ich möchte mein Konto löschen",
    "adresse": "Lieferadresse ändern",
}
OFF_TOPIC = ["Wie wird das Wetter morgen?", "Wer hat gestern das Spiel gewonnen?", "Erzähl mir einen Witz"]


def written(questions):
    with Path("faqs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("key", "question", "answer"), *((*each, each[0]) for each in questions.items())])
    return ["faqs.csv"]


def model_of(bot):
    [finding] = [each.finding for each in FaqBot.doctor(bot.settings.db) if each.subject == "model"][:1]
    return "multilingual" if "multilingual@" in finding else "sbert"


def language_warnings(bot):
    found = bot.insights.overview().warnings, [check.finding for check in FaqBot.doctor(bot.settings.db)]
    return [sum("faqcluster reencode multilingual" in each for each in warnings) for warnings in found]


def test_a_german_list_gets_the_multilingual_model_and_is_answered(bot):
    [note] = bot.faqs.import_files(written(GERMAN)).notes
    assert "gets the multilingual model" in note and model_of(bot) == "multilingual"
    replies = bot.ask_many([*PARAPHRASES.values(), *OFF_TOPIC])
    assert [reply.answer for reply in replies[: len(PARAPHRASES)]] == list(PARAPHRASES)
    assert {reply.outcome for reply in replies[len(PARAPHRASES) :]} == {"handoff"}


def test_a_bot_that_started_before_the_first_faq_follows(bot):
    assert bot.ask_many(["Где мой заказ?"])[0].outcome == "handoff"
    with FaqBot(bot.settings.db) as admin:
        admin.faqs.add("Где мой заказ?", "В пути.")
    bot.warm_up()
    assert bot.ask("где же мой заказ").answer == "В пути."


def test_a_dry_run_tells_the_choice_and_does_not_make_it():
    with FaqBot("faq.db") as bot:
        [note] = bot.faqs.import_files(written(GERMAN), dry_run=True).notes
        assert "gets the multilingual model" in note and model_of(bot) == "sbert"


def test_only_the_first_faqs_choose():
    with FaqBot("faq.db") as bot:
        bot.faqs.add("Can I get a refund?", "Yes.")
        [note] = bot.faqs.import_files(written(GERMAN)).notes
        assert "faqcluster reencode multilingual" in note and model_of(bot) == "sbert"


def test_the_setting_outranks_the_language():
    with FaqBot("faq.db", encoder="sbert") as bot:
        bot.faqs.import_files(written(GERMAN))
        assert model_of(bot) == "sbert"


@pytest.mark.parametrize("db", ["faq.db"])
def test_foreign_traffic_is_reported_until_the_model_is_changed(shop):
    shop.ask_many([f"where is my order {number}" for number in range(30)] + OFF_TOPIC[:1])
    assert language_warnings(shop) == [0, 0]
    shop.ask_many([*GERMAN.values(), *PARAPHRASES.values()])
    assert language_warnings(shop) == [1, 1]
    shop.reencode("multilingual")
    assert language_warnings(shop) == [0, 0]
