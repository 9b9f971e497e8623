"""Work that a reply must not wait for, and replies that are made together."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from faqcluster.errors import FaqClusterError

log = logging.getLogger("faqcluster")

_THREAD = "faqcluster chore"
_RETRY_EVERY = 0.5

T = TypeVar("T")
R = TypeVar("R")


class Chore:
    """A job that runs in a thread of its own, never twice at a time. The process does not end before it."""

    def __init__(self, job: Callable[[], object]) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._wanted = False

    def start(self, *, again: bool = False) -> None:
        """If it is running already, `again` makes it run once more afterwards."""
        with self._lock:
            self._wanted |= again or not self._thread
            if not self._thread:
                thread = threading.Thread(target=self._work, name=_THREAD, daemon=False)
                thread.start()
                self._thread = thread

    def wait(self) -> None:
        with self._lock:
            thread = self._thread
        if thread:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._wanted:
                    self._thread = None
                    return
                self._wanted = False
            try:
                self._job()
            except Exception as error:
                log.warning("Background work failed. %s", cause(error))


def cause(error: BaseException) -> str:
    """For logs and records. Only our own errors are known to quote no message."""
    return str(error) if isinstance(error, FaqClusterError) else type(error).__name__


def pause_before_retry(closing: threading.Event) -> bool:
    """Wait a moment in a chore. False once the bot is closing, or the process waits only for chores to end.

    `atexit` cannot tell the latter: it runs after the chores, and never in a worker of `multiprocessing`.
    """
    return not closing.wait(_RETRY_EVERY) and any(
        thread.name != _THREAD and not thread.daemon and thread.is_alive() for thread in threading.enumerate()
    )


class Batcher(Generic[T, R]):
    """Hands all that is waiting to `work` at once. Nothing is held back for company, so a lone item is not delayed."""

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]], size: int) -> None:
        self._work, self._size = work, size
        self._waiting: SimpleQueue[tuple[T, Future[R]]] = SimpleQueue()
        self._draining = Chore(self._drain)

    def submit(self, item: T) -> Future[R]:
        future: Future[R] = Future()
        future.set_running_or_notify_cancel()  # a caller who gives up does not cancel it: the message is still stored
        self._waiting.put((item, future))
        self._draining.start(again=True)
        return future

    def wait(self) -> None:
        self._draining.wait()

    def _drain(self) -> None:
        while batch := self._next_batch():
            try:
                results = self._work([item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)

    def _next_batch(self) -> list[tuple[T, Future[R]]]:
        """Empty after a quiet moment, which ends the thread."""
        try:
            batch = [self._waiting.get(timeout=0.05)]
        except Empty:
            return []
        while len(batch) < self._size and not self._waiting.empty():
            batch.append(self._waiting.get())
        return batch
