"""Models through sentence-transformers, and the default against it. The texts here are model-written."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from faqcluster.encoders import language_advice, load_encoder
from faqcluster.encoders.sbert import MINILM
from faqcluster.errors import InvalidInput, Unavailable
from tests.support import need_extra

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


def test_the_multilingual_model_reads_other_languages(reference):
    encoder = load_encoder("multilingual")
    foreign = ["Wie setze ich mein Passwort zurück?", "我的包裹在哪里？"]
    similarities = encoder.encode(foreign) @ encoder.encode(["How do I reset my password?", "Where is my parcel?"]).T
    assert (np.diag(similarities) > np.diag(similarities[::-1]) + 0.3).all()
    assert language_advice(encoder, foreign) is None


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
