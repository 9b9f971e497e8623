"""`faqs ...`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import (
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
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.workflows.admin.faqs import Faq

app = typer.Typer(name="faqs", help="Import, list and change the FAQs.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(metavar="KEY")]
Answer = Annotated[str | None, typer.Option(help="The answer. Without one, the host bot supplies the words.")]


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, or a Rasa project's folder.")],
    column: Columns = None,
    format: Format = None,
    metadata_tags: Annotated[bool, typer.Option("--metadata-tags", help="Make QnA Maker's metadata tags.")] = False,
    intents: Annotated[bool, typer.Option("--intents", help="Take Rasa's ordinary intents too.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove FAQs that have left these files.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let the files win over admins' edits.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Add or update FAQs from files, all or nothing."""
    from faqcluster.workflows.admin.faq_import import check_files

    reading = {"columns": pairs(column), "format": format, "metadata_tags": metadata_tags, "intents": intents}
    check = partial(check_files, files, **reading)
    with open_bot(context, create=True, check=check, keep=not dry_run) as bot, progress_bar() as progress:
        report = bot.faqs.import_files(
            files, dry_run=dry_run, prune=prune, overwrite=overwrite, by=None, progress=progress, **reading
        )
    if json:
        emit(report)
    else:
        say(f"FAQs: {len(report.added):,} added, {len(report.changed):,} changed, {len(report.unchanged):,} unchanged.")
        say(f"New: {counted(report.wordings, 'wording')}, {counted(report.counter_examples, 'counter-example')}.")
        for name, keys in ("Changed", report.changed), ("Removed", report.removed), ("In conflict", report.conflicts):
            if keys:
                say(f"{name}: {', '.join(keys)}")
    note(*report.notes, "This was a dry run: nothing was changed." if dry_run else 'Next: faqcluster ask "A question"')


@app.command()
def export(context: typer.Context, file: OutFile, format: Format = None, json: Json = False) -> None:
    """Write the FAQs as json, yaml, csv, tsv, xlsx, jsonl, md or rasa."""
    with writing(file, json), open_bot(context) as bot:
        note(*bot.faqs.export(file, format))


@app.command("list")
def list_(
    context: typer.Context,
    search: Annotated[str | None, typer.Option(help="Only those that hold this text.")] = None,
    removed: Annotated[bool, typer.Option("--removed", help="The removed FAQs.")] = False,
    json: Json = False,
) -> None:
    """List the FAQs."""
    with open_bot(context) as bot:
        found = bot.faqs.list(search=search, removed=removed)
    if json:
        emit(found)
    elif found:
        rows = [(_name(f), f.question, _tags(f), len(f.wordings), f.answered) for f in found]
        table(["Key", "Question", "Tags", "Wordings", "Answered"], rows)
    elif search or removed:
        say("No such FAQs were found.")
    else:
        say("No FAQs were found. Add some with: faqcluster faqs import FILE")


@app.command()
def show(context: typer.Context, key: Key, json: Json = False) -> None:
    """Show an FAQ with its wordings and history."""
    with open_bot(context) as bot:
        faq, history = bot.faqs.show(key), bot.faqs.history(key)
    _show(faq, json)
    if not json:
        table(["When", "Who", "Change"], [(change.made_at, change.actor, change.kind) for change in history])


@app.command()
def add(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="As end users will see it.")],
    answer: Answer = None,
    key: Annotated[str | None, typer.Option(help="Made from the question if it is not given.")] = None,
    wording: Annotated[list[str] | None, typer.Option(help="Another way to ask it; may be repeated.")] = None,
    tag: TagOptions = None,
    json: Json = False,
) -> None:
    """Add one FAQ."""
    from faqcluster.workflows.admin.faq_rules import check_new_faq

    tags = pairs(tag)
    with open_bot(context, create=True, check=partial(check_new_faq, question, answer, key)) as bot:
        _show(bot.faqs.add(question, answer, key=key, wordings=wording or (), tags=tags), json)


