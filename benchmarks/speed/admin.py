"""The rows about an admin's work: the pages, labels, and the commands that list what is stored."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import httpx

from benchmarks import data
from benchmarks.speed import inputs
from benchmarks.speed.inputs import LARGE, SMALL
from benchmarks.speed.processes import apart, faqcluster, server
from benchmarks.speed.rows import Row
from faqcluster import FaqBot

_PAGES = [
    *("/", "/tree?id={id}", "/decided", "/faqs", "/edit?key={key}", "/overview", "/map?drawn=1", "/teach"),
    *("/messages", "/messages?faq={key}", "/messages?search=card", "/messages?search=nowhere-at-all"),
]
_SECONDS_A_LABEL = 1.0


@contextmanager
def _signed_in(db: Path) -> Iterator[httpx.Client]:
    with FaqBot(db) as bot:
        token = bot.access.login("benchmark").partition("token=")[2]
    with (
        server("faqcluster", "--db", db, "serve") as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as browser,
    ):
        browser.post("/login", data={"token": token})
        yield browser


def _with_proposals(work: Path, messages: int) -> Path:
    with FaqBot(db := inputs.database(work, SMALL, messages)) as bot:
        if not bot.proposals.count():
            bot.recluster()
    return db


def _page_milliseconds(db: Path) -> dict[str, float]:
    """The median of five views of each page, after a first one."""
    with FaqBot(db) as bot:
        proposal, key = bot.proposals.list(limit=1)[0].id, bot.faqs.list()[0].key
    times = {}
    with _signed_in(db) as browser:
        for page in _PAGES:
            views = [browser.get(page.format(key=key, id=proposal)).raise_for_status().elapsed for _ in range(6)]
            times[page] = median(view.total_seconds() for view in views[1:]) * 1000
    return times


def pages(work: Path) -> Iterator[Row]:
    few, many = (apart(_page_milliseconds, apart(_with_proposals, work, n)) for n in (10_000, 1_000_000))
    for page in _PAGES:
        yield Row.beside(f"Page `{page}`, 1,000,000 messages, against 10,000", many[page], few[page], "ms")


def listings(work: Path) -> Iterator[Row]:
    db = apart(_with_proposals, work, 1_000_000)
    seconds, _ = faqcluster(db, "proposals", "export", work / "proposals.csv")
    yield Row.alone("`proposals export`, 1,000,000 messages", seconds, "s")
    seconds, _ = faqcluster(db, "messages", "list", "--json")
    yield Row.alone("`messages list --json`, 1,000,000 messages", seconds, "s")


def _label_seconds(db: Path) -> list[tuple[float, float]]:
    """For each label of a lesson, the time until the server has confirmed it, and until another process heeds it."""
    times = []
    with FaqBot(db) as other:
        other.ask_many(data.load("banking77/test")[0][::4])
        key = other.access.create_key("admin", "benchmark")[0]
        lesson = [item for item in other.quality.to_label(20) if not item.answered_by]
        with _signed_in(db) as browser:
            browser.headers["Authorization"] = f"Bearer {key}"
            for item in lesson:
                sleep(_SECONDS_A_LABEL)
                faq, start = item.candidates[0].faq, perf_counter()
                browser.post("/api/labels", json={"labels": {item.id: faq}}).raise_for_status()
                confirmed = perf_counter() - start
                while other.ask(item.text, store=False).confidence < 1 and perf_counter() - start < 30:
                    sleep(0.05)
                times.append((confirmed, perf_counter() - start))
    return times


def labels(work: Path) -> Iterator[Row]:
    """The Teach page shows its next message without waiting, so the server's confirmation is an upper bound on that."""
    db = shutil.copy(apart(inputs.database, work, LARGE), inputs.fresh(work))
    confirmed, heeded = zip(*apart(_label_seconds, db), strict=True)
    work_done = "A label at 10,000 wordings, until the server has confirmed it", "... until another process heeds it"
    for name, seconds in zip(work_done, (confirmed, heeded), strict=True):
        yield Row.alone(f"{name} (the slowest of {len(seconds)}: {max(seconds):.2f} s)", median(seconds), "s")
