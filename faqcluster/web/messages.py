"""Stored messages over HTTP: the API, then the page that searches and corrects them."""

from dataclasses import asdict
from datetime import UTC, date, datetime, time, tzinfo
from typing import Annotated, Any, Literal
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime, BeforeValidator, Field

from faqcluster.web.dependencies import Admin, Bot, By, Done, Exact, Flag, TagFilter, Text, Visit, typed_tags
from faqcluster.workflows.admin.messages import MessagePage

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]


class Correction(Exact):
    faq: str | None = Field(description="The key of the FAQ that should answer it; null for none.")


class Corrected(Done):
    moved_from: list[str] = Field(description="The other FAQs that had this wording until now.")
    obstacle: str | None = Field(description="Why the bot still replies otherwise; null if it has taken effect.")


@api.get("/messages")
def list_messages(
    bot: Bot,
    tags: TagFilter,
    sender: Annotated[str | None, Query(description="By the id that your bot gave them.")] = None,
    search: str | None = None,
    outcome: Literal["answer", "clarify", "handoff", "unanswered"] | None = None,
    faq: str | None = None,
    feedback: Literal["helpful", "unhelpful", "chose", "none"] | None = None,
    since: AwareDatetime | None = None,
    before: AwareDatetime | None = None,
    after: Annotated[str | None, Query(description="The value of `older` from the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> MessagePage:
    """Newest first. Go on until `older` is null: a search can have an empty page before its end."""
    return bot.insights.messages(
        limit,
        after,
        sender=sender,
        tags=tags,
        search=search,
        outcome=outcome,
        faq=faq,
        feedback=feedback,
        since=since,
        before=before,
    )


@api.post("/messages/{id}/correct")
def correct_message(bot: Bot, by: By, id: str, body: Correction) -> Corrected:
    return Corrected(**asdict(bot.messages.correct(id, body.faq, by=by)))


@pages.get("/messages")
def messages(
    visit: Admin,
    search: str = "",
    outcome: Literal["", "answer", "clarify", "handoff", "unanswered"] = "",
    faq: str = "",
    feedback: Literal["", "helpful", "unhelpful", "chose", "none"] = "",
    tags: str = "",
    first: Day = None,
    last: Day = None,
    since: AwareDatetime | None = None,
    before: AwareDatetime | None = None,
    only_questions: bool = False,
    after: str = "",
) -> Response:
    """`first` and `last` are the reader's own days. `since` and `before` are moments, from the Overview's links."""
    zone, key = _readers_zone(visit), faq.strip() and visit.bot.faqs.pick(faq)
    equal: dict[str, Any] = {"search": search, "outcome": outcome, "faq": key, "feedback": feedback}
    if first or last:
        since = before = None
    found = visit.bot.insights.messages(
        after=after,
        since=datetime.combine(first, time.min, zone) if first else since,
        before=datetime.combine(last, time.max, zone) if last else before,
        only_questions=only_questions,
        tags=typed_tags(tags),
        **equal,
    )
    kept = {"since": since and since.isoformat(), "before": before and before.isoformat()}
    kept |= {"only_questions": "1" if only_questions else ""}
    filters = {**equal, **kept, "tags": tags, "first": first, "last": last}
    return visit.show("messages", found=found, filters=filters, kept=kept, after=after, since=since, before=before)


def _readers_zone(visit: Visit) -> tzinfo:
    """Return the time zone in which the pages' script shows times. Without the script they are in UTC."""
    try:
        return ZoneInfo(unquote(visit.request.cookies["faqcluster_zone"]))
    except (KeyError, ValueError, OSError):
        return UTC


@pages.post("/correct")
def correct(visit: Admin, id: Text, faq: Text = "", never: Flag = False) -> Response:
    key = None if never else visit.bot.faqs.pick(faq)
    return visit.done(str(visit.bot.messages.correct(id, key, by=visit.admin)), "messages")
