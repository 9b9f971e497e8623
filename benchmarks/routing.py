"""Routing quality on public data, through FaqBot. Run: python -m benchmarks.routing [accuracy] [budget] [languages]"""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.clustering import show
from benchmarks.textbook import nearest_mean
from faqcluster import FaqBot
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.normalising import normalise

DRAWS = 10
XSID_WORDINGS = 10
MATCHERS = ("centroid", "rescored")

ACCURACY = [
    "banking77/train_10",
    "banking77/train",
    "clinc150/train_10",
    "clinc150/train",
    "hint3_sofmattress/train",
    "hint3_powerplay11/train",
    "covid_qa",
]
BUDGET = {
    "FAQs alone": ["banking77/train_10", "clinc150/train_10", "banking77/train"],
    "traffic": [
        *("banking77/train_10", "banking77/train_10 half", "banking77/train_10 other half"),
        *("clinc150/train_10 half", "clinc_banking_oos/train", "hint3_sofmattress/train"),
    ],
    "labels": ["hint3_sofmattress/train", "clinc150/train_10 half"],
}


def setting(name: str) -> tuple[data.Labelled, data.Labelled]:
    """The wordings and the test messages."""
    if name == "covid_qa":
        folder = data.folder() / "faq_files" / name
        questions = [normalise(row["question"]) for row in data.rows(folder / "faq_covidbert.csv")]
        keys = {question: f"faq{number}" for number, question in enumerate(questions)}
        pairs = [row for row in data.rows(folder / "eval_question_similarity_en.csv") if row["similar"] == "1"]
        labels = [keys[normalise(row["question_1"])] for row in pairs]
        return (list(keys), list(keys.values())), ([row["question_2"] for row in pairs], labels)
    file, _, half = name.partition(" ")
    train = data.half_known(*data.load(file), other=half == "other half") if half else data.load(file)
    return train, data.load(f"{name.split('/')[0]}/test")


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def written(path: Path, rows: data.Labelled) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(*rows, strict=True)])
    return path


@contextmanager
def bot_with(train: data.Labelled, **settings: Any) -> Iterator[tuple[FaqBot, Path]]:
    with scratch() as folder, FaqBot(folder / "faq.db", **settings) as bot:
        if train[0]:
            bot.faqs.import_files([written(folder / "faqs.csv", train)])
        yield bot, folder


@cache
def reference_model() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")


@cache
def textbook(name: str) -> tuple[float, float]:
    """Cosine to each FAQ's mean: its accuracy, and its right answers at the best threshold for 5% wrong."""
    (wordings, keys), (texts, labels) = setting(name)
    known, asked = (reference_model().encode(each, normalize_embeddings=True) for each in (wordings, texts))
    firsts, cosines = nearest_mean(known, keys, asked)
    right = (firsts == labels)[np.argsort(-cosines)].cumsum()
    within = right >= 0.95 * np.arange(1, len(right) + 1)
    answerable = np.isin(labels, keys).sum()
    return right[-1] / answerable, right[within].max(initial=0) / answerable


@cache
def ours(name: str, seen: str, matcher: str) -> dict[str, float]:
    train, test = setting(name)
    with bot_with(train, matcher=matcher) as (bot, folder):
        if name == "covid_qa":  # The FAQs get their answers.
            bot.faqs.import_files([data.folder() / "faq_files" / name / "faq_covidbert.csv"])
        file = written(folder / "test.csv", test)
        if seen != "FAQs alone":
            bot.messages.import_files([file])
            bot.recluster()
        results = (
            [bot.evaluate(file)] if seen != "labels" else [drawn(bot, test, seed, matcher) for seed in range(DRAWS)]
        )
    measures = ["accuracy", "right", "wrong", "reached", "oos_handed_over"]
    return {each: float(np.mean([getattr(result, each) or 0 for result in results])) for each in measures}


def drawn(bot: FaqBot, test: data.Labelled, seed: int, matcher: str) -> Any:
    """Calibrate a copy of the bot on a random half of the test set, and score it on the other."""
    order = np.random.default_rng(seed).permutation(len(test[0]))
    with scratch() as folder:
        bot.backup(folder / "copy.db")
        with FaqBot(folder / "copy.db", matcher=matcher) as copy:
            copy.calibrate(written(folder / "labelled.csv", data.part(test, order[::2])))
            return copy.evaluate(written(folder / "rest.csv", data.part(test, order[1::2])))


def percent(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def accuracy() -> None:
    def row(name: str) -> list[str]:
        found = (ours(name, "FAQs alone", matcher)["accuracy"] for matcher in MATCHERS)
        return [name, percent(textbook(name)[0]), *map(percent, found)]

    show(["Accuracy, %", "Textbook", "`centroid`", "Default"], map(row, ACCURACY))


def budget() -> None:
    def row(seen: str, name: str) -> list[str]:
        plain, default = (ours(name, seen, matcher) for matcher in MATCHERS)
        handed_over = percent(default["oos_handed_over"]) if default["oos_handed_over"] else ""
        pairs = (percent(each["wrong"], each["right"]) for each in (plain, default))
        return [seen, name, percent(textbook(name)[1]), *pairs, percent(default["reached"]), handed_over]

    header = ["Seen", "FAQs", "Textbook: right, threshold chosen in hindsight", "`centroid`: wrong / right"]
    rows = (row(seen, name) for seen, names in BUDGET.items() for name in names)
    show([*header, "Default: wrong / right", "Reached", f"`{OUT_OF_SCOPE}` handed over"], rows)


def xsid(languages: Sequence[str]) -> tuple[data.Labelled, dict[str, data.Labelled]]:
    """English wordings, and each language's messages: without repeats, and without translations of the wordings."""
    english, labels = data.load("xsid/en")
    firsts = sorted({normalise(text): row for row, text in reversed(list(enumerate(english)))}.values())
    seen: Counter[str] = Counter()
    train, test = [], []
    for row in firsts:
        seen[labels[row]] += 1
        (train if seen[labels[row]] <= XSID_WORDINGS else test).append(row)
    messages = {}
    for language in languages:
        texts = data.load(f"xsid/{language}")[0]
        messages[language] = data.part((texts, labels), {normalise(texts[row]): row for row in test}.values())
    return data.part((english, labels), train), messages


def languages() -> None:
    """Japanese is left out: its rows do not line up with the English ones."""
    train, messages = xsid(["en", "de", "it", "nl", "tr", "ar", "zh"])
    with bot_with(train, encoder="multilingual") as (multilingual, folder), bot_with(train) as (english, _):

        def row(language: str) -> list[str]:
            file = written(folder / f"{language}.csv", messages[language])
            found = (bot.evaluate(file) for bot in (multilingual, english))
            return [language, *(percent(each.accuracy, each.right, each.wrong, each.reached) for each in found)]

        header = ["xsid, English FAQs: accuracy / right / wrong / reached", "Multilingual model", "English model"]
        show(header, map(row, messages))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, budget, languages)}
    for name in sys.argv[1:] or tables:
        tables[name]()
