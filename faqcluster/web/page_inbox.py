"""The inbox: proposals, and the decisions on them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from faqcluster.errors import FaqClusterError, InvalidInput
from faqcluster.store.proposals import EXAMPLES
from faqcluster.text.plurals import counted
from faqcluster.web.rendering import for_admins
from faqcluster.web.visits import Admin, Number, PageNumber, Text, Texts, typed_tags

router = APIRouter(include_in_schema=False)

_LISTED = 50
_UNUSED_KEY = "(a new FAQ)"

Mode = Annotated[Literal["new", "add", "merge"], Form()]


@router.get("/")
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


@router.post("/preview")
def preview(
    visit: Admin, id: Number, only: Texts, mode: Mode = "new", question: Text = "", faq: Text = "", tags: Text = ""
) -> Response:
    """It follows the admin's typing, so what is not right yet is a remark and no error."""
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
        return visit.show("preview", target=target, preview=None, remark=for_admins(str(error)))
    return visit.show("preview", target=target, preview=found)


@router.post("/decide")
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


@router.post("/dismiss")
def dismiss(visit: Admin, id: Number, following: Number = 0, page: Number = 1) -> Response:
    visit.bot.proposals.dismiss(id, by=visit.admin)
    return visit.done("Dismissed. That topic will not be proposed again.", undo=id, id=following, page=page)


@router.post("/split")
def split(visit: Admin, id: Number, page: Number = 1) -> Response:
    _, other = visit.bot.proposals.split(id, by=visit.admin)
    notice = (
        f"Split in two. This is the larger half; the other, with {counted(other.size, 'message')}, is in the inbox."
    )
    return visit.done(notice, id=id, page=page)


@router.post("/undo")
def undo(visit: Admin, id: Number) -> Response:
    visit.bot.proposals.undo(id, by=visit.admin)
    return visit.done("Undone. The proposal is open again.", id=id)


@router.get("/decided")
def decided(visit: Admin, dismissed: bool = False, page: PageNumber = 1) -> Response:
    found = visit.bot.insights.decided(_LISTED + 1, (page - 1) * _LISTED, only_dismissed=dismissed)
    return visit.show("decided", found=found[:_LISTED], has_more=len(found) > _LISTED, page=page, dismissed=dismissed)


def _ticked(only: list[str]) -> list[str]:
    """To the workflow, no choice means all."""
    if not only:
        raise InvalidInput("Tick at least one message.")
    return only


def _chosen(faq: str) -> str:
    if not faq.strip():
        raise InvalidInput("Choose the FAQ to add these messages to.")
    return faq.strip()
