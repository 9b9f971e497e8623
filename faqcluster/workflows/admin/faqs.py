"""The FAQ list: reading it, and an admin's changes to it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from faqcluster.errors import Conflict, InvalidInput
from faqcluster.records import NO_FAQ_ID, FaqList, FaqRecord, Progress, Tags, listed, no_progress
from faqcluster.store import decisions, faqs, totals
from faqcluster.store.decisions import Decision
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.workflows.admin.faq_rules import admin_wordings, announce, checked_fields, create_faq, encode_ahead
from faqcluster.workflows.workspace import Workspace, actor

if TYPE_CHECKING:
    from faqcluster.workflows.admin.faq_import import ImportReport

FaqListing = list["Faq"]
Texts = list[str]
History = list[Decision]


@dataclass(slots=True)
class Faq:
    key: str
    question: str
    answer: str | None
    tags: dict[str, str]
    wordings: list[str]
    draft: bool
    removed: bool
    answered: int
    """How many stored messages got its answer."""
    helpful: int
    unhelpful: int


class Faqs:
    """`bot.faqs`. Each change is one transaction, recorded under the name in `by`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def list(
        self, *, search: str | None = None, removed: bool = False, limit: int | None = None, offset: int = 0
    ) -> FaqListing:
        """List the FAQs in use or, with `removed`, the removed ones."""
        wanted = (search or "").strip().lower()
        with self._db.reading() as connection:
            rows = [row for row in faqs.load_all(connection) if row.removed != "undo" and bool(row.removed) == removed]
            if wanted:
                worded = {id for id, text in faqs.wording_texts(connection) if wanted in text.lower()}
                rows = [r for r in rows if r.id in worded or wanted in f"{r.key}\n{r.answer or ''}".lower()]
            return _described(connection, rows[offset:][:limit])

    def show(self, key: str, *, removed: bool = False) -> Faq:
        with self._db.reading() as connection:
            return _described(connection, [faqs.get(connection, key, removed=removed)])[0]

    def history(self, key: str, *, removed: bool = False) -> History:
        with self._db.reading() as connection:
            return decisions.latest(connection, 100, faq_id=faqs.get(connection, key, removed=removed).id)

    def counter_examples(self) -> Texts:
        with self._db.reading() as connection:
            return [wording.text for wording in faqs.wordings_by_faq(connection, [NO_FAQ_ID])[NO_FAQ_ID]]

    def add(
        self,
        question: str,
        answer: str | None = None,
        *,
        key: str | None = None,
        wordings: Sequence[str] = (),
        tags: Tags | None = None,
        by: str | None = None,
    ) -> Faq:
        fields = checked_fields(question=question, answer=answer, key=key, tags=tags)
        texts = [question, *listed(wordings)]
        encode_ahead(self._workspace, texts)
        with self._db.writing() as connection:
            faq = create_faq(connection, **fields)
            faqs.add_wordings(connection, admin_wordings(faq.id, texts))
            decisions.record(connection, "add", actor(by), faq.id, after=fields)
            announce(connection, [faq.id])
        self._workspace.catalog_changed(wordings=True)
        return self.show(faq.key)

    def edit(
        self,
        key: str,
        *,
        question: str | None = None,
        answer: str | None = None,
        new_key: str | None = None,
        tags: Tags | None = None,
        draft: bool | None = None,
        add_wordings: Sequence[str] = (),
        remove_wordings: Sequence[str] = (),
        by: str | None = None,
    ) -> Faq:
        """Change what is given. An empty `answer` leaves the words to the host bot; empty `tags` serve everyone."""
        fields = checked_fields(question=question, answer=answer, key=new_key, tags=tags, draft=draft)
        new_texts = [*filter(None, [question]), *listed(add_wordings)]
        encode_ahead(self._workspace, new_texts)
        with self._db.writing() as connection:
            faq = faqs.get(connection, key)
            changes = {name: value for name, value in fields.items() if value != getattr(faq, name)}
            if "key" in changes and faqs.find(connection, changes["key"]):
                raise Conflict(
                    f"There is already an FAQ with the key '{changes['key']}'. Choose another, or merge them."
                )
            present = _text_ids(connection, faq.id)
            gone = _removable(listed(remove_wordings), present, changes.get("question", faq.question))
            added = [new for new in admin_wordings(faq.id, new_texts) if new.text_id not in present]
            rematch = bool(added or gone or changes.keys() & {"tags", "draft"})
            if changes or rematch:
                faqs.update(connection, faq.id, **changes, struck=sorted({*faq.struck, *gone}))
                faqs.remove_wordings(connection, faq.id, gone)
                faqs.add_wordings(connection, added)
                before = {name: getattr(faq, name) for name in changes}
                counts = {"added_wordings": len(added), "removed_wordings": len(gone)}
                decisions.record(connection, "edit", actor(by), faq.id, before=before, after=changes, **counts)
                announce(connection, [faq.id] if rematch else [])
        self._workspace.catalog_changed(wordings=rematch)
        return self.show(changes.get("key", faq.key))

    def remove(self, *keys: str, by: str | None = None) -> None:
        """Stop serving these FAQs. They are kept with their history, and can be restored."""
        with self._db.writing() as connection:
            ids = {faqs.get(connection, key).id for key in keys}
            for id in ids:
                faqs.update(connection, id, removed="admin")
                decisions.record(connection, "remove", actor(by), id)
            announce(connection, ids)
        self._workspace.catalog_changed(wordings=True)

    def restore(self, key: str, *, by: str | None = None) -> Faq:
        with self._db.writing() as connection:
            faq = faqs.get(connection, key, removed=True)
            if faqs.find(connection, key):
                raise Conflict(f"Another FAQ has the key '{key}' now. Give that one a new key first.")
            faqs.update(connection, faq.id, removed=None, merged_into=None)
            decisions.record(connection, "restore", actor(by), faq.id)
            announce(connection, [faq.id])
        self._workspace.catalog_changed(wordings=True)
        return self.show(key)

    def merge(self, key: str, *duplicates: str, by: str | None = None) -> Faq:
        """The FAQ `key` takes over the wordings of its duplicates, which are removed."""
        if not duplicates or key in duplicates:
            raise InvalidInput("Name the FAQ to keep, and at least one other to merge into it.")
        with self._db.writing() as connection:
            kept = faqs.get(connection, key)
            others = [faqs.get(connection, other) for other in dict.fromkeys(duplicates)]
            for other in others:
                faqs.absorb(connection, other.id, kept.id)
                faqs.add_wordings(connection, admin_wordings(other.id, [other.question]))  # in case it is restored
                faqs.update(connection, other.id, removed="admin")
                decisions.record(connection, "remove", actor(by), other.id, merged_into=key)
            decisions.record(connection, "merge", actor(by), kept.id, merged=[other.key for other in others])
            announce(connection, [faq.id for faq in [kept, *others]])
        self._workspace.catalog_changed(wordings=True)
        return self.show(key)

    def edit_counter_examples(
        self, *, add: Sequence[str] = (), remove: Sequence[str] = (), by: str | None = None
    ) -> Texts:
        """Add or remove counter-examples, which are texts that must not be answered. Returns all of them."""
        add = listed(add)
        encode_ahead(self._workspace, add)
        with self._db.writing() as connection:
            gone = _removable(listed(remove), _text_ids(connection, NO_FAQ_ID), None)
            faqs.remove_wordings(connection, NO_FAQ_ID, gone)
            faqs.add_wordings(connection, admin_wordings(NO_FAQ_ID, add))
            decisions.record(
                connection, "edit", actor(by), NO_FAQ_ID, added_wordings=len(add), removed_wordings=len(gone)
            )
            announce(connection, [NO_FAQ_ID])
        self._workspace.catalog_changed(wordings=True)
        return self.counter_examples()

    def import_files(
        self,
        paths: Iterable[str | Path] | Path,
        *,
        dry_run: bool = False,
        prune: bool = False,
        overwrite: bool = False,
        by: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> "ImportReport":
        """Add or update FAQs, all or nothing. `reading` is for `read_faqs`: columns, format, metadata_tags, intents."""
        from faqcluster.workflows.admin.faq_import import import_faqs

        how = {"dry_run": dry_run, "prune": prune, "overwrite": overwrite}
        return import_faqs(
            self._workspace, [*map(Path, listed(paths))], reading, **how, by=actor(by), progress=progress
        )

    def export(self, path: str | Path, format: str | None = None) -> Texts:
        """Write the FAQs to a file, and return notes on what its format cannot hold."""
        from faqcluster.formats.faqs import write_faqs

        with self._db.reading() as connection:
            rows, wordings = faqs.load_all(connection), faqs.wordings_by_faq(connection)
        records = [_record(row, wordings[row.id]) for row in sorted(rows, key=lambda row: row.key) if not row.removed]
        return write_faqs(FaqList(records, [wording.text for wording in wordings[NO_FAQ_ID]]), Path(path), format)


def _described(connection: Connection, rows: Sequence[FaqRow]) -> FaqListing:
    ids = [row.id for row in rows] if len(rows) <= 1_000 else None  # for more, reading all is quicker
    wordings, counts = faqs.wordings_by_faq(connection, ids), totals.by_faq(connection, ids)
    return [
        Faq(
            key=row.key,
            question=row.question,
            answer=row.answer,
            tags=row.tags,
            wordings=[wording.text for wording in wordings[row.id]],
            draft=row.draft,
            removed=bool(row.removed),
            answered=counts[row.id, "answer"],
            helpful=counts[row.id, "helpful"],
            unhelpful=counts[row.id, "unhelpful"],
        )
        for row in rows
    ]


def _record(row: FaqRow, wordings: Sequence[Wording]) -> FaqRecord:
    question_id = text_id(row.question)
    texts = {w.text_id: row.question if w.text_id == question_id else w.text for w in wordings}
    approved = [texts[wording.text_id] for wording in wordings if wording.origin != "file"]
    ordered = list(dict.fromkeys([row.question, *texts.values()]))
    return FaqRecord(row.question, ordered, row.answer, row.key, row.tags, row.draft, approved)


def _text_ids(connection: Connection, faq_id: int) -> set[int]:
    return {wording.text_id for wording in faqs.wordings_by_faq(connection, [faq_id])[faq_id]}


def _removable(texts: Sequence[str], present: Collection[int], question: str | None) -> set[int]:
    ids = {text_id(text) for text in texts}
    if not ids <= set(present):
        raise InvalidInput("A wording to remove is not there. Give it as it is listed.")
    if question and text_id(question) in ids:
        raise InvalidInput("An FAQ's question is always one of its wordings. Change the question first.")
    return ids
