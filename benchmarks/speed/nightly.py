"""The rows about Ward and the nightly job."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.speed import inputs
from benchmarks.speed.inputs import SMALL
from benchmarks.speed.processes import apart, faqcluster, peak_megabytes
from benchmarks.speed.rows import Row


def _linkage(vectors: Path, rows: int, ours: bool) -> tuple[float, float, Any]:
    """Seconds, the process's peak megabytes, and the matrix."""
    import numpy as np

    if ours:
        from faqcluster import ward_linkage as link
    else:
        from scipy.cluster.hierarchy import ward as link
    points = np.fromfile(vectors, np.float32, rows * 384, offset=np.load(vectors, mmap_mode="r").offset).reshape(
        -1, 384
    )
    start = perf_counter()
    matrix = link(points)
    return perf_counter() - start, peak_megabytes(), matrix


@cache
def _scipy(work: Path) -> tuple[float, float, Any]:
    return apart(_linkage, apart(inputs.vectors, work), 20_000, False)


def ward(work: Path) -> Iterator[Row]:
    import numpy as np

    theirs, their_memory, expected = _scipy(work)
    ours, our_memory, matrix = apart(_linkage, inputs.vectors(work), 20_000, True)
    same = np.allclose(matrix[:, 2], expected[:, 2], atol=1e-6) and np.array_equal(
        *np.sort([matrix[:, 3], expected[:, 3]])
    )
    yield Row.faster(f"`ward_linkage`, 20,000 x 384, {'the same' if same else '**another**'} tree", ours, theirs, "s")
    yield Row.beside("... its memory", our_memory, their_memory, "MB")
    seconds, memory, _ = apart(_linkage, inputs.vectors(work), 100_000, True)
    yield Row.alone(f"`ward_linkage`, 100,000 x 384, in {seconds:.0f} s", memory, "MB")


def recluster(work: Path) -> Iterator[Row]:
    seconds, memory = faqcluster(apart(inputs.database, work, SMALL, 100_000), "recluster")
    yield Row.beside("`recluster`, 100,000 distinct, against SciPy on 20,000", seconds, _scipy(work)[0], "s")
    yield Row.alone("... its memory", memory, "MB")
    longer, memory = faqcluster(apart(inputs.database, work, SMALL, 1_000_000), "recluster")
    yield Row.beside("`recluster`, 1,000,000 messages, against 100,000", longer, seconds, "s")
    yield Row.alone("... its memory", memory, "MB")
