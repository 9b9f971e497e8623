"""Reading an FAQ's history: what each entry changed, and how the FAQ differs from an earlier version.

An FAQ's version is the id of the newest entry of its history. So no two FAQs share a version.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import Connection

from faqcluster.errors import Stale
from faqcluster.formats.cells import tags_text
from faqcluster.records import Change
from faqcluster.store import decisions, faqs
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.plurals import counted

FIELDS = ("question", "answer", "key", "tags", "draft", "context_only", "follow_ups", "removed", "merged_into")
"""The fields that history records. The other columns are bookkeeping."""
ERASED = "[erased]"
"""Stands where a sender's words were."""


@dataclass(slots=True)
class Entry(Decision):
    """One change to one FAQ."""

    changes: list[Change]
    can_undo: bool
    """Whether `bot.faqs.undo` takes it. A decision on a proposal is undone through that proposal."""


def versions(connection: Connection, ids: Collection[int] | None = None) -> dict[int, int]:
    """Return the version of each of these FAQs, or of all, by its id."""
    return decisions.newest_by_faq(connection, ids)


def find(connection: Connection, key: str, version: int | None = None, *, removed: bool = False) -> FaqRow:
    """Load the FAQ with this key. A version finds its own FAQ, even one that was renamed or removed since."""
    if version is not None and (faq := _owner(connection, version)):
        earlier = (entry.detail.get("before", {}).get("key") for entry in decisions.after(connection, faq.id, 0))
        if key == faq.key or key in earlier:
            return faq
    return faqs.get(connection, key, removed=removed)


def _owner(connection: Connection, version: int) -> FaqRow | None:
    entry = decisions.find(connection, version)
    return faqs.by_id(connection, entry.faq_id) if entry and entry.faq_id else None


def as_of(
    connection: Connection,
    faq: FaqRow,
    version: int,
    skip: Collection[int] = (),
) -> tuple[FaqRow, list[Wording]]:
    """Return an FAQ and its wordings as they were at `version`, but for the later entries in `skip`, which stand."""
    later = [entry for entry in decisions.after(connection, faq.id, version) if entry.id not in skip]
    changed = decisions.wordings_of(connection, [entry.id for entry in later])
    wordings = {wording.text_id: wording for wording in faqs.load_wordings(connection, faq.id)}
    for entry in reversed(later):
        faq = replace(faq, **entry.detail.get("before", {}))
        removed, added = changed[entry.id]
        for wording in added:
            wordings.pop(wording.text_id, None)
        wordings.update({wording.text_id: wording for wording in removed})
    return faq, list(wordings.values())


def check_version(connection: Connection, faq: FaqRow, version: int) -> None:
    """Raise `Stale`, with the difference, unless the FAQ is as it was at `version`."""
    [last] = decisions.latest(connection, 1, faq_id=faq.id)
    if version == last.id:
        return
    owner = _owner(connection, version)
    if not owner or owner.id != faq.id:
        raise Stale(f"The FAQ '{faq.key}' is at version {last.id}, and never had version {version}.", [], last.id)
    (was, had), has = as_of(connection, faq, version), faqs.load_wordings(connection, faq.id)
    before = {name: getattr(was, name) for name in FIELDS}
    after = {name: getattr(faq, name) for name in FIELDS}
    if changes := _Describer(connection).changes(before, after, had, has):
        raise Stale(
            f"Nothing was saved: {last.actor} changed the FAQ '{was.key}' at {last.made_at:%Y-%m-%d %H:%M} UTC, "
            "after the version that you saw.",
            changes,
            last.id,
        )


def is_creation(entry: Decision) -> bool:
    return entry.kind in ("add", "approve", "import") and "before" not in entry.detail


def entries(connection: Connection, ids: Collection[int]) -> list[Entry]:
    """Load these entries, oldest first."""
    return described(connection, decisions.by_ids(connection, ids))


def described(connection: Connection, found: Sequence[Decision]) -> list[Entry]:
    """Give decisions their changes. Those of release 0.1.0 have their fields, and only counts of their wordings."""
    changed = decisions.wordings_of(connection, [entry.id for entry in found])
    describer = _Describer(connection)
    result = []
    for entry in found:
        changes = describer.changes(entry.detail.get("before", {}), entry.detail.get("after", {}), *changed[entry.id])
        if duplicate := entry.detail.get("duplicate"):
            changes.insert(0, Change("duplicate", None, describer.key(duplicate)))
        can_undo = bool(changes) and not entry.undone_at and not entry.proposal_id
        result.append(Entry(**asdict(entry), changes=changes, can_undo=can_undo))
    return result


def undo_summary(undoing: Sequence[Entry]) -> str:
    """Say in a sentence what the entries of an undo did."""
    clauses = []
    for entry in undoing:
        done = [f"is {change.new}" for change in entry.changes if change.field == "status"]
        if names := [c.field.replace("_", " ") for c in entry.changes if c.field not in ("status", "wording")]:
            done.append(f"is as before in: {', '.join(names)}")
        for verb, name in ("got back", "added_wordings"), ("lost", "removed_wordings"):
            if count := entry.detail[name]:
                done.append(f"{verb} {counted(count, 'wording' if entry.faq_id else 'text')}")
        clauses.append(f"{entry.faq if entry.faq_id else 'the list'} {' and '.join(done)}")
    return f"Undone: {'; '.join(clauses)}."


class _Describer:
    """Turns stored values into the words that every interface shows."""

    def __init__(self, connection: Connection) -> None:
        self.key = cache(lambda id: faqs.by_id(connection, id).key)

    def changes(
        self, before: Mapping[str, Any], after: Mapping[str, Any], had: Iterable[Wording], has: Iterable[Wording]
    ) -> list[Change]:
        old, new = self._shown(before), self._shown(after)
        if not before:  # a new FAQ's defaults are no news
            new = {name: text for name, text in new.items() if text != "no"}
        found = [Change(name, old.get(name), text) for name, text in new.items() if text != old.get(name)]
        was = dict.fromkeys(wording.text for wording in had)
        now = dict.fromkeys(wording.text for wording in has)
        found += [Change("wording", text, None) for text in was if text not in now]
        return found + [Change("wording", None, text) for text in now if text not in was]

    def _shown(self, values: Mapping[str, Any]) -> dict[str, str | None]:
        shown = {name: self._text(name, values[name]) for name in FIELDS[:-2] if name in values}
        if successor := values.get("merged_into"):
            shown["status"] = f"merged into {self.key(successor)}"
        elif "removed" in values or "merged_into" in values:
            shown["status"] = "removed" if values.get("removed", True) else "in use"
        return shown

    def _text(self, name: str, value: Any) -> str | None:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if name == "follow_ups":
            return ", ".join(map(self.key, value)) or None
        return (tags_text(value) if name == "tags" else value) or None
