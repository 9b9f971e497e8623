"""`demo`: the whole loop on the bundled example."""

import csv
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.asking import show_reply
from faqcluster.cli.common import Json, emit, note, say, table
from faqcluster.cli.proposals import show_table
from faqcluster.errors import InvalidInput
from faqcluster.results import Reply
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.bot import FaqBot
    from faqcluster.workflows.admin.proposals import Proposal

app = typer.Typer()

_OUTCOMES = {"answer": "Answered", "clarify": "Asked back", "handoff": "Handed over"}
_SHOWN = 6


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
        note("Loading an imaginary web shop. Its FAQs and messages are model-written.")
        with as_file(files("faqcluster.example") / "faqs.csv") as faqs:
            bot.faqs.import_files([faqs])
        outcomes = bot.messages.import_files([_log_ending_now(Path(folder))]).outcomes
        bot.recluster()
        if serve:
            from faqcluster.cli.serving import serve_bot

            note("What you change here is gone when the server stops.")
            serve_bot(bot, host, port, open_browser=True)
        elif json:
            proposals = bot.proposals.list()
            found = {"faqs": len(bot.faqs.list()), "messages": outcomes.total(), "outcomes": outcomes}
            emit(found | {"proposals": proposals, "approved": _approve_one(bot, proposals)})
        else:
            _tell(bot, outcomes)


def _example(name: str) -> list[dict[str, str]]:
    with (files("faqcluster.example") / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _log_ending_now(folder: Path) -> Path:
    """Trends and the overview look at recent days."""
    from faqcluster.formats.tabular import write_table

    rows, path = _example("messages.csv"), folder / "messages.csv"
    times = [datetime.fromisoformat(row["time"]) for row in rows]
    shift = datetime.now(UTC) - max(times)
    moved = (row | {"time": (time + shift).isoformat()} for row, time in zip(rows, times, strict=True))
    write_table(path, [*rows[0]], ([*row.values()] for row in moved))
    return path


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


def _tell(bot: "FaqBot", outcomes: Counter[str]) -> None:
    faqs = bot.faqs.list()
    say(f"\n1. The shop starts with {counted(len(faqs), 'FAQ')}, such as:")
    table(["Key", "Question", "Wordings"], [(faq.key, faq.question, len(faq.wordings)) for faq in faqs[:3]])

    say(f"2. Customers send {counted(outcomes.total(), 'message')}. The bot answers only where it is sure enough:")
    rows = [
        (name, outcomes[outcome], message.text, message.faq)
        for outcome, name in _OUTCOMES.items()
        for message in bot.messages.list(1, outcome=outcome)
    ]
    table(["Outcome", "Messages", "The latest", "FAQ"], rows)

    proposals = bot.proposals.list()
    say(f"3. The nightly job clusters them and makes {counted(len(proposals), 'proposal')}. The most valuable:")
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
