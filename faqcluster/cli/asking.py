"""`ask` and `chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from faqcluster.cli.common import Columns, Format, Json, TagOptions, emit, note, open_bot, pairs, say, table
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


@app.command()
def chat(context: typer.Context, tag: TagOptions = None, json: Json = False) -> None:
    """Chat with the bot as a customer would, one message a line. Nothing is stored or learnt."""
    with open_bot(context) as bot:
        conversation = bot.chat(tags=pairs(tag))
        bot.warm_up()
        for text in filter(str.strip, _typed_lines()):
            (emit if json else show_reply)(conversation.say(text.strip()))
            sys.stdout.flush()


def _typed_lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from sys.stdin
        return
    note("Write as a customer would, and choose by number. End with Ctrl-D.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            print("\nYou: ", end="", file=sys.stderr, flush=True)
            yield input()
    note("")


def show_reply(reply: Reply) -> None:
    unwritten = "(The host bot supplies the words.)"
    if reply.outcome == "answer":
        say(f"{reply.answer or unwritten}\n  [{reply.faq}, {reply.confidence:.0%} sure]")
        for further in reply.more:
            say(f"{further.answer or unwritten}\n  [{further.faq}]")
        details = [f"  [{follow_up.faq}]" for follow_up in reply.follow_ups]
    else:
        say(f"{reply.phrase}  [{'asked back' if reply.outcome == 'clarify' else 'handed over'}: {reply.reason}]")
        details = [f"  [{candidate.faq}, {candidate.confidence:.0%}]" for candidate in reply.candidates] + [""]
    for number, (choice, detail) in enumerate(zip(reply.choices, details, strict=False), 1):
        say(f"  {number}. {choice}{detail}")
