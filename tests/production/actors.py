"""Real processes for the tests of faults, and the model-written traffic that they work on."""

import json
import logging
import multiprocessing
import os
import random
import resource
import subprocess
import time
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path
from threading import Thread

import sqlalchemy as sa

from faqcluster import FaqBot, Message, limits
from faqcluster.store.database import Database
from tests.support import CASES, write_csv

PATIENCE = 240
"""Seconds. Nothing should take so long; it is what keeps a busy machine from failing a test."""
TOPICS = [
    "can I get gift wrapping paper and a ribbon",
    "do you sell spare wheels for the garden barrow",
    "is there a student discount voucher",
    "my loyalty points balance looks wrong",
    "are the candles vegan and cruelty free",
    "which ovens fit a narrow kitchen cabinet",
]
_ENDINGS = ["", "please", "today", "thanks", "hello", "now", "at all", "then", "still", "maybe"]

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["faqcluster.workflows.serving.answering", "faqcluster.workflows.nightly.recluster", "pytest"]
)


def stocked(db, **settings):
    bot = FaqBot(db, **settings)
    bot.faqs.import_files([CASES / "faqs.csv"])
    return bot


def traffic():
    """Ten people on each topic."""
    return [
        Message(f"{topic} {ending}".strip(), f"person {t} {e}")
        for t, topic in enumerate(TOPICS)
        for e, ending in enumerate(_ENDINGS)
    ]


def write_log(path, size):
    rows = [(f"{TOPICS[n % len(TOPICS)]} {_ENDINGS[n % 10]} {n % 997}", f"person {n}") for n in range(size)]
    return write_csv(path, "text,sender", rows)


def write_faqs(path, size, each=10):
    """FAQs of made-up words."""
    draw = random.Random(0)

    def word():
        return "".join(draw.choices("bcdfglmnprstaeiou", k=6))

    subjects = [f"{word()} {word()}" for _ in range(size)]
    rows = [(f"k{n}", f"{subject} {word()}", f"Answer {n}") for n, subject in enumerate(subjects) for _ in range(each)]
    return write_csv(path, "key,question,answer", rows)


def sql(db, statement):
    """Rows of a statement in which @ stands for the tables' prefix."""
    with closing(Database(str(db))) as database, database.connection() as connection:
        result = connection.execute(sa.text(statement.replace("@", "faqcluster_")))
        return [tuple(row) for row in result] if result.returns_rows else []


def stored_ids(db):
    return [id for (id,) in sql(db, "SELECT id FROM @messages")]


def counted(db):
    """How many messages the daily totals have."""
    return sql(db, "SELECT coalesce(sum(count), 0) FROM @totals WHERE kind IN ('answer', 'clarify', 'handoff')")[0][0]


def wait_for_the_run_lock(db):
    """PostgreSQL takes a moment to notice that its holder was killed."""
    with closing(Database(db)) as database, database.alone("run", wait=True):
        pass


