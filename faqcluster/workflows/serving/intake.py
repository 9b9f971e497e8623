"""The one way in for messages: checked, redacted and hashed before anything is stored or derived."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from faqcluster import limits
from faqcluster.errors import Conflict, InvalidInput, TooLarge
from faqcluster.records import Message, Tags, is_possible_time
from faqcluster.settings import Settings
from faqcluster.store import state
from faqcluster.store.database import Database
from faqcluster.text.courtesies import without_addressees
from faqcluster.text.emails import own_words
from faqcluster.text.fingerprints import digest, fingerprint, text_id
from faqcluster.text.normalising import normalise, storable
from faqcluster.text.redaction import Redactor

BLANK_ID = text_id("")
"""The text id of a blank text, and of an oversized message."""
_OVERSIZED_KEPT = 500


@dataclass(slots=True)
class Query:
    """A text that is ready to be routed."""

    text: str
    """The text as it was written, with personal data redacted and without the quotations and signature of an e-mail."""
    form: str
    """The normalised text, which is encoded and matched. It is empty if the text is oversized."""
    tags: Tags
    oversized: bool = False


@dataclass(slots=True)
class IncomingMessage:
    """A message that is ready to be routed and stored."""

    query: Query
    id: str
    repeatable: bool
    """Its id comes from its content, so it may be stored already."""
    source: str
    sender: int | None
    sent_at: float | None
    handled: bool


class Intake:
    """Turns what callers send into queries and messages that are safe to route and to store."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._given_key = settings.hash_key and settings.hash_key.get_secret_value()
        self._redact = Redactor(settings.redact)
        self._redact_source = lru_cache(100)(self._redact)

    def query(self, text: str, tags: Tags | None = None) -> Query:
        if not isinstance(text, str):
            raise InvalidInput(f"A message's text must be a string, not {type(text).__name__}.")
        scope = self.tags(tags)
        if len(text) <= limits.EMAIL_CHARS:
            text = own_words(text)
        redacted = self._redact(storable(text[: limits.MESSAGE_CHARS]))
        if len(text) > limits.MESSAGE_CHARS:
            return Query(redacted[:_OVERSIZED_KEPT] + "…", "", scope, oversized=True)
        return Query(redacted, normalise(redacted), scope)

    def tags(self, tags: Tags | None) -> dict[str, str]:
        """Return a message's tags as they are stored: checked, redacted and in lower case."""
        return comparable({self._redact(name): self._redact(value) for name, value in checked_tags(tags).items()})

    def accept(self, message: Message, *, id: str | None = None) -> IncomingMessage:
        """An import gives the `id` to store it by. A time that cannot be right counts as none."""
        _check(message)
        query, sender = self.query(message.text, message.tags), self.sender(message.sender)
        key = self.key  # read at the first message, even one that needs none: at the next, the database may be down
        if id is None and message.id not in (None, ""):
            id = message_id(key, message.source, str(message.id), sender, message.text)
        repeatable, id = id is not None, id or secrets.token_hex(12)
        sent_at = message.sent_at.timestamp() if message.sent_at and is_possible_time(message.sent_at) else None
        source = self._redact_source(storable(message.source))
        return IncomingMessage(query, id, repeatable, source, sender, sent_at, bool(message.handled))

    def agent_reply(self, text: str) -> str:
        """Return an agent's reply as it is stored: redacted, cut to a message's length, and perhaps empty."""
        if not isinstance(text, str):
            raise InvalidInput(f"A reply's text must be a string, not {type(text).__name__}.")
        own = own_words(text[: limits.EMAIL_CHARS])[: limits.MESSAGE_CHARS]
        return self._redact(without_addressees(storable(own)))

    def sender(self, sender: str | None) -> int | None:
        return None if sender in (None, "") else fingerprint(str(sender), self.key)

    @cached_property
    def key(self) -> bytes:
        """The hash key. The first process to need one settles it for the database, since erasure depends on it."""
        with self._db.reading() as connection:
            known = state.read(connection).get("hash_key")
        if not known:
            with self._db.writing() as connection:
                known = state.read(connection).get("hash_key") or self._new_key()
                state.write(connection, hash_key=known)
        key = self._given_key or known.get("key")
        if not key or fingerprint(key) != known["check"]:
            fix = "Unset it." if "key" in known else "Set it to the value that this database was first used with."
            raise Conflict(f"Senders in this database are hashed with another key than the setting 'hash_key'. {fix}")
        return digest(key, 32)

    def _new_key(self) -> dict[str, Any]:
        key = self._given_key or secrets.token_hex(32)
        return {"check": fingerprint(key)} | ({} if self._given_key else {"key": key})


def message_id(key: bytes, source: str, own_id: str, sender: int | None, text: str) -> str:
    """Return the id of a message that its source can deliver again. Stored ids and erasure markers depend on this."""
    return digest(f"{source}\0{own_id}\0{sender}\0{text.strip()}", 12, key).hex()


def _check(message: Message) -> None:
    """Refuse what the database could not store, while it is still the caller's message alone that fails."""
    if message.handled not in (True, False):
        raise InvalidInput(f"A message's 'handled' must be true or false, not {type(message.handled).__name__}.")
    if not isinstance(message.source, str):
        raise InvalidInput(f"A message's 'source' must be a string, not {type(message.source).__name__}.")
    if len(message.source) > limits.NAME_CHARS:
        raise TooLarge(f"A message's source may have {limits.NAME_CHARS} characters. Give it a shorter name.")
    if not isinstance(message.sent_at, datetime | None):
        raise InvalidInput(f"A message's 'sent_at' must be a datetime, not {type(message.sent_at).__name__}.")


def checked_tags(tags: Tags | None) -> dict[str, str]:
    if not tags:
        return {}
    if not isinstance(tags, Mapping):
        raise InvalidInput('Tags must be names with values, such as {"product": "oven"}.')
    checked = {storable(str(name)).strip(): storable(str(value)).strip() for name, value in tags.items()}
    if len(checked) > limits.TAGS or any(len(part) > limits.NAME_CHARS for tag in checked.items() for part in tag):
        raise TooLarge(f"There may be {limits.TAGS} tags, with {limits.NAME_CHARS} characters in each name and value.")
    return checked


def comparable(tags: Tags) -> dict[str, str]:
    """Return tags in lower case, since they match whatever their letter case."""
    return {name.lower(): value.lower() for name, value in tags.items()}


def tags_json(tags: Tags) -> str:
    return json.dumps(tags, sort_keys=True) if tags else "{}"
