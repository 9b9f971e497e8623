"""The bot's own phrases and those that always hand over: the API, then the page."""

from fastapi import APIRouter, Response
from pydantic import Field

from faqcluster.errors import InvalidInput
from faqcluster.web.dependencies import Admin, Bot, Done, Exact, Flag, Text, Texts, typed_lines, typed_tags
from faqcluster.workflows.admin.phrases import Phrase

api = APIRouter(prefix="/api", tags=["Phrases"])
pages = APIRouter(include_in_schema=False)


class PhraseText(Exact):
    text: str | None = Field(description="Empty turns that kind of small talk off; null takes the rewording back.")
    tags: dict[str, str] = Field({}, description="It is said to messages that have each of these.")


class HandOverEdit(Exact):
    add: list[str] = Field([])
    remove: list[str] = Field([])


@api.get("/phrases")
def list_phrases(bot: Bot) -> list[Phrase]:
    return bot.phrases.list()


@api.put("/phrases/{name}")
def set_phrase(bot: Bot, name: str, body: PhraseText) -> Done:
    if body.text is None:
        bot.phrases.reset(name, tags=body.tags)
    else:
        bot.phrases.set(name, body.text, tags=body.tags)
    return Done()


@api.get("/hand-over-phrases")
def list_hand_over_phrases(bot: Bot) -> list[str]:
    return bot.phrases.hand_over_phrases()


@api.patch("/hand-over-phrases")
def edit_hand_over_phrases(bot: Bot, body: HandOverEdit) -> list[str]:
    """A message with one of these is handed over, whatever else it asks."""
    return bot.phrases.edit_hand_over_phrases(add=body.add, remove=body.remove)


@pages.get("/phrases")
def phrases(visit: Admin) -> Response:
    return visit.show("phrases", phrases=visit.bot.phrases.list(), triggers=visit.bot.phrases.hand_over_phrases())


@pages.post("/phrases")
def reword(visit: Admin, name: Text, text: Text = "", tags: Text = "", reset: Flag = False) -> Response:
    if reset:
        visit.bot.phrases.reset(name, tags=typed_tags(tags))
        return visit.done("Your wording is taken back.", "phrases")
    visit.bot.phrases.set(name, text, tags=typed_tags(tags))
    return visit.done("Saved." if text.strip() else "The bot no longer replies to that small talk.", "phrases")


@pages.post("/hand-over-phrases")
def edit_triggers(visit: Admin, remove: Texts, more: Text = "") -> Response:
    if not remove and not more.strip():
        raise InvalidInput("Write a phrase to add, or tick one to remove.")
    visit.bot.phrases.edit_hand_over_phrases(add=typed_lines(more), remove=remove)
    return visit.done("Saved.", "phrases")
