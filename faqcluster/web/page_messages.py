"""Stored messages: searching, correcting, and the spot check."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BeforeValidator

from faqcluster.errors import InvalidInput
from faqcluster.text.plurals import counted
from faqcluster.web.visits import Admin, Flag, Text, Texts

router = APIRouter(include_in_schema=False)

Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]


@router.get("/messages")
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


@router.post("/correct")
def correct(visit: Admin, id: Text, faq: Text = "", never: Flag = False) -> Response:
    if not never and not faq.strip():
        raise InvalidInput("Choose the FAQ that should answer it.")
    visit.bot.messages.correct(id, None if never else faq.strip(), by=visit.admin)
    return visit.done("Learnt: no FAQ answers this." if never else f"Learnt: {faq} answers this.", "messages")


@router.get("/spot-check")
def spot_check(visit: Admin) -> Response:
    return visit.show("spot_check", sample=visit.bot.quality.spot_check(), rate=visit.bot.quality.wrong_rate())


@router.post("/spot-check")
def mark(visit: Admin, id: Texts, faq: Texts) -> Response:
    form = visit.request.state.form
    verdicts = [(each, key, form[each] == "right") for each, key in zip(id, faq, strict=False) if each in form]
    if not verdicts:
        raise InvalidInput("Mark at least one message right or wrong.")
    visit.bot.quality.mark(verdicts)
    return visit.done(f"Saved {counted(len(verdicts), 'mark')}. Here is a new sample.", "spot-check")
