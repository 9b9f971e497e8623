"""Real servers on loopback, for the length of a `with` block."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx

FAQCLUSTER = [sys.executable, "-m", "faqcluster"]


def environment(**extra):
    """Fixtures that outlive one test start before the outside settings are cleared, so they clear them too."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FAQCLUSTER_")}
    return inherited | {"SANIC_HOST": "127.0.0.1", "RASA_TELEMETRY_ENABLED": "false"} | extra


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := check()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def _replies(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@contextmanager
def running(command, folder, port, ready_path, **variables):
    """Yields the server's URL. Its output goes to PORT.log in `folder`."""
    url, log = f"http://127.0.0.1:{port}", folder / f"{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=folder,
            env=environment(**variables),
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        started = eventually(lambda: process.poll() is not None or _replies(url + ready_path), 300)
        assert started and process.poll() is None, log.read_text()
        yield url
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def action_server(folder, port, package, python=sys.executable, **variables):
    return running([python, "-m", "rasa_sdk", "--actions", package], folder, port, "/health", **variables)


@contextmanager
def faq_server(folder):
    """`faqcluster serve` on the database of `folder`. Yields the variables that point the action at it."""
    create = [*FAQCLUSTER, "keys", "create", "--role", "ask", "--json"]
    key = json.loads(subprocess.check_output(create, cwd=folder, env=environment()))["key"]
    with running([*FAQCLUSTER, "serve", "--host", "127.0.0.1"], folder, free_port(), "/healthz") as url:
        yield {"FAQCLUSTER_URL": url, "FAQCLUSTER_KEY": key}
