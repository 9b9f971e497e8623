import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from faqcluster.cli.workbench import app
from tests.support import need_extra

PARCELS = ["Where is my parcel?", "My parcel is late", "The parcel has not come", "Track a late parcel"]
PASSWORDS = ["I forgot my password", "Reset my password", "The password is wrong", "Forgot password, please reset"]


@pytest.fixture(autouse=True)
def texts(tmp_path):
    rows = [f'"{text}",parcel' for text in PARCELS] + [f'"{text}",password' for text in PASSWORDS]
    (tmp_path / "texts.csv").write_text("\n".join(["text,label", *rows]))


def run(command, *more):
    result = CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_cluster_prints_json_alone_and_makes_no_database(tmp_path):
    result = json.loads(run("cluster texts.csv --k 2 --json --soft --out rows.xlsx --report page.html"))
    assert result["k"] == 2
    assert result["labels"] in ([0] * 4 + [1] * 4, [1] * 4 + [0] * 4)
    parcels = result["groups"][result["labels"][0]]
    assert (parcels["label"], parcels["size"], parcels["keywords"][0]) == (result["labels"][0], 4, "parcel")
    assert parcels["title"] in PARCELS
    assert [shares[0]["label"] for shares in result["memberships"]] == result["labels"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "rows.xlsx", "texts.csv"]


def test_cluster_shows_people_the_groups_the_choice_of_k_and_the_scores():
    shown = run("cluster texts.csv --encoder tfidf --soft")
    for part in ("Top words", "password 4", "Silhouette", "chosen", "% group 0", "Homogeneity"):
        assert part in shown


def test_compare():
    command = "compare texts.csv --encoder tfidf --encoder ngrams"
    trials = json.loads(run(command, "--json"))
    assert [(trial["encoder"], trial["routing"]) for trial in trials] == [("tfidf", 1), ("ngrams", 1)]
    assert "100.0%" in run(command)


def test_similarity():
    assert (
        run("similarity --encoder counts", "late parcel", "late refund") == "Cosine 0.500, Euclidean distance 1.000\n"
    )
    assert json.loads(run("similarity --json parcel Parcel")) == pytest.approx({"cosine": 1, "euclidean": 0}, abs=1e-6)


def test_words():
    need_extra("gensim", "words")
    assert json.loads(run("words train texts.csv --out own.vec --dimensions 8 --json"))["dimensions"] == 8
    assert "8 dimensions" in run("words train texts.csv --from own.vec --out tuned.bin")
    assert len(json.loads(run("words similar tuned.bin parcel --count 3 --json"))) == 3
    assert "Cosine" in run("words analogy tuned.bin parcel late password")
    run("words map tuned.bin")
    assert "<title>parcel</title>" in Path("words.html").read_text()


def test_the_commands_load_no_numpy_until_they_run():
    code = "import sys, faqcluster.cli.workbench; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
