"""Models through sentence-transformers, and the built-in ones against it. The texts here are model-written."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from faqcluster import FaqBot
from faqcluster.encoders import builtin_models, language_advice, load_encoder
from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.store import state
from faqcluster.store.database import Database
from tests.support import need_extra

MINILM = builtin_models.MINILM.repository
STORY = "We spent the summer walking in the hills and swimming in the lake. " * 30 + "How do I reset my password?"
TEXTS = ["How do I reset my password?", "café crème, isn't it 4.50€?", "error E47\n\tagain", "unsubscribeme 🙏", STORY]


@pytest.fixture(scope="module")
def reference():
    need_extra("sentence_transformers", "sbert")
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MINILM)


@pytest.fixture
def folder(reference, tmp_path):
    return shutil.copytree(Path(hf_hub_download(MINILM, "config.json", local_files_only=True)).parent, tmp_path / "m")


def test_the_default_agrees_with_sentence_transformers(reference):
    cosines = (load_encoder("sbert", truncate=True).encode(TEXTS) * reference.encode(TEXTS)).sum(axis=1)
    assert cosines.min() > 0.99


@pytest.mark.parametrize("name", ["banking77", "clinc150"])
def test_the_default_agrees_on_real_messages(reference, public, name):
    with (public / "data" / name / "test.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)][::15]
    cosines = (load_encoder("sbert").encode(texts) * reference.encode(texts)).sum(axis=1)
    assert cosines.mean() > 0.997
    assert cosines.min() > 0.97


@pytest.mark.parametrize("truncate", [False, True])
def test_minilm_is_one_encoder_through_either_library(reference, truncate):
    default, named = (load_encoder(name, truncate=truncate) for name in ["sbert", "all-MiniLM-L6-v2"])
    assert named.identity == default.identity
    assert (named.encode(TEXTS) * default.encode(TEXTS)).sum(axis=1).min() > 0.99
    assert not named.encode(["", "👍", "Где аптека?", "\ud800"]).any()
    assert language_advice(named, ["Где аптека?"])


def test_a_folder_is_known_by_its_weights_and_pooling(folder, tmp_path):
    pooled, tuned = (shutil.copytree(folder, tmp_path / name) for name in ["pooled", "tuned"])
    (pooled / "1_Pooling" / "config.json").write_text(
        '{"word_embedding_dimension": 384, "pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}'
    )
    with (tuned / "model.safetensors").open("rb+") as file:
        file.seek(-4, os.SEEK_END)
        file.write(bytes(4))

    identities = [load_encoder(str(path)).identity for path in [folder, pooled, tuned]]

    assert identities[0] == load_encoder("sbert").identity
    assert len(set(identities)) == 3


def test_a_folder_without_a_model_is_refused(reference, tmp_path):
    with pytest.raises(InvalidInput, match="does not hold a model"):
        load_encoder(str(tmp_path))


def test_the_multilingual_model_is_one_encoder_through_either_library(reference):
    texts = [*TEXTS, "Wie setze ich mein Passwort zurück?", "我的包裹在哪里？", "أين طلبي", "Где заказ? 𓀀"]
    built_in, named = map(load_encoder, ["multilingual", builtin_models.GRANITE.repository])
    assert named.identity == built_in.identity
    assert (named.encode(texts) * built_in.encode(texts)).sum(axis=1).min() > 0.99


def stored_identity(path):
    with closing(Database(str(path))) as db, db.reading() as connection:
        return state.read(connection)["encoder"]["identity"]


def made_earlier(path, model, name):
    """A database with an FAQ and the vectors of this model, which it knows by another name. Returns its identity."""
    with FaqBot(path, encoder=model) as bot:
        bot.faqs.add("How do I reset my password?", "Use the link.", key="password")
    identity = stored_identity(path)
    with closing(Database(str(path))) as db, db.writing() as connection:
        state.write(connection, encoder={"name": name, "identity": identity})
    return identity


def check_that_it_stays_until_reencoded(path, name, identity):
    for settings in {}, {"encoder": name}:
        with FaqBot(path, **settings) as bot:
            assert bot.ask("how can I reset my password").outcome == "answer"
        findings = [check.finding for check in FaqBot.doctor(path, **settings) if check.subject == "model"]
        assert (findings, stored_identity(path)) == ([f"{identity} works."], identity)
    with FaqBot(path, encoder=name) as bot:
        assert bot.reencode().switched
        assert bot.ask("how can I reset my password").outcome == "answer"
    assert stored_identity(path) == load_encoder(name).identity != identity


def test_a_database_keeps_the_former_multilingual_model_until_it_is_reencoded(reference, tmp_path):
    identity = made_earlier(tmp_path / "faq.db", "paraphrase-multilingual-MiniLM-L12-v2", "multilingual")
    check_that_it_stays_until_reencoded(tmp_path / "faq.db", "multilingual", identity)


def test_e5_gets_its_prefix(reference):
    from sentence_transformers import SentenceTransformer

    encoder = load_encoder("intfloat/e5-small-v2")
    expected = SentenceTransformer("intfloat/e5-small-v2").encode([f"query: {text}" for text in TEXTS])
    assert encoder.identity.endswith(":mean:prefix=query: ")
    assert np.allclose(encoder.encode(TEXTS), expected, atol=1e-4)


def test_a_database_stays_without_a_prefix_until_it_is_reencoded(folder, tmp_path):
    prompted = shutil.copytree(folder, tmp_path / "prompted")
    prompts = {"prompts": {"query": "question: ", "document": "text: "}}
    (prompted / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    identity = made_earlier(tmp_path / "faq.db", str(folder), str(prompted))

    plain, prefixed = load_encoder(str(prompted), stored=identity), load_encoder(str(prompted))
    assert np.allclose(prefixed.encode(["refund"]), plain.encode(["question: refund"]), atol=1e-5)
    check_that_it_stays_until_reencoded(tmp_path / "faq.db", str(prompted), identity)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.json", {"model_type": "bert", "auto_map": {"AutoModel": "modeling_own.OwnModel"}}),
        ("modules.json", [{"idx": 0, "name": "0", "path": "", "type": "modeling_own.OwnModel"}]),
    ],
)
def test_a_model_that_needs_remote_code_is_refused_with_that_cause(folder, name, content):
    (folder / name).write_text(json.dumps(content))
    with pytest.raises(InvalidInput, match=r"needs remote code \(modeling_own.OwnModel\)"):
        load_encoder(str(folder))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_cached_model_loads_with_no_network_and_survives_a_fork(reference):
    code = f"""
import os, signal, sys, torch
from faqcluster.encoders import load_encoder
from faqcluster.errors import Unavailable

attempts = []
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        attempts.append(event)
        raise OSError("no network")
sys.addaudithook(refuse)

torch.set_num_threads(2)
encoder = load_encoder("{MINILM}")
texts = ["refund " * length for length in range(1, 40)]
before = encoder.encode(texts)
assert not attempts
if not torch.cuda.is_available():
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(int(abs(encoder.encode(texts) - before).max() > 1e-5))
    assert os.wait()[1] == 0
try:
    load_encoder("example/not-cached")
except Unavailable as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    assert "faqcluster model download" in done.stdout


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(Unavailable, match=r"\[sbert\]"):
        load_encoder("example/model")
