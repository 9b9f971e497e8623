"""Bringing the FAQs of files into the catalog, without undoing an admin's work."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from faqcluster.encoders import language_advice
from faqcluster.errors import Hinted
from faqcluster.formats.faq_records import trimmed
from faqcluster.formats.faqs import joined, read_each, read_faqs
from faqcluster.formats.files import can_be_read_twice
from faqcluster.formats.urls import is_url
from faqcluster.records import NO_FAQ_ID, FaqList, FaqRecord, Progress
from faqcluster.store import embeddings, erasure, faqs
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import storable
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin.faq_editor import Editor, editing, encode_ahead, new_key
from faqcluster.workflows.admin.faq_export import ExportMerge, exported_version
from faqcluster.workflows.admin.import_report import ImportReport, follow_up_ids, stored_fields
from faqcluster.workflows.admin.languages import choose_encoder
from faqcluster.workflows.serving.intake import BLANK_ID, comparable, tags_json
from faqcluster.workflows.workspace import Workspace

_CONTENT = ("question", "answer", "tags", "draft")
_LINKS = ("follow_ups", "context_only")
"""Few files have these fields. One that never had them leaves them to the admins."""


def check_files(sources: Sequence[str | Path], **reading: Any) -> None:
    """Raise what an import would raise about the files themselves, without a database."""
    if all(not is_url(source) and can_be_read_twice(Path(source)) for source in sources):
        for record in read_faqs(sources, **reading).faqs:
            stored_fields(record)


def import_faqs(
    workspace: Workspace,
    sources: Sequence[str | Path],
    reading: Mapping[str, Any],
    *,
    dry_run: bool,
    prune: bool,
    overwrite: bool,
    by: str | None,
    progress: Progress,
) -> ImportReport:
    parts = read_each(sources, **reading)
    with workspace.db.reading() as connection:
        versions = [exported_version(connection, part.export) for part in parts]
        ordinary = joined([part for part, version in zip(parts, versions, strict=True) if not version])
        exports = [(joined([part]), version) for part, version in zip(parts, versions, strict=True) if version]
        lists = [ordinary, *(found for found, _ in exports)]
        for found in lists:
            _leave_out_erased(connection, found)
    texts = [text for found in lists for record in found.faqs for text in record.wordings]
    report = ImportReport(notes=[note for found in lists for note in found.notes], dry_run=dry_run)
    chosen = choose_encoder(workspace, texts, dry_run=dry_run, progress=progress)
    if note := chosen or language_advice(workspace.refresher.embedder().encoder, texts):
        report.notes.append(note)
    if not dry_run:
        every_text = texts + [text for found in lists for text in found.counter_examples]
        every_text += embeddings.answer_openings(record for found in lists for record in found.faqs)
        encode_ahead(workspace, [text for text in every_text if text_id(text) != BLANK_ID], progress)
    with editing(workspace, by, dry_run=dry_run, refit=False) as editor:
        for found in lists:  # again, for a sender who was erased during the encoding
            _leave_out_erased(editor.connection, found)
        named = _Import(editor, report, overwrite).run(ordinary, prune) if ordinary.sources else []
        for found, version in exports:
            named += ExportMerge(editor, report, found, version, overwrite).run(prune)
        report.fill_in(editor, named)
        report.notes += _shared_wordings(editor.connection, set(map(text_id, texts)))
    if not dry_run:
        progress("Fitting the matcher", 0, None)
        workspace.note_doubts()
        workspace.refresher.refit()
    return report


def _leave_out_erased(connection: Connection, found: FaqList) -> None:
    """An earlier export still has the words of customers who were erased since, and keys that were made of them."""
    ids = {text: text_id(text) for record in found.faqs for text in record.wordings}
    ids |= {text: text_id(text) for text in found.counter_examples}
    erased = erasure.erased_texts(connection, ids.values())
    erased_keys = erasure.erased_keys(connection, [storable(record.key) for record in found.faqs if record.key])
    if not erased and not erased_keys:
        return
    for record in found.faqs:
        record.wordings = [text for text in record.wordings if ids[text] not in erased]
        record.key = None if record.key in erased_keys else record.key
        record.follow_ups = [key for key in record.follow_ups if key not in erased_keys]
        if record.wordings and record.question != record.wordings[0]:
            record.question, record.main_questions = record.wordings[0], []
    found.faqs = [record for record in found.faqs if record.wordings]
    found.counter_examples = [text for text in found.counter_examples if ids[text] not in erased]
    found.notes.append(f"Left out {counted(len(erased) + len(erased_keys), 'text')} of customers who were erased.")


class _Import:
    """The import of files that are not this database's own exports."""

    def __init__(self, editor: Editor, report: ImportReport, overwrite: bool) -> None:
        self._editor, self._report, self._overwrite = editor, report, overwrite
        connection = editor.connection
        # Present FAQs come last, so that in a look-up they win over removed ones.
        self._faqs = sorted((f for f in faqs.load_all(connection) if f.removed != "undo"), key=lambda f: not f.removed)
        self._wordings = faqs.wordings_by_faq(connection)
        self._keys = faqs.keys(connection)

    def run(self, found: FaqList, prune: bool) -> list[FaqRow]:
        """Apply the files, and return the FAQs that they have."""
        records, known = found.faqs, self._identify(found.faqs)
        self._keys |= {record.key for record in records if record.key}
        sources = self._sources(records, known)
        matches = [faq or self._add(record) for record, faq in zip(records, known, strict=True)]
        keys = {faq.key: faq.id for faq in self._faqs if not faq.removed}
        follow_ups = follow_up_ids(records, matches, keys, self._report.notes)
        for record, faq, was_known, ids in zip(records, matches, known, follow_ups, strict=True):
            if was_known or ids:
                self._update(faq, record, ids, sources if prune else {record.source})
        if prune:
            self._prune(sources, {faq.id for faq in matches})
        self._set_counter_examples(found.counter_examples, found.sources, [*found.sources, *sources] if prune else [])
        return matches

    def _identify(self, records: Sequence[FaqRecord]) -> list[FaqRow | None]:
        """Find the FAQ of each record: by its key, else by its id in its source, else by a shared wording."""
        by_key = {faq.key: faq for faq in self._faqs}
        by_earlier_key = {_last_imported(faq, "key"): faq for faq in self._faqs}  # an admin may have renamed it
        by_external_id = {
            (_last_imported(faq, "source"), _last_imported(faq, "external_id")): faq for faq in self._faqs
        }
        by_wording = defaultdict(list)
        for faq in reversed(self._faqs):
            for wording in self._wordings[faq.id]:
                by_wording[wording.text_id].append(faq)

        def sharing(record: FaqRecord, texts: Sequence[str]) -> Iterable[FaqRow]:
            """Two keys are two FAQs, whatever they share. A key that we made up does not count as one."""
            found = (faq for text in texts for faq in by_wording.get(text_id(text), ()))
            return (faq for faq in found if not record.key or (faq.imported and not faq.imported["key"]))

        rules = [
            lambda record: [by_key.get(record.key)] if record.key else [],
            lambda record: [by_earlier_key.get(record.key)] if record.key else [],
            lambda record: [by_external_id.get((record.source, record.external_id))] if record.external_id else [],
            lambda record: (f for f in sharing(record, [record.question]) if _has_scope(f, record)),
            lambda record: (f for f in sharing(record, record.wordings) if _has_scope(f, record)),
            lambda record: (
                f for f in sharing(record, record.wordings) if _last_imported(f, "source") == record.source
            ),
        ]
        matches: list[FaqRow | None] = [None] * len(records)
        claimed: set[int] = set()
        for rule in rules:
            for position, record in enumerate(records):
                unclaimed = (faq for faq in rule(record) if faq and faq.id not in claimed)
                if not matches[position] and (match := next(unclaimed, None)):
                    matches[position] = match
                    claimed.add(match.id)
        return matches

    def _sources(self, records: Sequence[FaqRecord], matches: Sequence[FaqRow | None]) -> set[str]:
        """Return the names of these files, and their earlier names: those of files whose FAQs they mostly hold."""
        held = Counter(_last_imported(faq, "source") for faq in matches if faq and not faq.removed)
        sizes = Counter(_last_imported(faq, "source") for faq in self._faqs if not faq.removed)
        return {record.source for record in records} | {name for name in held if name and 2 * held[name] >= sizes[name]}

    def _add(self, record: FaqRecord) -> FaqRow:
        imported = _imported_fields(record)
        key = imported["key"] or new_key(record.question, self._keys)
        self._keys.add(key)
        fields = {"key": key, "imported": imported} | {name: imported[name] for name in (*_CONTENT, "context_only")}
        wordings, _ = self._wording_changes(None, record, ())
        faq = self._editor.create("import", fields, wordings, source=record.source)
        self._wordings[faq.id] = wordings
        return faq

    def _update(self, faq: FaqRow, record: FaqRecord, follow_ups: list[int], sources: set[str]) -> None:
        imported = _imported_fields(record) | {"follow_ups": follow_ups}
        if faq.answer and imported["answer"] == trimmed(faq.answer):  # a browser's line ends are no difference
            imported["answer"] = faq.answer
        marked = record.main_questions
        if marked is not None and faq.question in (marked or record.wordings):
            imported["question"] = faq.question
        from_elsewhere = record.source != _last_imported(faq, "source")
        only_wordings = from_elsewhere and not record.answer and not record.draft
        names = [*_CONTENT, *(name for name in _LINKS if imported[name] or _last_imported(faq, name))]
        changes: dict[str, Any] = {
            name: imported[name] for name in names if imported[name] != getattr(faq, name) and not only_wordings
        }
        if not self._overwrite and (faq.removed == "admin" or (changes and _edited(faq, changes))):
            self._report.conflict(
                faq, f"{record.place}: an admin has {'removed' if faq.removed else 'edited'} '{faq.key}'"
            )
            return
        if imported["key"] and faq.imported and not faq.imported["key"] and imported["key"] != faq.key:
            changes["key"] = imported["key"]
        if faq.removed:
            changes["removed"] = None
            if not imported["key"] and faq.key in self._keys:
                changes["key"] = new_key(record.question, self._keys)
            self._keys.add(changes.get("key", faq.key))
        # Another file that merely agrees, such as a copy, takes neither the FAQ over nor the protection from its edits.
        if imported != faq.imported and not only_wordings and (changes or not from_elsewhere):
            changes["imported"] = imported
        add, remove = self._wording_changes(faq, record, sources)
        if changes or add or remove:
            self._editor.change(faq, "import", changes, add=add, remove=remove, source=record.source)

    def _wording_changes(
        self, faq: FaqRow | None, record: FaqRecord, sources: Container[str | None]
    ) -> tuple[list[Wording], set[int]]:
        """Return the record's new wordings, and the text ids of those that `sources` brought and no longer have."""
        present, approved = self._wordings[faq.id] if faq else [], set(record.approved)
        listed: dict[int, str] = {}
        for text in record.wordings:
            listed.setdefault(text_id(text), text)
        new = listed.keys() - {BLANK_ID, *(wording.text_id for wording in present)}
        if faq and not self._overwrite and (struck := new & set(faq.struck)):
            new -= struck
            what = (
                f"{counted(len(struck), 'wording')} of '{faq.key}'"
                if faq.id
                else counted(len(struck), "counter-example")
            )
            note = f"Left out {what} that an admin had removed."
            self._report.notes.append(Hinted(note, "--overwrite takes the file's."))
        add = [
            Wording(0, storable(text), id, "admin" if text in approved else "file", record.source)
            for id, text in listed.items()
            if id in new
        ]
        own = {wording.text_id for wording in present if wording.origin == "file" and wording.source in sources}
        return add, own - listed.keys()

    def _set_counter_examples(self, texts: list[str], files: list[str], pruned_files: list[str]) -> None:
        """Their source names all the files that were imported together, so it takes all of those to prune them."""
        names, pruned_names = ({name.replace("/", "\\") for name in group} for group in (files, pruned_files))
        sources = {wording.source for wording in self._wordings[NO_FAQ_ID]}
        pruned = {source for source in sources if source and pruned_names.issuperset(source.split("/"))}
        holder = faqs.by_id(self._editor.connection, NO_FAQ_ID)
        record = FaqRecord("", texts, source="/".join(sorted(names)))
        add, remove = self._wording_changes(holder, record, pruned)
        self._editor.change(holder, "import", add=add, remove=remove, source=record.source)
        if remove:
            self._report.notes.append(f"Removed {counted(len(remove), 'counter-example')} that had left the files.")

    def _prune(self, sources: set[str], kept: set[int]) -> None:
        for faq in self._faqs:
            if faq.removed or faq.id in kept or _last_imported(faq, "source") not in sources:
                continue
            if _edited(faq, _LINKS) and not self._overwrite:
                self._report.conflict(faq, f"It has left the file, but an admin has edited '{faq.key}'")
            else:
                self._editor.change(faq, "remove", {"removed": "import"}, source=_last_imported(faq, "source"))


