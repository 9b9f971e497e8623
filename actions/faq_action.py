"""`action_faq`: answer from faqcluster's FAQs, ask back with buttons, or hand over.

This file needs only rasa-sdk and Python 3.8, so it can be copied into any bot's `actions` folder. With FAQCLUSTER_URL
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
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Dict, NamedTuple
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
    "utter_faq_handoff": "Sorry, I can't answer that. Let me pass you to a person.",
    "utter_faq_thanks": "Thanks for letting me know.",
    "utter_faq_button_yes": "Yes",
    "utter_faq_button_no": "No",
}
"""What is said without a reply from faqcluster. A response of the same name in the bot's domain replaces each."""

# A token is a reply's id and what was clicked. The whole payload fits Telegram's limit of 64 bytes.
_CLICK = re.compile(r'/faq_choice\s*\{\s*"faq"\s*:\s*"([0-9a-f]{24}(?:-[0-9]+)?)\.([0-9]{1,3}|none|yes|no)"\s*\}')
_COMMAND = re.compile(r"/(start|help)(@\w+)?( [\w-]+)?")
_PAYLOAD = re.compile(r"/faq_choice.*|/[\w./-]+(@[\d.]+)?\s*([{(].*)?|EXTERNAL: \S+", re.DOTALL)
_LISTED_CHARS = 300

Json = Dict[str, Any]


class _Layout(NamedTuple):
    """What one message of a channel can hold."""

    buttons: int = sys.maxsize
    title_chars: int = sys.maxsize
    text_chars: int = sys.maxsize


_TEXT_ONLY = _Layout(buttons=0, text_chars=1600)
_LAYOUTS = {
    "facebook": _Layout(buttons=10, title_chars=20, text_chars=640),
    "slack": _Layout(buttons=5, title_chars=75, text_chars=3000),
    "telegram": _Layout(buttons=100, title_chars=64, text_chars=4096),
    **dict.fromkeys(["twilio", "twilio_voice", "webexteams", "botframework"], _TEXT_ONLY),
}
"""Rasa passes buttons to Bot Framework without the fields that make them work, so that gets a list too."""
_MESSENGER_BUTTONS = 3
"""Messenger takes more choices than this only as quick replies."""


class _Options(NamedTuple):
    tag_slots: list[str]
    text_channels: list[str]


class ActionFaq(Action):
    def __init__(self) -> None:
        self._client = _LazyClient()

    def name(self) -> str:
        return "action_faq"

    async def run(self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any) -> list[Json]:
        responder = _Responder(dispatcher, (domain or {}).get("responses") or {}, tracker.get_latest_input_channel())
        try:
            outcome = await asyncio.wait_for(self._respond(tracker, responder), REPLY_TIMEOUT)
        except Exception as error:  # Rasa sends the customer nothing at all when an action fails
            log.error("Handed over after a failure. %s", _cause(error))
            outcome = responder.hand_over()
        return [SlotSet("faq_outcome", outcome)]

    async def _respond(self, tracker: Tracker, responder: _Responder) -> str:
        faqs, sender = await self._client.faqs(), str(tracker.sender_id)
        if responder.channel in faqs.options.text_channels:
            responder.layout = _TEXT_ONLY
        text = tracker.latest_message.get("text") or ""
        is_command = bool(_COMMAND.fullmatch(text.strip()))
        if is_command or not _PAYLOAD.fullmatch(text.strip()):
            slots = ((name, tracker.slots.get(name)) for name in faqs.options.tag_slots)
            tags = {name: str(value) for name, value in slots if value not in (None, "")}
            id = tracker.latest_message.get("message_id")
            return responder.reply(await faqs.ask(text, sender, tags, id, store=not is_command))

        if not (click := _CLICK.fullmatch(text.strip())):
            raise _ActionError("The message is a payload, but not that of a button of this action.")
        message_id, clicked = click.groups()
        if clicked == "yes":
            await faqs.praise(message_id, sender)
            return responder.thank()
        if clicked == "no":
            return responder.reply(await faqs.reject(message_id, sender))
        return responder.reply(await faqs.choose(message_id, None if clicked == "none" else int(clicked), sender))


