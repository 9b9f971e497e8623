"""The rows about replies: through Python, the command line, HTTP and Rasa."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from threading import Barrier
from time import perf_counter, sleep
from timeit import timeit

import sqlalchemy as sa

from benchmarks import data
from benchmarks.speed import inputs
from benchmarks.speed.inputs import LARGE, SMALL
from benchmarks.speed.processes import apart, faqcluster, python, requests_a_second, server
from benchmarks.speed.rows import Row
from faqcluster import FaqBot
from faqcluster.encoders.builtin_models import MINILM
from faqcluster.store.database import database_url
from faqcluster.store.statements import chunks

_RASA_TRAINING = 95.0
"""Seconds that Rasa 3.6's ResponseSelector was seen to train on 770 wordings, on two cores. Not measured here."""
_MODELS = {"sbert": "", "multilingual": ", multilingual"}
_WRITING_SECONDS = 5


def _scratch(work: Path, faqs: str, name: str = "scratch", encoder: str = "sbert") -> Path:
    return shutil.copy(apart(inputs.database, work, faqs, 0, encoder), inputs.fresh(work, name))


def _median_milliseconds(dbs: Sequence[Path | str], texts: list[str]) -> list[float]:
    """An encoder's name stands for the textbook. They take turns, so that a busy moment hits them alike."""
    asks: list[Callable[[str], object]] = []
    with ExitStack() as stack:
        for db in dbs:
            if isinstance(db, Path):
                bot = stack.enter_context(FaqBot(db))
                bot.warm_up()
                asks.append(partial(bot.ask, sender="someone"))
            else:
                from benchmarks.speed.textbook import model

                asks.append(model(db).encode)
        times: list[list[float]] = [[] for _ in asks]
        for turn in chunks(texts, 50):
            for ask, seconds in zip(asks, times, strict=True):
                sleep(0.1)  # until the threads of the one before have stopped spinning
                seconds += [timeit(partial(ask, text), number=1) for text in turn]
    return [median(seconds) * 1000 for seconds in times]


def _questions() -> list[str]:
    return data.load("banking77/test")[0][::3]


def ask(work: Path) -> Iterator[Row]:
    for encoder, remark in _MODELS.items():
        dbs = [_scratch(work, SMALL, "small", encoder), _scratch(work, LARGE, "large", encoder), encoder]
        *ours, theirs = apart(_median_milliseconds, dbs, _questions())
        for milliseconds, wordings in zip(ours, ["770", "10,000"], strict=True):
            yield Row.faster(f"`bot.ask`, stored, {wordings} wordings{remark}", milliseconds, theirs, "ms")


def learnt(work: Path) -> Iterator[Row]:
    dbs = [shutil.copy(apart(inputs.taught, work), inputs.fresh(work, "large")), _scratch(work, SMALL)]
    taught, untaught = apart(_median_milliseconds, dbs, _questions())
    yield Row.beside("`bot.ask`, 100,000 learnt examples and their traffic, against none", taught, untaught, "ms")


def _encoding_seconds(encoder: str, texts: list[str]) -> float:
    from benchmarks.speed.textbook import model

    encode, start = model(encoder).encode, perf_counter()
    encode(texts)
    return perf_counter() - start


def files(work: Path) -> Iterator[Row]:
    """Ours is the whole command, start-up included. The textbook's is its encoding alone."""
    texts = inputs.pool()[:20_000]
    log = inputs.log(work / "20000.csv", texts)
    commands = {"ask --file": ["ask", "--json", "--file"], "messages import": ["messages", "import"]}
    for encoder, remark in _MODELS.items():
        theirs = apart(_encoding_seconds, encoder, texts)
        for name, arguments in commands.items():
            ours, _ = faqcluster(_scratch(work, SMALL, encoder=encoder), *arguments, log)
            yield Row.faster(f"`{name}`, 20,000 messages{remark}", ours, theirs, "s")


