"""The whole loop, on a machine that has no model and cannot download one."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, need_extra

SHOP = ROOT / "examples/shop"


@pytest.mark.parametrize("encoder", ["ngrams", "shop.bin"])
def test_a_missing_faq_is_proposed_approved_and_answered(encoder, tmp_path):
    offline = {"HF_HOME": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1", "FAQCLUSTER_ENCODER": encoder}

    def run(*arguments):
        command = [sys.executable, "-c", "from faqcluster.cli import main; main()", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    if encoder == "shop.bin":
        need_extra("gensim", "words")
        run("words", "train", SHOP / "messages.csv", "--model", "fasttext", "--out", encoder)
    run("faqs", "import", SHOP / "faqs.csv")
    run("messages", "import", SHOP / "messages.csv")
    run("recluster")
    proposal = next(each for each in run("proposals", "list") if each["kind"] == "new" and "wrap" in each["title"])
    run("proposals", "approve", proposal["id"], "--key", "wrapping", "--answer", "Tick the box in the basket.")

    assert run("ask", proposal["title"] + " please")["faq"] == "wrapping"
    assert run("ask", "xqzv 你好")["outcome"] == "handoff"
    assert not (tmp_path / "models").exists()
