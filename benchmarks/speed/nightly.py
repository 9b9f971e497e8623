"""The rows about Ward, the nightly job and the pages."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from benchmarks.speed import inputs
from benchmarks.speed.processes import apart, faqcluster, peak_megabytes, server
from benchmarks.speed.replying import SMALL
from benchmarks.speed.rows import Row
from faqcluster import FaqBot

_PAGES = [
    *("/", "/tree?id={id}", "/decided", "/faqs", "/edit?key={key}", "/overview", "/map?drawn=1", "/teach"),
    *("/messages", "/messages?faq={key}", "/messages?search=card", "/messages?search=nowhere-at-all"),
]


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
    yield Row.faster(
        f"`ward_linkage`, 20,000 x 384, {'the same' if same else '**another**'} tree", ours, theirs, "s", 12, 30
    )
    yield Row.within("... its memory", our_memory, their_memory, "MB", 0.125, None)
    seconds, memory, _ = apart(_linkage, inputs.vectors(work), 100_000, True)
    yield Row.memory(f"`ward_linkage`, 100,000 x 384, in {seconds:.0f} s", memory, 1500, 800)


def recluster(work: Path) -> Iterator[Row]:
    seconds, memory = faqcluster(apart(inputs.database, work, SMALL, 100_000), "recluster")
    yield Row.within("`recluster`, 100,000 distinct, against SciPy on 20,000", seconds, _scipy(work)[0], "s", 4, 1)
    yield Row.memory("... its memory", memory, 2000)
    longer, memory = faqcluster(apart(inputs.database, work, SMALL, 1_000_000), "recluster")
    yield Row.within("`recluster`, 1,000,000 messages, against 100,000", longer, seconds, "s", 15, 10)
    yield Row.memory("... its memory", memory, 4000)


def _page_milliseconds(db: Path) -> dict[str, float]:
    """The median of five views of each page, after a first one."""
    import httpx

    with FaqBot(db) as bot:
        if not bot.proposals.count():
            bot.recluster()
        token = bot.access.login("benchmark").partition("token=")[2]
        proposal, key = bot.proposals.list(limit=1)[0].id, bot.faqs.list()[0].key
    times = {}
    with (
        server("faqcluster", "--db", db, "serve") as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as browser,
    ):
        browser.post("/login", data={"token": token})
        for page in _PAGES:
            views = [browser.get(page.format(key=key, id=proposal)).raise_for_status().elapsed for _ in range(6)]
            times[page] = median(view.total_seconds() for view in views[1:]) * 1000
    return times


def pages(work: Path) -> Iterator[Row]:
    few, many = (apart(_page_milliseconds, apart(inputs.database, work, SMALL, n)) for n in (10_000, 1_000_000))
    for page in _PAGES:
        yield Row.within(f"Page `{page}`, 1,000,000 messages, against 10,000", many[page], few[page], "ms", 3, 1)
