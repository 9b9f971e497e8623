"""Ten nights of banking77 traffic with a simulated admin: python -m benchmarks.nights [--picture docs/nights.svg]

Both builds start with a quarter of the FAQs and get the same messages. Each morning the admin takes the top ten
proposals: one whose messages are at least 70% of one label is approved under that label with its strays unticked, and
any other is dismissed. In a third replay the admin also spot-checks 30 messages each morning. Then the test set, which
no build ever stores, is routed.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.data import Labelled, load
from benchmarks.proposals import TEXTBOOK_HEIGHTS, having, majority, product, textbook_answers, textbook_groups
from faqcluster.encoders import load_encoder
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.plots.charts import lines
from faqcluster.vectors import slices

NIGHTS = 10
DECISIONS = 10
SPOT_CHECKS = 30

Answers = list[str | None]


def days(train: Labelled, faqs: Labelled) -> list[Labelled]:
    wordings = set(faqs[0])
    rows = [row for row, text in enumerate(train[0]) if text not in wordings]
    random.Random(0).shuffle(rows)
    return [
        ([train[0][r] for r in rows[day::NIGHTS]], [train[1][r] for r in rows[day::NIGHTS]]) for day in range(NIGHTS)
    ]


def replay(faqs: Labelled, traffic: Sequence[Labelled], test: Sequence[str], checks: int = 0) -> Iterator[Answers]:
    def answers() -> Answers:
        made.reopen()
        replies = [r for part in slices(len(test), BATCH_MESSAGES) for r in made.bot.ask_many(test[part], store=False)]
        return [reply.faq if reply.outcome == "answer" else None for reply in replies]

    with product(faqs) as made:
        yield answers()
        for day in traffic:
            bot = made.bot
            made.receive(day)
            bot.recluster()
            for proposal in bot.proposals.list(limit=DECISIONS):
                if label := majority(made.labels(proposal.id)):
                    strays = [m.id for m in bot.proposals.members(proposal.id) if made.label_of[m.id] != label]
                    bot.proposals.approve(proposal.id, key=label, without=strays)
                else:
                    bot.proposals.dismiss(proposal.id)
            if checks:
                made.reopen()
                sample = made.bot.quality.spot_check(checks)
                made.bot.quality.mark([(each.id, each.faq, each.faq == made.label_of[each.id]) for each in sample])
            yield answers()


def replay_textbook(faqs: Labelled, traffic: Sequence[Labelled], test: Sequence[str]) -> Iterator[Answers]:
    encode = load_encoder("sbert").encode
    wordings, keys, tested = encode(faqs[0]), list(faqs[1]), encode(test)
    backlog, labels = wordings[:0], np.array([], str)
    yield textbook_answers(wordings, keys, tested)
    for day in traffic:
        backlog, labels = np.vstack([backlog, encode(day[0])]), np.append(labels, day[1])
        unanswered = [key is None for key in textbook_answers(wordings, keys, backlog)]
        backlog, labels = backlog[unanswered], labels[unanswered]
        decided = next(textbook_groups(backlog, TEXTBOOK_HEIGHTS))[:DECISIONS]
        for rows in decided:
            if label := majority(labels[rows].tolist()):
                ticked = backlog[rows][labels[rows] == label]
                wordings, keys = np.vstack([wordings, ticked]), keys + [label] * len(ticked)
        gone = [row for rows in decided for row in rows]
        backlog, labels = np.delete(backlog, gone, axis=0), np.delete(labels, gone)
        yield textbook_answers(wordings, keys, tested)


def shares(answers: Answers, labels: Sequence[str]) -> tuple[float, float]:
    """Right answers in % of the messages, and wrong ones in % of the answers."""
    right = sum(answer == label for answer, label in zip(answers, labels, strict=True))
    given = sum(answer is not None for answer in answers)
    return round(100 * right / len(labels), 1), round(100 * (given - right) / max(1, given), 1)


def picture(results: dict[str, list[tuple[float, float]]]) -> str:
    """Two charts side by side in one SVG that needs no other file."""
    width, height, margin = 430, 280, 20
    titles = "Right answers, % of messages", "Wrong answers, % of answers"
    parts = []
    for column, title in enumerate(titles):
        series = {build: [night[column] for night in nights] for build, nights in results.items()}
        chart = lines(range(NIGHTS + 1), series, title, "Nights, with ten decisions after each", "", width=width)
        left = margin + column * (width + margin)
        parts.append(f'<text x="{left}" y="28" font-size="15" font-weight="600" fill="var(--plot-ink)">{title}</text>')
        parts.append(str(chart).replace("<svg ", f'<svg x="{left}" y="40" width="{width}" height="{height}" ', 1))
    style = (files("faqcluster.plots") / "plots.css").read_text(encoding="utf-8")
    style += f".plot {{ width: {width}px; height: {height}px; }} rect.paper {{ fill: var(--plot-paper); }}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * width + 3 * margin} {height + 55}" '
        f'font-family="system-ui, sans-serif"><title>Ten nights of banking77 traffic</title><style>{style}</style>'
        f'<rect class="paper" width="100%" height="100%" rx="6"/>{"".join(parts)}</svg>\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="an SVG file to draw the results in")
    options = parser.parse_args()
    faqs, (test, labels) = load("banking77/train_10"), load("banking77/test")
    faqs = having(faqs, sorted(set(faqs[1]))[::4])
    traffic = days(load("banking77/train"), faqs)

    random.seed(0)  # of the spot checks
    builds = {
        "faqcluster": replay(faqs, traffic, test),
        "with spot checks": replay(faqs, traffic, test, SPOT_CHECKS),
        "textbook": replay_textbook(faqs, traffic, test),
    }
    print("| Right / wrong, %, after night |", " | ".join(builds), "|\n" + "|---" * 4 + "|")
    results: dict[str, list[tuple[float, float]]] = {build: [] for build in builds}
    for night, all_answers in enumerate(zip(*builds.values(), strict=True)):
        for nights, answers in zip(results.values(), all_answers, strict=True):
            nights.append(shares(answers, labels))
        print(f"| {night} |", " | ".join(f"{n[-1][0]} / {n[-1][1]}" for n in results.values()), "|", flush=True)
    if options.picture:
        options.picture.write_text(picture(results), encoding="utf-8")


if __name__ == "__main__":
    main()
