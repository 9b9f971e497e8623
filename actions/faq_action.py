"""`action_faq`: answer from faqcluster's FAQs, ask back with buttons, or hand over.

This file needs only rasa-sdk and Python 3.10, so it can be copied into any bot's `actions` folder. With FAQCLUSTER_URL
and FAQCLUSTER_KEY it asks a faqcluster server. Otherwise it runs faqcluster in this process.
"""

from __future__ import annotations

import asyncio
import atexit
import json
import logging
import os
import re
import ssl
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from rasa_sdk import Action, Tracker
from rasa_sdk.events import SlotSet
from rasa_sdk.executor import CollectingDispatcher

log = logging.getLogger("faqcluster.rasa")

REPLY_TIMEOUT = 10.0
"""Seconds that a customer waits before being handed over."""
STARTUP_TIMEOUT = 20.0
"""Seconds that a worker waits for the model as it starts. The action server gives up on a worker after 30."""

DEFAULT_TEXTS = {
    "utter_faq_clarify": "Did you mean one of these?",
    "utter_faq_handoff": "Sorry, I can't answer that. Let me pass you to a person.",
    "utter_faq_thanks": "Thanks for letting me know.",
    "utter_faq_button_none": "None of these",
    "utter_faq_button_yes": "Yes",
    "utter_faq_button_no": "No",
}
"""A response of the same name in the bot's domain replaces each of these."""

# A token is a message's id and what was clicked. The whole payload fits Telegram's limit of 64 bytes.
_CLICK = re.compile(r'/faq_choice\s*\{\s*"faq"\s*:\s*"([0-9a-f]{24})\.([0-9]|none|yes|no)"\s*\}')
_PAYLOAD = re.compile(r"/faq_choice.*|/[\w./-]+(@[\d.]+)?\s*([{(].*)?|EXTERNAL: \S+", re.DOTALL)

Json = dict[str, Any]


class ActionFaq(Action):
    def __init__(self) -> None:
        self._client = _LazyClient()

    def name(self) -> str:
        return "action_faq"

    async def run(self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any) -> list[Json]:
        responder = _Responder(dispatcher, (domain or {}).get("responses") or {})
        try:
            outcome = await asyncio.wait_for(self._respond(tracker, responder), REPLY_TIMEOUT)
        except Exception as error:  # Rasa sends the customer nothing at all when an action fails
            log.error("Handed over after a failure. %s", _cause(error))
            outcome = responder.hand_over()
        return [SlotSet("faq_outcome", outcome)]

    async def _respond(self, tracker: Tracker, responder: _Responder) -> str:
        faqs, sender = await self._client.faqs(), str(tracker.sender_id)
        text = tracker.latest_message.get("text") or ""
        if not _PAYLOAD.fullmatch(text.strip()):
            slots = ((name, tracker.slots.get(name)) for name in faqs.tag_slots)
            tags = {name: str(value) for name, value in slots if value not in (None, "")}
            return responder.reply(await faqs.ask(text, sender, tags, tracker.latest_message.get("message_id")))

        if not (click := _CLICK.fullmatch(text.strip())):
            raise _ActionError("The message is a payload, but not that of a button of this action.")
        message_id, clicked = click.groups()
        if clicked in ("yes", "no"):
            await faqs.feedback(message_id, clicked == "yes", sender)
            return responder.thank() if clicked == "yes" else responder.hand_over()
        return responder.reply(await faqs.choose(message_id, None if clicked == "none" else int(clicked), sender))


class _Responder:
    """Turns replies into Rasa messages, with the domain's responses where it has them. Methods return the outcome."""

    def __init__(self, dispatcher: CollectingDispatcher, responses: Json) -> None:
        self._dispatcher, self._responses = dispatcher, responses

    def reply(self, reply: Json) -> str:
        if reply["outcome"] == "answer":
            return self._answer(reply)
        if reply["outcome"] == "clarify":
            return self._clarify(reply)
        return self.hand_over()

    def hand_over(self) -> str:
        self._say("utter_faq_handoff")
        return "handoff"

    def thank(self) -> str:
        self._say("utter_faq_thanks")
        return "answer"

    def _answer(self, reply: Json) -> str:
        if reply["answer"]:
            self._dispatcher.utter_message(text=reply["answer"])
        else:
            self._say(self._own_response(reply["faq"]))
        if "utter_faq_feedback" in self._responses:
            self._say("utter_faq_feedback", [self._button(reply, "yes"), self._button(reply, "no")])
        return "answer"

    def _clarify(self, reply: Json) -> str:
        choices = [self._button(reply, str(n), each["question"]) for n, each in enumerate(reply["candidates"])]
        self._say("utter_faq_clarify", [*choices, self._button(reply, "none")])
        return "clarify"

    def _own_response(self, key: str) -> str:
        name = key.removeprefix("utter_")
        for response in (f"utter_{name}", f"utter_faq/{name}"):
            if response in self._responses:
                return response
        under_other_intents = [response for response in self._responses if response.endswith(f"/{name}")]
        if len(under_other_intents) != 1:
            raise _ActionError(
                f"The FAQ '{key}' has no answer. Give it one, or give the bot the response utter_{name}."
            )
        return under_other_intents[0]

    def _say(self, response: str, buttons: list[Json] | None = None) -> None:
        if response in self._responses:
            self._dispatcher.utter_message(response=response, buttons=buttons)
        else:
            self._dispatcher.utter_message(text=DEFAULT_TEXTS[response], buttons=buttons)

    def _button(self, reply: Json, choice: str, title: str | None = None) -> Json:
        if not title:
            name = f"utter_faq_button_{choice}"
            title = (self._responses.get(name) or [{}])[0].get("text") or DEFAULT_TEXTS[name]
        return {"title": title, "payload": f'/faq_choice{{"faq":"{reply["message_id"]}.{choice}"}}'}


