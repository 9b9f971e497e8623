"""Fork hooks, BLAS threads, background workers, and pools for heavy jobs."""

import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic, perf_counter
from typing import Any, Generic, Protocol, TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from faqcluster.errors import FaqClusterError, Unavailable, require

log = logging.getLogger("faqcluster")

T = TypeVar("T")
R = TypeVar("R")

_Hooks = WeakKeyDictionary[object, Callable[[Any], None]]
_hooks = {moment: _Hooks() for moment in ("before", "after_in_parent", "after_in_child")}


def on_fork(**methods: Any) -> None:
    """Register bound methods as with `os.register_at_fork`, but only for as long as their objects live."""
    for moment, method in methods.items():
        _hooks[moment][method.__self__] = method.__func__


def _call(hooks: _Hooks) -> None:
    for owner, function in list(hooks.items()):
        function(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(**{moment: partial(_call, hooks) for moment, hooks in _hooks.items()})


class Lock:
    """A lock that is free in the child of a fork, whichever thread held it in the parent."""

    def __init__(self) -> None:
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_SLOWED = 2.2
"""The second thread is given up when recent jobs take this many times as long as the quickest, for their size."""
_STALLED = 5.0
"""One job counts as at most this many times slower than the quickest, so that a single pause decides nothing."""
_REST = 1.0
"""Seconds after which the second thread is tried again."""


class SpareCore:
    """Lends a second thread to small jobs, for as long as they keep their pace.

    With an idle core it saves a quarter of their time. Without one, each thread waits for the other's turn.
    """

    def __init__(self) -> None:
        self._best, self._slowness = inf, 1.0
        self._back_at = 0.0 if usable_cores() > 1 else inf

    def run(self, job: Callable[[int], T], size: int) -> T:
        """Call `job` with the number of threads that it may use. `size` is its amount of work, in any fixed unit."""
        start = perf_counter()
        if start < self._back_at:
            return job(1)
        result = job(2)
        pace = (perf_counter() - start) / size
        self._best = min(self._best, pace)
        self._slowness += 0.15 * (min(pace / self._best, _STALLED) - self._slowness)
        if self._slowness > _SLOWED:
            self._back_at, self._slowness = start + _REST, 1.5
        return result


class _SerialBlas:
    """Keeps BLAS to the calling thread, for as long as any thread is inside.

    Its own threads spin for a while after each product, which takes the cores from the encoder and from other jobs.
    """

    def __init__(self) -> None:
        self._inside, self._allowed = 0, list[int]()
        self._lock = Lock()

    @cached_property
    def _libraries(self) -> list[Any]:
        import numpy  # noqa: F401 - only a library that is loaded can be found
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> int:
        """Return the number of threads that BLAS was allowed before."""
        with self._lock:
            if not self._inside:
                self._allowed = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._allowed))
            self._inside += 1
            return max(self._allowed, default=usable_cores())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._set(self._allowed)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries, counts, strict=True):
            library.set_num_threads(count)
            if hasattr(library, "clear_controlling_thread"):  # newer threadpoolctl would heed only this thread from now
                library.clear_controlling_thread()


serial_blas = _SerialBlas()


_THREAD = "faqcluster worker"
_RETRY_EVERY = 0.5


class Worker:
    """A job that runs in a thread of its own, never twice at a time. The process does not end before it."""

    def __init__(self, job: Callable[[], object], retry_after: float = 0) -> None:
        """After a failure, only `start(again=True)` runs the job within the next `retry_after` seconds."""
        self._job, self._retry_after, self._lock = job, retry_after, Lock()
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._thread: threading.Thread | None = None
        self._wanted, self._not_before = False, 0.0

    def start(self, *, again: bool = False) -> None:
        """Run the job. If it is running already, `again` makes it run once more afterwards."""
        with self._lock:
            self._wanted |= again or not (self._thread or monotonic() < self._not_before)
            if self._wanted and not self._thread:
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
                self._not_before = monotonic() + self._retry_after
                log.warning("Background work failed. %s", cause(error))