class _Responder:
    """Turns replies into Rasa messages, with the domain's responses where it has them. Methods return the outcome."""

    def __init__(self, dispatcher: CollectingDispatcher, responses: Json, channel: str | None) -> None:
        self._dispatcher, self._responses = dispatcher, responses
        self.channel, self.layout = channel, _LAYOUTS.get(channel or "", _Layout())

    def reply(self, reply: Json) -> str:
        if reply["outcome"] == "answer":
            return self._answer(reply)
        if reply["outcome"] == "clarify":
            return self._clarify(reply)
        return self.hand_over(reply["phrase"])

    def hand_over(self, phrase: str | None = None) -> str:
        self._dispatcher.utter_message(**self._message("utter_faq_handoff", phrase))
        return "handoff"

    def thank(self) -> str:
        self._dispatcher.utter_message(**self._message("utter_faq_thanks"))
        return "answer"

    def _answer(self, reply: Json) -> str:
        *earlier, last = [
            {"text": each["answer"]} if each["answer"] else {"response": self._own_response(each["faq"])}
            for each in (reply, *reply["more"])
        ]
        for message in earlier:
            self._dispatcher.utter_message(**message)
        self._offer(last, self._choices(reply, reply["follow_ups"]))
        is_final = not reply["follow_ups"] and reply["reason"] != "small talk"
        if is_final and "utter_faq_feedback" in self._responses:
            thumbs = [self._button(reply, name, self._title(name)) for name in ("yes", "no")]
            self._offer({"response": "utter_faq_feedback"}, thumbs if self.layout.buttons else [], may_list=False)
        return "answer"

    def _clarify(self, reply: Json) -> str:
        none = self._button(reply, "none", self._title("none", reply["none_of_these"]))
        lead = self._message("utter_faq_clarify", reply["phrase"])
        self._offer(lead, [*self._choices(reply, reply["candidates"]), none])
        return "clarify"

    def _offer(self, message: Json, buttons: list[Json], *, may_list: bool = True) -> None:
        """Send a message with buttons. If the channel cannot show them whole, a numbered list of them comes too."""
        most, title_chars, text_chars = self.layout
        fits = len(buttons) <= most and len(message.get("text", "")) <= text_chars
        if buttons and may_list and not (fits and all(len(button["title"]) <= title_chars for button in buttons)):
            for number, button in enumerate(buttons, 1):
                line = _shortened(f"{number}. {button['title']}", _LISTED_CHARS)
                if len(button["title"]) > title_chars:
                    button["title"] = line
                if "text" in message and len(message["text"]) + len(line) < text_chars:
                    message = {"text": f"{message['text']}\n{line}"}
                else:
                    self._dispatcher.utter_message(**message)
                    message = {"text": line}
        if 0 < len(buttons) <= most:
            field = "quick_replies" if self.channel == "facebook" and len(buttons) > _MESSENGER_BUTTONS else "buttons"
            message[field] = [{**button, "title": _shortened(button["title"], title_chars)} for button in buttons]
            if self.channel == "telegram":
                message["button_type"] = "vertical"
        self._dispatcher.utter_message(**message)

    def _own_response(self, key: str) -> str:
        name = re.sub("^utter_", "", key)
        for response in (f"utter_{name}", f"utter_faq/{name}"):
            if response in self._responses:
                return response
        under_other_intents = [response for response in self._responses if response.endswith(f"/{name}")]
        if len(under_other_intents) != 1:
            raise _ActionError(
                f"The FAQ '{key}' has no answer. Give it one, or give the bot the response utter_{name}."
            )
        return under_other_intents[0]

    def _message(self, response: str, phrase: str | None = None) -> Json:
        return {"response": response} if response in self._responses else {"text": phrase or DEFAULT_TEXTS[response]}

    def _title(self, choice: str, phrase: str | None = None) -> str:
        name = f"utter_faq_button_{choice}"
        return (self._responses.get(name) or [{}])[0].get("text") or phrase or DEFAULT_TEXTS[name]

    def _choices(self, reply: Json, faqs: list[Json]) -> list[Json]:
        return [self._button(reply, str(position), faq["question"]) for position, faq in enumerate(faqs)]

    def _button(self, reply: Json, choice: str, title: str) -> Json:
        token = f"{reply.get('message_id')}.{choice}"
        return {"title": " ".join(title.split()), "payload": f'/faq_choice{{"faq":"{token}"}}'}


