"""Stored messages over HTTP: the API, then the page that searches and corrects them."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime, BeforeValidator, Field

from faqcluster.errors import InvalidInput
from faqcluster.web.dependencies import Admin, Bot, By, Done, Exact, Flag, Text
from faqcluster.workflows.admin.insights import MessagePage

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]


class Correction(Exact):
    faq: str | None = Field(description="The key of the FAQ that should answer it; null for none.")


@api.get("/messages")
def list_messages(
    bot: Bot,
    search: str | None = None,
    outcome: Literal["answer", "clarify", "handoff"] | None = None,
    faq: str | None = None,
    feedback: Literal["helpful", "unhelpful", "chose", "none"] | None = None,
    since: AwareDatetime | None = None,
    before: AwareDatetime | None = None,
    after: Annotated[str | None, Query(description="The value of `older` from the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> MessagePage:
    """Newest first. Go on until `older` is null: a search can have an empty page before its end."""
    return bot.insights.messages(
        limit, after, search=search, outcome=outcome, faq=faq, feedback=feedback, since=since, before=before
    )


@api.post("/messages/{id}/correct")
def correct_message(bot: Bot, by: By, id: str, body: Correction) -> Done:
    bot.messages.correct(id, body.faq, by=by)
    return Done()


@pages.get("/messages")
def messages(
    visit: Admin,
    search: str = "",
    outcome: Literal["", "answer", "clarify", "handoff"] = "",
    faq: str = "",
    feedback: Literal["", "helpful", "unhelpful", "chose", "none"] = "",
    first: Day = None,
    last: Day = None,
    after: str = "",
) -> Response:
    equal: dict[str, Any] = {"search": search, "outcome": outcome, "faq": faq.strip(), "feedback": feedback}
    since, before = first and datetime.combine(first, time.min, UTC), last and datetime.combine(last, time.max, UTC)
    found = visit.bot.insights.messages(after=after, since=since, before=before, **equal)
    return visit.show("messages", found=found, filters={**equal, "first": first, "last": last}, after=after)


@pages.post("/correct")
def correct(visit: Admin, id: Text, faq: Text = "", never: Flag = False) -> Response:
    if not never and not faq.strip():
        raise InvalidInput("Choose the FAQ that should answer it.")
    visit.bot.messages.correct(id, None if never else faq.strip(), by=visit.admin)
    return visit.done("Learnt: no FAQ answers this." if never else f"Learnt: {faq} answers this.", "messages")
