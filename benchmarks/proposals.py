"""How useful the proposals are. Run: python -m benchmarks.proposals [--more] [--encoder NAME] [--ten-days]

One night on even traffic is shown beside the textbook build. `--ten-days` replays a bot's first ten days instead.
"""

import argparse
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.clustering import show
from benchmarks.data import Labelled, load
from benchmarks.routing import bot_with
from benchmarks.simulation import scenario
from benchmarks.ten_days import replay
from benchmarks.textbook import TEXTBOOK_COSINE, nearest_mean
from faqcluster import FaqBot
from faqcluster.encoders import load_encoder
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.vectors import Vectors, members, slices

Listed = list[tuple[str, list[str]]]
"""Proposals in their order, each as its kind and the labels of its messages."""

TEN_DAYS = [(name, wordings) for wordings in (1, 10) for name in ("banking77", "clinc150")]
FEWEST_IN_TEN_DAYS = 10
"""After ten days, recall counts the missing topics that had this many messages."""
PURE = 0.7
TEXTBOOK_HEIGHTS = (1.5, 2.0, 2.5)
"""The best F1 counts, and on a tie the first."""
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


def listed(bot: FaqBot, labels: Sequence[str]) -> Listed:
    """The bot's open proposals, given the label of each message in the order in which they were sent."""
    label_of = dict(zip((message.id for message in bot.messages.list()), labels, strict=True))
    shown = [bot.proposals.show(proposal.id) for proposal in bot.proposals.list()]
    return [(proposal.kind, [label_of[message["id"]] for message in proposal.messages]) for proposal in shown]


def textbook_groups(vectors: Vectors, heights: Sequence[float]) -> Iterator[list[np.ndarray]]:
    """SciPy's Ward, cut at each height. The largest groups come first."""
    tree = linkage(vectors, "ward")
    for height in heights:
        groups = members(fcluster(tree, height, "distance"))
        yield sorted((rows for rows in groups if len(rows) >= TEXTBOOK_FEWEST), key=len, reverse=True)


def judge(proposals: Listed, labels: Sequence[str], known: Collection[str], fewest: int = 1) -> dict[str, float]:
    """Score proposals, going down the list. Recall counts the missing topics that had `fewest` messages."""
    missing = set(labels) - {*known, OUT_OF_SCOPE}
    counted = {label for label, count in Counter(labels).items() if label in missing and count >= fewest}
    found: dict[str, int] = {}
    useful = []
    for kind, held in proposals:
        label = majority(held)
        useful.append(kind == "new" and label in missing and label not in found)
        if useful[-1]:
            found[label] = held.count(label)
    new = [held for kind, held in proposals if kind == "new"]
    precision, recall = len(found) / max(1, len(new)), len(counted & found.keys()) / max(1, len(counted))
    with_faq = sum(Counter(held).most_common(1)[0][0] in known for held in new)
    return {
        "F1": 200 * precision * recall / max(precision + recall, 1e-9),
        "new": len(new),
        "useful": len(found),
        "missing": len(counted),
        "useful of first 10": sum(useful[:10]),
        "% of new with an FAQ": 100 * with_faq / max(1, len(new)),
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

    with bot_with(faqs, encoder=encoder) as (bot, _):
        for part in slices(len(labels), BATCH_MESSAGES):
            bot.ask_many(messages[0][part])
        bot.recluster()
        ours = judge(listed(bot, labels), labels, known)

    encode = load_encoder(encoder).encode
    vectors = encode(messages[0])
    cosines = nearest_mean(encode(faqs[0]), faqs[1], vectors)[1] if known else np.zeros(len(vectors))
    unanswered = np.flatnonzero(cosines < TEXTBOOK_COSINE)
    tried = [
        judge([("new", [labels[row] for row in unanswered[rows]]) for rows in groups], labels, known)
        for groups in textbook_groups(vectors[unanswered], TEXTBOOK_HEIGHTS)
    ]
    return {"faqcluster": ours, "textbook": max(tried, key=lambda scores: scores["F1"])}


def after_ten_days(name: str, wordings: int, seed: int) -> dict[str, float]:
    """The proposals that are open after ten nights in which no admin has decided any."""
    case = scenario(name, wordings, seed)
    labels = [label for _, day in case.days for label in day]
    for night, bot in enumerate(replay(case, seed)):
        if night == len(case.days):
            scores = judge(listed(bot, labels), labels, set(case.wordings[1]), FEWEST_IN_TEN_DAYS)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="also other splits and data sets")
    parser.add_argument("--encoder", default="sbert")
    parser.add_argument("--ten-days", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    columns = list(judge([], [OUT_OF_SCOPE], ()))

    def figures(runs: Sequence[dict[str, float]]) -> list[str]:
        return [f"{round(np.mean([run[column] for run in runs]), 1):g}" for column in columns]

    if options.ten_days:
        runs = ((bot, [after_ten_days(*bot, seed) for seed in range(options.seeds)]) for bot in TEN_DAYS)
        show(["Data", "Wordings", *columns], ([*bot, *figures(scores)] for bot, scores in runs))
    else:
        results = ((each.name, measure(each, options.encoder)) for each in SETTINGS + MORE * options.more)
        rows = ([name, build, *figures([scores])] for name, builds in results for build, scores in builds.items())
        show(["Setting", "Build", *columns], rows)


if __name__ == "__main__":
    main()