@app.command()
def edit(
    context: typer.Context,
    key: Key,
    question: Annotated[str | None, typer.Option(help="The public question.")] = None,
    answer: Answer = None,
    new_key: Annotated[str | None, typer.Option(help="Rename it.")] = None,
    add_wording: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    remove_wording: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    tag: TagOptions = None,
    no_tags: Annotated[bool, typer.Option("--no-tags", help="Let it serve everyone.")] = False,
    draft: Annotated[bool | None, typer.Option("--draft/--publish", help="A draft is never served.")] = None,
    json: Json = False,
) -> None:
    """Change an FAQ. Tags that are given replace all its tags."""
    with open_bot(context) as bot:
        faq = bot.faqs.edit(
            key,
            question=question,
            answer=answer,
            new_key=new_key,
            tags=pairs(tag) if tag or no_tags else None,
            draft=draft,
            add_wordings=add_wording or (),
            remove_wordings=remove_wording or (),
        )
        _show(faq, json)


@app.command()
def remove(
    context: typer.Context, keys: Annotated[list[str], typer.Argument(metavar="KEY...")], json: Json = False
) -> None:
    """Remove FAQs. They can be restored."""
    with open_bot(context) as bot:
        bot.faqs.remove(*keys)
    result({"removed": keys}, json, f"Removed {', '.join(keys)}. To bring one back: faqcluster faqs restore KEY")


@app.command()
def restore(context: typer.Context, key: Key, json: Json = False) -> None:
    """Bring a removed FAQ back."""
    with open_bot(context) as bot:
        _show(bot.faqs.restore(key), json)


@app.command()
def merge(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The FAQ to keep.")],
    duplicates: Annotated[list[str], typer.Argument(metavar="DUPLICATE...")],
    json: Json = False,
) -> None:
    """Give an FAQ the wordings of its duplicates, and remove those."""
    with open_bot(context) as bot:
        _show(bot.faqs.merge(key, *duplicates), json)


@app.command()
def check(context: typer.Context, json: Json = False) -> None:
    """Find duplicate and conflicting FAQs, misplaced wordings, and FAQs with too few wordings."""
    with open_bot(context) as bot:
        flaws = bot.quality.check()
    if json:
        emit(flaws)
    elif flaws:
        table(
            ["Kind", "FAQ", "Other FAQ", "Wording", "Advice"],
            [(f.kind, f.faq, f.other, f.wording, f.advice) for f in flaws],
        )
        note("Fix them with: faqcluster faqs merge KEY DUPLICATE, or faqcluster faqs edit KEY")
    else:
        say("No flaws were found.")


@app.command()
def counter_examples(
    context: typer.Context,
    add: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    remove: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    json: Json = False,
) -> None:
    """List or change the texts that must not be answered."""
    with open_bot(context) as bot:
        if add or remove:
            bot.faqs.edit_counter_examples(add=add or (), remove=remove or ())
        texts = bot.faqs.counter_examples()
    result(texts, json, "\n".join(texts) or "There are no counter-examples.")


def _name(faq: "Faq") -> str:
    return f"{faq.key} (draft)" if faq.draft else faq.key


def _tags(faq: "Faq") -> str:
    return ", ".join(f"{name}={value}" for name, value in faq.tags.items())


def _show(faq: "Faq", json: bool) -> None:
    lines = [
        f"{_name(faq)}  [{_tags(faq)}]" if faq.tags else _name(faq),
        f"Question: {faq.question}",
        f"Answer:   {faq.answer or '(the host bot supplies the words)'}",
        f"Answered {counted(faq.answered, 'message')}: {faq.helpful:,} found it helpful, {faq.unhelpful:,} did not.",
        "Wordings:",
        *(f"  {wording}" for wording in faq.wordings),
    ]
    result(faq, json, "\n".join(lines))
