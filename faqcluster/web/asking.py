"""Asking over HTTP: the API for a chatbot, then the page on which an admin chats with the bot."""

import asyncio
import json
from time import perf_counter
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BeforeValidator, Discriminator, Field, StrictBool, StrictInt, Tag, WithJsonSchema

from faqcluster import limits
from faqcluster.bot import FaqBot
from faqcluster.errors import TooLarge
from faqcluster.records import UNSAID, Message
from faqcluster.results import Reply
from faqcluster.web.dependencies import Admin, Done, Exact, Text, Texts, typed_tags

api = APIRouter(prefix="/api", tags=["Asking"])
pages = APIRouter(include_in_schema=False)

_CHAT_MESSAGES = 30

Name = StrictInt | str
"""Many chat platforms number their users and messages."""


def _text(name: Name | None) -> str | None:
    return None if name is None else str(name)


TagValue = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value),
    WithJsonSchema({"type": ["string", "number", "boolean"]}),
]


class Question(Exact):
    text: str = Field(examples=["Where is my order?"])
    sender: Name | None = Field(None, description="Who sent it. Only a keyed hash is stored.")
    tags: dict[str, TagValue] | None = Field(None, description="They bring scoped FAQs into play.")
    id: Name | None = Field(None, description="The caller's own id. With one, a redelivery is stored once.")
    source: str = Field("live", description="Where `id` is from.")
    store: StrictBool = Field(True, description="With false, the message is routed and nothing is stored.")
    handled: StrictBool = Field(False, description="Your bot dealt with it itself, so nothing is learnt from it.")

    def message(self) -> Message:
        return Message(self.text, _text(self.sender), self.tags or {}, _text(self.id), self.source, None, self.handled)


def _one_or_many(body: object) -> str:
    """Tell a message from a list of them. The list's length is checked here, before any item is validated."""
    if not isinstance(body, list):
        return "one"
    if len(body) > limits.BATCH_MESSAGES:
        raise TooLarge(f"A request may have {limits.BATCH_MESSAGES:,} messages, and this has {len(body):,}.")
    return "many"


Questions = Annotated[
    Annotated[Question, Tag("one")] | Annotated[list[Question], Tag("many")], Discriminator(_one_or_many)
]


class Feedback(Exact):
    message_id: str
    helpful: StrictBool | None = None
    chose: str | None = Field(None, description="In place of `helpful`: a candidate's key, or null for none of them.")
    sender: Name | None = Field(None, description="With it, feedback counts only on that sender's own message.")


class Choice(Exact):
    message_id: str
    position: StrictInt | None = Field(description="Of the choice, counted from 0; null for none of them.")
    sender: Name | None = None


class RepliedByAgent(Exact):
    message_id: str
    text: str = Field(description="What a person replied. It is redacted like a message.")


class Rejection(Exact):
    message_id: str
    sender: Name | None = None


@api.post("/ask", response_model=Reply | list[Reply])
async def ask(request: Request, body: Annotated[Questions, Body()]) -> Response:
    """Route and store a message, or a list of them."""
    started, state = perf_counter(), request.app.state
    if isinstance(body, Question) and body.store:
        replies = [await asyncio.wrap_future(state.bot.submit(body.message()))]
    else:
        replies = await asyncio.to_thread(_ask_all, state.bot, body if isinstance(body, list) else [body])
    content = [reply.to_dict() for reply in replies] if isinstance(body, list) else replies[0].to_dict()
    state.metrics.observe(replies, perf_counter() - started)
    return Response(json.dumps(content), media_type="application/json")


def _ask_all(bot: FaqBot, questions: list[Question]) -> list[Reply]:
    """Reply to each, in order. Those to store are asked last, so that a refusal leaves nothing stored."""
    replies = {
        store: iter(bot.ask_many(messages, store=store))
        for store in (False, True)
        if (messages := [question.message() for question in questions if question.store is store])
    }
    return [next(replies[question.store]) for question in questions]


@api.post("/feedback")
def feedback(request: Request, body: Feedback) -> Done:
    """Record whether a reply helped, or which candidate was chosen. No FAQ changes."""
    has_chosen = body.chose is not None or ("chose" in body.model_fields_set and body.helpful is None)
    chose = body.chose if has_chosen else UNSAID
    request.app.state.bot.feedback(body.message_id, body.helpful, chose=chose, sender=_text(body.sender))
    return Done()


@api.post("/choose")
def choose(request: Request, body: Choice) -> Reply:
    """Answer a click on a clarification's candidate, or on a follow-up. It must have been offered to this sender."""
    return request.app.state.bot.choose(body.message_id, body.position, sender=_text(body.sender))


@api.post("/agent-reply")
def agent_reply(request: Request, body: RepliedByAgent) -> Done:
    """Keep what a person replied to a message. Proposals draw their draft answers from these."""
    request.app.state.bot.agent_reply(body.message_id, body.text)
    return Done()


@api.post("/reject")
def reject(request: Request, body: Rejection) -> Reply:
    """Record a thumbs-down on an answer, and reply to it with the other candidates or a hand-over."""
    return request.app.state.bot.reject(body.message_id, sender=_text(body.sender))


@pages.get("/try")
def try_(visit: Admin) -> Response:
    return visit.show("try", tags="", transcript=[], explanation=None)


@pages.post("/try")
def chat(visit: Admin, said: Texts, text: Text = "", tags: Text = "") -> Response:
    """The server keeps nothing: the form brings the earlier messages along, and they are said again."""
    conversation = visit.bot.chat(tags=typed_tags(tags))
    transcript = [(earlier, conversation.say(earlier)) for earlier in said[-_CHAT_MESSAGES:]]
    explanation = conversation.explain(text)
    return visit.show("try", tags=tags, transcript=[*transcript, (text, explanation.reply)], explanation=explanation)
