import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from faqcluster.cli import app
from tests.support import CASES, need, read_csv, write_csv
from tests.workflows.traffic import GIFT_CARDS, JOBS


@pytest.fixture
def shop(cli):
    cli("faqs", "import", CASES / "faqs.csv")


def test_the_loop_for_programs(cli, shop):
    assert cli("faqs", "list", "--json").json[0].keys() >= {"key", "question", "answer", "tags", "wordings"}
    reply = cli("ask", "I forgot my password", "--json").json
    assert reply.keys() == {
        *("outcome", "faq", "question", "answer", "confidence", "candidates", "reason"),
        *("more", "follow_ups", "phrase", "none_of_these"),
    }
    assert reply["candidates"][0].keys() == {"faq", "question", "confidence"}
    assert cli("messages", "list", "--json").json == []

    cli("messages", "import", write_csv("log.csv", "text", zip(GIFT_CARDS + JOBS)))
    listed = cli("messages", "list", "--json").json
    assert [message["text"] for message in listed] == GIFT_CARDS + JOBS
    assert listed[0].keys() >= {"id", "text", "outcome", "faq"}
    run = cli("recluster", "--json").json
    assert (run["messages"], run["proposals"]) == (16, 2)
    gifts, jobs = cli("proposals", "list", "--json").json
    assert gifts.keys() >= {"id", "kind", "title", "keywords", "size", "senders", "faq"}
    shown = cli("proposals", "show", gifts["id"], jobs["id"], "--json").json
    assert [len(proposal["messages"]) for proposal in shown] == [gifts["size"], jobs["size"]]

    assert (
        cli("proposals", "approve", gifts["id"], "--answer", "Yes.", "--key", "gifts", "--json").json["faq"] == "gifts"
    )
    cli("proposals", "dismiss", jobs["id"])
    assert cli("proposals", "list", "--json").json == []
    assert cli("ask", "Do you offer gift cards?", "--json").json["answer"] == "Yes."


def test_the_loop_for_people(cli, shop):
    cli("messages", "import", write_csv("log.csv", "text", zip([*GIFT_CARDS, *JOBS, "[bold]\x1b[2J:smile:"])))
    for command, expected in [
        ("messages list", "[bold] [2J:smile:"),
        ("recluster --finer --coarser", "17 messages gave 2 proposals"),
        ("runs list", "17"),
        ("proposals list", "gift"),
        ("proposals show 1", "Keywords"),
        ("proposals preview 1", "It would answer"),
        ("proposals merge 1 2", "Senders"),
        ("proposals split 1", "Senders"),
        ("proposals add 1 price", "to price"),
        ("proposals undo 1", "open again"),
        ("faqs add Hello? --answer Hi. --key hello --tag shop=de", "shop=de"),
        ("faqs edit hello --no-tags --add-wording Hey", "Hey"),
        ("faqs show hello", "edit"),
        ("ask hey --explain", "Wording that matched"),
        ("faqs remove hello", "Removed hello"),
        ("faqs restore hello", "Hi."),
        ("faqs merge hours hello", "Hey"),
        ("faqs counter-examples --add Nonsense", "Nonsense"),
        ("faqs check", "have few wordings"),
        ("faqs list --search refund", "How do I get a refund?"),
        ("evaluate", "accuracy"),
    ]:
        assert expected in cli(*command.split()).out, command


def test_people_get_a_screenful_of_proposals_and_programs_get_all(cli, shop, monkeypatch):
    monkeypatch.setattr("faqcluster.cli.proposals.SCREENFUL", 1)
    cli("messages", "import", write_csv("log.csv", "text", zip([*GIFT_CARDS, *JOBS])))
    cli("recluster")
    assert "first 1 of 2" in cli("proposals", "list").err
    assert len(cli("proposals", "list", "--json").json) == 2


def test_ask_file_gives_one_reply_a_line_in_order(cli, shop):
    Path("questions.txt").write_text("I forgot my password\n\nWhere is my order?\n")
    assert [reply["faq"] for reply in cli("ask", "--file", "questions.txt", "--json").lines] == [
        "password",
        None,
        "track",
    ]


def test_evaluate_is_a_gate(cli, shop):
    write_csv("labelled.csv", "text,label", [("I forgot my password", "password"), ("Where is my order?", "refund")])
    found = cli("evaluate", "labelled.csv", "--min-right", 0.5, "--max-wrong", 0.5, "--json").json
    assert [found[name] for name in ("accuracy", "right", "wrong", "reached")] == [0.5] * 4
    assert "--min-right" in cli("evaluate", "labelled.csv", "--min-right", 0.6, code=1).err
    assert "--max-wrong" in cli("evaluate", "labelled.csv", "--max-wrong", 0.4, code=1).err
    assert "Wrong answers" in cli("calibrate", "labelled.csv").out


