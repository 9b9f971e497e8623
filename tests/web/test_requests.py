"""What a request may hold, and what of it is kept."""

import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import httpx

from faqcluster import FaqBot, limits
from tests.support import need
from tests.web.serving import eventually

PASSWORD = "How do I reset my password?"


def test_store_and_handled_are_honoured(site):
    asker, before = site.client("ask"), len(site.bot.messages.list())
    reply = asker.post("/api/ask", json={"text": PASSWORD, "store": False}).json()
    assert reply["faq"] == "password" and "message_id" not in reply

    batch = [{"text": "yes", "handled": True}, {"text": PASSWORD, "store": False}, {"text": "Are you hiring?"}]
    replies = asker.post("/api/ask", json=batch).json()
    assert [reply.get("stored") for reply in replies] == [True, None, True] and replies[1]["faq"] == "password"
    assert [(m.text, m.handled) for m in site.bot.messages.list()[before:]] == [
        ("yes", True),
        ("Are you hiring?", False),
    ]


def test_a_bad_field_is_refused_and_nothing_is_stored(site):
    asker, before = site.client("ask"), len(site.bot.messages.list())
    for field, value in ("stor", False), ("store", "no"), ("handled", None), ("source", "x" * 201):
        refusal = asker.post("/api/ask", json=[{"text": PASSWORD}, {"text": PASSWORD, field: value}])
        assert refusal.status_code in (413, 422) and field in refusal.json()["error"]
    assert "'helpfull'" in asker.post("/api/feedback", json={"message_id": "1", "helpfull": True}).json()["error"]
    assert len(site.bot.messages.list()) == before


def test_the_largest_batch_is_not_taken_for_too_many_values(site):
    question = {"text": '"{[,' * 50, "sender": 1, "id": 1, "source": "s", "store": False, "handled": False}
    batch = [question | {"tags": dict.fromkeys(map(str, range(limits.TAGS)), 1)}] * limits.BATCH_MESSAGES
    assert len(site.client("ask").post("/api/ask", json=batch).json()) == limits.BATCH_MESSAGES


def test_a_body_of_many_small_values_is_refused_under_a_cap_on_memory(file):
    need(hasattr(resource, "prlimit"), "run on Linux")
    with FaqBot(file) as bot:
        headers = {"Authorization": f"Bearer {bot.access.create_key('admin')[0]}"}
    many, just_under = range(300_000), range(limits.REQUEST_VALUES - 10)
    requests = [
        ("/api/ask", "[" + "{}," * 1_300_000 + "{}]", 413),
        ("/api/ask", ("[" + "{}," * 600_000 + "{}]").encode("utf-16"), 413),
        ("/api/ask", json.dumps([{}] * 20_000), 413),
        ("/api/ask", json.dumps(dict.fromkeys(many, 0)), 413),
        ("/api/ask", json.dumps({"text": "", "tags": dict.fromkeys(just_under)}), 422),
        ("/api/faqs", json.dumps({"question": "Why?", "wordings": [0] * 1_000_000}), 413),
        ("/api/ask", '"' + '\\"' * 1_000_000, 422),
    ]
    line = [sys.executable, "-m", "faqcluster", "--db", file, "serve", "--port", "0"]
    with Path("log").open("w") as log, subprocess.Popen(line, stdout=log, stderr=log) as server:
        try:
            url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", Path("log").read_text()))[0]
            client = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
            assert client.post("/api/ask", json={"text": PASSWORD}).json()["stored"]
            in_use = int(Path(f"/proc/{server.pid}/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.prlimit(server.pid, resource.RLIMIT_AS, (in_use + 300 * 2**20,) * 2)
            for path, body, status in requests:
                assert client.post(path, content=body).status_code == status
            assert client.post("/api/ask", json={"text": PASSWORD}).json()["stored"]
        finally:
            server.kill()


def test_opentelemetry_gets_no_token_and_no_search_words(file):
    code = """
import sys
from fastapi.testclient import TestClient
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from faqcluster import FaqBot
from faqcluster.web.app import create_app

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
trace.set_tracer_provider(provider)
with FaqBot(sys.argv[1]) as bot:
    bot.submit = lambda message: int(message.text)
    client = TestClient(create_app(bot), headers={"Authorization": "Bearer " + bot.access.create_key("admin")[0]})
    client.get("/login?token=private")
    client.get("/api/messages?search=private")
    client.post("/api/ask", json={"text": "private"})
    client.post("/api/ask", json={"text": ["private"]})
"""
    spans = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True, check=True).stdout
    assert "/api/ask" in spans and "private" not in spans
