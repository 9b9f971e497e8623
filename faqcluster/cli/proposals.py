"""`proposals ...`"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from faqcluster.cli.common import (
    LIMIT,
    SCREENFUL,
    Format,
    Json,
    OutFile,
    TagOptions,
    emit,
    note,
    open_bot,
    pairs,
    result,
    say,
    table,
    writing,
)
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.workflows.admin.proposals import Approval, Proposal

app = typer.Typer(name="proposals", help="Review the topics that the FAQs miss.", no_args_is_help=True)

Id = Annotated[int, typer.Argument(metavar="ID")]
Ids = Annotated[list[int], typer.Argument(metavar="ID...")]
Key = Annotated[str | None, typer.Option(help="The new FAQ's key, or that of an FAQ to add to.")]
Question = Annotated[str | None, typer.Option(help="The public question, in place of the title.")]
Only = Annotated[list[str] | None, typer.Option(metavar="MESSAGE_ID", help="Take only these members.")]
Without = Annotated[list[str] | None, typer.Option(metavar="MESSAGE_ID", help="Leave these members out.")]


@app.command("list")
def list_(
    context: typer.Context,
    status: Annotated[Literal["open", "approved", "dismissed"], typer.Option(help="Which ones.")] = "open",
    limit: Annotated[int | None, LIMIT] = None,
    json: Json = False,
) -> None:
    """List proposals, most valuable first."""
    with open_bot(context) as bot:
        found = bot.proposals.list(status, SCREENFUL if limit is None and not json else limit)
        total = bot.proposals.count(status)
    if json:
        emit(found)
    elif total:
        show_table(found)
        if len(found) < total:
            note(f"These are the first {len(found)} of {total:,}. See more with --limit or --json.")
        note("Next: faqcluster proposals show ID")
    else:
        say(f"There are no {status} proposals. They are made by: faqcluster recluster")


@app.command()
def show(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Show proposals with their messages."""
    with open_bot(context) as bot:
        if json:
            emit([bot.proposals.show(id) for id in ids])
            return
        for proposal in [bot.proposals.get(id) for id in ids]:
            say(f"Proposal {proposal.id} ({proposal.status}, {_kind(proposal)}): {proposal.title}")
            size, senders = counted(proposal.size, "message"), counted(proposal.senders, "sender")
            say(f"{size} from {senders}. Trend: {proposal.trend}.")
            say(f"Keywords: {', '.join(proposal.keywords) or 'none'}. Nearest FAQ: {proposal.nearest or 'none'}.")
            table(
                ["Message", "Times", "Example"],
                [(m.id, m.count, m.text) for m in bot.proposals.members(proposal.id, 15)],
            )
    note('Next: faqcluster proposals approve ID --answer "...", or preview, add, split or dismiss')


@app.command()
def preview(
    context: typer.Context,
    id: Id,
    key: Key = None,
    question: Question = None,
    tag: TagOptions = None,
    only: Only = None,
    without: Without = None,
    json: Json = False,
) -> None:
    """Count the stored messages that an approval would answer, and those that it would take from other FAQs."""
    with open_bot(context) as bot:
        found = bot.proposals.preview(
            id, key=key, question=question, tags=pairs(tag), only=only or (), without=without or ()
        )
    result(
        found,
        json,
        f"It would answer {'at least' if found.sampled else 'about'} {counted(found.answered, 'more stored message')}.",
    )
    if found.taken and not json:
        table(
            ["Taken from", "Messages", "Example"], [(each.faq, each.messages, each.examples[0]) for each in found.taken]
        )


@app.command()
def approve(
    context: typer.Context,
    id: Id,
    answer: Annotated[str | None, typer.Option(help="The new FAQ's answer.")] = None,
    key: Key = None,
    question: Question = None,
    tag: TagOptions = None,
    only: Only = None,
    without: Without = None,
    json: Json = False,
) -> None:
    """Make an FAQ of a proposal, or add an `extend` proposal's wordings to its FAQ."""
    with open_bot(context) as bot:
        done = bot.proposals.approve(
            id, answer, key=key, question=question, tags=pairs(tag), only=only or (), without=without or ()
        )
        _show_approval(done, id, json)


@app.command()
def add(
    context: typer.Context,
    id: Id,
    key: Annotated[str, typer.Argument(metavar="KEY")],
    only: Only = None,
    without: Without = None,
    json: Json = False,
) -> None:
    """Add a proposal's messages to an FAQ as wordings."""
    with open_bot(context) as bot:
        _show_approval(bot.proposals.add_to(id, key, only=only or (), without=without or ()), id, json)


@app.command()
def dismiss(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Close proposals. Their topics are not proposed again."""
    with open_bot(context) as bot:
        bot.proposals.dismiss(*ids)
    result(
        {"dismissed": ids},
        json,
        f"Dismissed {counted(len(ids), 'proposal')}. To restore one: faqcluster proposals undo ID",
    )


@app.command()
def undo(context: typer.Context, id: Id, json: Json = False) -> None:
    """Take back an approval or an addition, or restore a dismissed proposal."""
    with open_bot(context) as bot:
        result(bot.proposals.undo(id), json, f"Proposal {id} is open again.")


@app.command()
def merge(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Join proposals into the first."""
    with open_bot(context) as bot:
        (emit if json else show_table)([bot.proposals.merge(*ids)])


@app.command()
def split(context: typer.Context, id: Id, json: Json = False) -> None:
    """Cut a proposal in two along its Ward subtree."""
    with open_bot(context) as bot:
        (emit if json else show_table)(bot.proposals.split(id))


@app.command()
def export(context: typer.Context, file: OutFile, format: Format = None, json: Json = False) -> None:
    """Write the open proposals as csv, tsv, xlsx or jsonl."""
    with writing(file, json), open_bot(context) as bot:
        bot.proposals.export(file, format)


def show_table(found: Sequence["Proposal"]) -> None:
    rows = [(p.id, p.title, _kind(p), p.size, p.senders, ", ".join(p.keywords[:3])) for p in found]
    table(["Id", "Title", "Kind", "Messages", "Senders", "Keywords"], rows)


def _kind(proposal: "Proposal") -> str:
    return f"extend {proposal.faq}" if proposal.faq else "new"


def _show_approval(done: "Approval", id: int, json: bool) -> None:
    wordings = counted(done.wordings, "wording")
    what = f"Made the FAQ {done.faq}, with {wordings}" if done.created else f"Added {wordings} to {done.faq}"
    result(done, json, f"{what}. To take it back: faqcluster proposals undo {id}")
