"""A bot's memory under mixed work: `python -m benchmarks.soak [--minutes 10] [--db URL]`. Linux only.

One process asks, gives feedback, edits FAQs and re-clusters, as `serve --recluster-at` would. Every message is a new
text from a new sender, so any cache without a bound shows. Old messages are purged before each run, so that all runs
have about as much to do.
"""

import argparse
import os
import random
import statistics
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count
from pathlib import Path
from time import monotonic

from benchmarks import data
from faqcluster import FaqBot, Message
from faqcluster.formats.tabular import write_table

SAMPLES = 20
RUN_EVERY = 20
"""Seconds, which is also how long messages are kept."""
EDIT_EVERY = 5


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


class Soak:
    def __init__(self, bot: FaqBot, texts: list[str]) -> None:
        self.bot, self.texts = bot, texts
        self.done: Counter[str] = Counter()
        self.over = threading.Event()

    def ask(self) -> None:
        draw = random.Random(0)
        while not self.over.wait(0.02):
            tokens = [f"{draw.getrandbits(32):x}" for _ in range(4)]
            first, *others = (Message(f"{draw.choice(self.texts)} {token}", sender=token) for token in tokens)
            futures = [self.bot.submit(message) for message in others]
            replies = [self.bot.ask(first.text, first.sender), *(future.result() for future in futures)]
            self.bot.feedback(replies[0].message_id, helpful=replies[0].outcome == "answer")
            self.done.update(messages=len(replies), held=sum(not reply.stored for reply in replies))

    def edit(self) -> None:
        key = self.bot.faqs.list()[0].key
        for n in count():
            if self.over.wait(EDIT_EVERY):
                return
            earlier = [f"a passing wording {n - 1}"] if n else []
            self.bot.faqs.edit(key, answer=f"No. {n}", add_wordings=[f"a passing wording {n}"], remove_wordings=earlier)
            self.done.update(edits=1)

    def recluster(self) -> None:
        while not self.over.wait(RUN_EVERY):
            self.bot.messages.purge(timedelta(seconds=RUN_EVERY))
            self.bot.recluster()
            self.done.update(runs=1)

    def watch(self, seconds: float) -> list[float]:
        """The median of each interval, which a run's passing peak does not move."""
        print(f"{'seconds':>8} {'median MB':>10} {'peak MB':>8} {'messages':>9} {'held':>6} {'edits':>6} {'runs':>5}")
        start, medians = monotonic(), []
        for sample in range(1, SAMPLES + 1):
            sizes = [resident_mb()]
            while monotonic() < start + seconds * sample / SAMPLES and not self.over.wait(0.1):
                sizes.append(resident_mb())
            if self.over.is_set():
                break
            medians.append(statistics.median(sizes))
            done = "{messages:>9,} {held:>6,} {edits:>6,} {runs:>5,}".format_map(self.done)
            print(f"{monotonic() - start:>8.0f} {medians[-1]:>10.0f} {max(sizes):>8.0f} {done}", flush=True)
        return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--db", help="An empty database. Its messages are purged. By default, a scratch SQLite file.")
    options = parser.parse_args()

    texts, labels = data.load("banking77/test")
    with tempfile.TemporaryDirectory() as folder, FaqBot(options.db or Path(folder, "soak.db")) as bot:
        if bot.faqs.list() or bot.messages.list(1):
            raise SystemExit("That database is in use. Give an empty one.")
        faqs = Path(folder, "faqs.csv")
        write_table(faqs, ["question", "key"], zip(*data.half_known(texts[::2], labels[::2]), strict=True))
        bot.faqs.import_files([faqs])
        soak = Soak(bot, texts[1::2])
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(job) for job in (soak.ask, soak.edit, soak.recluster)]
            for job in jobs:
                job.add_done_callback(lambda _: soak.over.set())
            try:
                medians = soak.watch(60 * options.minutes)
            finally:
                soak.over.set()
        for job in jobs:
            job.result()
        dropped = bot.health().dropped

    quarter = SAMPLES // 4  # the first is for warming up
    early, late = statistics.median(medians[quarter : 2 * quarter]), statistics.median(medians[-quarter:])
    print(f"Second quarter: {early:.0f} MB. Last quarter: {late:.0f} MB ({late / early - 1:+.1%}). Dropped: {dropped}.")


if __name__ == "__main__":
    main()
