"""`ask`."""

from pathlib import Path
from typing import Annotated

import typer

from faqcluster.cli.common import Columns, Format, Json, TagOptions, emit, open_bot, pairs, say, table
from faqcluster.errors import InvalidInput
from faqcluster.results import Reply

app = typer.Typer()


@app.command()
def ask(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="The message.")] = None,
    file: Annotated[Path | None, typer.Option(help="Route each message of a file, or of - for standard input.")] = None,
    tag: TagOptions = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the nearest FAQs, and why this outcome.")] = False,
    column: Columns = None,
    format: Format = None,
    json: Json = False,
) -> None:
    """Route a message without storing it."""
    if (text is None) == (file is None) or (file and explain):
        raise InvalidInput('Give one message, as in: faqcluster ask "Where is my order?", or --file without --explain.')
    with open_bot(context) as bot:
        if file:
            for asked, reply in bot.ask_file(file, tags=pairs(tag), columns=pairs(column), format=format):
                if json:
                    emit(reply)
                else:
                    say(f"{reply.outcome:8} {reply.faq or '-':30} {reply.confidence:4.0%}  {' '.join(asked.split())}")
        elif explain:
            found = bot.explain(text or "", tags=pairs(tag))
            if json:
                emit(found.reply.to_dict() | {"text": found.text, "nearest": found.nearest, "why": found.why})
                return
            show_reply(found.reply)
            rows = [
                (near.faq, f"{near.confidence:.0%}", near.wording, f"{near.similarity:.2f}") for near in found.nearest
            ]
            if rows:
                table(["Nearest FAQ", "Confidence", "Wording that matched", "Similarity"], rows)
            say(found.why)
        else:
            (emit if json else show_reply)(bot.ask(text or "", tags=pairs(tag), store=False))


def show_reply(reply: Reply) -> None:
    if reply.outcome == "answer":
        say(f"{reply.answer or '(The host bot supplies the words.)'}\n  [{reply.faq}, {reply.confidence:.0%} sure]")
    elif reply.outcome == "clarify":
        say(f"Did you mean ...?  [{reply.reason}]")
        for candidate in reply.candidates:
            say(f"  {candidate.question}  [{candidate.faq}, {candidate.confidence:.0%}]")
    else:
        say(f"Handed over to a person.  [{reply.reason}]")
