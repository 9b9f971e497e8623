import threading
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401 - loads BLAS
from threadpoolctl import threadpool_info

from faqcluster import concurrency
from faqcluster.concurrency import Batcher, SpareCore, serial_blas


def numpy_threads():
    return [library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]]


def threads_inside():
    with serial_blas, serial_blas:
        return numpy_threads()


def test_blas_is_serial_inside_from_any_thread_and_as_before_afterwards():
    before = numpy_threads()
    with ThreadPoolExecutor(1) as other:
        assert threads_inside() == other.submit(threads_inside).result() == [1] * len(before)
    assert numpy_threads() == before


def test_the_spare_core_is_given_up_while_jobs_stall_and_tried_again_later(monkeypatch):
    now = 0.0
    monkeypatch.setattr(concurrency, "perf_counter", lambda: now)
    monkeypatch.setattr(concurrency, "usable_cores", lambda: 2)
    spare = SpareCore()

    def threads(milliseconds, size=1):
        def job(threads):
            nonlocal now
            now += milliseconds / 1000
            return threads

        return spare.run(job, size)

    assert {threads(1), threads(50), threads(1), *(threads(20, size=20) for _ in range(20))} == {2}
    assert [threads(6) for _ in range(10)][-5:] == [1] * 5
    now += 2
    assert threads(1) == 2


def test_chained_batchers_keep_the_order_and_overlap():
    all_doubled, seen = threading.Event(), []

    def double(numbers):
        if 9 in numbers:
            all_doubled.set()
        return [2 * number for number in numbers]

    def note(numbers):
        assert all_doubled.wait(60)
        seen.extend(numbers)
        return [1 / number for number in numbers]

    batcher = Batcher(double, 1, then=Batcher(note, 1))
    futures = [batcher.submit(number) for number in [None, *range(10)]]
    batcher.wait()
    assert seen == list(range(0, 20, 2))
    assert [type(future.exception(0)) for future in futures[:2]] == [TypeError, ZeroDivisionError]
    assert futures[2].result(0) == 0.5


def test_one_core_has_none_to_spare(monkeypatch):
    monkeypatch.setattr(concurrency, "usable_cores", lambda: 1)
    assert SpareCore().run(lambda threads: threads, 1) == 1
