"""The first ten days, through FaqBot. Run: python -m benchmarks.ten_days [SET ...] [--picture docs/ten_days.svg]"""

import argparse
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.clustering import show
from benchmarks.replay import remember_vectors
from benchmarks.routing import bot_with, percent
from benchmarks.simulation import CUSTOMERS, DAYS, SETS, Scenario, measures, scenario
from benchmarks.textbook import TEXTBOOK_COSINE, nearest_mean
from faqcluster import FaqBot, Message
from faqcluster.encoders import DEFAULT, load_encoder
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.plots.charts import lines
from faqcluster.text.normalising import normalise
from faqcluster.vectors import slices

LABELS_A_DAY = 20
SETTINGS = (("Customers alone", 1), ("Customers alone", 10), ("With the admin", 1))


def replay(case: Scenario, seed: int, *, admin: bool = False, customers: str = "usual") -> Iterator[FaqBot]:
    """Yields the bot before any traffic, and after each night and the admin's morning that follows it."""
    remember_vectors(DEFAULT)
    rng, keys, truth = np.random.default_rng(seed), set(case.wordings[1]), {}
    habits = CUSTOMERS[customers]
    with bot_with(case.wordings) as (bot, _):
        yield bot
        for day, (texts, labels) in enumerate(case.days):
            messages = [Message(text, f"{day} {row}") for row, text in enumerate(texts)]
            for message, label, reply in zip(messages, labels, bot.ask_many(messages), strict=True):
                truth[reply.message_id] = label if label in keys else None
                offered = [each.faq for each in reply.candidates]
                if reply.outcome == "clarify" and habits.clicks(offered, label, rng):
                    bot.choose(reply.message_id, habits.choice(offered, label, rng), sender=message.sender)
                elif reply.outcome == "answer" and habits.dislikes(reply.faq == label, rng):
                    bot.feedback(reply.message_id, helpful=False)
            bot.recluster()
            if admin:
                bot.quality.label({item.id: truth[item.id] for item in bot.quality.to_label(LABELS_A_DAY)})
            yield bot


def scored(bot: FaqBot, case: Scenario) -> dict[str, float]:
    """The measures on the test messages, which are not stored. Small talk counts as a hand-over."""
    texts = case.test[0]
    replies = [each for part in slices(len(texts), BATCH_MESSAGES) for each in bot.ask_many(texts[part], store=False)]
    outcomes = ["handoff" if (reply.faq or "").startswith("smalltalk/") else reply.outcome for reply in replies]
    return measures(case, outcomes, [[each.faq for each in reply.candidates] for reply in replies])


def by_day(name: str, wordings: int, admin: bool, options: argparse.Namespace) -> dict[str, np.ndarray]:
    """Each measure from day 0 to day 10, as the mean over the seeds."""
    runs = []
    for seed in range(options.seeds):
        case = scenario(name, wordings, seed)
        case = case.with_numbers_as_keys() if options.numbered else case
        runs.append([scored(bot, case) for bot in replay(case, seed, admin=admin, customers=options.customers)])
    return {measure: np.mean([[day[measure] for day in run] for run in runs], axis=0) for measure in runs[0][0]}


def textbook(name: str, wordings: int, seeds: int) -> dict[str, float]:
    """The cosine to each FAQ's mean, which learns nothing. It answers from a fixed cosine, or from the best one."""
    encode, runs = load_encoder(DEFAULT).encode, []
    for seed in range(seeds):
        case = scenario(name, wordings, seed)
        known, asked = (encode([normalise(text) for text in texts]) for texts, _ in (case.wordings, case.test))
        firsts, best = nearest_mean(known, case.wordings[1], asked)
        fixed, *others = (
            measures(case, np.where(best >= least, "answer", "handoff"), firsts[:, None].tolist())
            for least in [TEXTBOOK_COSINE, *np.linspace(0.5, 1, 51)]
        )
        runs.append([fixed["right"], fixed["wrong"], max(each["right"] * (each["wrong"] <= 0.05) for each in others)])
    return dict(zip(["right", "wrong", "right in hindsight"], np.mean(runs, 0), strict=True))


def picture(builds: dict[str, dict[str, np.ndarray]]) -> str:
    """Two charts side by side, in one SVG that needs no other file."""
    width, height, margin = 430, 280, 20
    titles = {"right": "Right answers, % of answerable messages", "wrong": "Wrong answers, % of answers"}
    parts = []
    for column, (measure, title) in enumerate(titles.items()):
        series = {build: (100 * np.resize(days[measure], DAYS + 1)).round(1) for build, days in builds.items()}
        chart, left = lines(range(DAYS + 1), series, title, "Days", "", width=width), margin + column * (width + margin)
        parts.append(f'<text x="{left}" y="28" font-size="15" font-weight="600" fill="var(--plot-ink)">{title}</text>')
        parts.append(str(chart).replace("<svg ", f'<svg x="{left}" y="40" width="{width}" height="{height}" ', 1))
    style = (files("faqcluster.plots") / "plots.css").read_text(encoding="utf-8")
    style += f".plot {{ width: {width}px; height: {height}px; }} rect.paper {{ fill: var(--plot-paper); }}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * width + 3 * margin} {height + 55}" '
        f'font-family="system-ui, sans-serif"><title>The first ten days</title><style>{style}</style>'
        f'<rect class="paper" width="100%" height="100%" rx="6"/>{"".join(parts)}</svg>\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--customers", choices=CUSTOMERS, default="usual")
    parser.add_argument("--numbered", action="store_true", help="the FAQs' keys are numbers, which say nothing")
    parser.add_argument("--picture", type=Path, help="an SVG file in which to draw the first set, with one wording")
    options = parser.parse_args()
    drawn = {}

    def row(name: str, who: str, wordings: int) -> list[str]:
        days = by_day(name, wordings, who == "With the admin", options)
        plain = textbook(name, wordings, options.seeds)
        if (name, wordings) == (options.sets[0], 1):
            drawn.update({"Obvious build": plain, who: days})
        first, last = (percent(*(days[each][day] for each in ("right", "wrong", "reached"))) for day in (0, -1))
        worst = days["wrong"].argmax()
        worst_day = percent(days["wrong"][worst], days["wrong of all"][worst])
        last += f" ({percent(days['wrong of all'][-1])})"
        handed_over = percent(days["handed over"][-1])
        return [name, f"{who}, {wordings}", first, last, handed_over, worst_day, percent(*plain.values())]

    header = ["Data", "Who teaches, wordings", "Day 0: right / wrong / reached", "Day 10 (wrong, of all messages)"]
    header += ["`oos` handed over", "Worst day: wrong / of all", "Textbook: right / wrong / right in hindsight"]
    show(header, (row(name, who, wordings) for name in options.sets for who, wordings in SETTINGS))
    if options.picture:
        options.picture.write_text(picture(drawn), encoding="utf-8")


if __name__ == "__main__":
    main()
