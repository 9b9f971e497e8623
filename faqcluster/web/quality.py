"""Teaching the bot over HTTP: the API, then the Teach page and the lists of what was learnt."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from faqcluster import limits
from faqcluster.errors import InvalidInput
from faqcluster.results import Rate
from faqcluster.store import examples
from faqcluster.text.plurals import counted
from faqcluster.web.dependencies import Admin, Bot, Done, Exact, Flag, Offset, PageNumber, Text, Texts
from faqcluster.web.rendering import is_from_script
from faqcluster.workflows.admin.teaching import LearntExamples, Lesson, SpotCheck

api = APIRouter(prefix="/api", tags=["Teaching"])
pages = APIRouter(include_in_schema=False)

Count = Annotated[int, Query(ge=1, le=limits.BATCH_MESSAGES)]
_LESSON, _LISTED = 20, 25


class Labels(Exact):
    labels: dict[str, str | None] = Field(description="By message id, the key of its FAQ; null if no FAQ answers it.")


class Labelled(Done):
    obstacles: dict[str, str] = Field(description="By message id, why the bot still replies otherwise than labelled.")


class Mark(Exact):
    id: str
    faq: str = Field(description="The key that the spot check showed with the message.")
    right: bool


class Marks(Exact):
    marks: list[Mark]


class Ids(Exact):
    ids: list[str] = Field(description="Message ids.")


class TakenBack(Exact):
    taken_back: int


@api.get("/teach")
def to_label(bot: Bot, count: Count = _LESSON) -> Lesson:
    """The messages whose label helps most, and the share of last week's messages that the bot would answer now."""
    return bot.quality.lesson(count)


@api.post("/labels")
def label(bot: Bot, body: Labels) -> Labelled:
    """All or nothing. The labels are in force when this answers."""
    return Labelled(obstacles=bot.quality.label(body.labels))


@api.post("/labels/skip")
def skip(bot: Bot, body: Ids) -> Done:
    bot.quality.skip(body.ids)
    return Done()


@api.post("/labels/undo")
def undo_labels(bot: Bot, body: Ids) -> TakenBack:
    """Take back labels, marks and skips."""
    return TakenBack(taken_back=bot.quality.undo(body.ids))


@api.get("/spot-check")
def spot_check(bot: Bot, count: Count = 10) -> list[SpotCheck]:
    """Direct answers drawn at random, as they were given."""
    return bot.quality.spot_check(count)


@api.post("/marks")
def mark(bot: Bot, body: Marks) -> Rate:
    return bot.quality.mark([(each.id, each.faq, each.right) for each in body.marks])


@api.get("/examples")
def list_examples(bot: Bot, faq: str | None = None, limit: Count = 100, offset: Offset = 0) -> LearntExamples:
    """What was learnt for an FAQ or, without one, about messages that no FAQ answers. Newest first."""
    return bot.quality.learnt(faq, limit, offset)


@api.post("/examples/take-back")
def take_back_examples(bot: Bot, body: Ids) -> TakenBack:
    return TakenBack(taken_back=bot.quality.take_back(body.ids))


@pages.get("/teach")
def teach(visit: Admin, checks: bool = False) -> Response:
    """A lesson of checks has as many as it takes to measure the rate."""
    rate = visit.bot.quality.wrong_rate()
    lesson = visit.bot.quality.lesson(max(_LESSON, rate.needed if checks else 0), only_checks=checks)
    return visit.show("teach", lesson=lesson, checks=checks, rate=rate)


@pages.post("/teach")
def judge(
    visit: Admin,
    id: Text,
    verdict: Annotated[Literal["faq", "none", "wrong", "skip", "unskip", "undo"], Form()] = "faq",
    faq: Text = "",
    answered_by: Text = "",
    checks: Flag = False,
) -> Response:
    quality, obstacle = visit.bot.quality, None
    if verdict == "skip":
        quality.skip([id])
    elif verdict == "unskip":
        quality.unskip([id])
    elif verdict == "undo":
        quality.undo([id])
    elif verdict == "wrong":
        obstacle = next(iter(quality.mark([(id, answered_by, False)]).notes), None)
    else:
        obstacle = quality.label({id: faq if verdict == "faq" else None}).get(id)
    if is_from_script(visit.request):
        return JSONResponse({"obstacle": obstacle})
    notice = obstacle or {"skip": "Skipped.", "undo": "Undone."}.get(verdict, "Saved.")
    return visit.done(notice, "teach", checks=checks)


@pages.get("/taught")
def taught(visit: Admin, was: Annotated[float, Query(ge=0, le=1)] = 0, checks: bool = False) -> Response:
    """The end of a lesson. `was` is the share of messages that the bot answered at its start."""
    quality = visit.bot.quality
    found = {"now": quality.answered_share(), "rate": quality.wrong_rate(), "troubled": quality.troubled()}
    return visit.show("taught", was=was, checks=checks, **found)


@pages.get("/learnt")
def learnt(visit: Admin, key: str = "", page: PageNumber = 1) -> Response:
    found = visit.bot.quality.learnt(key or None, _LISTED, (page - 1) * _LISTED)
    has_more = sum(found.counts.values()) > page * _LISTED
    troubled = [each for each in visit.bot.quality.troubled() if each.faq == key]
    return visit.show("learnt", key=key, found=found, page=page, has_more=has_more, troubled=troubled)


@pages.post("/take-back")
def take_back(visit: Admin, id: Texts, key: Text = "", customers: Flag = False) -> Response:
    quality = visit.bot.quality
    if customers:
        all_learnt = quality.learnt(key or None, examples.MOST).examples
        id = [example.id for example in all_learnt if example.kind in examples.CUSTOMER_KINDS]
    elif not id:
        raise InvalidInput("Tick the examples to take back.")
    return visit.done(f"Took back {counted(quality.take_back(id), 'example')}.", "edit" if key else "learnt", key=key)
