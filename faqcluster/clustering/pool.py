"""Where heavy jobs run: on this machine's cores or on a Ray cluster. The jobs are the same either way."""

import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from faqcluster.cores import serial_blas
from faqcluster.errors import Unavailable, require

T = TypeVar("T")


class Pool(Protocol):
    def share(self, array: Any) -> Any:
        """A handle to put in jobs, so that a large array travels once. The function receives the array, read-only."""

    def map(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`function(*job)` for each job, in order. Jobs are drawn only a few ahead of the results."""


class LocalPool:
    """As many threads as BLAS would use, while BLAS uses one in each: the work between products is parallel too."""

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
    """The Ray cluster at `address`, or this machine if there is none."""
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
