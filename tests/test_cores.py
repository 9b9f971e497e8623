from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401 - loads BLAS
from threadpoolctl import threadpool_info

from faqcluster.cores import serial_blas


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
