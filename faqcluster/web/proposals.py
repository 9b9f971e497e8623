"""Proposals over HTTP: the API for an admin's tools, then the inbox, Decided, the map and a proposal's tree."""

from statistics import median
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from markupsafe import Markup
from pydantic import Field

from faqcluster.errors import FaqClusterError, InvalidInput, without_hint
from faqcluster.plots.dendrogram import dendrogram
from faqcluster.plots.scatter import Mark, scatter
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
    Text,
    Texts,
    Visit,
    typed_tags,
)
from faqcluster.web.rendering import address
from faqcluster.workflows.admin.proposal_edits import Preview
from faqcluster.workflows.admin.proposals import Approval, Proposal, ShownProposal

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

_LISTED = 50
_UNUSED_KEY = "(a new FAQ)"
Mode = Annotated[Literal["new", "add", "merge"], Form()]


class Draft(Exact):
    key: str | None = Field(None, description="Of the FAQ to add to, or for the new one.")
    question: str | None = None
    tags: dict[str, str] | None = None
    only: list[str] = Field([], description="Ids of the messages to keep.")
    without: list[str] = Field([], description="Ids of the messages to leave out.")


class Approving(Draft):
    answer: str | None = None


class Others(Exact):
    others: list[int]


@api.get("/proposals")
def list_proposals(
    bot: Bot, status: Literal["open", "approved", "dismissed"] = "open", limit: Limit = None, offset: Offset = 0
) -> list[Proposal]:
    """List proposals, most valuable first."""
    return bot.proposals.list(status, limit, offset)


@api.get("/proposals/{id}")
def show_proposal(bot: Bot, id: int) -> ShownProposal:
    return bot.proposals.show(id)


@api.post("/proposals/{id}/preview")
def preview_proposal(bot: Bot, id: int, body: Draft | None = None) -> Preview:
    """What the bot would do with stored messages after this approval."""
    return bot.proposals.preview(id, **dict(body or {}))


@api.post("/proposals/{id}/approve")
def approve_proposal(bot: Bot, by: By, id: int, body: Approving | None = None) -> Approval:
    """With an answer or a new key, make an FAQ. Otherwise add to the FAQ `key`, or to the one that it extends."""
    return bot.proposals.approve(id, **dict(body or {}), by=by)


@api.post("/proposals/{id}/dismiss")
def dismiss_proposal(bot: Bot, by: By, id: int) -> Done:
    bot.proposals.dismiss(id, by=by)
    return Done()


@api.post("/proposals/{id}/undo")
def undo_proposal(bot: Bot, by: By, id: int) -> Proposal:
    return bot.proposals.undo(id, by=by)


@api.post("/proposals/{id}/merge")
def merge_proposals(bot: Bot, by: By, id: int, body: Others) -> Proposal:
    return bot.proposals.merge(id, *body.others, by=by)


@api.post("/proposals/{id}/split")
def split_proposal(bot: Bot, by: By, id: int) -> list[Proposal]:
    return bot.proposals.split(id, by=by)