def servers(work: Path) -> Iterator[Row]:
    db, texts = _scratch(work, SMALL), data.load(LARGE)[0] + inputs.pool()[:20_000]
    with FaqBot(db) as bot:
        headers = {"Authorization": f"Bearer {bot.access.create_key('ask', 'benchmark')[0]}"}
    bodies = [{"text": text, "sender": str(number)} for number, text in enumerate(texts)]
    with server("faqcluster", "--db", db, "serve") as port:
        ours = requests_a_second(port, "/api/ask", headers, bodies)
    with server("uvicorn", "benchmarks.speed.textbook:app", "--no-access-log") as port:
        theirs = requests_a_second(port, "/api/ask", headers, bodies)
    yield Row.beside("`POST /api/ask`, 16 clients", ours, theirs, "a second")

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
    yield Row.beside("Rasa webhook, 16 clients", ours, theirs, "a second")


def _stored_a_second(url: str, texts: list[str], ready: Barrier) -> float:
    with FaqBot(url) as bot:
        bot.warm_up()
        ready.wait()
        start, stored = perf_counter(), 0
        for number, text in enumerate(texts):
            stored += bot.ask(text, f"{os.getpid()} {number // 3}").stored
            if perf_counter() - start > _WRITING_SECONDS:
                break
        return stored / (perf_counter() - start)


def _writing_together(url: str, count: int) -> float:
    texts, spawn = data.load(LARGE)[0], get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(count, spawn) as processes:
        shares, ready = [texts[first::count] for first in range(count)], manager.Barrier(count)
        return sum(processes.map(_stored_a_second, [url] * count, shares, [ready] * count))


def writers(work: Path) -> Iterator[Row]:
    """Needs TEST_POSTGRES_URL. The writers and the server share this machine's cores, which bound the gain."""
    if not (location := os.environ.get("TEST_POSTGRES_URL")):
        return
    url, name = database_url(location), f"speed_{uuid.uuid4().hex}"
    own = url.set(database=name).render_as_string(hide_password=False)
    with sa.create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            with FaqBot(_scratch(work, SMALL)) as bot:
                bot.copy_to(own)
            one, four = _writing_together(own, 1), _writing_together(own, 4)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    yield Row.beside("`bot.ask` on PostgreSQL, four processes against one", four, one, "a second")


def start(work: Path) -> Iterator[Row]:
    db = _scratch(work, LARGE)
    load = "import sentence_transformers as s; s.SentenceTransformer(sys.argv[1], local_files_only=True)"
    theirs, their_memory = min(python(load, MINILM.repository) for _ in range(3))
    ours, our_memory = min(faqcluster(db, "ask", "Where is my new card?") for _ in range(3))
    yield Row.faster("`faqcluster ask`, cold, 10,000 wordings", ours, theirs, "s")
    yield Row.beside("... its memory", our_memory, their_memory, "MB")
    db = inputs.fresh(work)
    ours = faqcluster(db, "faqs", "import", data.path(SMALL))[0] + faqcluster(db, "ask", "Where is my new card?")[0]
    yield Row.faster("Importing 770 wordings until answered (Rasa's time is stated)", ours, _RASA_TRAINING, "s")


def many_faqs(work: Path) -> Iterator[Row]:
    """Building is the whole import: reading, encoding and fitting."""
    few, many = inputs.fresh(work, "few"), inputs.fresh(work, "many")
    few_build, _ = faqcluster(few, "faqs", "import", data.path(LARGE))
    build, memory = faqcluster(many, "faqs", "import", apart(inputs.many_faqs, work))
    few_ask, one_ask = apart(_median_milliseconds, [few, many], data.load("hint3_powerplay11/test")[0])
    yield Row.beside("`bot.ask`, 5,000 FAQs, 100,000 wordings, against 10,000", one_ask, few_ask, "ms")
    yield Row.beside("... building", build, few_build, "s")
    yield Row.alone("... its memory", memory, "MB")
