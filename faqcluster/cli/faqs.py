"""`faqs ...`"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import (
    LIMIT,
    SCREENFUL,
    Columns,
    Format,
    Json,
    OutFile,
    TagOptions,
    difference,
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
from faqcluster.formats.cells import tags_text
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.plurals import counted, first_few

if TYPE_CHECKING:
    from faqcluster.workflows.admin.faq_history import Entry
    from faqcluster.workflows.admin.faqs import Faq, MergePreview

app = typer.Typer(name="faqs", help="Import, list and change the FAQs.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(metavar="KEY")]
Answer = Annotated[str | None, typer.Option(help="The answer. Without one, the host bot supplies the words.")]
Removed = Annotated[bool, typer.Option("--removed", help="Among the removed FAQs.")]
NoTags = Annotated[bool, typer.Option("--no-tags", help="Let it serve everyone.")]
FollowUps = Annotated[list[str] | None, typer.Option(metavar="KEY", help="An FAQ to offer next; may be repeated.")]
Version = Annotated[int | None, typer.Option(metavar="N", help="Refuse if the FAQ has changed since this version.")]
Versions = Annotated[
    list[int] | None, typer.Option(metavar="N", help="Refuse if an FAQ has changed since; one for each, in order.")
]
Which = Annotated[int | None, typer.Option(metavar="N", help="Its version, where several removed FAQs had the key.")]


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, zip archives or URLs.")],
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
        say("\n".join(report.summary()))
        keys = [*report.changed, *report.changes.keys() & {OUT_OF_SCOPE}]
        for key in keys[:SCREENFUL]:
            say("\n  ".join([f"Changed: {key}", *difference(report.changes[key][:SCREENFUL])]))
        if len(keys) > SCREENFUL or any(report.changes[key][SCREENFUL:] for key in keys):
            say("There are more changes, which --json lists.")
        for name, keys in ("Removed", report.removed), ("In conflict", report.conflicts):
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
    search: Annotated[str | None, typer.Option(help="Only those that have these words, in any order.")] = None,
    removed: Removed = False,
    json: Json = False,
) -> None:
    """List the FAQs."""
    with open_bot(context) as bot:
        found = bot.faqs.list(search=search, removed=removed)
    if json:
        emit(found)
    elif found:
        rows = [(_name(f), f.question, tags_text(f.tags), len(f.wordings), f.answered, f.version) for f in found]
        table(["Key", "Question", "Tags", "Wordings", "Answered", "Version"], rows)
    elif search or removed:
        say("No such FAQs were found.")
    else:
        say("No FAQs were found. Add some with: faqcluster faqs import FILE")


@app.command()
def show(context: typer.Context, key: Key, removed: Removed = False, version: Which = None, json: Json = False) -> None:
    """Show an FAQ with its wordings and history."""
    with open_bot(context) as bot:
        faq = bot.faqs.show(key, removed=removed, version=version)
        entries = bot.faqs.history(faq.key, version=faq.version, limit=10)
    _show(faq, json)
    if not json:
        _show_history(entries)


@app.command()
def history(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="Or oos, for the counter-examples.")],
    removed: Removed = False,
    version: Which = None,
    limit: Annotated[int, LIMIT] = SCREENFUL,
    json: Json = False,
) -> None:
    """List what each change to an FAQ changed, newest first."""
    with open_bot(context) as bot:
        entries = bot.faqs.history(key, removed=removed, version=version, limit=limit)
    if json:
        emit(entries)
    else:
        _show_history(entries)
        note("To put one back: faqcluster faqs undo CHANGE")


@app.command()
def add(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="As end users will see it.")],
    answer: Answer = None,
    key: Annotated[str | None, typer.Option(help="Made from the question if it is not given.")] = None,
    wording: Annotated[list[str] | None, typer.Option(help="Another way to ask it; may be repeated.")] = None,
    tag: TagOptions = None,
    follow_up: FollowUps = None,
    context_only: Annotated[bool, typer.Option("--context-only", help="Serve it only as a follow-up.")] = False,
    json: Json = False,
) -> None:
    """Add one FAQ."""
    from faqcluster.workflows.admin.faq_editor import check_new_faq

    tags = pairs(tag)
    with open_bot(context, create=True, check=partial(check_new_faq, question, answer, key)) as bot:
        faq = bot.faqs.add(
            question,
            answer,
            key=key,
            wordings=wording or (),
            tags=tags,
            follow_ups=follow_up or (),
            context_only=context_only,
        )
    _show(faq, json)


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
    no_tags: NoTags = False,
    draft: Annotated[bool | None, typer.Option("--draft/--publish", help="A draft is never served.")] = None,
    follow_up: FollowUps = None,
    no_follow_ups: Annotated[bool, typer.Option("--no-follow-ups", help="Let it lead on to no other.")] = False,
    context_only: Annotated[
        bool | None, typer.Option("--context-only/--standalone", help="Serve it only as a follow-up, or not.")
    ] = None,
    version: Version = None,
    json: Json = False,
) -> None:
    """Change an FAQ. Tags and follow-ups that are given replace all that it has."""
    from faqcluster.workflows.admin.faq_editor import no_answer_warning

    with open_bot(context) as bot:
        faq = bot.faqs.edit(
            key,
            question=question,
            answer=answer,
            new_key=new_key,
            tags=pairs(tag) if tag or no_tags else None,
            draft=draft,
            follow_ups=follow_up or ([] if no_follow_ups else None),
            context_only=context_only,
            add_wordings=add_wording or (),
            remove_wordings=remove_wording or (),
            version=version,
        )
    _show(faq, json)
    if answer is not None and not faq.answer:
        note(no_answer_warning(faq.key))


@app.command()
def move(
    context: typer.Context,
    key: Key,
    to: Annotated[str, typer.Argument(metavar="TO", help="The key of the FAQ that gets them.")],
    wordings: Annotated[list[str], typer.Argument(metavar="WORDING...")],
    version: Version = None,
    json: Json = False,
) -> None:
    """Move wordings from one FAQ to another."""
    with open_bot(context) as bot:
        _show(bot.faqs.move(key, wordings, to, version=version), json)


@app.command()
def remove(
    context: typer.Context,
    keys: Annotated[list[str], typer.Argument(metavar="KEY...")],
    version: Versions = None,
    json: Json = False,
) -> None:
    """Remove FAQs. They can be restored."""
    with open_bot(context) as bot:
        bot.faqs.remove(*keys, version=version or None)
    result({"removed": keys}, json, f"Removed {', '.join(keys)}. To bring one back: faqcluster faqs restore KEY")


@app.command()
def restore(
    context: typer.Context,
    key: Key,
    new_key: Annotated[str | None, typer.Option(help="Needed where another FAQ has its key by now.")] = None,
    version: Which = None,
    json: Json = False,
) -> None:
    """Bring a removed FAQ back. If it was merged into another, that is undone."""
    with open_bot(context) as bot:
        _show(bot.faqs.restore(key, new_key=new_key, version=version), json)


@app.command()
def merge(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The FAQ to keep.")],
    duplicates: Annotated[list[str], typer.Argument(metavar="DUPLICATE...")],
    tag: TagOptions = None,
    no_tags: NoTags = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    version: Versions = None,
    json: Json = False,
) -> None:
    """Give an FAQ the wordings of its duplicates, and remove those. Tags that are given replace all its tags."""
    with open_bot(context) as bot:
        if dry_run:
            _show_preview(bot.faqs.preview_merge(key, *duplicates), json)
            return
        tags = pairs(tag) if tag or no_tags else None
        _show(bot.faqs.merge(key, *duplicates, tags=tags, version=version or None), json)
    note("To part them again: faqcluster faqs restore DUPLICATE")


@app.command()
def undo(
    context: typer.Context,
    change: Annotated[int, typer.Argument(metavar="CHANGE", help="Its number in: faqcluster faqs history KEY")],
    version: Version = None,
    json: Json = False,
) -> None:
    """Put back what a change to an FAQ changed. An undo can be undone too."""
    from faqcluster.workflows.admin.faq_history import undo_summary

    with open_bot(context) as bot:
        entries = bot.faqs.undo(change, version=version)
    result(entries, json, undo_summary(entries))


@app.command()
def check(context: typer.Context, json: Json = False) -> None:
    """Find duplicate and conflicting FAQs, misplaced wordings, and FAQs with too few wordings."""
    with open_bot(context) as bot:
        flaws = bot.quality.check()
    if json:
        emit(flaws)
        return
    if rows := [(f.kind, f.faq, f.other, f.wording, f.advice) for f in flaws if f.kind != "thin"]:
        table(["Kind", "FAQ", "Other FAQ", "Wording", "Advice"], rows)
        note("Fix them with: faqcluster faqs merge, move, edit or counter-examples")
    else:
        say("No FAQs overlap.")
    if thin := [flaw.faq for flaw in flaws if flaw.kind == "thin"]:
        say(f"{counted(len(thin), 'FAQ has', 'FAQs have')} few wordings: {first_few(thin)}.")
        note("The bot learns other ways to ask them from clicks, and from: faqcluster teach list")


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
    states = {
        "draft": faq.draft,
        "only a follow-up": faq.context_only,
        f"merged into {faq.merged_into}": faq.merged_into,
    }
    return " ".join([faq.key, *(f"({state})" for state, holds in states.items() if holds)])


def _show(faq: "Faq", json: bool) -> None:
    lines = [
        f"{_name(faq)}  [{tags_text(faq.tags)}]" if faq.tags else _name(faq),
        f"Question: {faq.question}",
        f"Answer:   {faq.answer or '(the host bot supplies the words)'}",
        *([f"Leads on to: {', '.join(faq.follow_ups)}"] if faq.follow_ups else []),
        f"Version:  {faq.version}" + (" (removed)" if faq.removed else ""),
        f"Answered {counted(faq.answered, 'message')}: {faq.helpful:,} found it helpful, {faq.unhelpful:,} did not.",
        "Wordings:",
        *(f"  {wording}" for wording in faq.wordings),
    ]
    result(faq, json, "\n".join(lines))


def _show_preview(preview: "MergePreview", json: bool) -> None:
    kept = preview.faq
    lines = [
        f"{kept.key} stays, with the answer: {kept.answer or '(from the host bot)'}",
        *(f"{faq.key} goes, with the answer: {faq.answer or '(from the host bot)'}" for faq in preview.duplicates),
        f"{kept.key} gains {counted(len(preview.wordings), 'wording')}.",
        *(f"  {wording}" for wording in preview.wordings),
        *(
            f"{key} serves messages without the tags {tags_text(kept.tags)}. Choose with --tag or --no-tags."
            for key in preview.wider
        ),
    ]
    result(preview, json, "\n".join(lines))
    note("This was a dry run: nothing was changed.")


def _show_history(entries: "list[Entry]") -> None:
    rows = [
        (e.id, e.made_at, e.actor, f"{e.kind} (undone)" if e.undone_at else e.kind, "\n".join(difference(e.changes)))
        for e in entries
    ]
    table(["Change", "When", "Who", "Kind", "What changed"], rows)
