"""Sharing this machine's cores between our threads and those of BLAS."""

import os
import threading
from collections.abc import Callable
from functools import cached_property
from math import inf
from time import perf_counter
from typing import Any, TypeVar

from faqcluster.forks import on_fork

T = TypeVar("T")

_SLOWED, _STALLED = 2.2, 5.0
"""Times the best pace: for the latest jobs together, and the most that one of them counts."""
_REST = 1.0
"""Seconds."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SpareCore:
    """Lends a second thread to small jobs, for as long as they keep their pace.

    With an idle core it saves a quarter of their time. Without one, each thread waits for the other's turn.
    """

    def __init__(self) -> None:
        self._best, self._slowness = inf, 1.0
        self._back_at = 0.0 if usable_cores() > 1 else inf

    def run(self, job: Callable[[int], T], size: int) -> T:
        """`job` is given the number of threads to use."""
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
        self._start_afresh()
        on_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _libraries(self) -> list[Any]:
        import numpy  # noqa: F401 - only a library that is loaded can be found
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> int:
        """Gives the number of threads that BLAS was allowed."""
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