@pages.get("/")
def inbox(visit: Admin, id: int | None = None, page: PageNumber = 1) -> Response:
    bot = visit.bot
    page = min(page, (bot.proposals.count() - 1) // _LISTED + 1) or 1
    listed = bot.proposals.list(limit=_LISTED + 1, offset=(page - 1) * _LISTED)
    if not id and not listed:
        return visit.show("inbox_empty", runs=bot.insights.run_status(), has_messages=bool(bot.messages.list(1)))
    proposal = bot.proposals.get(id) if id else listed[0]
    ids = [each.id for each in listed]
    following = ids[ids.index(proposal.id) + 1 :] if proposal.id in ids else ids
    return visit.show(
        "inbox",
        listed=listed[:_LISTED],
        page=page,
        has_more=len(listed) > _LISTED,
        proposal=proposal,
        following=following[0] if following else 0,
        members=bot.proposals.members(proposal.id, EXAMPLES),
        alike=bot.insights.alike(proposal.id),
        runs=bot.insights.run_status(),
    )


@pages.post("/preview")
def preview(
    visit: Admin, id: Number, only: Texts, mode: Mode = "new", question: Text = "", faq: Text = "", tags: Text = ""
) -> Response:
    """The preview is reloaded as the admin types, so unfinished input gives a remark and not an error."""
    target = None
    try:
        if mode == "add":
            target = visit.bot.faqs.show(_chosen(faq))
        found = visit.bot.proposals.preview(
            id,
            key=target.key if target else _UNUSED_KEY,
            question=question.strip() or None,
            tags=typed_tags(tags),
            only=_ticked(only),
        )
    except FaqClusterError as error:
        return visit.show("preview", target=target, preview=None, remark=without_hint(error))
    return visit.show("preview", target=target, preview=found)


@pages.post("/decide")
def decide(
    visit: Admin,
    id: Number,
    only: Texts,
    others: Annotated[list[int], Form(default_factory=list)],
    mode: Mode = "new",
    question: Text = "",
    answer: Text = "",
    key: Text = "",
    tags: Text = "",
    faq: Text = "",
    following: Number = 0,
    page: Number = 1,
) -> Response:
    proposals, by = visit.bot.proposals, visit.admin
    if mode == "merge":
        merged = proposals.merge(id, *others, by=by)
        return visit.done(f"Merged. This proposal now has {counted(merged.size, 'message')}.", id=id, page=page)
    if mode == "add":
        approval = proposals.add_to(id, _chosen(faq), only=_ticked(only), by=by)
    elif not answer.strip() and not key.strip():
        raise InvalidInput("Write an answer first. If your bot has one already, give its key under More.")
    else:
        fields = {"key": key.strip() or None, "question": question, "tags": typed_tags(tags)}
        approval = proposals.approve(id, answer, **fields, only=_ticked(only), by=by)  # type: ignore[arg-type]
    wordings = counted(approval.wordings, "wording")
    notice = (
        f"The FAQ {approval.faq} is live, with {wordings}."
        if approval.created
        else f"Added {wordings} to {approval.faq}."
    )
    return visit.done(notice, undo=id, id=following, page=page)


@pages.post("/dismiss")
def dismiss(visit: Admin, id: Number, following: Number = 0, page: Number = 1) -> Response:
    visit.bot.proposals.dismiss(id, by=visit.admin)
    return visit.done("Dismissed. That topic will not be proposed again.", undo=id, id=following, page=page)


@pages.post("/split")
def split(visit: Admin, id: Number, page: Number = 1) -> Response:
    _, other = visit.bot.proposals.split(id, by=visit.admin)
    notice = (
        f"Split in two. This is the larger half; the other, with {counted(other.size, 'message')}, is in the inbox."
    )
    return visit.done(notice, id=id, page=page)


@pages.post("/undo")
def undo(visit: Admin, id: Number) -> Response:
    visit.bot.proposals.undo(id, by=visit.admin)
    return visit.done("Undone. The proposal is open again.", id=id)


@pages.get("/decided")
def decided(visit: Admin, dismissed: bool = False, page: PageNumber = 1) -> Response:
    found = visit.bot.insights.decided(_LISTED + 1, (page - 1) * _LISTED, only_dismissed=dismissed)
    return visit.show("decided", found=found[:_LISTED], has_more=len(found) > _LISTED, page=page, dismissed=dismissed)


def _ticked(only: list[str]) -> list[str]:
    """Refuse an empty choice of messages, which the workflow would take to mean all of them."""
    if not only:
        raise InvalidInput("Tick at least one message.")
    return only


def _chosen(faq: str) -> str:
    if not faq.strip():
        raise InvalidInput("Choose the FAQ to add these messages to.")
    return faq.strip()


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
        x, y = (median(found.points[landmark.rows, axis]) for axis in (0, 1))
        marks.append(Mark(x, y, landmark.title, colour, kind, href))
        for row in landmark.rows:
            groups[row] = colour
    return scatter(found.points, groups, found.texts, marks, "Map of messages") if found.texts else None


@pages.get("/tree")
def tree(visit: Admin, id: int) -> Response:
    found = visit.bot.insights.tree(id)
    figure = dendrogram(found.linkage, found.texts, found.halves_at, "Tree of this proposal's messages")
    return visit.show("tree", proposal=visit.bot.proposals.get(id), figure=figure)
