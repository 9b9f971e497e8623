"""`serve` as a process, and its nightly job."""

import re
import socket
import subprocess
import sys
from datetime import datetime, time, timedelta

import httpx
import pytest

from faqcluster import FaqBot
from faqcluster.settings import load_settings
from faqcluster.web.scheduler import _as_variables, next_time
from tests.web.serving import eventually, serving
from tests.workflows.traffic import GIFT_CARDS, send


def test_from_the_first_link_to_sigterm(cli, file):
    key = cli("--db", file, "keys", "create", "--role", "ask", "--json").json["key"]
    command = [sys.executable, "-m", "faqcluster", "--db", file, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            token = re.fullmatch(rf"Sign in: {url}/login\?token=(\w+)\n", process.stdout.readline())[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.get("/login", params={"token": token})
                assert client.post("/login", data={"token": token}, follow_redirects=True).status_code == 200
                client.get("/messages?search=private")
                reply = client.post("/api/ask", json={"text": "private"}, headers={"Authorization": f"Bearer {key}"})
            assert cli("--db", file, "login", "support", "--json").json["url"].startswith(f"{url}/login?token=")
        finally:
            process.terminate()
        log = "".join(process.communicate(timeout=60))
    assert process.returncode == 0
    assert not re.search(f"private|{token}|{key}|Traceback", log)
    assert not file.with_name(f"{file.name}-wal").exists()  # the database was closed
    with FaqBot(file) as bot:
        assert bot.messages.list(1)[0].id == reply.json()["message_id"]
        assert not bot.authenticator.announce(url)  # so the next start prints no link


@pytest.mark.parametrize("forced", [False, True])
def test_stopping_during_a_slow_request_logs_no_traceback(file, capfd, monkeypatch, forced):
    with FaqBot(file) as bot, serving(bot) as site:

        def slow_map():
            requests = list(site.server.server_state.tasks)
            site.server.config.timeout_graceful_shutdown = 0.1
            site.server.should_exit, site.server.force_exit = True, forced
            eventually(lambda: any(task.cancelling() or task.done() for task in requests))

        monkeypatch.setattr(bot.insights, "map", slow_map)
        response = site.admin().get("/map?drawn=1")
    assert response.status_code == 503 and "The server was stopped" in response.text
    assert "Traceback" not in capfd.readouterr().err
    assert site.app.state.nightly._stopping.is_set()


def test_serve_starts_a_new_bot_in_an_empty_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("faqcluster.web.app.run_server", lambda app, listener: None)
    started = cli("serve", "--port", 0)
    assert f"Starting a new bot in {tmp_path / 'faqcluster.db'}" in started.err
    assert "Sign in: http://127.0.0.1" in started.out
    assert cli("faqs", "list", "--json").json == []


def test_what_serve_refuses(cli, file, tmp_path):
    assert str(tmp_path / "misspelt.db") in cli("--db", "misspelt.db", "serve", code=1).err
    assert "HH:MM" in cli("serve", "--recluster-at", "25:00", code=1).err
    assert not {"misspelt.db", "faqcluster.db"} & {path.name for path in tmp_path.iterdir()}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("--db", file, "serve", "--port", taken.getsockname()[1], code=1).err


def test_the_nightly_job_runs_at_its_time_on_the_same_database(shop, db):
    send(shop, GIFT_CARDS)
    shop.warm_up()
    with serving(shop, (datetime.now() + timedelta(seconds=5)).time()) as site:
        [run] = eventually(lambda: [run for run in shop.runs() if run.ended_at])
        assert (run.error, run.messages) == (None, len(GIFT_CARDS))
        assert db not in " ".join(site.app.state.nightly._process.args)


def test_the_job_gets_the_servers_settings(monkeypatch):
    given = load_settings(max_wrong=0.02, hash_key="k", redact=[r"a,b\d+", "c"], tag_slots=["x", "y"], window_days=3)
    for name, value in _as_variables(given).items():
        monkeypatch.setenv(name, value)
    assert load_settings() == given


@pytest.mark.parametrize(("now", "day"), [("03:29", 1), ("03:30", 2), ("23:59", 2)])
def test_the_next_run_is_today_or_tomorrow(now, day):
    assert next_time(time(3, 30), datetime.fromisoformat(f"2030-01-01 {now}")) == datetime(2030, 1, day, 3, 30)