def _shortened(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[: chars - 1].rstrip()}…"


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
            url, key, options = _settings()
            self._faqs = _HttpClient(url, key, options) if url else _LocalClient(options)
        except Exception as error:  # the bot's other actions must still be served
            log.error("action_faq hands every message over until this is put right. %s", _cause(error))


def _settings() -> tuple[str | None, str, _Options]:
    """`url`, `key` and the options. Where faqcluster is not installed, they come from the environment alone."""
    try:
        from faqcluster.settings import load_settings
    except ImportError:
        url, key, *lists = (
            os.environ.get(f"FAQCLUSTER_{name.upper()}", "") for name in ("url", "key", *_Options._fields)
        )
        if not url:
            raise _ActionError("faqcluster is not installed here. Set FAQCLUSTER_URL and FAQCLUSTER_KEY.") from None
        return url, key, _Options(*(names.replace(",", " ").split() for names in lists))
    settings = load_settings()
    key = settings.key.get_secret_value() if settings.key else ""
    return settings.url, key, _Options(settings.tag_slots, settings.text_channels)


class _LocalClient:
    """Runs faqcluster in this process."""

    def __init__(self, options: _Options) -> None:
        from faqcluster import FaqBot, Message

        self.options, self._message = options, partial(Message, source="rasa")
        self._bot = FaqBot(create=False)
        try:
            self._bot.warm_up()
        except Exception:
            self._bot.close()
            raise
        atexit.register(self._bot.close)

    async def ask(self, text: str, sender: str, tags: dict[str, str], id: str | None, *, store: bool) -> Json:
        if not store:
            return (await asyncio.to_thread(self._bot.ask, text, tags=tags, store=False)).to_dict()
        return (await asyncio.wrap_future(self._bot.submit(self._message(text, sender, tags, id)))).to_dict()

    async def choose(self, message_id: str, position: int | None, sender: str) -> Json:
        return (await asyncio.to_thread(self._bot.choose, message_id, position, sender=sender)).to_dict()

    async def reject(self, message_id: str, sender: str) -> Json:
        return (await asyncio.to_thread(self._bot.reject, message_id, sender=sender)).to_dict()

    async def praise(self, message_id: str, sender: str) -> None:
        await asyncio.to_thread(self._bot.feedback, message_id, True, sender=sender)


class _HttpClient:
    """Asks a faqcluster server."""

    def __init__(self, url: str, key: str, options: _Options) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise _ActionError("FAQCLUSTER_URL is not a server's address. Write it as http://host:port")
        if not key:
            raise _ActionError("FAQCLUSTER_KEY is not set. Make a key with: faqcluster keys create --role ask")
        self.options, self._host, self._prefix = options, parts.netloc, parts.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}
        secure = parts.scheme == "https"
        self._connect = partial(HTTPSConnection, context=ssl.create_default_context()) if secure else HTTPConnection
        self._threads = ThreadPoolExecutor(32)  # its own, so that a stalled server holds up no other action
        self._post("ask", [])  # an empty batch stores nothing, and shows a wrong address or key before a customer does

    async def ask(self, text: str, sender: str, tags: dict[str, str], id: str | None, *, store: bool) -> Json:
        return await self._call("ask", text=text, sender=sender, tags=tags, id=id, source="rasa", store=store)

    async def choose(self, message_id: str, position: int | None, sender: str) -> Json:
        return await self._call("choose", message_id=message_id, position=position, sender=sender)

    async def reject(self, message_id: str, sender: str) -> Json:
        return await self._call("reject", message_id=message_id, sender=sender)

    async def praise(self, message_id: str, sender: str) -> None:
        await self._call("feedback", message_id=message_id, helpful=True, sender=sender)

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
