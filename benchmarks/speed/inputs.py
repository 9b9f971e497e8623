"""Large inputs, made repeatably from the public data and kept in a work folder between runs."""

import csv
import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from benchmarks import data
from faqcluster import FaqBot
from faqcluster.text.normalising import normalise

_SETS = ["banking77/train", "banking77/test", "clinc150/train", "clinc150/val", "clinc150/test", "stackoverflow/all"]
_OPENINGS = ["", "hi, ", "hello ", "quick question: ", "sorry, ", "hey "]
_ENDINGS = ["", " thanks", " please", " thank you", " please help", " ???"]


@cache
def pool() -> list[str]:
    """100,000 distinct real messages in a fixed random order."""
    texts = [text for name in _SETS for text in data.load(name)[0]]
    for file in sorted((data.folder() / "data/scale").glob("*.txt")):
        texts += file.read_text(encoding="utf-8").splitlines()
    distinct = list({normalise(text): " ".join(text.split()) for text in texts}.values())
    random.Random(0).shuffle(distinct)
    return distinct[:100_000]


def million() -> list[str]:
    """The pool and 200,000 small rewordings of it, once each, and 700,000 repeats that follow Zipf's law."""
    chance, distinct = random.Random(1), dict.fromkeys(pool())
    while len(distinct) < 300_000:
        distinct[chance.choice(_OPENINGS) + chance.choice(pool()) + chance.choice(_ENDINGS)] = None
    texts = list(distinct)
    texts += chance.choices(texts, cum_weights=list(accumulate(1 / rank for rank in range(10, 300_010))), k=700_000)
    chance.shuffle(texts)
    return texts


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def log(path: Path, texts: Sequence[str]) -> Path:
    """Spread over the last 28 days, with about three messages a sender."""
    chance, step = random.Random(2), timedelta(28) / len(texts)
    start = datetime.now(UTC) - timedelta(28)
    rows = ((text, chance.randrange(len(texts) // 3), (start + n * step).isoformat()) for n, text in enumerate(texts))
    return write(path, ["text", "sender", "time"], rows)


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


def database(work: Path, faqs: str, messages: int = 0) -> Path:
    """A bot with a public set as its FAQs, and that many stored messages."""
    path = work / f"{faqs.replace('/', '_')}_{messages}.db"
    with FaqBot(path) as bot:
        bot.faqs.import_files([data.path(faqs)])
        if messages and not (done := path.with_suffix(".done")).exists():
            if not (file := path.with_suffix(".csv")).exists():
                log(file, pool()[:messages] if messages <= 100_000 else million())
            bot.messages.import_files([file])
            done.touch()
    return path
