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
    from faqcluster.workflows.admin.proposal_approval import Approval
    from faqcluster.workflows.admin.proposals import Proposal

app = typer.Typer(name="proposals", help="Review the topics that the FAQs miss.", no_args_is_help=True)

Id = Annotated[int, typer.Argument(metavar="ID")]
Ids = Annotated[list[int], typer.Argument(metavar="ID...")]
Key = Annotated[str | None, typer.Option(help="The new FAQ's key, or that of an FAQ to add to.")]
Question = Annotated[str | None, typer.Option(help="The public question, in place of the title.")]
Only = Annotated[list[str] | None, typer.Option(metavar="MESSAGE_ID", help="Take only these members.")]
Without = Annotated[list[str] | None, typer.Option(metavar="MESSAGE_ID", help="Leave these members out.")]
New = Annotated[bool, typer.Option("--new", help="Make a new FAQ, and never add to one.")]
Version = Annotated[int | None, typer.Option(min=0, help="Refuse if the proposal has changed since this version.")]


@app.command("list")
def list_(
    context: typer.Context,
    status: Annotated[
        Literal["open", "approved", "dismissed", "merged", "lapsed"], typer.Option(help="Which ones.")
    ] = "open",
    tag: TagOptions = None,
    limit: Annotated[int | None, LIMIT] = None,
    json: Json = False,
) -> None:
    """List proposals, most valuable first. With --tag, only those with messages that have it."""
    with open_bot(context) as bot:
        found = bot.proposals.list(status, tags=pairs(tag))
    total, found = len(found), found[: SCREENFUL if limit is None and not json else limit]
    if json:
        emit(found)
    elif total:
        show_table(found)
        if len(found) < total:
            note(f"These are the first {len(found)} of {total:,}. See more with --limit or --json.")
        note("Next: faqcluster proposals show ID")
    else:
        which = f"{status} proposals with those tags" if tag else f"{status} proposals"
        say(f"There are no {which}. They are made by: faqcluster recluster")


@app.command()
def decided(context: typer.Context, limit: Annotated[int, LIMIT] = SCREENFUL, json: Json = False) -> None:
    """List the decisions that stand, each with what its undo would do."""
    with open_bot(context) as bot:
        found = bot.proposals.decided(limit)
    if json:
        emit(found)
    elif found:
        rows = [(d.proposal, d.title, d.kind, d.faq or d.other, d.actor, d.made_at, d.effect) for d in found]
        table(["Id", "Title", "Decision", "FAQ or proposal", "By", "When", "If undone"], rows)
    else:
        say("Nothing has been decided yet.")


