import os
import shutil
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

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


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    """A server of the tests' own, which they may stop. It asks for a password."""

    password = "s3cret-Passw0rd"

    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}  # the server refuses to run as root
        self._port = free_port()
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

    @contextmanager
    def suspended(self):
        """Freeze the server's processes, as pausing its container would. Its sockets stay open."""
        first = int((self._folder / "data" / "postmaster.pid").read_text().split()[0])
        os.kill(first, signal.SIGSTOP)
        children = [int(pid) for pid in subprocess.check_output(["pgrep", "-P", str(first)]).split()]
        try:
            for pid in children:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in [*children, first]:
                os.kill(pid, signal.SIGCONT)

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


@pytest.fixture
def pooled_url(postgres_url):
    """A new database behind a PgBouncer in transaction mode, which gives each transaction another session."""
    program = need(shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "install PgBouncer")
    url, port = sa.make_url(postgres_url), free_port()
    server = " ".join(
        f"{name}={value}" for name, value in url.translate_connect_args(database="dbname", username="user").items()
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\npooled = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "-q", settings], user="postgres" if os.geteuid() == 0 else None) as pooler:
            try:
                actors.until(lambda: is_listening(port))
                yield f"postgresql://anyone@127.0.0.1:{port}/pooled"
            finally:
                pooler.kill()
