"""The nightly job in a process of its own, at a low priority, so that replies keep their speed."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from pydantic import SecretStr

from faqcluster.bot import FaqBot
from faqcluster.concurrency import Lock
from faqcluster.settings import PREFIX, Settings

log = logging.getLogger("faqcluster")

_POLL_SECONDS = 20.0
"""The clock is polled, since it jumps with daylight saving time and while a machine sleeps."""


class Nightly:
    """Starts the nightly job on request, and every day at the local time `at` if one is given."""

    def __init__(self, settings: Settings, at: time | None = None) -> None:
        self._settings = settings
        self.at = at
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._watcher: threading.Thread | None = None
        self._stopping = threading.Event()

    @property
    def running(self) -> bool:
        return self._watcher is not None and self._watcher.is_alive()

    def run_now(self) -> None:
        """Start a run, unless this server has one going."""
        with self._lock:
            if self.running or self._stopping.is_set():
                return
            command = [sys.executable, "-P", "-m", "faqcluster", "recluster"]
            environment = {**os.environ, **_as_variables(self._settings)}  # a command line is there for all to see
            started = datetime.now(UTC)
            self._process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
            self._watcher = threading.Thread(target=self._watch, args=[self._process, started], daemon=True)
            self._watcher.start()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, self._process.pid, 10)

    def start(self) -> None:
        if self.at:
            threading.Thread(target=self._run_daily, args=[self.at], name="faqcluster nightly", daemon=True).start()

    def stop(self) -> None:
        """Stop the schedule and end the run in progress, which is safe to kill."""
        with self._lock:
            self._stopping.set()
            if self._process:
                self._process.terminate()
                self._process.wait()

    def _watch(self, process: "subprocess.Popen[bytes]", started: datetime) -> None:
        """Wait for a run, and record its failure if it was killed or could not load, which leaves no record."""
        if (code := process.wait()) and not self._stopping.is_set():
            cause = f"Its process ended with code {code} as it started. The server's log may say why."
            FaqBot.record_failed_start(self._settings.db, cause, unless_run_since=started)

    def _run_daily(self, at: time) -> None:
        due = next_time(at, datetime.now())
        while not self._stopping.wait(min(_POLL_SECONDS, (due - datetime.now()).total_seconds())):
            if datetime.now() >= due:
                due = next_time(at, datetime.now())
                try:
                    self.run_now()
                except OSError as error:
                    log.error("Cannot start the nightly run. %s", error)


def next_time(at: time, now: datetime) -> datetime:
    today = datetime.combine(now, at)
    return today if today > now else today + timedelta(days=1)


def _as_variables(settings: Settings) -> dict[str, str]:
    variables = {}
    for name, value in settings:
        if isinstance(value, list):
            value = ("\n" if name == "redact" else ",").join(value)
        elif isinstance(value, SecretStr):
            value = value.get_secret_value()
        variables[PREFIX + name.upper()] = "" if value is None else str(value)
    return variables