class Poller:
    """Runs a job at intervals from `start` until `stop`, in a thread that does not keep the process alive."""

    def __init__(self, job: Callable[[], object], interval: float) -> None:
        self._job, self._interval, self._lock = job, interval, Lock()
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()

    @property
    def running(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._poll, name="faqcluster poller", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        with self._lock:
            if self._thread:
                self._stopping.set()
                self._thread.join()
                self._reset()

    def _poll(self) -> None:
        while not self._stopping.wait(self._interval):
            try:
                self._job()
            except Unavailable:
                pass  # replies report an outage
            except Exception as error:
                log.warning("Background work failed. %s", cause(error))


def cause(error: BaseException) -> str:
    """Describe an error for a log. Another library's error could quote a customer, so only its type is given."""
    return str(error) if isinstance(error, FaqClusterError) else type(error).__name__


class Outage:
    """Keeps callers from waiting for a database that is down, and notices by itself when it is back.

    From `begin` on it is `active`, and a worker calls `recover` until that succeeds. If the bot closes or the process
    ends first, the last error goes to `give_up`.
    """

    def __init__(self, recover: Callable[[], object], give_up: Callable[[Exception], None] | None = None) -> None:
        self._recover, self._give_up = recover, give_up
        self._worker = Worker(self._retry)
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.active, self._closing = False, threading.Event()

    def begin(self) -> None:
        self.active = True
        self._worker.start(again=True)

    def close(self) -> None:
        self._closing.set()
        self._worker.wait()

    def _retry(self) -> None:
        while (there_is_time := self._pause()) or self._give_up:
            try:
                self._recover()
                break
            except Exception as error:
                if self._give_up and not there_is_time:
                    self._give_up(error)
                    break
        self.active = False

    def _pause(self) -> bool:
        """Wait a moment. Returns False once the bot is closing, or the process waits only for workers to end.

        `atexit` cannot tell the latter: it runs after the workers, and never in a process of `multiprocessing`.
        """
        return not self._closing.wait(_RETRY_EVERY) and any(
            thread.name != _THREAD and not thread.daemon and thread.is_alive() for thread in threading.enumerate()
        )


class Batcher(Generic[T, R]):
    """Hands all the waiting items to `work` at once. It never waits to fill a batch, so a lone item is not delayed."""

    def __init__(
        self, work: Callable[[Sequence[T]], Sequence[Any]], size: int, then: "Batcher[Any, R] | None" = None
    ) -> None:
        """With `then`, the results of `work` go on to that batcher in their order, and the two work side by side."""
        self._work, self._size, self._then = work, size, then
        self._draining = Worker(self._drain)
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._waiting: SimpleQueue[tuple[T, Future[R]]] = SimpleQueue()

    def submit(self, item: T) -> Future[R]:
        future: Future[R] = Future()
        future.set_running_or_notify_cancel()  # a caller who gives up does not cancel it: the message is still stored
        self._put(item, future)
        return future

    def wait(self) -> None:
        self._draining.wait()
        if self._then:
            self._then.wait()

    def _put(self, item: T, future: Future[R]) -> None:
        self._waiting.put((item, future))
        self._draining.start(again=True)

    def _drain(self) -> None:
        while batch := self._next_batch():
            try:
                results = self._work([item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    if self._then:
                        self._then._put(result, future)
                    else:
                        future.set_result(result)

    def _next_batch(self) -> list[tuple[T, Future[R]]]:
        """Take the waiting items. If none comes for a moment, the batch is empty, which ends the thread."""
        try:
            batch = [self._waiting.get(timeout=0.05)]
        except Empty:
            return []
        while len(batch) < self._size and not self._waiting.empty():
            batch.append(self._waiting.get())
        return batch


class Pool(Protocol):
    def share(self, array: Any) -> Any:
        """Return a handle to put in jobs, so that a large array is sent once. Jobs receive the array, read-only."""

    def map(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield `function(*job)` for each job, in order. Jobs are drawn only a few ahead of the results."""


class LocalPool:
    """Runs as many threads as BLAS would, each with serial BLAS, so that all of a job is parallel, not only BLAS."""

    def share(self, array: Any) -> Any:
        return array

    def map(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        with serial_blas as count, ThreadPoolExecutor(count) as threads:
            for future in _ahead((threads.submit(function, *job) for job in jobs), count + 1):
                yield future.result()


class RayPool:
    """A running Ray cluster, with faqcluster installed on each node. Ray places the jobs and retries lost ones."""

    def __init__(self, address: str) -> None:
        self._ray = require("ray", "ray")
        self._connected_here = not self._ray.is_initialized()
        if self._connected_here:
            try:
                where = urlsplit(address if "//" in address else f"//{address}")
                if where.port:  # Ray itself would keep trying a dead address for minutes
                    socket.create_connection((where.hostname, where.port), timeout=10).close()
                self._ray.init(address=address, logging_level="error", log_to_driver=False)
            except (OSError, ValueError) as error:
                raise Unavailable(
                    f"No Ray cluster answers at {address}. Give the address that `ray start --head` printed, "
                    "or leave out --ray to run on this machine."
                ) from error

    def share(self, array: Any) -> Any:
        return self._ray.put(array)

    def map(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        task = self._ray.remote(function)
        cores = int(self._ray.cluster_resources().get("CPU", 1))
        for reference in _ahead((task.remote(*job) for job in jobs), 2 * cores):
            yield self._ray.get(reference)

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()


@contextmanager
def open_pool(address: str | None) -> Iterator[Pool]:
    """Yield a pool on the Ray cluster at `address`, or on this machine if there is no address."""
    if address is None:
        yield LocalPool()
        return
    pool = RayPool(address)
    try:
        yield pool
    finally:
        pool.close()


def _ahead(started: Iterable[T], count: int) -> Iterator[T]:
    """Keep `count` more jobs started than were handed on: workers stay busy, and results never pile up."""
    waiting: deque[T] = deque()
    for job in started:
        waiting.append(job)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting
