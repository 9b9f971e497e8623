"""How useful the proposals are, beside the textbook build: python -m benchmarks.proposals [--more] [--encoder NAME]"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.data import Labelled, load
from faqcluster import FaqBot
from faqcluster.encoders import load_encoder
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.vectors import Vectors, members, slices

PURE = 0.7
TEXTBOOK_COSINE = 0.7
TEXTBOOK_HEIGHTS = (1.5, 2.0, 2.5)
"""The best F1 counts, and on a tie the first. The ten nights use the first, which does better there than 2."""
TEXTBOOK_FEWEST = 5


@dataclass(frozen=True)
class Setting:
    name: str
    messages: str
    faqs: str | None = None
    known: slice | None = None
    """Which of the sorted labels become FAQs."""
    only: str | None = None


HALF, OTHER_HALF, QUARTER = slice(0, None, 2), slice(1, None, 2), slice(1, None, 4)
SETTINGS = [
    Setting("banking77, half known", "banking77/test", "banking77/train_10", HALF),
    Setting("clinc150, half known", "clinc150/test", "clinc150/train_10", HALF),
    Setting("dstc11_banking, no FAQs", "dstc11_banking/test"),
    Setting("clinc150, oos alone", "clinc150/test", only=OUT_OF_SCOPE),
]
MORE = [
    Setting("banking77, other half, 5 wordings", "banking77/test", "banking77/train_5", OTHER_HALF),
    Setting("clinc150 val, quarter known", "clinc150/val", "clinc150/train_10", QUARTER),
    Setting("hint3_sofmattress, half known", "hint3_sofmattress/test", "hint3_sofmattress/train", HALF),
    Setting("banking77, no FAQs", "banking77/test"),
    Setting("xsid en, no FAQs", "xsid/en"),
]


def having(data: Labelled, labels: Iterable[str]) -> Labelled:
    wanted = set(labels)
    rows = [row for row, label in enumerate(data[1]) if label in wanted]
    return [data[0][row] for row in rows], [data[1][row] for row in rows]


def majority(labels: Sequence[str]) -> str | None:
    """The label that makes a group one topic, if there is one."""
    label, count = Counter(labels).most_common(1)[0]
    return label if count >= PURE * len(labels) and label != OUT_OF_SCOPE else None


class Product:
    """A real bot, and the labels of the messages that it was sent."""

    def __init__(self, bot: FaqBot) -> None:
        self.bot = bot
        self.label_of: dict[str, str] = {}

    def close(self) -> None:
        self.bot.close()

    def reopen(self) -> None:
        """Closing waits for the refit that approvals began, so that the figures do not depend on timing."""
        self.bot.close()
        self.bot = FaqBot(self.bot.settings.db, encoder=self.bot.settings.encoder)

    def receive(self, messages: Labelled) -> None:
        for part in slices(len(messages[0]), BATCH_MESSAGES):
            replies = self.bot.ask_many(messages[0][part])
            self.label_of.update(zip((reply.message_id for reply in replies), messages[1][part], strict=True))

    def labels(self, proposal: int) -> list[str]:
        return [self.label_of[message["id"]] for message in self.bot.proposals.show(proposal).messages]


@contextmanager
def product(faqs: Labelled, encoder: str = "sbert") -> Iterator[Product]:
    with TemporaryDirectory() as folder, closing(Product(FaqBot(Path(folder) / "faq.db", encoder=encoder))) as made:
        if faqs[0]:
            path = Path(folder) / "faqs.csv"
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *zip(*faqs, strict=True)])
            made.bot.faqs.import_files([path])
        yield made


def textbook_answers(wordings: Vectors, keys: Sequence[str], messages: Vectors) -> list[str | None]:
    """The FAQ with the nearest mean, if its cosine is high enough."""
    if not len(keys):
        return [None] * len(messages)
    names, labels = np.unique(keys, return_inverse=True)
    means = np.array([wordings[rows].mean(axis=0) for rows in members(labels)])
    cosines = messages @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
    return [str(names[row.argmax()]) if row.max() >= TEXTBOOK_COSINE else None for row in cosines]


def textbook_groups(vectors: Vectors, heights: Sequence[float]) -> Iterator[list[np.ndarray]]:
    """SciPy's Ward, cut at each height. The largest groups come first."""
    tree = linkage(vectors, "ward")
    for height in heights:
        groups = members(fcluster(tree, height, "distance"))
        yield sorted((rows for rows in groups if len(rows) >= TEXTBOOK_FEWEST), key=len, reverse=True)


def judge(proposals: Sequence[tuple[str, list[str]]], labels: Sequence[str], known: set[str]) -> dict[str, float]:
    """Score proposals, each a kind and its messages' labels, going down the list."""
    missing = set(labels) - known - {OUT_OF_SCOPE}
    found: dict[str, int] = {}
    useful = []
    for kind, held in proposals:
        label = majority(held)
        useful.append(kind == "new" and label in missing and label not in found)
        if useful[-1]:
            found[label] = held.count(label)
    new = [held for kind, held in proposals if kind == "new"]
    return {
        "F1": 200 * len(found) / max(1, len(new) + len(missing)),
        "new": len(new),
        "useful": len(found),
        "missing": len(missing),
        "useful of first 10": sum(useful[:10]),
        "% of missing held": 100 * sum(found.values()) / max(1, sum(label in missing for label in labels)),
        "% in new": 100 * sum(map(len, new)) / len(labels),
    }


def measure(setting: Setting, encoder: str) -> dict[str, dict[str, float]]:
    messages, faqs = load(setting.messages), ([], [])
    if setting.only:
        messages = having(messages, [setting.only])
    if setting.faqs and setting.known:
        faqs = load(setting.faqs)
        faqs = having(faqs, sorted(set(faqs[1]) - {OUT_OF_SCOPE})[setting.known])
    labels, known = messages[1], set(faqs[1])

    with product(faqs, encoder) as made:
        made.receive(messages)
        made.bot.recluster()
        ours = judge([(p.kind, made.labels(p.id)) for p in made.bot.proposals.list()], labels, known)

    encode = load_encoder(encoder).encode
    vectors = encode(messages[0])
    unanswered = np.flatnonzero([key is None for key in textbook_answers(encode(faqs[0]), faqs[1], vectors)])
    tried = [
        judge([("new", [labels[row] for row in unanswered[rows]]) for rows in groups], labels, known)
        for groups in textbook_groups(vectors[unanswered], TEXTBOOK_HEIGHTS)
    ]
    return {"faqcluster": ours, "textbook": max(tried, key=lambda scores: scores["F1"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="also other splits and data sets")
    parser.add_argument("--encoder", default="sbert")
    options = parser.parse_args()
    for number, setting in enumerate(SETTINGS + MORE * options.more):
        results = measure(setting, options.encoder)
        if not number:
            columns = ["Setting", "Build", *results["textbook"]]
            print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
        for build, scores in results.items():
            figures = (f"{value:.1f}" if isinstance(value, float) else str(value) for value in scores.values())
            print("|", " | ".join([setting.name, build, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
