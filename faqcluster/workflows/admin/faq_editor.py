"""The one way to change an FAQ, whoever does it: validated, against the version that they saw, and recorded."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from sqlalchemy import Connection

from faqcluster import limits
from faqcluster.errors import Conflict, InvalidInput, TooLarge
from faqcluster.records import OUT_OF_SCOPE, Progress, Tags, no_progress
from faqcluster.store import decisions, faqs
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import normalise, storable, words
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.admin.faq_history import ERASED, FIELDS
from faqcluster.workflows.serving.intake import checked_tags, comparable
from faqcluster.workflows.workspace import Workspace, actor

_SEEN_BY_THE_MATCHER = {"key", "answer", "tags", "draft", "context_only", "removed", "merged_into"}


@contextmanager
def editing(workspace: Workspace, by: str | None, *, dry_run: bool = False, refit: bool = True) -> Iterator["Editor"]:
    """One transaction of changes to FAQs, which every process then learns of. A dry run is rolled back.

    Without `refit`, the caller refits the matcher itself.
    """
    with workspace.db.writing() as connection:
        editor = Editor(connection, actor(by))
        yield editor
        if editor.recorded:
            count, wordings = faqs.counts(connection)
            if count > limits.FAQS or wordings > limits.WORDINGS:
                raise TooLarge(
                    f"A bot may have {limits.FAQS:,} FAQs and {limits.WORDINGS:,} wordings. Remove some first."
                )
            faqs.announce(connection, editor.rematch)
        if dry_run:
            connection.rollback()
    if editor.recorded and not dry_run:
        workspace.catalog_changed(wordings=refit and bool(editor.rematch))


class Editor:
    """Each change becomes an entry of the FAQ's history. `kind`, `proposal` and `detail` are stored with the entry."""

    def __init__(self, connection: Connection, by: str) -> None:
        self.connection, self.by = connection, by
        self.recorded: list[int] = []
        """The ids of the entries so far."""
        self.rematch: set[int] = set()
        """The FAQs that the matcher has to learn again."""

    def get(self, key: str, version: int | None = None, *, removed: bool = False) -> FaqRow:
        """Load an FAQ in order to change it. Raises `Stale` if it differs from what it was at `version`."""
        faq = faq_history.find(self.connection, key, version, removed=removed)
        if version is not None:
            faq_history.check_version(self.connection, faq, version)
        if bool(faq.removed) != removed:
            raise Conflict(f"The FAQ '{faq.key}' is {'in use already' if removed else 'removed. Restore it first'}.")
        return faq

    def create(
        self,
        kind: str,
        fields: Mapping[str, Any],
        wordings: Iterable[Wording] = (),
        *,
        proposal: int | None = None,
        **detail: Any,
    ) -> FaqRow:
        """Add an FAQ. Of its fields only the question is needed; a missing key is made from that."""
        values = {"tags": {}, "draft": False, **fields}
        if values.get("key"):
            self._check_free(values["key"])
        else:
            values["key"] = new_key(values["question"], faqs.keys(self.connection))
        faq = faqs.add(self.connection, **values)
        new = _with_question(wordings, faq.question, ())
        after = {name: value for name, value in values.items() if name in FIELDS}
        entry = self._record(faq, kind, proposal, None, after=after, added_wordings=len(new), **detail)
        self._add(faq, new, entry)
        self.rematch.add(faq.id)
        return faq

    def change(
        self,
        faq: FaqRow,
        kind: str,
        fields: Mapping[str, Any] | None = None,
        *,
        add: Iterable[Wording] = (),
        remove: Collection[int] = (),
        proposal: int | None = None,
        part_of: int | None = None,
        **detail: Any,
    ) -> int | None:
        """Set fields, add wordings, and remove wordings by their text ids. `faq` is brought up to date too.

        The question always stays a wording. An entry that is `part_of` another is undone together with it.
        Returns the id of the entry, or None if nothing changed and no proposal was decided.
        """
        values = {name: value for name, value in (fields or {}).items() if value != getattr(faq, name)}
        if faq.merged_into and values.get("removed", faq.removed) is None:
            values["merged_into"] = None
        if values.get("merged_into") and (successor := faqs.by_id(self.connection, values["merged_into"])).removed:
            raise Conflict(f"'{faq.key}' cannot be merged into '{successor.key}' again, since that is removed.")
        if values.keys() & {"key", "removed"} and not values.get("removed", faq.removed):
            self._check_free(values.get("key", faq.key))

        add, question = list(add), values.get("question", faq.question)
        present = {wording.text_id: wording for wording in self.wordings(faq)}
        protected = {text_id(question)} - {wording.text_id for wording in add} if faq.id else set()
        gone = [wording for id, wording in present.items() if id in remove and id not in protected]
        gone_ids = {wording.text_id for wording in gone}
        new = _with_question(add, question if faq.id else None, present.keys() - gone_ids)
        struck = {*values.get("struck", faq.struck), *(gone_ids if kind in ("edit", "undo") else ())}
        if (struck := struck - {wording.text_id for wording in new}) != set(faq.struck):
            values["struck"] = sorted(struck)

        after = {name: value for name, value in values.items() if name in FIELDS}
        before = {name: getattr(faq, name) for name in after}
        if values:
            faqs.update(self.connection, faq.id, **values)
        for name, value in values.items():
            setattr(faq, name, value)
        if not (after or new or gone or proposal):
            return None
        counts = {"added_wordings": len(new), "removed_wordings": len(gone)}
        entry = self._record(faq, kind, proposal, part_of, before=before, after=after, **counts, **detail)
        faqs.remove_wordings(self.connection, faq.id, gone_ids)
        decisions.record_wordings(self.connection, entry, removed=gone, added=self._add(faq, new, entry))
        if new or gone or after.keys() & _SEEN_BY_THE_MATCHER:
            self.rematch.add(faq.id)
        return entry

    def merge(self, kept: FaqRow, duplicate: FaqRow, fields: Mapping[str, Any]) -> None:
        """Copy a duplicate's wordings and remove it. It keeps its own, so that an undo has only to take the copies."""
        copies = [wording.adopted() for wording in self.wordings(duplicate)]
        removal = self.change(duplicate, "remove", {"removed": "admin", "merged_into": kept.id})
        self.change(kept, "merge", fields, add=copies, part_of=removal, duplicate=duplicate.id)
        self.rematch.add(kept.id)

    def undo(self, id: int, *, keep_faq: bool = False, **detail: Any) -> None:
        """Put back what an entry and its parts changed. That is recorded in turn, so it can be undone too.

        With `keep_faq`, an FAQ that the entry created only loses the wordings that it was created with.
        """
        parts = decisions.with_parts(self.connection, id)
        if undone_at := parts[0].undone_at:
            raise Conflict(f"That change was already undone at {undone_at:%Y-%m-%d %H:%M} UTC.")
        start = len(self.recorded)
        for entry in reversed(parts):
            for faq, fields, add, remove in self._reversal(entry, keep_faq):
                first = self.recorded[start] if self.recorded[start:] else None
                self.change(faq, "undo", fields, add=add, remove=remove, part_of=first, undoes=entry.id, **detail)
            decisions.mark_undone(self.connection, entry.id)
            redone = decisions.find(self.connection, entry.detail.get("undoes", 0))
            if redone and not redone.proposal_id:  # A proposal that an undo opened again stays open.
                decisions.mark_undone(self.connection, redone.id, False)

    def wordings(self, faq: FaqRow) -> list[Wording]:
        return faqs.load_wordings(self.connection, faq.id)

    def _reversal(
        self, entry: Decision, keep_faq: bool
    ) -> Iterator[tuple[FaqRow, dict[str, Any], list[Wording], set[int]]]:
        """Yield each FAQ that undoing an entry changes, with its fields, and the wordings to add and to remove."""
        faq = faqs.by_id(self.connection, entry.faq_id or 0)
        removed, added = decisions.wordings_of(self.connection, [entry.id])[entry.id]
        added = added or [wording for wording in self.wordings(faq) if wording.decision_id == entry.id]
        marks = {(wording.text_id, wording.decision_id) for wording in added}

        def added_to(holder: FaqRow) -> set[int]:
            return {w.text_id for w in self.wordings(holder) if (w.text_id, w.decision_id) in marks}

        successor = faq
        while successor.merged_into:
            successor = faqs.by_id(self.connection, successor.merged_into)
            yield successor, {}, [], added_to(successor)
        if faq_history.is_creation(entry) and not keep_faq:
            yield faq, {"removed": "undo", "merged_into": None}, [], set()
            return
        fields = {name: value for name, value in entry.detail.get("before", {}).items() if value != ERASED}
        if entry.kind == "merge":  # an admin who parts two FAQs does not mean to lose later edits
            fields = {name: old for name, old in fields.items() if getattr(faq, name) == entry.detail["after"][name]}
            if any(e.kind == "merge" and not e.undone_at for e in decisions.after(self.connection, faq.id, entry.id)):
                fields.pop("tags", None)  # a duplicate that it took over later may rely on the wider scope
        yield faq, fields, removed, added_to(faq)

    def _record(self, faq: FaqRow, kind: str, proposal: int | None, part_of: int | None, **detail: Any) -> int:
        self.recorded.append(decisions.record(self.connection, kind, self.by, faq.id, proposal, part_of, **detail))
        return self.recorded[-1]

    def _add(self, faq: FaqRow, new: Iterable[Wording], entry: int) -> list[Wording]:
        """A wording names the entry that first added it, through merges and undos too."""
        marked = [replace(wording, faq_id=faq.id, decision_id=wording.decision_id or entry) for wording in new]
        return faqs.add_wordings(self.connection, marked)

    def _check_free(self, key: str) -> None:
        if faqs.find(self.connection, key):
            raise Conflict(f"There is already an FAQ with the key '{key}'. Choose another key for one of the two.")


def _with_question(wordings: Iterable[Wording], question: str | None, present: Collection[int]) -> list[Wording]:
    """Return the wordings that are not present, each once, led by the question if they lack it."""
    distinct: dict[int, Wording] = {}
    for wording in wordings:
        distinct.setdefault(wording.text_id, wording)
    lacking = admin_wordings(0, [question]) if question and text_id(question) not in distinct else []
    return [wording for wording in [*lacking, *distinct.values()] if wording.text_id not in present]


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
    if texts:
        workspace.vectors([wording.text for wording in admin_wordings(0, texts)], save=True, progress=progress)
