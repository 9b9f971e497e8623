"""The built-in encoders: what they read, and how they get onto a machine. The texts are model-written."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from faqcluster import FaqBot
from faqcluster.encoders import load_encoder
from faqcluster.encoders.builtin import Builtin
from faqcluster.encoders.builtin_files import damaged_folder, prepared
from faqcluster.encoders.builtin_graph import int8_columns
from faqcluster.encoders.builtin_models import MINILM

STORY = "We spent the summer walking in the hills and swimming in the lake. " * 30
LOAD = "from faqcluster.encoders import load_encoder; encoder = load_encoder('sbert')\n"


@pytest.fixture
def offline():
    """The environment of a process whose hub is a port of ours that refuses connections."""
    load_encoder("sbert")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {**os.environ, "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def copied(tmp_path, monkeypatch):
    """The prepared model, in a cache of this test's own."""
    load_encoder("sbert")
    original = prepared(MINILM, "int8")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    return shutil.copytree(original, tmp_path / "assets" / "faqcluster" / original.name)


def python(code, environment=None):
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("text", ["Где ближайшая аптека?", "iPhone 15 怎么退货", "мой [email] [phone]", "أين طلبي"])
def test_other_scripts_give_zero_rows(text):
    assert not load_encoder("sbert").encode([text]).any()


@pytest.mark.parametrize("text", ["refund please 🙏", "Ｒｅｆｕｎｄ", "café", "how do you say 你好", "12345", "５ €"])
def test_a_few_foreign_characters_do_not(text):
    assert load_encoder("sbert").encode([text]).any()


def test_the_multilingual_model_reads_other_languages():
    encoder = load_encoder("multilingual")
    foreign = ["Wie setze ich mein Passwort zurück?", "我的包裹在哪里？"]
    similarities = encoder.encode(foreign) @ encoder.encode(["How do I reset my password?", "Where is my parcel?"]).T
    assert encoder.precision == "int8"
    assert (np.diag(similarities) > np.diag(similarities[::-1]) + 0.2).all()


def test_the_end_of_a_long_text_counts_unless_truncated():
    texts = [STORY + "How do I reset my password? " * 5, STORY + "Where is my parcel? " * 5, "password reset"]
    password, parcel, question = load_encoder("sbert").encode(texts)
    assert password @ question > parcel @ question + 0.05

    textbook = load_encoder("sbert", truncate=True)
    assert np.array_equal(*textbook.encode(texts[:2]))
    assert textbook.identity != load_encoder("sbert").identity


@pytest.mark.parametrize("model", ["sbert", "multilingual"])
def test_a_prepared_model_needs_no_network_and_no_heavy_library(offline, model):
    load_encoder(model)
    done = python(
        LOAD.replace("sbert", model) + "import os, sys; encoder.encode(['hello'])\n"
        "assert not {'huggingface_hub', 'onnx', 'py3langid', 'scipy', 'sklearn', 'torch'} & set(sys.modules)\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'",
        {name: value for name, value in offline.items() if name != "ORT_DISABLE_TELEMETRY"},
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_no_network_and_no_model_says_what_to_do(offline, tmp_path):
    done = python(LOAD, {**offline, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)})
    message = done.stderr.splitlines()[-1]
    assert all(part in message for part in ["Unavailable", "faqcluster model download", "HF_HOME", "folder", "ngrams"])


def test_processes_that_start_together_prepare_one_model_for_all_users(offline, tmp_path):
    environment = {**offline, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    left_by_a_killed_process = tmp_path / "assets" / "faqcluster" / prepared(MINILM, "int8").with_suffix(".draft").name
    (left_by_a_killed_process / "weights").mkdir(parents=True)

    processes = [subprocess.Popen([sys.executable, "-c", LOAD], env=environment, umask=0o022) for _ in range(3)]

    assert [process.wait(120) for process in processes] == [0, 0, 0]
    [folder] = [path for path in left_by_a_killed_process.parent.iterdir() if path.is_dir()]
    assert all(path.stat().st_mode & 0o004 for path in [folder, *folder.iterdir()])


def test_a_cache_that_cannot_be_written_still_works(offline, tmp_path):
    (tmp_path / "assets").touch()
    (temporary := tmp_path / "temporary").mkdir()
    done = python(LOAD, {**offline, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE, "TMPDIR": str(temporary)})
    assert done.returncode == 0
    assert "Cannot write" in done.stderr
    assert not list(temporary.glob("faqcluster-*"))


@pytest.mark.parametrize("name", ["embeddings", "tokenizer"])
def test_damage_to_any_prepared_file_is_found(copied, name):
    assert damaged_folder(MINILM) is None
    (copied / name).write_bytes((copied / name).read_bytes()[:-1])
    assert damaged_folder(MINILM) == copied


def test_a_damaged_model_is_a_fault_and_is_prepared_again_beside_anything_named_weights(copied, caplog):
    def faults():
        return [check.finding for check in FaqBot.doctor() if (check.subject, check.status) == ("model", "fault")]

    with (copied / "weights").open("r+b") as weights:
        weights.seek(5 * 2**20)
        weights.write(bytes(2**20))
    assert copied.name in faults()[0]

    Path("weights").mkdir()
    assert Builtin(MINILM).encode([STORY])[0] @ load_encoder("sbert").encode([STORY])[0] > 0.9999
    assert "is damaged" in caplog.text and not faults()


def test_a_damaged_download_is_named(offline, tmp_path):
    snapshot = tmp_path / f"models--{MINILM.repository.replace('/', '--')}" / "snapshots" / MINILM.revision
    snapshot.mkdir(parents=True)
    for name in MINILM.files:
        (snapshot / name).write_bytes(b"cut short")
    done = python(LOAD, {**offline, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)})
    assert "model.safetensors is damaged" in done.stderr and "faqcluster model download" in done.stderr.splitlines()[-1]


def test_no_two_adjacent_weights_overflow_16_bits():
    weight = np.random.default_rng(0).normal(size=(64, 5_000)).astype(np.float32)
    weight[:2, :2] = [[63.5, -63.5], [63.5, -63.5]]  # Both are rounded away from zero.
    rounded, scales = int8_columns(weight)
    pairs = rounded.astype(int).reshape(32, 2, -1)
    assert 255 * pairs.clip(min=0).sum(axis=1).max() < 2**15
    assert 255 * pairs.clip(max=0).sum(axis=1).min() >= -(2**15)
    assert (np.abs(weight / scales - rounded) <= 0.5).all()


def test_a_wrong_known_vector_falls_back_to_float32(copied, caplog):
    np.save(copied / "known.npy", np.load(copied / "known.npy")[::-1])
    exact, quick = Builtin(MINILM), load_encoder("sbert")
    assert (exact.precision, quick.precision, exact.identity) == ("float32", "int8", quick.identity)
    assert "32-bit" in caplog.text
    assert exact.encode(["where is my order"])[0] @ quick.encode(["where is my order"])[0] > 0.995


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_keeps_encoding():
    done = python(
        LOAD
        + """
import os, signal
texts = ["refund " * length for length in range(1, 40)]
before, lone = encoder.encode(texts), encoder.encode(texts[:1])
if os.fork() == 0:
    signal.alarm(60)
    raise SystemExit(not ((encoder.encode(texts) == before).all() and (encoder.encode(texts[:1]) == lone).all()))
assert os.wait()[1] == 0
"""
    )
    assert done.returncode == 0, done.stderr
