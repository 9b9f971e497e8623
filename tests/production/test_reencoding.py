"""Changing the model under running bots."""

import json

import pytest

from faqcluster import FaqBot
from faqcluster.errors import Conflict, InvalidInput
from tests.production import actors
from tests.production.actors import sql, until

PARAPHRASE = "Can I have my money back?"
"""It shares no word with its FAQ, so only a model finds that."""


def encoders(db):
    return len(sql(db, "SELECT DISTINCT encoder_id FROM @vectors"))


def calibration(db):
    return [json.loads(value) for (value,) in sql(db, "SELECT value FROM @state WHERE name = 'calibration'")]


def test_running_processes_answer_throughout_and_then_follow(ngram_bot, db, elsewhere, start):
    ngram_bot.ask_many(actors.traffic())
    ngram_bot.recluster()
    before, learnt = elsewhere("ask", PARAPHRASE, store=False), calibration(db)
    assert before.candidates[0].faq != "refund"
    worker = start(actors.ask, db, 0.01)
    worker.wait_for()

    job = start(actors.reencode, db, "sbert", "Fitting the matcher")
    job.wait_for(lambda said: "Fitting the matcher" in said)
    assert encoders(db) == 2 and elsewhere("ask", PARAPHRASE, store=False) == before
    assert "has not finished" in str(FaqBot.doctor(db))
    with pytest.raises(Conflict, match="in progress"):
        ngram_bot.recluster()
    ngram_bot.faqs.add("Do you sell gift cards?", "We do.")
    job.finish()

    until(lambda: elsewhere("ask", PARAPHRASE, store=False).candidates[0].faq == "refund")
    until(
        lambda: ngram_bot.ask(PARAPHRASE, store=False).candidates[0].faq == "refund"
    )  # though its setting says ngrams
    assert elsewhere("ask", "Do you sell gift cards?").answer == "We do."
    assert {id for id, _ in worker.finish()} <= set(actors.stored_ids(db))
    assert len(calibration(db)) == 1 and calibration(db) != learnt
    assert ngram_bot.recluster().proposals
    assert "has not finished" not in str(FaqBot.doctor(db))


def test_it_resumes_and_leaves_one_vector_for_each_text(ngram_bot, db, start):
    ngram_bot.ask_many([*actors.traffic(), "too long " * 2_000])
    job = start(actors.reencode, db, "sbert", "Encoding")
    job.wait_for()
    job.kill()
    actors.wait_for_the_run_lock(db)

    with FaqBot(db) as resuming:
        done = resuming.reencode()
        assert (done.encoder, done.switched, done.texts) == ("sbert", True, len(actors.traffic()))
        assert resuming.ask(PARAPHRASE, store=False).candidates[0].faq == "refund"
        again = resuming.reencode()
    assert (again.switched, again.texts, encoders(db)) == (False, 0, 1)
    wordings, answers = 16, 13
    assert len(sql(db, "SELECT 1 FROM @vectors")) == wordings + answers + len(actors.traffic())


def test_another_encoder_is_refused_with_the_command_that_fixes_it(file, cli, monkeypatch):
    actors.stocked(file, encoder="ngrams").close()
    monkeypatch.setenv("FAQCLUSTER_ENCODER", "sbert")
    assert "faqcluster reencode sbert" in cli("--db", file, "ask", PARAPHRASE, code=1).err
    assert "faqcluster reencode sbert" in cli("--db", file, "doctor", code=1).out

    assert cli("--db", file, "reencode", "--json").json["switched"]
    with FaqBot(file, encoder="sbert") as bot:
        assert bot.ask(PARAPHRASE).candidates[0].faq == "refund"


def test_an_unknown_encoder_changes_nothing(file):
    with actors.stocked(file, encoder="ngrams") as bot:
        before = sql(file, "SELECT * FROM @state")
        with pytest.raises(InvalidInput, match="no encoder"):
            bot.reencode("missing.vec")
    assert sql(file, "SELECT * FROM @state") == before


def test_downloading_a_model_needs_no_database(tmp_path, cli):
    assert "MiniLM" in cli("model", "download", "--json").json["identity"]
    assert not list(tmp_path.iterdir())
