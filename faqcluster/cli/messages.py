"""`messages ...`"""

import re
from functools import partial
from typing import Annotated, Literal

import typer

from faqcluster.cli.common import (
    LIMIT,
    SCREENFUL,
    Columns,
    Format,
    Json,
    OutFile,
    TagOptions,
    emit,
    note,
    open_bot,
    pairs,
    progress_bar,
    result,
    say,
    table,
    writing,
)
from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import tags_text
from faqcluster.text.plurals import counted

app = typer.Typer(name="messages", help="Import, list and erase what users sent.", no_args_is_help=True)

_AGE = re.compile(r"(\d+(?:\.\d+)?) *(h|hours?|d|days?|w|weeks?|y|years?)?")
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "y": 365}


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Logs, - for standard input, or a Rasa tracker store's URL.")
    ],
    column: Columns = None,
    format: Format = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of times that name none, such as Europe/Berlin.")] = None,
    speaker: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE=SIDE", help="Who a value in the log stands for: customer, agent or bot."),
    ] = None,
    source: Annotated[str | None, typer.Option(help="The log's name, where its file's name does not tell.")] = None,
    json: Json = False,
) -> None:
    """Route and store a log. Messages that are stored already are skipped."""
    from faqcluster.workflows.admin.log_import import check_log

    reading = {"columns": pairs(column), "format": format, "day_first": day_first, "timezone": timezone}
    reading["speakers"] = pairs(speaker)
    check = partial(check_log, files[0], **reading)
    with open_bot(context, create=True, check=check) as bot, progress_bar() as progress:
        report = bot.messages.import_files(files, source=source, progress=progress, **reading)
    known, outcomes = report.read - report.added - report.deleted, report.outcomes
    parts = [
        f"Stored {counted(report.added, 'message')}" + (f"; {known:,} were there already." if known else "."),
        f"Answered: {outcomes['answer']:,}. Asked back: {outcomes['clarify']:,}. Handed over: {outcomes['handoff']:,}.",
    ]
    if outcomes["handled"]:
        parts.append(f"Small talk, or handled by the host bot: {outcomes['handled']:,}.")
    if report.replies:
        parts.append(f"Agents' replies kept, for draft answers: {report.replies:,}.")
    result(report, json, " ".join(parts))
    if report.deleted:
        note(f"Left out {counted(report.deleted, 'message')} that had been erased or purged.")
    note(*report.notes, "Next: faqcluster recluster")


@app.command("list")
def list_(
    context: typer.Context,
    limit: Annotated[int | None, LIMIT] = None,
    search: Annotated[str | None, typer.Option(help="Only those that hold this text.")] = None,
    outcome: Annotated[
        Literal["answer", "clarify", "handoff", "unanswered"] | None, typer.Option(help="Only these.")
    ] = None,
    faq: Annotated[str | None, typer.Option(metavar="KEY", help="Only those that this FAQ answered.")] = None,
    sender: Annotated[str | None, typer.Option(help="Only this sender's, by the id that your bot gave.")] = None,
    tag: TagOptions = None,
    json: Json = False,
) -> None:
    """List stored messages. With --limit, the newest come first."""
    where = {"search": search, "outcome": outcome, "faq": faq, "sender": sender, "tags": pairs(tag)}
    with open_bot(context) as bot:
        if json:
            emit(bot.messages.stream(limit, 0, **where))
            return
        found = bot.messages.list(SCREENFUL if limit is None else limit, 0, **where)
    if found:
        rows = [
            (m.id, m.time, m.text, m.outcome, m.faq or (m.act and f"({m.reason})"), tags_text(m.tags)) for m in found
        ]
        table(["Id", "Time", "Text", "Outcome", "FAQ", "Tags"], rows)
    elif any(where.values()):
        say("No such messages were found.")
    else:
        say("No messages were found. Import a log with: faqcluster messages import FILE")
    if limit is None and len(found) == SCREENFUL:
        note("These are the newest. See more with --limit or --json.")


@app.command()
def export(context: typer.Context, file: OutFile, format: Format = None, json: Json = False) -> None:
    """Write all messages as csv, tsv, xlsx or jsonl."""
    with writing(file, json), open_bot(context) as bot:
        bot.messages.export(file, format)


@app.command()
def correct(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID")],
    faq: Annotated[str | None, typer.Option(metavar="KEY", help="The FAQ that should answer it.")] = None,
    never: Annotated[bool, typer.Option("--never", help="It must not be answered.")] = False,
    json: Json = False,
) -> None:
    """Make a message a wording of an FAQ, or a counter-example."""
    if (faq is not None) == never:
        raise InvalidInput("Give either --faq KEY or --never.")
    with open_bot(context) as bot:
        corrected = bot.messages.correct(id, faq)
    result(corrected, json, str(corrected))


@app.command()
def forget(
    context: typer.Context,
    sender: Annotated[list[str], typer.Option(metavar="ID", help="As the bot or the log gave it; may be repeated.")],
    json: Json = False,
) -> None:
    """Erase a sender's messages, and all that was derived from them alone. This cannot be undone."""
    with open_bot(context) as bot:
        done = bot.messages.forget(*sender)
    result(done, json, f"Erased {counted(done.messages, 'message')} and {counted(done.wordings, 'wording')}.")
    for key in done.questions:
        note(f"The FAQ '{key}' keeps its public question, in this sender's words. To erase it, reword it and repeat.")


@app.command()
def purge(
    context: typer.Context,
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Days, or with a unit: 12h, 90d, 6w, 2y.")],
    json: Json = False,
) -> None:
    """Delete old messages. FAQs, daily totals, labels and dismissals stay. This cannot be undone."""
    if not (age := _AGE.fullmatch(older_than.strip().lower())):
        raise InvalidInput(f"'{older_than}' is not an age. Give a number of days, or one such as 12h, 90d, 6w or 2y.")
    with open_bot(context) as bot, progress_bar() as progress:
        purged = bot.messages.purge(float(age[1]) * _DAYS[(age[2] or "d")[0]], progress=progress)
    result({"messages": purged}, json, f"Deleted {counted(purged, 'message')}.")
