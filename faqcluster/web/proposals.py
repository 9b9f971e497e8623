"""Proposals over HTTP: the API for an admin's tools, then the inbox, Decided, the map and a proposal's tree."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Response
from markupsafe import Markup
from pydantic import Field

from faqcluster.errors import FaqClusterError, InvalidInput, NotFound, without_hint
from faqcluster.plots.dendrogram import dendrogram
from faqcluster.plots.scatter import Mark, scatter
from faqcluster.plots.svg import shortened
from faqcluster.store.proposals import EXAMPLES
from faqcluster.text.plurals import counted
from faqcluster.web.dependencies import (
    Admin,
    Bot,
    By,
    Done,
    Exact,
    Limit,
    Number,
    Offset,
    PageNumber,
    TagFilter,
    Text,
    Texts,
    Visit,
    tag_filter,
    typed_tags,
)
from faqcluster.web.overview import is_running
from faqcluster.web.rendering import address
from faqcluster.web.uploads import show_steps
from faqcluster.workflows.admin.proposal_approval import Approval, Preview
from faqcluster.workflows.admin.proposal_history import Decided
from faqcluster.workflows.admin.proposals import Proposal, ShownProposal, Undone

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

_LISTED = 50

Mode = Annotated[Literal["new", "add", "merge"], Form()]
Numbers = Annotated[list[int], Form(default_factory=list)]
Version = Annotated[int | None, Form()]


class Seen(Exact):
    version: int | None = Field(None, description="The version that the admin saw. A stale one gives 409.")


class Choices(Exact):
    key: str | None = Field(None, description="Of the FAQ to add to, or for the new one.")
    question: str | None = None
    tags: dict[str, str] | None = None
    only: list[str] = Field([], description="Ids of the messages to keep.")
    without: list[str] = Field([], description="Ids of the messages to leave out.")
    new: bool = Field(False, description="Make a new FAQ, and never add to one.")


class Approving(Choices, Seen):
    answer: str | None = None


class Merging(Seen):
    others: list[int]
    versions: dict[int, int] = Field({}, description="The versions of the others that the admin saw, by their ids.")


@api.get("/proposals")
def list_proposals(
    bot: Bot,
    tags: TagFilter,
    status: Literal["open", "approved", "dismissed", "merged", "lapsed"] = "open",
    limit: Limit = None,
    offset: Offset = 0,
) -> list[Proposal]:
    """List proposals, most valuable first."""
    return bot.proposals.list(status, limit, offset, tags=tags)


@api.get("/decided")
def list_decided(bot: Bot, limit: Limit = None, offset: Offset = 0) -> list[Decided]:
    """List the decisions on proposals that stand, each with what its undo would do."""
    return bot.proposals.decided(limit or _LISTED, offset)


@api.get("/proposals/{id}")
def show_proposal(bot: Bot, id: int) -> ShownProposal:
    return bot.proposals.show(id)


@api.get("/proposals/{id}/alike")
def list_alike(bot: Bot, id: int, search: str = "", limit: Limit = None) -> list[Proposal]:
    """List the other open proposals, the nearest first."""
    return bot.proposals.alike(id, limit or 20, search=search)


@api.post("/proposals/{id}/preview")
def preview_proposal(bot: Bot, id: int, body: Choices | None = None) -> Preview:
    """What the bot would do with stored messages after this approval."""
    return bot.proposals.preview(id, **dict(body or {}))


@api.post("/proposals/{id}/approve")
def approve_proposal(bot: Bot, by: By, id: int, body: Approving | None = None) -> Approval:
    """With an answer or a new key, make an FAQ. Otherwise add to the FAQ `key`, or to the one that it extends."""
    return bot.proposals.approve(id, **dict(body or {}), by=by)


@api.post("/proposals/{id}/dismiss")
def dismiss_proposal(bot: Bot, by: By, id: int, body: Seen | None = None) -> Done:
    bot.proposals.dismiss(id, **dict(body or {}), by=by)
    return Done()


@api.post("/proposals/{id}/undo")
def undo_proposal(bot: Bot, by: By, id: int, body: Seen | None = None) -> Undone:
    """Take back the latest decision on it: an approval, an addition, a dismissal, a merge or a split."""
    return bot.proposals.undo(id, **dict(body or {}), by=by)


@api.post("/proposals/{id}/merge")
def merge_proposals(bot: Bot, by: By, id: int, body: Merging) -> Proposal:
    return bot.proposals.merge(id, *body.others, versions={**body.versions, id: body.version}, by=by)


@api.post("/proposals/{id}/split")
def split_proposal(bot: Bot, by: By, id: int, body: Seen | None = None) -> list[Proposal]:
    return bot.proposals.split(id, **dict(body or {}), by=by)


@pages.get("/")
def inbox(visit: Admin, id: int | None = None, page: PageNumber = 1, tag: str = "") -> Response:
    """The list shows the page that holds the proposal `id`, so that the next and the previous cross pages."""
    bot = visit.bot
    running = is_running(visit)  # asked first, or a run that ends in between would leave "All caught up"
    if not (found := bot.proposals.inbox(_LISTED, id, page, tags=tag_filter([tag]) if tag else None)):
        if not bot.messages.list(1):
            return show_steps(visit)
        return visit.show("inbox_empty", running=running, runs=bot.insights.run_status())
    proposal = found.proposal
    return visit.show(
        "inbox",
        listed=found.listed,
        page=found.page,
        has_more=found.has_more,
        tag=tag if found.is_filtered else "",
        tags=found.tags,
        proposal=proposal,
        previous=found.previous,
        following=found.following,
        members=bot.proposals.members(proposal.id, EXAMPLES),
        suggestion=bot.proposals.suggestion(proposal.id),
        same_as=proposal.same_as and bot.faqs.show(proposal.same_as),
        resembled=_find(visit, proposal.resembles),
        holder=_find(visit, proposal.merged_into),
        merged=found.merged,
        alike=bot.proposals.alike(proposal.id),
        runs=bot.insights.run_status(),
    )


def _find(visit: Visit, id: int | None) -> Proposal | None:
    try:
        return visit.bot.proposals.get(id) if id else None
    except NotFound:
        return None


@pages.post("/alike")
def alike(visit: Admin, id: Number, search: Text = "") -> Response:
    return visit.show("alike", alike=visit.bot.proposals.alike(id, search=search), search=search)


@pages.post("/preview")
def preview(
    visit: Admin, id: Number, only: Texts, mode: Mode = "new", question: Text = "", faq: Text = "", tags: Text = ""
) -> Response:
    """The preview is reloaded as the admin types, so unfinished input gives a remark and not an error."""
    target = None
    try:
        if mode == "add":
            target = visit.bot.faqs.show(_chosen(visit, faq))
        found = visit.bot.proposals.preview(
            id,
            key=target.key if target else None,
            question=question.strip() or None,
            tags=typed_tags(tags),
            only=_ticked(only),
            new=not target,
        )
    except FaqClusterError as error:
        return visit.show("preview", target=target, preview=None, remark=without_hint(error))
    return visit.show("preview", target=target, preview=found)


@pages.post("/decide")
def decide(
    visit: Admin,
    id: Number,
    only: Texts,
    others: Numbers,
    offered: Numbers,
    offered_version: Numbers,
    version: Version = None,
    mode: Mode = "new",
    question: Text = "",
    title: Text = "",
    answer: Text = "",
    key: Text = "",
    tags: Text = "",
    faq: Text = "",
    following: Number = 0,
    tag: Text = "",
) -> Response:
    """A question that is still the `title` is left to the workflow, which drops it if that message is unticked."""
    proposals, by = visit.bot.proposals, visit.admin
    if mode == "merge":
        versions = {**dict(zip(offered, offered_version, strict=False)), id: version}
        merged = proposals.merge(id, *others, versions=versions, by=by)
        notice = f"Merged. This proposal now has {counted(merged.size, 'message')}."
        return visit.done(notice, undo=_undo(merged), id=id, tag=tag)
    choice: dict[str, Any] = {"only": _ticked(only), "version": version, "by": by}
    if mode == "add":
        approval = proposals.add_to(id, _chosen(visit, faq), **choice)
    elif not answer.strip() and not key.strip():
        raise InvalidInput("Write an answer first. If your bot has one already, give its key under More.")
    else:
        choice |= {"key": key.strip() or None, "question": None if question == title else question}
        approval = proposals.approve(id, answer, tags=typed_tags(tags), new=True, **choice)
    wordings = counted(approval.wordings, "wording")
    notice = (
        f"The FAQ {approval.faq} is live, with {wordings}."
        if approval.created
        else f"Added {wordings} to {approval.faq}."
    )
    return visit.done(notice, undo=_undo(proposals.get(id)), id=following, tag=tag)


@pages.post("/dismiss")
def dismiss(visit: Admin, id: Number, version: Version = None, following: Number = 0, tag: Text = "") -> Response:
    visit.bot.proposals.dismiss(id, version=version, by=visit.admin)
    dismissed = visit.bot.proposals.get(id)
    notice = f"Dismissed “{shortened(dismissed.title, 100)}”. That topic will not be proposed again."
    return visit.done(notice, undo=_undo(dismissed), id=following, tag=tag)


@pages.post("/split")
def split(visit: Admin, id: Number, version: Version = None, tag: Text = "") -> Response:
    larger, other = visit.bot.proposals.split(id, version=version, by=visit.admin)
    notice = (
        f"Split in two. This is the larger half; the other, with {counted(other.size, 'message')}, "
        f"is in the inbox as “{shortened(other.title, 100)}”."
    )
    return visit.done(notice, undo=_undo(larger), id=id, tag=tag)


@pages.post("/undo")
def undo(visit: Admin, id: Number, version: Version = None) -> Response:
    undone = visit.bot.proposals.undo(id, version=version, by=visit.admin)
    return visit.done(f"Undone. {undone.effect}", id=undone.id)


@pages.get("/decided")
def decided(visit: Admin, dismissed: bool = False, page: PageNumber = 1) -> Response:
    found = visit.bot.proposals.decided(_LISTED + 1, (page - 1) * _LISTED, only_dismissed=dismissed)
    return visit.show("decided", found=found[:_LISTED], has_more=len(found) > _LISTED, page=page, dismissed=dismissed)


@pages.get("/left")
def left(visit: Admin, page: PageNumber = 1) -> Response:
    found = visit.bot.proposals.left()[(page - 1) * _LISTED :]
    return visit.show("left", found=found[:_LISTED], has_more=len(found) > _LISTED, page=page)


def _undo(proposal: Proposal) -> dict[str, int]:
    return {"id": proposal.id, "version": proposal.version}


def _ticked(only: list[str]) -> list[str]:
    """Refuse an empty choice of messages, which the workflow would take to mean all of them."""
    if not only:
        raise InvalidInput("Tick at least one message.")
    return only


def _chosen(visit: Visit, faq: str) -> str:
    """Return the key of the FAQ that was typed into the picker."""
    if not faq.strip():
        raise InvalidInput("Choose the FAQ to add these messages to.")
    return visit.bot.faqs.pick(faq)


@pages.get("/map")
def map_(visit: Admin, drawn: bool = False) -> Response:
    """Drawing takes seconds after a run, so the page comes first and then asks for its figure."""
    return visit.show("map", drawn=drawn, figure=_map_figure(visit) if drawn else None)


def _map_figure(visit: Visit) -> Markup | None:
    found = visit.bot.insights.map()
    groups, marks = [-1] * len(found.texts), []
    for landmark in found.landmarks:
        if landmark.faq:
            kind, colour, href = "faq", 0, address(visit.request, "edit", key=landmark.faq)
        else:
            kind, colour, href = "proposal", 1, address(visit.request, id=landmark.proposal)
        x, y = found.points[landmark.medoid]
        marks.append(Mark(x, y, landmark.title, colour, kind, href))
        for row in landmark.rows:
            groups[row] = colour
    return scatter(found.points, groups, found.texts, marks, "Map of messages") if found.texts else None


@pages.get("/tree")
def tree(visit: Admin, id: int) -> Response:
    found = visit.bot.insights.tree(id)
    figure = dendrogram(found.linkage, found.texts, found.halves_at, "Tree of this proposal's messages")
    return visit.show("tree", proposal=visit.bot.proposals.get(id), figure=figure)
