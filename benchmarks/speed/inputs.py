"""Large inputs, made repeatably from the public data and kept in a work folder between runs."""

import csv
import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate, product
from pathlib import Path
from time import time
from typing import Any, TypeVar

from benchmarks import data
from faqcluster import FaqBot
from faqcluster.records import NO_FAQ_ID
from faqcluster.settings import load_settings
from faqcluster.store import embeddings, messages, tables
from faqcluster.store.statements import chunks
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import normalise
from faqcluster.workflows.workspace import Workspace

T = TypeVar("T")

SMALL, LARGE = "banking77/train_10", "banking77/train"
"""The FAQs with 770 wordings, and with 10,000."""
_SETS = ["banking77/train", "banking77/test", "clinc150/train", "clinc150/val", "clinc150/test", "stackoverflow/all"]
_OPENINGS = ["", "hi, ", "hello ", "quick question: ", "sorry, ", "hey "]
_ENDINGS = ["", " thanks", " please", " thank you", " please help", " ???"]
_CLICKS = f"""UPDATE {tables.messages.name} SET feedback = iif(outcome = 'handoff', 'none', 'chose'),
    chosen_id = iif(outcome = 'handoff', {NO_FAQ_ID}, CAST(candidates AS INTEGER))"""

Rewording = tuple[str, int, str]
"""An opening, the place of a text in the pool, and an ending."""


@cache
def pool() -> list[str]:
    """100,000 distinct real messages in a fixed random order."""
    texts = [text for name in _SETS for text in data.load(name)[0]]
    for file in sorted((data.folder() / "data/scale").glob("*.txt")):
        texts += file.read_text(encoding="utf-8").splitlines()
    distinct = list({normalise(text): " ".join(text.split()) for text in texts}.values())
    random.Random(0).shuffle(distinct)
    return distinct[:100_000]


