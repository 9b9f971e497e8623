"""`demo`: the whole loop on the bundled example."""

import csv
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.asking import show_reply
from faqcluster.cli.common import Json, emit, note, say, table
from faqcluster.cli.proposals import show_table
from faqcluster.errors import InvalidInput
from faqcluster.records import OUT_OF_SCOPE, Message
from faqcluster.results import Reply
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.bot import FaqBot
    from faqcluster.workflows.admin.proposals import Proposal

app = typer.Typer()

_OUTCOMES = {"answer": "Answered", "clarify": "Asked back", "handoff": "Handed over"}
_SHOWN = 6
_DAYS = 5


@dataclass(slots=True)
class Score:
    right: float
    """The share of the answerable messages that get the right direct answer."""
    wrong: int
    """The number of wrong direct answers."""


@dataclass(slots=True)
class Learning:
    days: list[Counter[str]]
    """Each day's outcomes."""
    before: Score
    after: Score
    """Both are on the last day's messages: on the first morning, and on the last, before they were sent."""


@dataclass(slots=True)
class Asked:
    text: str
    before: Reply
    after: Reply


@dataclass(slots=True)
class Approved:
    proposal: int
    faq: str
    asked: list[Asked]
    """The proposal's title, and a wording that is in no stored message."""


@app.command()
def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Open the review pages on the example.")] = False,
    host: Annotated[str, typer.Option(help="With --serve: the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="With --serve: the port.")] = 8000,
    json: Json = False,
) -> None:
    """Run the whole loop on an example shop, in a scratch database."""
    from faqcluster.bot import FaqBot

    if serve and json:
        raise InvalidInput("Give --serve or --json, not both.")
    with TemporaryDirectory(prefix="faqcluster-") as folder, FaqBot(Path(folder, "demo.db"), public_url="") as bot:
        note("Loading an imaginary web shop, with model-written FAQs and messages, and simulated customers.")
        _import_questions(bot, Path(folder))
        learning = _play_the_days(bot)
        if serve:
            from faqcluster.cli.server import serve_bot

            note("What you change here is gone when the server stops.")
            serve_bot(bot, host, port, open_browser=True)
        elif json:
            proposals, outcomes = bot.proposals.list(), sum(learning.days, Counter[str]())
            found = {"faqs": len(bot.faqs.list()), "messages": outcomes.total(), "outcomes": outcomes}
            emit(found | {"learning": learning, "proposals": proposals, "approved": _approve_one(bot, proposals)})
        else:
            _tell(bot, learning)


def _example(name: str) -> list[dict[str, str]]:
    with (files("faqcluster.example") / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _import_questions(bot: "FaqBot", folder: Path) -> None:
    """Start as most owners do, with one question for each FAQ."""
    from faqcluster.formats.tabular import write_table

    rows = ([row["key"], row["question"], row["answer"]] for row in _example("faqs.csv") if row["answer"])
    write_table(folder / "faqs.csv", ["key", "question", "answer"], rows)
    bot.faqs.import_files([folder / "faqs.csv"])


def _play_the_days(bot: "FaqBot") -> Learning:
    """Spread the log over a few days. When asked back, each customer clicks on what they meant, or on "none"."""
    log = _example("messages.csv")
    meant = {row["text"]: row["label"] for row in _example("labelled.csv")}
    size, now = ceil(len(log) / _DAYS), datetime.now(UTC)
    last_day = [row["text"] for row in log[(_DAYS - 1) * size :]]

    def score() -> Score:
        replies = zip(last_day, bot.ask_many(last_day, store=False), strict=True)
        given = [(meant[text], reply.faq) for text, reply in replies if reply.faq in meant.values()]
        answerable = sum(meant[text] != OUT_OF_SCOPE for text in last_day)
        return Score(sum(key == faq for key, faq in given) / answerable, sum(key != faq for key, faq in given))

    scores, days = [], []
    for day in range(_DAYS):
        scores.append(score())
        rows, sent_at = log[day * size : (day + 1) * size], now - timedelta(_DAYS - 1 - day)
        replies = bot.ask_many([Message(row["text"], row["sender"], sent_at=sent_at) for row in rows])
        for row, reply in zip(rows, replies, strict=True):
            if reply.outcome == "clarify" and reply.message_id:
                offered = {candidate.faq: place for place, candidate in enumerate(reply.candidates)}
                bot.choose(reply.message_id, offered.get(meant[row["text"]]), sender=row["sender"])
            if row["agent_reply"] and reply.message_id:
                bot.agent_reply(reply.message_id, row["agent_reply"])
        days.append(Counter(reply.outcome for reply in replies))
        bot.recluster()
    return Learning(days, scores[0], scores[-1])


def _approve_one(bot: "FaqBot", proposals: list["Proposal"]) -> Approved | None:
    """Play the admin, who has an answer ready for each of a few words, and takes the first proposal that one fits."""
    ready = _example("answers.csv")
    fits = ((p, row) for p in proposals if p.kind == "new" for row in ready if row["word"] in p.title.lower())
    if not (first := next(fits, None)):
        return None
    proposal, row = first
    texts = [proposal.title, row["later_question"]]
    before = bot.ask_many(texts, store=False)
    faq = bot.proposals.approve(proposal.id, row["answer"], key=row["key"], by="demo").faq
    return Approved(proposal.id, faq, list(map(Asked, texts, before, bot.ask_many(texts, store=False))))


def _tell(bot: "FaqBot", learning: Learning) -> None:
    faqs = bot.faqs.list()
    say(f"\n1. The shop starts with {counted(len(faqs), 'FAQ')}, each with one question, such as:")
    table(["Key", "Question"], [(faq.key, faq.question) for faq in faqs[:3]])

    say("2. Customers write. Where the bot is unsure it asks back, and each night it learns from their clicks:")
    rows = [(day, *(outcomes[name] for name in _OUTCOMES)) for day, outcomes in enumerate(learning.days, 1)]
    table(["Day", *_OUTCOMES.values()], rows)
    say(f"Here are day {_DAYS}'s messages, put to the bot as it started and as it was that morning:")
    scores = {"Before any click": learning.before, f"After {_DAYS - 1} days of clicks": learning.after}
    table(
        ["", "Answered rightly, of those with an FAQ", "Wrong answers"],
        [(name, f"{score.right:.0%}", score.wrong) for name, score in scores.items()],
    )

    proposals = bot.proposals.list()
    say(f"3. Each night it also clusters the messages. Of {counted(len(proposals), 'proposal')}, the most valuable:")
    show_table(proposals[:_SHOWN])

    if proposals and (draft := bot.proposals.show(proposals[0].id).draft):
        say(f"Agents have answered some of these by hand, so proposal {proposals[0].id} comes with a draft answer:")
        say(f'"{draft}"\n')

    if approved := _approve_one(bot, proposals):
        same, unseen = approved.asked
        say(f"4. An admin writes an answer and approves proposal {approved.proposal}. There is no training or restart.")
        for lead, text, reply in [
            ("Before", same.text, same.before),
            ("Now", same.text, same.after),
            ("And in words that it has never seen", unseen.text, unseen.after),
        ]:
            say(f'\n{lead}: "{text}"')
            show_reply(reply)
    else:
        say("4. With these settings, no proposal is about a topic that the example has an answer for.")
    note("", "Next: faqcluster demo --serve, or with your own FAQs: faqcluster faqs import FILE")