def test_exports(cli, shop):
    cli("faqs", "export", "faqs.txt", "--format", "csv")
    assert len(read_csv("faqs.txt")) == len(read_csv(CASES / "faqs.csv"))
    for group in ("faqs", "messages", "proposals"):
        assert cli(group, "export", "out.csv", "--json").lines == [{"file": str(Path("out.csv").absolute())}]


def test_every_command_but_serve_takes_json():
    def without_json(command):
        if hasattr(command, "commands"):
            return [name for each in command.commands.values() for name in without_json(each)]
        return [] if any("--json" in parameter.opts for parameter in command.params) else [command.name]

    assert without_json(typer.main.get_command(app)) == ["serve"]


def test_a_correction_for_programs(cli, shop):
    cli("messages", "import", write_csv("log.csv", "text", [["no sign of my box"]]))
    [message] = cli("messages", "list", "--json").json
    done = cli("messages", "correct", message["id"], "--faq", "track", "--json")
    assert done.lines == [{"id": message["id"], "faq": "track", "moved_from": [], "obstacle": None}]


@pytest.mark.parametrize("group", ["messages", "proposals", "runs"])
def test_a_limit_that_no_database_takes_is_refused(cli, shop, group):
    assert "--limit" in cli(group, "list", "--limit", 10**20, code=2).err


@pytest.mark.parametrize(
    "command",
    [
        "faqs import nothing.csv",
        "faqs import bad.csv",
        "faqs add Hello?",
        "messages import nothing.csv",
        "messages import bad.csv",
        "messages import sqlite:///nothing.db",
    ],
)
def test_a_failed_first_command_makes_no_database(cli, tmp_path, command):
    Path("bad.csv").write_text("text,time\nhello,2026-03-01\nhi,some day,too many\n")
    cli(*command.split(), code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_a_full_disk_under_standard_output_is_one_error(shop, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    need(Path("/dev/full").exists(), "this system has no /dev/full")
    with Path("/dev/full").open("wb") as full:
        arguments = [sys.executable, "-m", "faqcluster", "runs", "list"]
        ended = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def test_a_first_import_can_come_from_standard_input(cli):
    arguments = [sys.executable, "-m", "faqcluster", "messages", "import", "-"]
    subprocess.run(arguments, input=b"hello\n", capture_output=True, check=True)
    assert [message["text"] for message in cli("messages", "list", "--json").json] == ["hello"]


@pytest.mark.parametrize("command", ["faqs list", "runs list --json", "faqs export - --format csv"])
def test_a_closed_pipe_ends_a_command_without_a_word(shop, command, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        arguments = [sys.executable, "-m", "faqcluster", *command.split()]
        ended = subprocess.run(arguments, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (ended.returncode, ended.stderr) == (1, b"")


@pytest.mark.parametrize(
    "command", ["faqs list", "ask hello", "recluster", "proposals list", "messages list", "evaluate"]
)
def test_commands_that_add_nothing_name_the_missing_database(cli, tmp_path, command):
    assert str(tmp_path / "faqcluster.db") in cli(*command.split(), code=1).err
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_makes_no_database(cli, tmp_path):
    assert len(cli("faqs", "import", CASES / "faqs.csv", "--dry-run", "--json").json["added"]) == 13
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("faqs import nothing.csv", "nothing.csv"),
        ("faqs show nothing", "'nothing'"),
        ("proposals approve 99999999999999999999", "no proposal"),
        ("ask hello --tag product", "NAME=VALUE"),
        ("ask", "--file"),
        ("--db ~no-such-user/faq.db faqs list", "no home folder"),
        ("faqs export - --format csv", "JSON alone"),
        ("db backup -", "JSON alone"),
        ("--db mysql://user:secret@localhost/faq faqs list", "not supported"),
    ],
)
def test_a_failure_names_its_cause(cli, shop, command, cause):
    failed = cli(*command.split(), "--json", code=1)
    assert cause in failed.err
    assert "secret" not in failed.err
    assert failed.out == ""


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numpy sqlalchemy pydantic"),
        *((f"{group} list", "numpy onnxruntime alembic") for group in ("faqs", "messages", "proposals", "runs")),
        ("ask hello", "scipy sklearn huggingface_hub onnx torch alembic"),
    ],
)
def test_a_command_loads_only_what_it_needs(shop, command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "faqcluster", *command.split()]
    report = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "faqcluster.cli" in loaded
    assert not loaded & set(unwanted.split())
