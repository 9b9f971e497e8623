"""Bringing the FAQs of files into the catalog, without undoing an admin's work."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from faqcluster.encoders import language_advice
from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import read_faqs
from faqcluster.formats.files import can_be_read_twice
from faqcluster.records import NO_FAQ_ID, FaqList, FaqRecord, Progress
from faqcluster.store import decisions, faqs
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import normalise, storable
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin.faq_rules import announce, checked_fields, encode_ahead, new_key
from faqcluster.workflows.serving.intake import BLANK_ID, comparable, tags_json
from faqcluster.workflows.workspace import Workspace

_CONTENT = ("question", "answer", "tags", "draft")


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


def check_files(paths: Sequence[Path], **reading: Any) -> None:
    """Raise what an import would raise about the files themselves, without a database."""
    if all(map(can_be_read_twice, paths)):
        for record in read_faqs(paths, **reading).faqs:
            _imported_fields(record)


def import_faqs(
    workspace: Workspace,
    paths: Sequence[Path],
    reading: Mapping[str, Any],
    *,
    dry_run: bool,
    prune: bool,
    overwrite: bool,
    by: str,
    progress: Progress,
) -> ImportReport:
    found = read_faqs(paths, **reading)
    texts = [text for record in found.faqs for text in record.wordings]
    report = ImportReport(notes=list(found.notes), dry_run=dry_run)
    if advice := language_advice(workspace.refresher.embedder().encoder, [normalise(storable(text)) for text in texts]):
        report.notes.append(advice)
    if not dry_run:
        encode_ahead(workspace, [t for t in [*texts, *found.counter_examples] if text_id(t) != BLANK_ID], progress)
    with workspace.db.writing() as connection:
        _Import(connection, report, overwrite, by).run(found, {storable(path.name) for path in paths}, prune)
        if dry_run:
            connection.rollback()
            return report
    progress("Fitting the matcher", 0, None)
    workspace.refresher.refit()
    return report


class _Import:
    def __init__(self, connection: Connection, report: ImportReport, overwrite: bool, by: str) -> None:
        self._connection, self._report, self._overwrite, self._by = connection, report, overwrite, by
        # Present FAQs come last, so that in a look-up they win over removed ones.
        self._faqs = sorted((f for f in faqs.load_all(connection) if f.removed != "undo"), key=lambda f: not f.removed)
        self._wordings = faqs.wordings_by_faq(connection)
        self._keys = faqs.keys(connection)
        self._rematch: list[int] = []

    def run(self, found: FaqList, files: set[str], prune: bool) -> None:
        matches = self._identify(found.faqs)
        self._keys |= {record.key for record in found.faqs if record.key}
        sources = self._sources(found.faqs, matches)
        for record, faq in zip(found.faqs, matches, strict=True):
            if faq:
                self._update(faq, record, sources if prune else {record.source})
            else:
                self._add(record)
        if prune:
            self._prune(sources, {faq.id for faq in matches if faq})
        self._set_counter_examples(found.counter_examples, files, files | sources if prune else set())
        self._note_shared_wordings({text_id(text) for record in found.faqs for text in record.wordings})
        if self._rematch or self._report.changed:
            announce(self._connection, self._rematch)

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

    def _add(self, record: FaqRecord) -> None:
        imported = _imported_fields(record)
        key = imported["key"] or new_key(record.question, self._keys)
        self._keys.add(key)
        content = {name: imported[name] for name in _CONTENT}
        id = faqs.add(self._connection, key=key, imported=imported, **content).id
        self._report.wordings += self._set_wordings(id, record, (), ())[0]
        decisions.record(self._connection, "import", self._by, id, source=record.source, after=content)
        self._report.added.append(key)

    def _update(self, faq: FaqRow, record: FaqRecord, sources: set[str]) -> None:
        imported = _imported_fields(record)
        only_wordings = not record.answer and not record.draft and record.source != _last_imported(faq, "source")
        changes = (
            {} if only_wordings else {name: imported[name] for name in _CONTENT if imported[name] != getattr(faq, name)}
        )
        if not self._overwrite and (faq.removed == "admin" or (changes and _edited(faq))):
            self._conflict(faq, f"{record.place}: an admin has {'removed' if faq.removed else 'edited'}")
            return
        if imported["key"] and faq.imported and not faq.imported["key"] and imported["key"] != faq.key:
            changes["key"] = imported["key"]
        if faq.removed:
            changes["removed"] = None
            if not imported["key"] and faq.key in self._keys:
                changes["key"] = new_key(record.question, self._keys)
            self._keys.add(changes.get("key", faq.key))
        if changes or not (only_wordings or imported == faq.imported):
            faqs.update(self._connection, faq.id, **changes, imported=faq.imported if only_wordings else imported)
        if changes.keys() & {"tags", "draft", "removed"}:
            self._rematch.append(faq.id)
        struck = () if self._overwrite else faq.struck
        added, gone = self._set_wordings(faq.id, record, struck, sources, changes.get("question", faq.question))
        self._report.wordings += added
        if not (changes or added or gone):
            self._report.unchanged.append(faq.key)
            return
        detail: dict[str, Any] = {"before": {name: getattr(faq, name) for name in changes}, "after": changes}
        detail |= {"source": record.source, "added_wordings": added, "removed_wordings": gone}
        decisions.record(self._connection, "import", self._by, faq.id, **detail)
        self._report.changed.append(changes.get("key", faq.key))

    def _conflict(self, faq: FaqRow, what: str) -> None:
        self._report.conflicts.append(faq.key)
        self._report.notes.append(
            f"{what} '{faq.key}', and the admin's version was kept. --overwrite takes the file's."
        )

    def _set_wordings(
        self, faq_id: int, record: FaqRecord, struck: Iterable[int], sources: Container[str | None], question: str = ""
    ) -> tuple[int, int]:
        """Add the record's wordings, and remove those that `sources` brought and no longer have."""
        present, approved = self._wordings[faq_id], set(record.approved)
        listed: dict[int, str] = {}
        for text in record.wordings:
            listed.setdefault(text_id(text), text)
        unwanted = {BLANK_ID, *struck, *(wording.text_id for wording in present)}
        new = [
            Wording(faq_id, storable(text), id, "admin" if text in approved else "file", record.source)
            for id, text in listed.items()
            if id not in unwanted
        ]
        own = {wording.text_id for wording in present if wording.origin == "file" and wording.source in sources}
        gone = own - listed.keys() - {text_id(question)}
        faqs.add_wordings(self._connection, new)
        faqs.remove_wordings(self._connection, faq_id, gone)
        if new or gone:
            self._rematch.append(faq_id)
        return len(new), len(gone)

    def _set_counter_examples(self, texts: list[str], files: set[str], pruned_files: set[str]) -> None:
        """Their source names all the files that were imported together, so it takes all of those to prune them."""
        sources = {wording.source for wording in self._wordings[NO_FAQ_ID]}
        pruned = {source for source in sources if source and pruned_files.issuperset(source.split("/"))}
        record = FaqRecord("", texts, source="/".join(sorted(files)))
        self._report.counter_examples, gone = self._set_wordings(NO_FAQ_ID, record, (), pruned)
        if gone:
            self._report.notes.append(f"Removed {counted(gone, 'counter-example')} that had left the files.")

    def _prune(self, sources: set[str], kept: set[int]) -> None:
        for faq in self._faqs:
            if faq.removed or faq.id in kept or _last_imported(faq, "source") not in sources:
                continue
            if _edited(faq) and not self._overwrite:
                self._conflict(faq, "It has left the file, but an admin has edited")
                continue
            faqs.update(self._connection, faq.id, removed="import")
            decisions.record(self._connection, "remove", self._by, faq.id, source=_last_imported(faq, "source"))
            self._rematch.append(faq.id)
            self._report.removed.append(faq.key)

    def _note_shared_wordings(self, text_ids: set[int]) -> None:
        served = {faq.id: faq for faq in faqs.load_served(self._connection)}
        scopes = {id: tags_json(comparable(faq.tags)) for id, faq in served.items()}
        holders = defaultdict(list)
        for wording in faqs.served_wordings(self._connection):
            if wording.text_id in text_ids and wording.faq_id in served:
                holders[wording.text_id, scopes[wording.faq_id]].append(wording)
        for shared in holders.values():
            if len(shared) > 1:
                keys = " and ".join(f"'{served[wording.faq_id].key}'" for wording in shared)
                self._report.notes.append(
                    f'{keys} share the wording "{shared[0].text}", so asking it gets a clarification.'
                )


def _imported_fields(record: FaqRecord) -> dict[str, Any]:
    try:
        fields = checked_fields(**{name: getattr(record, name) for name in ("key", *_CONTENT)})
    except InvalidInput as error:
        raise type(error)(f"{record.place}: {error}") from None
    return {"key": None, "answer": None, **fields, "source": record.source, "external_id": record.external_id}


def _last_imported(faq: FaqRow, name: str) -> Any:
    """Return a field as the FAQ's file last gave it, or None for an FAQ that came from no file."""
    return faq.imported and faq.imported[name]


def _edited(faq: FaqRow) -> bool:
    """Tell whether an admin wrote the FAQ, or changed it after its last import."""
    return not faq.imported or any(getattr(faq, name) != faq.imported[name] for name in _CONTENT)


def _has_scope(faq: FaqRow, record: FaqRecord) -> bool:
    return comparable(record.tags) in (comparable(faq.tags), comparable(_last_imported(faq, "tags") or faq.tags))