def _shared_wordings(connection: Connection, text_ids: set[int]) -> list[str]:
    """Return a note on each of these wordings that FAQs of one scope share."""
    served = {faq.id: faq for faq in faqs.load_served(connection)}
    scopes = {id: tags_json(comparable(faq.tags)) for id, faq in served.items()}
    holders = defaultdict(list)
    for wording in faqs.served_wordings(connection):
        if wording.text_id in text_ids and wording.faq_id in served:
            holders[wording.text_id, scopes[wording.faq_id]].append(wording)
    notes = []
    for shared in (shared for shared in holders.values() if len(shared) > 1):
        keys = " and ".join(f"'{served[wording.faq_id].key}'" for wording in shared)
        notes.append(f'{keys} share the wording "{shared[0].text}", so asking it gets a clarification.')
    return notes


def _imported_fields(record: FaqRecord) -> dict[str, Any]:
    return stored_fields(record) | {"follow_ups": [], "source": record.source, "external_id": record.external_id}


def _last_imported(faq: FaqRow, name: str) -> Any:
    """Return a field as the FAQ's file last gave it, or None for an FAQ that came from no file."""
    return faq.imported and faq.imported.get(name)


def _edited(faq: FaqRow, links: Container[str]) -> bool:
    """Tell whether an admin wrote the FAQ, or changed its content or one of these `links` after its last import."""
    names = [*_CONTENT, *(name for name in _LINKS if name in links)]
    return not faq.imported or any((getattr(faq, name) or None) != (faq.imported.get(name) or None) for name in names)


def _has_scope(faq: FaqRow, record: FaqRecord) -> bool:
    return comparable(record.tags) in (comparable(faq.tags), comparable(_last_imported(faq, "tags") or faq.tags))
