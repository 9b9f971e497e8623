"""Exporting the FAQs, and taking an edited export back.

An export is marked with the newest entry of the FAQs' history. So when it comes back, the history tells what it held,
and a three-way merge applies what was edited in it and nothing else. Those edits count as an admin's.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from faqcluster.errors import Hinted
from faqcluster.formats.faq_records import trimmed
from faqcluster.formats.faqs import write_faqs
from faqcluster.records import NO_FAQ_ID, FaqList, FaqRecord
from faqcluster.store import decisions, faqs
from faqcluster.store.database import Database
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import digest, text_id
from faqcluster.text.normalising import storable
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.admin.faq_editor import Editor, admin_wordings, new_key
from faqcluster.workflows.admin.import_report import ImportReport, follow_up_ids, stored_fields
from faqcluster.workflows.serving.intake import BLANK_ID

_BESIDE_THE_QUESTION = ("answer", "tags", "draft", "follow_ups", "context_only")
"""A table has these fields only in the row of the FAQ's question."""


def export_faqs(db: Database, path: Path, format: str | None) -> list[str]:
    with db.reading() as connection:
        mark = _mark(connection, max(faq_history.versions(connection).values(), default=0))
        rows = sorted((row for row in faqs.load_all(connection) if not row.removed), key=lambda row: row.key)
        wordings = faqs.wordings_by_faq(connection)
        follow_ups = faqs.follow_up_keys(connection, rows)
    found = FaqList(counter_examples=[wording.text for wording in wordings[NO_FAQ_ID]], export=mark)
    for row in rows:
        texts = _texts(row, wordings[row.id])
        record = FaqRecord(row.question, list(texts.values()), row.answer, row.key, row.tags, row.draft)
        record.approved = [texts[wording.text_id] for wording in wordings[row.id] if wording.origin != "file"]
        record.follow_ups, record.context_only = follow_ups[row.id], row.context_only
        found.faqs.append(record)
    return write_faqs(found, path, format)


def exported_version(connection: Connection, mark: str | None) -> int | None:
    """Return the entry of the history that a mark names, or None if the mark is not one of this database's."""
    number = (mark or "").removeprefix("v").partition("-")[0]
    return int(number) if number.isdecimal() and len(number) < 19 and _mark(connection, int(number)) == mark else None


def _mark(connection: Connection, version: int) -> str | None:
    """The entry's time tells it from the entry with the same id in another database."""
    entry = decisions.find(connection, version)
    return f"v{version}-{digest(entry.made_at.isoformat(), 4).hex()}" if entry else None


def _texts(faq: FaqRow, wordings: Sequence[Wording]) -> dict[int, str]:
    """Return an FAQ's wordings as an export has them, by their text ids, the question first."""
    question = {text_id(faq.question): faq.question} if faq.id != NO_FAQ_ID else {}
    return question | {wording.text_id: wording.text for wording in wordings} | question