class _LazyClient:
    """Opens the FAQs as the action server starts and, while that fails, again for each message."""

    def __init__(self, timeout: float | None = None) -> None:
        self._faqs: _LocalClient | _HttpClient | None = None
        self._opening = self._start_opening()
        self._opening.join(timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        """Actions are pickled into worker processes. Each opens its own, with the model that is downloaded by now."""
        return _LazyClient, (STARTUP_TIMEOUT,)

    async def faqs(self) -> _LocalClient | _HttpClient:
        if not self._faqs:
            if not self._opening.is_alive():
                self._opening = self._start_opening()
            while self._opening.is_alive():
                await asyncio.sleep(0.02)
        if not self._faqs:
            raise _ActionError("The FAQs are not open.")
        return self._faqs

    def _start_opening(self) -> threading.Thread:
        thread = threading.Thread(target=self._open, name="faqcluster opening", daemon=True)
        thread.start()
        return thread

    def _open(self) -> None:
        try:
            url, key, tag_slots = _settings()
            self._faqs = _HttpClient(url, key, tag_slots) if url else _LocalClient(tag_slots)
        except Exception as error:  # the bot's other actions must still be served
            log.error("action_faq hands every message over until this is put right. %s", _cause(error))


def _settings() -> tuple[str | None, str, list[str]]:
    """`url`, `key` and `tag_slots`. Where faqcluster is not installed, they come from the environment alone."""
    try:
        from faqcluster.settings import load_settings
    except ImportError:
        url, key, slots = (os.environ.get(f"FAQCLUSTER_{name}", "") for name in ("URL", "KEY", "TAG_SLOTS"))
        if not url:
            raise _ActionError("faqcluster is not installed here. Set FAQCLUSTER_URL and FAQCLUSTER_KEY.") from None
        return url, key, slots.replace(",", " ").split()
    settings = load_settings()
    return settings.url, settings.key.get_secret_value() if settings.key else "", settings.tag_slots


class _LocalClient:
    """Runs faqcluster in this process."""

    def __init__(self, tag_slots: list[str]) -> None:
        from faqcluster import FaqBot, Message

        self.tag_slots, self._message = tag_slots, partial(Message, source="rasa")
        self._bot = FaqBot(create=False)
        try:
            self._bot.warm_up()
        except Exception:
            self._bot.close()
            raise
        atexit.register(self._bot.close)

    async def ask(self, text: str, sender: str, tags: dict[str, str], id: str | None) -> Json:
        return (await asyncio.wrap_future(self._bot.submit(self._message(text, sender, tags, id)))).to_dict()

    async def choose(self, message_id: str, position: int | None, sender: str) -> Json:
        return (await asyncio.to_thread(self._bot.choose, message_id, position, sender=sender)).to_dict()

    async def feedback(self, message_id: str, helpful: bool, sender: str) -> None:
        await asyncio.to_thread(self._bot.feedback, message_id, helpful, sender=sender)


class _HttpClient:
    """Asks a faqcluster server."""

    def __init__(self, url: str, key: str, tag_slots: list[str]) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise _ActionError("FAQCLUSTER_URL is not a server's address. Write it as http://host:port")
        if not key:
            raise _ActionError("FAQCLUSTER_KEY is not set. Make a key with: faqcluster keys create --role ask")
        self.tag_slots, self._host, self._prefix = tag_slots, parts.netloc, parts.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}
        secure = parts.scheme == "https"
        self._connect = partial(HTTPSConnection, context=ssl.create_default_context()) if secure else HTTPConnection
        self._threads = ThreadPoolExecutor(32)  # its own, so that a stalled server holds up no other action
        self._post("ask", [])  # an empty batch stores nothing, and shows a wrong address or key before a customer does

    async def ask(self, text: str, sender: str, tags: dict[str, str], id: str | None) -> Json:
        return await self._call("ask", text=text, sender=sender, tags=tags, id=id, source="rasa")

    async def choose(self, message_id: str, position: int | None, sender: str) -> Json:
        return await self._call("choose", message_id=message_id, position=position, sender=sender)

    async def feedback(self, message_id: str, helpful: bool, sender: str) -> None:
        await self._call("feedback", message_id=message_id, helpful=helpful, sender=sender)

    async def _call(self, operation: str, **body: Any) -> Json:
        return await asyncio.wrap_future(self._threads.submit(self._post, operation, body))

    def _post(self, operation: str, body: Any) -> Any:
        connection = self._connect(self._host, timeout=REPLY_TIMEOUT)
        try:
            connection.request("POST", f"{self._prefix}/api/{operation}", json.dumps(body).encode(), self._headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise _ActionError(f"No reply from {self._host}: {cause}. Is `faqcluster serve` running there?") from None
        finally:
            connection.close()
        if not response.getheader("Content-Type", "").startswith("application/json"):
            raise _ActionError(f"{self._host} answered {response.status}, and not as faqcluster. Check FAQCLUSTER_URL.")
        if response.status != 200:
            raise _ActionError(f"{self._host} answered {response.status}. {json.loads(content).get('error', '')}")
        return json.loads(content)


class _ActionError(Exception):
    """An error whose message names its cause and fix, and holds no customer's text."""


def _cause(error: Exception) -> str:
    """Only our own errors are known to quote no message and no key. Of others, the log gets the type and the place."""
    if isinstance(error, _ActionError) or type(error).__module__ == "faqcluster.errors":
        return str(error)
    if isinstance(error, asyncio.TimeoutError):
        return f"There was no reply within {REPLY_TIMEOUT:g} seconds."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.filename}, line {place.lineno}."
