"""Users' messages among Rasa's events, and whether the bot handled each. Events come from a dump or a database."""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from faqcluster.formats.documents import as_dict, as_list
from faqcluster.records import LogTurn, Message, RasaEvent, Written

_TURN_SECONDS = 300
"""Rasa waits this long for an action. A turn that is still open after that will get no more events."""
_PAYLOAD = re.compile(r"/[\w./-]+(@[\d.]+)?\s*(\{.*\}|\(.*\))?", re.DOTALL)
_UNKNOWN_INTENT = re.compile(r"fallback|out.?of.?scope|^oos$", re.I)
_FALLBACK_STEP = re.compile(
    r"fallback|out.?of.?scope|rephrase|^(action_faq|utter_default|action_default_ask_affirmation)$"
    r"|^pattern_(search|cannot_handle|internal_error)$",
    re.I,
)
"""Names of the actions and of Rasa Pro's flows that run when a bot has no answer of its own."""
_UNANSWERED_COMMANDS = {"cannot handle", "knowledge", "error"}


@dataclass(slots=True)
class _Exchange:
    """A user's message, and what the bot did until it listened again."""

    said: RasaEvent
    steps: list[str] = field(default_factory=list)
    fell_back: bool = False
    filled_form: bool = False
    left_form: bool = False
    ended: bool = False

    def follow(self, event: dict[str, Any]) -> None:
        kind, name = event.get("event"), event.get("name")
        if kind == "flow_started":
            self.steps.append(str(event.get("flow_id")))
        elif kind == "action" and name != "action_listen":
            self.steps.append(str(name))
            # RulePolicy is sure of its rules, so all that it predicts with less confidence is its fallback.
            is_unsure = isinstance(confidence := event.get("confidence"), float) and 0 < confidence < 1
            self.fell_back |= is_unsure and str(event.get("policy")).endswith("RulePolicy")
        elif kind in ("action", "user", "session_started", "restart"):
            self.ended = True
        elif kind == "rewind":  # a fallback takes the message back, so that it does not steer the conversation
            self.fell_back |= "action_back" not in self.steps
        elif kind == "action_execution_rejected":
            self.left_form = True
        elif kind == "slot" and name == "requested_slot" and len(self.steps) == 1:
            self.filled_form = not self.left_form

    def is_over(self, now: float) -> bool:
        return self.ended or now - _seconds(self.said.data) > _TURN_SECONDS

    def was_handled(self) -> bool:
        """Return whether Rasa handled the message. A form's value counts, though its intent is often nlu_fallback."""
        answered = not self.fell_back and not any(map(_FALLBACK_STEP.search, self.steps))
        return self.filled_form or (answered and _was_understood(as_dict(self.said.data.get("parse_data"))))

    def turn(self) -> LogTurn:
        number, sender, data = self.said
        seconds, own_id = _seconds(data), str(data.get("message_id") or "")
        sent_at = datetime.fromtimestamp(seconds, UTC) if 0 < seconds < time.time() + 86_400 else None
        # Release 0.1.0 went by an event's number, which a new tracker store uses again, and read dumps as tables.
        ids = (own_id,) if own_id else (f"at-{seconds or number}", f"event-{number}")
        message = Message(data["text"], sender, {}, ids[0], "rasa", sent_at, self.was_handled())
        as_a_row = Written(own_id or None, sender, data["text"], sent_at)
        return LogTurn(message, data["event"] == "agent", sender or "", ids=ids, written=(as_a_row,))


def are_rasa_events(first_records: Iterable[dict[str, Any]]) -> bool:
    return any(r.get("event") == "action" or (r.get("event") == "user" and "parse_data" in r) for r in first_records)


def read_turns(events: Iterable[RasaEvent], *, growing: bool) -> Iterator[tuple[LogTurn, RasaEvent | None]]:
    """Stream what users and agents wrote, each with the event to resume after once it is stored.

    If the events are `growing`, a message that the bot is still dealing with is left for the next time. Those after it
    have no event to resume after, and come twice.
    """
    waiting: deque[_Exchange] = deque()
    latest: dict[str | None, _Exchange] = {}
    for event in events:
        if (exchange := latest.get(event.sender)) and not exchange.ended:
            exchange.follow(event.data)
        if _is_typed(event.data):
            waiting.append(_Exchange(event, ended=event.data["event"] == "agent"))
            latest[event.sender] = waiting[-1]
        while waiting and waiting[0].is_over(min(_seconds(event.data), time.time())):
            exchange = waiting.popleft()
            if latest.get(exchange.said.sender) is exchange:
                del latest[exchange.said.sender]
            yield exchange.turn(), exchange.said

    is_held_up = False
    for exchange in waiting:
        if growing and not exchange.is_over(time.time()):
            is_held_up = True
        else:
            yield exchange.turn(), None if is_held_up else exchange.said


def _was_understood(parsed: dict[str, Any]) -> bool:
    """Rasa Pro's LLM pipeline gives commands and no intent. Where both systems coexist, two commands only route."""
    commands = {
        str(command.get("command"))
        for command in map(as_dict, as_list(parsed.get("commands")))
        if command.get("command") != "noop" and command.get("name") != "route_session_to_calm"
    }
    if commands:
        return commands.isdisjoint(_UNANSWERED_COMMANDS)
    intent = as_dict(parsed.get("intent")).get("name")
    return bool(intent) and not _UNKNOWN_INTENT.search(str(intent))


def _is_typed(event: dict[str, Any]) -> bool:
    """Buttons, reminders and triggers are recorded as user events too."""
    text = event.get("text")
    if event.get("event") not in ("user", "agent") or not isinstance(text, str) or not text.strip():
        return False
    return not _PAYLOAD.fullmatch(text.strip()) and not as_dict(event.get("metadata")).get("is_external")


def _seconds(event: dict[str, Any]) -> float:
    try:
        return float(event.get("timestamp") or 0)
    except (TypeError, ValueError, OverflowError):
        return 0