class ExportMerge:
    """The three-way merge of one edited export. With `overwrite`, it also undoes what admins have changed since."""

    def __init__(self, editor: Editor, report: ImportReport, found: FaqList, version: int, overwrite: bool) -> None:
        self._editor, self._report, self._found, self._overwrite = editor, report, found, overwrite
        self._detail: dict[str, Any] = {"source": found.sources[0], "export": found.export}
        connection = editor.connection
        self._now = {faq.id: faq for faq in [*faqs.load_all(connection), faqs.by_id(connection, NO_FAQ_ID)]}
        self._wordings, self._merged_into = faqs.wordings_by_faq(connection), faqs.merged(connection)
        self._exported = self._as_exported(version)

    def run(self, prune: bool) -> list[FaqRow]:
        """Apply the edits, and return the FAQs that the file has."""
        records, known = self._found.faqs, self._identify()
        self._remove_missing({faq.id for faq in known if faq}, prune)
        keys = {faq.key: faq.id for faq in self._now.values() if not faq.removed}
        taken = {*keys, *(record.key or "" for record in records)}
        matches = [faq or self._create(record, taken) for record, faq in zip(records, known, strict=True)]
        keys |= {faq.key: faq.id for faq, _ in self._exported.values()}
        follow_ups = follow_up_ids(records, matches, keys, self._report.notes)
        for record, faq, ids in zip(records, matches, follow_ups, strict=True):
            self._merge(faq, record, stored_fields(record) | {"follow_ups": ids})
        if self._found.counter_examples or prune:
            self._change(self._now[NO_FAQ_ID], {}, *self._wording_edits(NO_FAQ_ID, self._found.counter_examples))
        return matches

    def _as_exported(self, version: int) -> dict[int, tuple[FaqRow, dict[int, str]]]:
        """Return each FAQ that the file had before it was edited, with its wordings.

        What this admin's earlier uploads of the file changed counts as the file's, so that they can go on editing it.
        """
        connection, exported = self._editor.connection, {}
        versions = faq_history.versions(connection)
        for id, faq in self._now.items():
            later = decisions.after(connection, id, version) if versions.get(id, 0) > version else []
            own = {
                entry.id
                for entry in later
                if entry.actor == self._editor.by
                and self._detail.items() <= entry.detail.items()
                and not entry.undone_at
            }
            if later and faq_history.is_creation(later[0]) and later[0].id not in own:
                continue
            was, wordings = faq_history.as_of(connection, faq, version, own) if later else (faq, self._wordings[id])
            if id == NO_FAQ_ID or not was.removed:
                exported[id] = was, _texts(was, wordings)
        return exported

    def _identify(self) -> list[FaqRow | None]:
        """Find each record's FAQ: by its key in the export, else by most of its wordings, else by its key now."""
        records, exported = self._found.faqs, {id: pair for id, pair in self._exported.items() if id != NO_FAQ_ID}
        by_key = {faq.key: id for id, (faq, _) in exported.items()}
        ids = [by_key.pop(storable(record.key or ""), None) for record in records]
        by_wording = {text: id for id in by_key.values() for text in exported[id][1]}
        newer = [faq for faq in self._now.values() if faq.id and not faq.removed]
        newer_by_key = {faq.key: faq.id for faq in newer}
        newer_by_question = {faq.question: faq.id for faq in newer if faq.id not in exported}
        claimed = set(ids)
        for position, record in enumerate(records):
            if ids[position] is None:
                texts = {text_id(text) for text in record.wordings}
                sharing = sorted({by_wording[text] for text in texts if text in by_wording})
                renamed = [id for id in sharing if 2 * len(texts & exported[id][1].keys()) >= len(exported[id][1])]
                made = newer_by_key.get(record.key) if record.key else newer_by_question.get(record.question)
                ids[position] = next((id for id in [*renamed, made] if id and id not in claimed), None)
                claimed.add(ids[position])
        return [self._now[id] if id else None for id in ids]

    def _remove_missing(self, kept: set[int], prune: bool) -> None:
        """A file may have been cut down to the FAQs that someone works on, so whole FAQs go only with `prune`."""
        missing = [
            (self._now[id], was, texts)
            for id, (was, texts) in self._exported.items()
            if id and id not in kept and not self._now[id].removed and not (was.draft and "draft" in self._found.absent)
        ]
        if not prune:
            lacking = {"FAQ": len(missing), "counter-example": 0}
            if not self._found.counter_examples:
                lacking["counter-example"] = len(self._exported[NO_FAQ_ID][1])
            if words := " and ".join(counted(number, what) for what, number in lacking.items() if number):
                note = f"{self._detail['source']} no longer has {words}. They stay, since removing was not asked for."
                self._report.notes.append(Hinted(note, "--prune removes them."))
            return
        for faq, was, texts in missing:
            fields_differ = any(getattr(faq, name) != getattr(was, name) for name in faq_history.FIELDS)
            if (fields_differ or _texts(faq, self._wordings[faq.id]) != texts) and not self._overwrite:
                self._report.conflict(faq, f"'{faq.key}' has left the file, but was edited here after the download")
            else:
                self._editor.change(faq, "remove", {"removed": "admin"}, **self._detail)

    def _create(self, record: FaqRecord, taken: set[str]) -> FaqRow:
        fields = stored_fields(record)
        fields["key"] = fields["key"] or new_key(record.question, taken)
        taken.add(fields["key"])
        wordings = admin_wordings(0, [text for text in record.wordings if text_id(text) != BLANK_ID])
        faq = self._editor.create("add", fields, wordings, **self._detail)
        self._now[faq.id], self._wordings[faq.id] = faq, wordings
        self._exported[faq.id] = faq, _texts(faq, wordings)
        return faq

    def _merge(self, faq: FaqRow, record: FaqRecord, said: dict[str, Any]) -> None:
        was = self._exported[faq.id][0] if faq.id in self._exported else None
        edits, clashes = {}, []
        for name, value in self._stated(record, said, was or faq).items():
            now = self._comparable(name, getattr(faq, name))
            before = self._comparable(name, getattr(was, name, None))
            if self._comparable(name, value) == now:
                continue
            if self._overwrite or (was and before == now):
                edits[name] = value
            elif not was or self._comparable(name, value) != before:
                clashes.append(name.replace("_", " "))
        add, remove = self._wording_edits(faq.id, record.wordings)
        if faq.removed and not self._overwrite:
            if edits or clashes or add or remove:
                self._report.conflict(faq, f"{record.place}: '{faq.key}' was removed here after the download")
            return
        if clashes:
            what = f"the {' and '.join(clashes)} of '{faq.key}'"
            self._report.conflict(faq, f"{record.place}: {what} also changed here after the download")
        self._change(faq, edits | {"removed": None}, add, remove)

    def _stated(self, record: FaqRecord, said: dict[str, Any], was: FaqRow) -> dict[str, Any]:
        """Return the fields that the file really gives. A column or a row that was deleted gives none."""
        unsaid = self._found.absent - {"question"} | (set() if said["key"] else {"key"})
        marked = record.main_questions
        if was.question == faq_history.ERASED:
            unsaid.add("question")
        elif marked is not None:
            lost_row = trimmed(was.question) not in record.wordings and not any(map(said.get, _BESIDE_THE_QUESTION))
            if lost_row and (not marked or any(getattr(was, name) for name in _BESIDE_THE_QUESTION)):
                unsaid |= {"question", *_BESIDE_THE_QUESTION}
                self._report.notes.append(
                    f"{record.place}: '{was.key}' keeps its question and answer, although their row was deleted. "
                    "To replace the question, give another row the answer and the mark in main_question."
                )
            elif not marked:  # the order of rows says nothing, and the first may be a customer's words
                unsaid.add("question")
            elif trimmed(was.question) in marked:  # a row that was copied to add a wording has the mark too
                said["question"] = was.question
        return {name: value for name, value in said.items() if name not in unsaid}

    def _comparable(self, name: str, value: Any) -> Any:
        """Return a field's value without what an export does not show of it."""
        if name == "follow_ups":
            ids = (self._merged_into.get(id, id) for id in value or ())
            return [id for id in dict.fromkeys(ids) if not self._now[id].removed]
        return trimmed(value) if isinstance(value, str) else value

    def _wording_edits(self, faq_id: int, texts: Sequence[str]) -> tuple[list[Wording], set[int]]:
        """Return the wordings to add, and the text ids to remove. A respelt wording is among both."""
        listed = dict.fromkeys(storable(trimmed(text)) for text in texts)
        had = {trimmed(text): id for id, text in self._exported[faq_id][1].items()} if faq_id in self._exported else {}
        has = {trimmed(text): id for id, text in _texts(self._now[faq_id], self._wordings[faq_id]).items()}
        remove = {id for text, id in had.items() if text not in listed and text in has}
        new = (text for text in listed if text not in has and (self._overwrite or text not in had))
        return admin_wordings(faq_id, [text for text in new if text_id(text) != BLANK_ID]), remove

    def _change(self, faq: FaqRow, fields: dict[str, Any], add: list[Wording], remove: set[int]) -> None:
        if add or remove or any(getattr(faq, name) != value for name, value in fields.items()):
            self._editor.change(faq, "edit", fields, add=add, remove=remove, **self._detail)
