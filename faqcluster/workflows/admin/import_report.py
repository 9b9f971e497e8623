"""What the two kinds of import share: the report, and the reading of a record's fields and follow-ups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from faqcluster import limits
from faqcluster.errors import Hinted, InvalidInput, prefixed
from faqcluster.records import OUT_OF_SCOPE, Change, FaqRecord
from faqcluster.store.faqs import FaqRow
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.admin.faq_editor import Editor, checked_fields


@dataclass(slots=True)
class ImportReport:
    """What an import did, or would do in a dry run. The lists hold the keys of FAQs."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    """An admin edited or removed these, and the admin's version was kept."""
    wordings: int = 0
    """How many wordings were added."""
    counter_examples: int = 0
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    removed_wordings: int = 0
    removed_counter_examples: int = 0
    changes: dict[str, list[Change]] = field(default_factory=dict)
    """Each field and wording, old and new, by the FAQ's key. The counter-examples are under "oos"."""

    def summary(self) -> list[str]:
        """Return the counts as sentences."""
        others = {"changed": self.changed, "unchanged": self.unchanged, "removed": self.removed}
        counts = ", ".join(f"{len(keys):,} {what}" for what, keys in others.items())
        lines = [
            f"{counted(len(self.added), 'FAQ')} added, {counts}.",
            f"{counted(self.wordings, 'wording')} added, {self.removed_wordings:,} removed.",
        ]
        if self.counter_examples or self.removed_counter_examples:
            added = counted(self.counter_examples, "counter-example")
            lines.append(f"{added} added, {self.removed_counter_examples:,} removed.")
        return lines

    def conflict(self, faq: FaqRow, cause: str) -> None:
        if faq.key not in self.conflicts[-1:]:
            self.conflicts.append(faq.key)
        self.notes.append(Hinted(f"{cause}, and the admin's version was kept.", "--overwrite takes the file's."))

    def fill_in(self, editor: Editor, named: Iterable[FaqRow]) -> None:
        """Fill in the rest from what the editor recorded. `named` are the FAQs that the files had."""
        added, changed, removed = dict[str, None](), dict[str, None](), dict[str, None]()
        for entry in faq_history.entries(editor.connection, editor.recorded):
            key = entry.faq if entry.faq_id and entry.faq else OUT_OF_SCOPE
            self.changes.setdefault(key, []).extend(entry.changes)
            new, gone = entry.detail["added_wordings"], entry.detail.get("removed_wordings", 0)
            if key == OUT_OF_SCOPE:
                self.counter_examples += new
                self.removed_counter_examples += gone
                continue
            self.wordings += new
            self.removed_wordings += gone
            if faq_history.is_creation(entry):
                added[key] = None
            elif entry.detail["after"].get("removed"):
                removed[key] = None
            elif key not in added:
                changed[key] = None
        self.added, self.changed, self.removed = list(added), list(changed), list(removed)
        touched = {*self.changes, *self.conflicts}
        self.unchanged = [faq.key for faq in named if faq.key not in touched and not faq.removed]


def stored_fields(record: FaqRecord) -> dict[str, Any]:
    """Validate a record's fields, other than its follow-ups, and return them as they are stored."""
    names = "key", "question", "answer", "tags", "draft", "context_only"
    try:
        return {"key": None, "answer": None} | checked_fields(**{name: getattr(record, name) for name in names})
    except InvalidInput as error:
        raise type(error)(prefixed(f"{record.place}: ", error)) from None


def follow_up_ids(
    records: Sequence[FaqRecord], matches: Sequence[FaqRow], keys: Mapping[str, int], notes: list[str]
) -> list[list[int]]:
    """Return the ids of the FAQs that each record leads on to.

    A follow-up names an id in the record's own source, or else a key, or else a question. `keys` has those outside
    the files.
    """
    in_source: defaultdict[str, dict[str, int]] = defaultdict(dict)
    questions, keys = dict[str, int](), dict(keys)
    for record, faq in zip(records, matches, strict=True):
        questions.setdefault(record.question, faq.id)
        keys[record.key or faq.key] = faq.id
        if record.external_id:
            in_source[record.source][record.external_id] = faq.id
    found = []
    for record, faq in zip(records, matches, strict=True):
        ids = {
            name: in_source[record.source].get(name) or keys.get(name) or questions.get(name)
            for name in record.follow_ups
        }
        if unknown := [f"'{name}'" for name in ids if not ids[name]]:
            notes.append(f"{record.place}: follow-ups were left out, because there is no FAQ {', '.join(unknown)}.")
        known = list(dict.fromkeys(id for id in ids.values() if id and id != faq.id))
        if len(known) > limits.FOLLOW_UPS:
            notes.append(
                f"{record.place}: only the first {limits.FOLLOW_UPS} of its {len(known)} follow-ups were kept."
            )
        found.append(known[: limits.FOLLOW_UPS])
    return found
