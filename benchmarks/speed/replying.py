"""The rows about replies: through Python, the command line, HTTP and Rasa."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from timeit import timeit

from benchmarks import data
from benchmarks.speed import inputs
from benchmarks.speed.processes import apart, faqcluster, python, requests_a_second, server
from benchmarks.speed.rows import Row
from faqcluster import FaqBot
from faqcluster.store.statements import chunks

SMALL, LARGE = "banking77/train_10", "banking77/train"
_RASA_TRAINING = 95.0
"""Seconds that Rasa 3.6's ResponseSelector was seen to train on 770 wordings, on two cores. Not measured here."""


def _scratch(work: Path, faqs: str, name: str = "scratch") -> Path:
    return shutil.copy(apart(inputs.database, work, faqs), _fresh(work, name))


def _fresh(work: Path, name: str = "scratch") -> Path:
    for file in work.glob(f"{name}.db*"):
        file.unlink()
    return work / f"{name}.db"


def _median_milliseconds(dbs: Sequence[Path | None], texts: list[str]) -> list[float]:
    """None is the textbook. They take turns of fifty texts, so that a busy moment on the machine hits them alike."""
    asks: list[Callable[[str], object]] = []
    with ExitStack() as stack:
        for db in dbs:
            if db:
                bot = stack.enter_context(FaqBot(db))
                bot.warm_up()
                asks.append(partial(bot.ask, sender="someone"))
            else:
                from benchmarks.speed.textbook import model

                asks.append(model().encode)
        times: list[list[float]] = [[] for _ in asks]
        for turn in chunks(texts, 50):
            for ask, seconds in zip(asks, times, strict=True):
                sleep(0.1)  # until the threads of the one before have stopped spinning
                seconds += [timeit(partial(ask, text), number=1) for text in turn]
    return [median(seconds) * 1000 for seconds in times]


def ask(work: Path) -> Iterator[Row]:
    dbs = [_scratch(work, SMALL, "small"), _scratch(work, LARGE, "large"), None]
    *ours, theirs = apart(_median_milliseconds, dbs, data.load("banking77/test")[0][::3])
    for milliseconds, wordings in zip(ours, ["770", "10,000"], strict=True):
        yield Row.faster(f"`bot.ask`, stored, {wordings} wordings", milliseconds, theirs, "ms", 4, 8)


def _encoding_seconds(texts: list[str]) -> float:
    from benchmarks.speed.textbook import model

    encode, start = model().encode, perf_counter()
    encode(texts)
    return perf_counter() - start


def files(work: Path) -> Iterator[Row]:
    """Ours is the whole command, start-up included. The textbook's is its encoding alone."""
    texts = inputs.pool()[:20_000]
    log, theirs = inputs.log(work / "20000.csv", texts), apart(_encoding_seconds, texts)
    for name, arguments in ("ask --file", ["ask", "--json", "--file"]), ("messages import", ["messages", "import"]):
        ours, _ = faqcluster(_scratch(work, SMALL), *arguments, log)
        yield Row.faster(f"`{name}`, 20,000 messages", ours, theirs, "s", 4, 8)


def servers(work: Path) -> Iterator[Row]:
    db, texts = _scratch(work, SMALL), data.load(LARGE)[0] + inputs.pool()[:20_000]
    with FaqBot(db) as bot:
        headers = {"Authorization": f"Bearer {bot.access.create_key('ask', 'benchmark')[0]}"}
    bodies = [{"text": text, "sender": str(number)} for number, text in enumerate(texts)]
    with server("faqcluster", "--db", db, "serve") as port:
        ours = requests_a_second(port, "/api/ask", headers, bodies)
    with server("uvicorn", "benchmarks.speed.textbook:app", "--no-access-log") as port:
        theirs = requests_a_second(port, "/api/ask", headers, bodies)
    yield Row("`POST /api/ask`, 16 clients", f"{ours:,.0f} a second", f"{theirs:,.0f}", ours / theirs, 4, 8)

    domain = {"responses": {f"utter_{key}": [{"text": "An answer."}] for key in set(data.load(SMALL)[1])}}
    calls = [
        {
            "next_action": "action_faq",
            "sender_id": str(number),
            "version": "3.6.21",
            "domain": domain,
            "tracker": {"sender_id": str(number), "latest_message": {"text": text, "message_id": str(number)}},
        }
        for number, text in enumerate(texts)
    ]
    with server("rasa_sdk", "--actions", "faqcluster.rasa", FAQCLUSTER_DB=str(db)) as port:
        ours = requests_a_second(port, "/webhook", {}, calls)
    with server("rasa_sdk", "--actions", "benchmarks.speed.textbook") as port:
        theirs = requests_a_second(port, "/webhook", {}, calls)
    yield Row("Rasa webhook, 16 clients", f"{ours:,.0f} a second", f"{theirs:,.0f}", ours / theirs, 4, 8)


def start(work: Path) -> Iterator[Row]:
    db = _scratch(work, LARGE)
    load = "import sentence_transformers as s; s.SentenceTransformer(sys.argv[1], local_files_only=True)"
    theirs, their_memory = min(python(load, "sentence-transformers/all-MiniLM-L6-v2") for _ in range(3))
    ours, our_memory = min(faqcluster(db, "ask", "Where is my new card?") for _ in range(3))
    yield Row.faster("`faqcluster ask`, cold, 10,000 wordings", ours, theirs, "s", 4, 8)
    yield Row.within("... its memory", our_memory, their_memory, "MB", 0.6, 0.4)
    db = _fresh(work)
    ours = faqcluster(db, "faqs", "import", data.path(SMALL))[0] + faqcluster(db, "ask", "Where is my new card?")[0]
    yield Row.faster("Importing 770 wordings until answered (Rasa's time is stated)", ours, _RASA_TRAINING, "s", 20, 50)


def many_faqs(work: Path) -> Iterator[Row]:
    """Building is the whole import: reading, encoding and fitting."""
    few, many = _fresh(work, "few"), _fresh(work, "many")
    few_build, _ = faqcluster(few, "faqs", "import", data.path(LARGE))
    build, memory = faqcluster(many, "faqs", "import", apart(inputs.many_faqs, work))
    few_ask, one_ask = apart(_median_milliseconds, [few, many], data.load("hint3_powerplay11/test")[0])
    yield Row.within("`bot.ask`, 5,000 FAQs, 100,000 wordings, against 10,000", one_ask, few_ask, "ms", 3, 1.5)
    yield Row.within("... building", build, few_build, "s", 15, 10)
    yield Row.memory("... its memory", memory, 2000)
