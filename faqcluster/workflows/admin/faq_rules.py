"""Rules that hold for every change to an FAQ, whoever makes it."""

from collections.abc import Container, Sequence
from itertools import count
from typing import Any

from faqcluster import limits
from faqcluster.errors import Conflict, InvalidInput, TooLarge
from faqcluster.records import OUT_OF_SCOPE, Progress, Tags, no_progress
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import normalise, storable, words
from faqcluster.workflows.serving.intake import checked_tags, comparable
from faqcluster.workflows.workspace import Workspace


def checked_fields(**given: Any) -> dict[str, Any]:
    """Validate the fields that are not None, and return them as they are stored. A blank answer becomes None."""
    fields = {name: value for name, value in given.items() if value is not None}
    for name, limit in ("question", limits.MESSAGE_CHARS), ("answer", limits.ANSWER_CHARS), ("key", limits.NAME_CHARS):
        if name == "answer" and name in fields and not fields[name].strip():
            fields[name] = None
        elif name in fields:
            fields[name] = _checked_text(name, fields[name], limit)
    if fields.get("key") == OUT_OF_SCOPE:
        raise InvalidInput(f"The key '{OUT_OF_SCOPE}' marks texts that must not be answered. Choose another.")
    if "tags" in fields:
        fields["tags"] = checked_tags(fields["tags"])
    return fields


def _checked_text(name: str, text: str, limit: int) -> str:
    if len(text) > limit:
        raise TooLarge(f"The {name} has {len(text):,} characters, and the limit is {limit:,}.")
    if not normalise(storable(text)):
        raise InvalidInput(f"The {name} is blank.")
    return storable(text).strip()


def check_serves(faq: FaqRow, tags: Tags) -> None:
    """Refuse to learn a message with these tags for an FAQ that would never be given to it."""
    if faq.draft:
        raise Conflict(f"The FAQ '{faq.key}' is a draft, so the bot does not use it. Publish it first.")
    if faq.context_only:
        raise Conflict(f"The FAQ '{faq.key}' is given only as a follow-up to another. Change that first.")
    if lacking := [f"{name}={value}" for name, value in comparable(faq.tags).items() if tags.get(name) != value]:
        raise Conflict(
            f"The FAQ '{faq.key}' serves only messages with the tags {', '.join(lacking)}, which this one lacks. "
            "Choose another FAQ, or change that one's tags."
        )


def new_key(question: str, taken: Container[str]) -> str:
    stem = "_".join(words(normalise(question).replace("'", ""))[:6])[:60] or "faq"
    return next(key for n in count(1) if (key := stem if n == 1 else f"{stem}_{n}") not in taken)


def no_answer_warning(key: str) -> str:
    """What to tell an admin who has cleared an answer."""
    return (
        f"It has no answer now: customers get none, unless your bot has a response for the key '{key}'. "
        "The history has the old one."
    )


def check_new_faq(question: str, answer: str | None, key: str | None) -> None:
    fields = checked_fields(question=question, answer=answer, key=key)
    if not fields.get("answer") and not key:
        raise InvalidInput(
            "A new FAQ needs an answer, or the key of a response that the host bot has.", hint="Give --answer or --key."
        )


def admin_wordings(faq_id: int, texts: Sequence[str]) -> list[Wording]:
    checked = [_checked_text("wording", text, limits.MESSAGE_CHARS) for text in texts]
    return [Wording(faq_id, text, text_id(text), "admin") for text in checked]


def encode_ahead(workspace: Workspace, texts: Sequence[str], progress: Progress = no_progress) -> None:
    """Store the vectors of new wordings first: no lock is held while encoding, and a missing model changes nothing."""
    if forms := [normalise(wording.text) for wording in admin_wordings(0, texts)]:
        workspace.refresher.embedder().vectors(forms, save=True, progress=progress)
