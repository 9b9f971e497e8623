"""The first ten days, through FaqBot. Run: python -m benchmarks.ten_days [SET ...] [--seeds N] [--careless]"""

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks.clustering import show
from benchmarks.replay import remember_vectors
from benchmarks.routing import bot_with, percent
from benchmarks.simulation import SETS, Customers, Scenario, measures, scenario
from faqcluster import FaqBot, Message
from faqcluster.encoders import DEFAULT
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.vectors import slices

LABELS_A_DAY = 20
USUAL, CARELESS = Customers(), Customers(click=0.25, careless=0.25, dislike_wrong=0.1, dislike_right=0.04)
SETTINGS = (("Customers alone", 1), ("Customers alone", 10), ("With the admin", 1))


def replay(case: Scenario, seed: int, *, admin: bool = False, customers: Customers = USUAL) -> Iterator[FaqBot]:
    """Yields the bot before any traffic, and after each night and the admin's morning that follows it."""
    remember_vectors(DEFAULT)
    rng, keys, truth = np.random.default_rng(seed), set(case.wordings[1]), {}
    with bot_with(case.wordings) as (bot, _):
        yield bot
        for day, (texts, labels) in enumerate(case.days):
            messages = [Message(text, f"{day} {row}") for row, text in enumerate(texts)]
            for message, label, reply in zip(messages, labels, bot.ask_many(messages), strict=True):
                truth[reply.message_id] = label if label in keys else None
                if reply.outcome == "clarify" and customers.clicks(rng):
                    position = customers.choice([each.faq for each in reply.candidates], label, rng)
                    bot.choose(reply.message_id, position, sender=message.sender)
                elif reply.outcome == "answer" and customers.dislikes(reply.faq == label, rng):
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


def by_day(name: str, wordings: int, admin: bool, customers: Customers, seeds: int) -> dict[str, np.ndarray]:
    """Each measure from day 0 to day 10, as the mean over the seeds."""
    runs = []
    for seed in range(seeds):
        case = scenario(name, wordings, seed)
        runs.append([scored(bot, case) for bot in replay(case, seed, admin=admin, customers=customers)])
    return {measure: np.mean([[day[measure] for day in run] for run in runs], axis=0) for measure in runs[0][0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--careless", action="store_true", help="customers who click less, and more carelessly")
    options = parser.parse_args()

    def row(who: str, wordings: int, name: str) -> list[str]:
        days = by_day(name, wordings, who == "With the admin", CARELESS if options.careless else USUAL, options.seeds)
        first, last = (percent(*(days[each][day] for each in ("right", "wrong", "reached"))) for day in (0, -1))
        worst = days["wrong"].argmax()
        worst_day = percent(days["wrong"][worst], days["wrong of all"][worst])
        return [f"{who}, {wordings}", name, first, last, percent(days["handed over"][-1]), worst_day]

    header = ["Who teaches, wordings", "Data", "Day 0: right / wrong / reached", "Day 10", "`oos` handed over"]
    rows = (row(who, wordings, name) for who, wordings in SETTINGS for name in options.sets)
    show([*header, "Worst day: wrong / of all messages"], rows)


if __name__ == "__main__":
    main()