def all_bytes(db):
    """In lower case: SQLite's files as they are on disk, or every value in PostgreSQL."""
    if "://" in db:
        names = sql(db, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        values = [value for (name,) in names for row in sql(db, f"SELECT * FROM {name}") for value in row]
        return b"\n".join(value if isinstance(value, bytes) else str(value).encode() for value in values).lower()
    # In another process: closing the file in this one would release the locks of its open connections.
    return subprocess.run(["cat", *Path(db).parent.glob(f"{Path(db).name}*")], capture_output=True).stdout.lower()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Stage:
    """How an actor and its test hear each other: through files, which outlive a killed process."""

    def __init__(self, folder):
        self.folder = folder

    def say(self, event):
        with (self.folder / "said").open("a") as file:
            file.write(json.dumps(event) + "\n")

    def stopped(self):
        return (self.folder / "stop").exists()

    def progress(self, halt_at):
        """Says each step, and waits at the one named until the actor is told to finish."""

        def report(step, done, total):
            self.say(step)
            if step == halt_at:
                until(self.stopped)

        return report


class Actor:
    """`role(stage, *arguments)` in a process of its own."""

    def __init__(self, folder, role, *arguments):
        self.folder = folder
        folder.mkdir()
        (folder / "said").touch()
        (folder / "log").touch()
        self.process = processes.Process(target=_act, args=(role, Stage(folder), arguments))
        self.process.start()

    @property
    def said(self):
        return [json.loads(line) for line in (self.folder / "said").read_text().split("\n")[:-1]]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def wait_for(self, condition=bool):
        until(lambda: not self.process.is_alive() or condition(self.said))
        assert condition(self.said), self.log

    def finish(self):
        (self.folder / "stop").touch()
        self.process.join(PATIENCE)
        assert self.process.exitcode == 0, self.log
        return self.said

    def kill(self):
        self.process.kill()
        self.process.join()
        return self.said


def _act(role, stage, arguments):
    os.dup2(os.open(stage.folder / "log", os.O_WRONLY | os.O_APPEND), 2)
    logging.basicConfig(level=logging.INFO)
    role(stage, *arguments)


def ask(stage, db, pause=0.0):
    """One message at a time, until it is told to finish. Says each one's id, and whether it was stored."""
    with FaqBot(db, create=False) as bot:
        for n in takewhile(lambda _: not stage.stopped(), count()):
            _ask(stage, bot, [n])
            time.sleep(pause)
        until(lambda: not bot.health().buffered)


def ask_exactly(stage, db, times):
    with FaqBot(db, create=False) as bot:
        _ask_exactly(stage, bot, times)


def _ask_exactly(stage, bot, times):
    """One message and then nine together, as a busy server would. A tenth are found helpful."""
    for n in range(0, times, 10):
        [reply] = _ask(stage, bot, [n])
        _ask(stage, bot, range(n + 1, n + 10))
        bot.feedback(reply.message_id, helpful=True)
    until(lambda: not bot.health().buffered)


def _ask(stage, bot, numbers):
    texts = {n: f"{TOPICS[n % 6]} {n % 50}" if n % 2 else "Where is my order?" for n in numbers}
    replies = bot.ask_many([Message(texts[n], f"{os.getpid()} {n}", id=str(n) if n % 3 else None) for n in numbers])
    for n, reply in zip(numbers, replies, strict=True):
        assert n % 2 or reply.faq == "track"
        stage.say([reply.message_id, reply.stored])
    return replies


def start_and_ask(stage, db, barrier):
    import alembic.command  # noqa: F401 (the slow part, which would spread the starts out)

    barrier.wait(PATIENCE)
    with FaqBot(db) as bot:
        stage.say(bot.ask("Hello", sender="the same person").message_id)


def fork_and_ask(stage, db, workers, times):
    """Forks while another thread is asking, as a careless server would."""
    with FaqBot(db) as bot:
        bot.submit(Message("Where is my order?")).result()
        asking = Thread(target=_ask_exactly, args=(stage, bot, times))
        asking.start()
        children = [
            multiprocessing.get_context("fork").Process(target=_work, args=(stage, bot, times)) for _ in range(workers)
        ]
        for child in children:
            child.start()
        for each in [asking, *children]:
            each.join()
        assert [child.exitcode for child in children] == [0] * workers


def _work(stage, bot, times):
    assert bot.submit(Message("Where is my order?")).result(PATIENCE).faq == "track"
    _ask_exactly(stage, bot, times)


def import_log(stage, db, path):
    with FaqBot(db) as bot:
        bot.warm_up()
        stage.say("ready")
        stage.say(bot.messages.import_files([path], progress=lambda *_: stage.say("batch")).added)


def import_faqs(stage, db, path, halt_at=None):
    with FaqBot(db) as bot:
        bot.warm_up()
        stage.say("ready")
        bot.faqs.import_files([path], progress=stage.progress(halt_at))
        stage.say("done")


def decide(stage, db):
    """Approves a proposal and takes it back, over and over. Says each decision once it is confirmed."""
    with FaqBot(db) as bot:
        bot.warm_up()
        while not stage.stopped():
            if approved := bot.proposals.list("approved"):
                bot.proposals.undo(approved[0].id)
            else:
                bot.proposals.approve(bot.proposals.list()[0].id, "Yes, we do.")
            stage.say("decided")


def edit(stage, db):
    with FaqBot(db) as bot:
        for n in count():
            bot.faqs.edit("hours", answer=f"Open from {n}", add_wordings=[f"are you open on day {n}"])
            stage.say(n)
            time.sleep(0.2)
            if stage.stopped():
                break


def recluster(stage, db, halt_at=None):
    with FaqBot(db) as bot:
        while True:
            bot.recluster(progress=stage.progress(halt_at))
            stage.say("done")
            if stage.stopped():
                break
            time.sleep(0.5)


def reencode(stage, db, encoder, halt_at=None):
    with FaqBot(db) as bot:
        bot.reencode(encoder, progress=stage.progress(halt_at))
        stage.say("done")


def fill_the_disk(stage, db):
    """For a while, no file of this process can grow past 100 kB. The bot holds at most 50 messages."""
    limits.BUFFERED_MESSAGES = 50
    with FaqBot(db) as bot:
        bot.warm_up()
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        for n in range(100):
            reply = bot.ask(f"Where is my order number {n}?", sender="someone")
            stage.say([reply.message_id, reply.stored, reply.candidates[0].faq])
        health = bot.health()
        stage.say([health.status, health.buffered, health.dropped])
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        until(lambda: bot.health().status == "ok")


def ask_and_never_close(stage, db):
    bot = FaqBot(db)
    bot.warm_up()
    stage.say("ready")
    until(stage.stopped)
    stage.say(bot.ask("Where is my order?").stored)


_bots = {}


def call(db, method, *arguments, **options):
    """For a pool of one process: a method of a bot that stays open there."""
    if db not in _bots:
        _bots[db] = FaqBot(db)
    return getattr(_bots[db], method)(*arguments, **options)