@app.command()
def show(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Show proposals with their messages."""
    with open_bot(context) as bot:
        if json:
            emit([bot.proposals.show(id) for id in ids])
            return
        for proposal in [bot.proposals.get(id) for id in ids]:
            _show_facts(proposal)
            table(
                ["Message", "Times", "Example"],
                [(m.id, m.count, m.text) for m in bot.proposals.members(proposal.id, 15)],
            )
            said = bot.proposals.suggestion(proposal.id)
            if said.agent_replies:
                table(["Times", "What agents replied"], [(reply.count, reply.text) for reply in said.agent_replies])
            if said.draft:
                say(f"Draft answer, to check and give as --answer: {said.draft}\n")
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
    new: New = False,
    json: Json = False,
) -> None:
    """Count the stored messages that an approval would answer, and those that it would take from other FAQs."""
    with open_bot(context) as bot:
        found = bot.proposals.preview(
            id, key=key, question=question, tags=pairs(tag), only=only or (), without=without or (), new=new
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
    if found.duplicate:
        note(f"The FAQ '{found.duplicate}' has this question already. Add to that FAQ, or reword the question.")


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
    new: New = False,
    version: Version = None,
    json: Json = False,
) -> None:
    """Make an FAQ of a proposal, or add an `extend` proposal's wordings to its FAQ."""
    with open_bot(context) as bot:
        done = bot.proposals.approve(
            id,
            answer,
            key=key,
            question=question,
            tags=pairs(tag),
            only=only or (),
            without=without or (),
            new=new,
            version=version,
        )
        _show_approval(done, id, json)


@app.command()
def add(
    context: typer.Context,
    id: Id,
    key: Annotated[str, typer.Argument(metavar="KEY")],
    only: Only = None,
    without: Without = None,
    version: Version = None,
    json: Json = False,
) -> None:
    """Add a proposal's messages to an FAQ as wordings."""
    with open_bot(context) as bot:
        done = bot.proposals.add_to(id, key, only=only or (), without=without or (), version=version)
    _show_approval(done, id, json)


@app.command()
def dismiss(context: typer.Context, ids: Ids, version: Version = None, json: Json = False) -> None:
    """Close proposals. Their topics are not proposed again."""
    with open_bot(context) as bot:
        bot.proposals.dismiss(*ids, version=version)
        titles = [f"Dismissed {id}: {bot.proposals.get(id).title}" for id in dict.fromkeys(ids)]
    result({"dismissed": ids}, json, "\n".join(titles))
    note("To restore one: faqcluster proposals undo ID")


@app.command()
def undo(context: typer.Context, id: Id, version: Version = None, json: Json = False) -> None:
    """Take back the latest decision on a proposal: an approval, an addition, a dismissal, a merge or a split."""
    with open_bot(context) as bot:
        done = bot.proposals.undo(id, version=version)
    result(done, json, f"Undone. {done.effect}")


@app.command()
def alike(
    context: typer.Context,
    id: Id,
    search: Annotated[str, typer.Option(help="Only those that have all these words.")] = "",
    limit: Annotated[int, LIMIT] = 20,
    json: Json = False,
) -> None:
    """List the open proposals that are nearest to one, to find what to merge it with."""
    with open_bot(context) as bot:
        (emit if json else show_table)(bot.proposals.alike(id, limit, search=search))


@app.command()
def merge(context: typer.Context, ids: Ids, version: Version = None, json: Json = False) -> None:
    """Join proposals into the first. --version is that of the first."""
    with open_bot(context) as bot:
        merged = bot.proposals.merge(*ids, versions=None if version is None else {ids[0]: version})
    (emit if json else show_table)([merged])
    note(f"To take it back: faqcluster proposals undo {merged.id}")


@app.command()
def split(context: typer.Context, id: Id, version: Version = None, json: Json = False) -> None:
    """Cut a proposal in two along its Ward subtree."""
    with open_bot(context) as bot:
        (emit if json else show_table)(bot.proposals.split(id, version=version))
    note(f"To take it back: faqcluster proposals undo {id}")


@app.command()
def export(context: typer.Context, file: OutFile, format: Format = None, json: Json = False) -> None:
    """Write the open proposals as csv, tsv, xlsx or jsonl."""
    with writing(file, json), open_bot(context) as bot:
        bot.proposals.export(file, format)


def show_table(found: Sequence["Proposal"]) -> None:
    """Columns for tags and remarks appear only if some proposal has any."""
    header = ["Id", "Title", "Kind", "Messages", "Senders", "Keywords"]
    rows = [[p.id, p.title, _kind(p), p.size, p.senders, ", ".join(p.keywords[:3])] for p in found]
    for name, cells in ("Tags", [_tags(p, 3) for p in found]), ("Remarks", [_remarks(p) for p in found]):
        if any(cells):
            header.append(name)
            rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    table(header, rows)


def _show_facts(proposal: "Proposal") -> None:
    say(f"Proposal {proposal.id} ({proposal.status}, {_kind(proposal)}, version {proposal.version}): {proposal.title}")
    size, senders = counted(proposal.size, "message"), counted(proposal.senders, "sender")
    say(f"{size} from {senders}, {proposal.last_week:,} in the last week. Trend: {proposal.trend}.")
    say(f"Keywords: {', '.join(proposal.keywords) or 'none'}. Nearest FAQ: {proposal.nearest or 'none'}.")
    if tags := _tags(proposal, 10):
        say(f"Tags: {tags}")
    if remarks := _remarks(proposal):
        say(remarks)


def _kind(proposal: "Proposal") -> str:
    return f"extend {proposal.faq}" if proposal.faq else "new"


def _tags(proposal: "Proposal", most: int) -> str:
    return ", ".join(f"{tag} ({count:,})" for tag, count in proposal.commonest_tags()[:most])


def _remarks(proposal: "Proposal") -> str:
    remarks: list[object] = [
        proposal.reason or (proposal.merged_into and f"Merged into proposal {proposal.merged_into}.")
    ]
    if proposal.status == "open":
        remarks += [
            proposal.same_as and not proposal.faq and f"Is this the same as {proposal.same_as}?",
            proposal.chosen_by and f"{counted(proposal.chosen_by, 'sender')} chose {proposal.nearest}.",
            proposal.resembles and f"It resembles the dismissed proposal {proposal.resembles}.",
        ]
    return " ".join(str(remark) for remark in remarks if remark)


def _show_approval(done: "Approval", id: int, json: bool) -> None:
    wordings = counted(done.wordings, "wording")
    what = f"Made the FAQ {done.faq}, with {wordings}" if done.created else f"Added {wordings} to {done.faq}"
    result(done, json, f"{what}. To take it back: faqcluster proposals undo {id}")