def _million(originals: int) -> list[Rewording]:
    """The pool and 200,000 small rewordings of it, once each, and 700,000 repeats that follow Zipf's law."""
    chance, distinct = random.Random(1), dict.fromkeys(("", row, "") for row in range(originals))
    while len(distinct) < 300_000:
        distinct[chance.choice(_OPENINGS), chance.randrange(originals), chance.choice(_ENDINGS)] = None
    texts = list(distinct)
    texts += chance.choices(texts, cum_weights=list(accumulate(1 / rank for rank in range(10, 300_010))), k=700_000)
    chance.shuffle(texts)
    return texts


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _traffic(texts: Sequence[T]) -> Iterator[tuple[T, str, datetime]]:
    """Each text with a sender and a time: over the last 28 days, with about three messages a sender."""
    chance, step = random.Random(2), timedelta(28) / len(texts)
    start = datetime.now(UTC) - timedelta(28)
    return ((text, str(chance.randrange(len(texts) // 3)), start + n * step) for n, text in enumerate(texts))


def log(path: Path, texts: Sequence[str]) -> Path:
    return write(path, ["text", "sender", "time"], _traffic(texts))


def vectors(work: Path) -> Path:
    """The pool's vectors."""
    import numpy as np

    from faqcluster.encoders import load_encoder

    if not (path := work / "pool.npy").exists():
        np.save(path, load_encoder("sbert").encode([normalise(text) for text in pool()]))
    return path


def many_faqs(work: Path) -> Path:
    """5,000 FAQs: the pool's texts, each with the nearest of 5,000 centres after three rounds of k-means."""
    import numpy as np
    from sklearn.cluster import KMeans

    if not (path := work / "5000_faqs.csv").exists():
        points = np.load(vectors(work))
        labels = KMeans(5_000, init=points[:5_000], n_init=1, max_iter=3).fit_predict(points)
        write(path, ["text", "label"], zip(pool(), (f"faq_{label}" for label in labels), strict=True))
    return path


def fresh(work: Path, name: str = "scratch") -> Path:
    """The path of a database that does not exist."""
    for file in work.glob(f"{name}.db*"):
        file.unlink()
    return work / f"{name}.db"


def _opened(db: Path) -> closing[Workspace]:
    return closing(Workspace(load_settings(db=str(db)), create=False))


def database(work: Path, faqs: str, count: int = 0, encoder: str = "sbert") -> Path:
    """A bot with a public set as its FAQs, and `count` stored messages: up to 100,000 of the pool, or a million."""
    if not (path := work / f"{faqs.replace('/', '_')}_{encoder}_{count}.db").exists():
        with FaqBot(unfinished := fresh(work, f"unfinished_{path.stem}"), encoder=encoder) as bot:
            bot.faqs.import_files([data.path(faqs)])
            if count:
                _store_pool_vectors(unfinished, work, count)
            if count > 100_000:
                _store_million(unfinished, database(work, faqs, 100_000))
            elif count:
                bot.messages.import_files([log(work / "log.csv", pool()[:count])])
        unfinished.rename(path)
    return _current(path)


def _current(db: Path) -> Path:
    """Bring a kept database's tables and stored matcher up to this release, so that nothing timed has to."""
    FaqBot.upgrade(db)
    with FaqBot(db) as bot:
        bot.warm_up()
    return db


def _store_pool_vectors(db: Path, work: Path, count: int) -> None:
    import numpy as np

    from faqcluster.workflows.embedding import packed

    found = dict(zip(map(text_id, pool()[:count]), packed(np.load(vectors(work))[:count]), strict=True))
    with _opened(db) as workspace:
        encoder_id = workspace.refresher.embedder().id
        with workspace.db.writing(messages=True) as connection:
            embeddings.save(connection, encoder_id, found)


def _store_million(db: Path, with_pool: Path) -> None:
    """Nothing is routed or encoded again, which would take ten minutes.

    A rewording has the reply of its original. Its vector is the mean of those of the original and of the added words,
    weighted by their lengths.
    """
    import numpy as np

    from faqcluster.vectors import unit
    from faqcluster.workflows.embedding import packed

    with _opened(with_pool) as workspace, workspace.db.reading() as connection:
        rows: list[Any] = messages.even_sample(connection, datetime.fromtimestamp(0, UTC), 100_000)[0]
        rows.sort(key=lambda row: row.pop("number"))
        embedder = workspace.refresher.embedder()
        originals = embedder.vectors([normalise(row["text"]) for row in rows])
    additions = {pair: normalise("".join(pair)) for pair in product(_OPENINGS, _ENDINGS)}
    added = dict(zip(additions, embedder.encode(list(additions.values())), strict=True))
    sent, chance = _million(len(rows)), random.Random(3)
    texts = {each: each[0] + rows[each[1]]["text"] + each[2] for each in sent}
    ids = {each: text_id(text) for each, text in texts.items()}
    with _opened(db) as workspace:
        senders = {str(name): workspace.intake.sender(str(name)) for name in range(len(sent) // 3)}
        with workspace.db.writing(messages=True) as connection:
            connection.exec_driver_sql("PRAGMA cache_size = -1000000")
            for some in chunks(sorted(texts, key=ids.__getitem__)):
                sums = [originals[n] * len(rows[n]["text"]) + added[a, b] * len(a + b) for a, n, b in some]
                found = dict(zip(map(ids.__getitem__, some), packed(unit(np.array(sums))), strict=True))
                embeddings.save(connection, embedder.id, found)
            for batch in chunks(_traffic(sent)):
                new = [
                    rows[each[1]]
                    | {"id": chance.randbytes(12).hex(), "text": texts[each], "text_id": ids[each]}
                    | {"sender": senders[sender], "sent_at": sent_at.timestamp(), "stored_at": time()}
                    for each, sender, sent_at in batch
                ]
                messages.add(connection, new, surely_new=True)


def taught(work: Path) -> Path:
    """A bot with 770 wordings, after a night of learning from 100,000 messages and a click on each.

    The click is on the first candidate, or on "none of these" where the bot handed over.
    """
    import numpy as np

    from faqcluster.workflows.nightly.learning import learn_overnight

    if not (path := work / "taught.db").exists():
        unfinished = shutil.copy(database(work, SMALL, 100_000), fresh(work, "unfinished_taught"))
        with _opened(unfinished) as workspace:
            with workspace.db.writing(messages=True) as connection:
                connection.exec_driver_sql(_CLICKS)
                recent = [id for id, _, _ in messages.latest(connection, 100_000)]
            learn_overnight(workspace, np.array(recent))
        unfinished.rename(path)
    return _current(path)
