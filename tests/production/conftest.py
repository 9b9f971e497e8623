import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from tests.production import actors
from tests.support import need


@pytest.fixture
def bot(shop):
    """With the FAQs of `cases/`."""
    return shop


@pytest.fixture
def ngram_bot(db):
    with actors.stocked(db, encoder="ngrams") as bot:
        yield bot


@pytest.fixture
def file(tmp_path):
    """Where a new SQLite database goes."""
    return str(tmp_path / "faq.db")


@pytest.fixture
def start(tmp_path):
    """Starts a role of `actors` in a new process, which does not outlive the test."""
    started = []

    def start(role, *arguments):
        started.append(actors.Actor(tmp_path / f"actor {len(started)}", role, *arguments))
        return started[-1]

    yield start
    for actor in started:
        actor.kill()


@pytest.fixture
def elsewhere(db):
    """Calls a method of a bot that keeps running in another process."""
    with ProcessPoolExecutor(1, actors.processes) as pool:
        yield lambda *arguments, **options: pool.submit(actors.call, db, *arguments, **options).result(actors.PATIENCE)


class Postgres:
    """A server of the tests' own, which they may stop. It asks for a password."""

    password = "s3cret-Passw0rd"

    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}  # the server refuses to run as root
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        self.url = f"postgresql://owner:{self.password}@127.0.0.1:{self._port}/postgres"
        (folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(folder, "postgres")
            shutil.chown(folder / "password", "postgres")
        self._run("initdb", "-U", "owner", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "-t", str(actors.PATIENCE), "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-t", str(actors.PATIENCE), "-m", mode)

    def _run(self, program, *arguments):
        line = [self._programs / program, *arguments, "-D", "data"]
        subprocess.run(line, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **self._user)


@pytest.fixture
def own_postgres():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if shutil.which("pg_config"):
        folders.append(Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    programs = need([folder for folder in folders if (folder / "initdb").exists()], "install the PostgreSQL server")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(programs[-1], Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")
