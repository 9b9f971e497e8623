"""The FAQ list: reading it, and an admin's changes to it."""

import string
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from faqcluster import limits
from faqcluster.errors import Conflict, InvalidInput, NotFound, TooLarge
from faqcluster.formats.cells import tags_text
from faqcluster.records import NO_FAQ_ID, OUT_OF_SCOPE, Progress, Tags, listed, no_progress
from faqcluster.store import decisions, faqs, totals
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import bare_form, storable
from faqcluster.text.plurals import first_few
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.admin.faq_editor import (
    Editor,
    admin_wordings,
    check_new_faq,
    checked_fields,
    editing,
    encode_ahead,
)
from faqcluster.workflows.admin.faq_history import Entry
from faqcluster.workflows.admin.languages import choose_encoder
from faqcluster.workflows.serving.intake import comparable
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.admin.import_report import ImportReport

FaqListing = list["Faq"]
Texts = list[str]
History = list[Entry]
Versions = int | Sequence[int] | None
"""The version that the caller saw of each FAQ that it names, in their order."""


@dataclass(slots=True)
class Faq:
    key: str
    question: str
    answer: str | None
    tags: dict[str, str]
    wordings: list[str]
    draft: bool
    follow_ups: list[str]
    """The keys of the FAQs that are offered as choices after its answer."""
    context_only: bool
    """It is served only when it is chosen as a follow-up."""
    removed: bool
    merged_into: str | None
    answered: int
    """How many stored messages got its answer."""
    helpful: int
    unhelpful: int
    version: int = field(compare=False)
    """Give it with a change, which is then refused if the FAQ has changed meanwhile."""


@dataclass(slots=True)
class MergePreview:
    faq: Faq
    duplicates: list[Faq]
    """They are removed, and their answers are no longer given."""
    wordings: list[str]
    """Those that the FAQ gains."""
    wider: list[str]
    """The keys of the duplicates that serve messages which the FAQ's tags leave out."""
    common_tags: dict[str, str]
    """With these tags, the FAQ serves all that any of them serves now."""


class Faqs:
    """`bot.faqs`. Each change is one transaction, recorded under the name in `by`, and can be undone.

    With a `version`, a change raises `Stale` if the FAQ has changed since. A version also tells apart removed FAQs
    that had one key.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def list(
        self, *, search: str | None = None, removed: bool = False, limit: int | None = None, offset: int = 0
    ) -> FaqListing:
        """List the FAQs in use or, with `removed`, the removed ones. `search` takes words in any order."""
        with self._db.reading() as connection:
            rows = [row for row in faqs.load_all(connection) if bool(row.removed) == removed]
            if search:
                by_name, by_content = _search(connection, rows, search)
                rows = by_name + by_content
            return _described(connection, rows[offset:][:limit])

    def pick(self, typed: str) -> str:
        """Return the key of the FAQ that someone means by its key, its question, or words that fit no other."""
        typed = storable(typed).strip()
        if not typed:
            raise InvalidInput("Choose an FAQ, by its key or by some words of its question.")
        with self._db.reading() as connection:
            if faqs.find(connection, typed):
                return typed
            by_name, by_content = _search(connection, [r for r in faqs.load_all(connection) if not r.removed], typed)
        fitting = [row for row in by_name if bare_form(typed) == bare_form(row.question)] or by_name or by_content
        if not fitting:
            raise NotFound(f"No FAQ has the words '{typed[:100]}'. Try fewer, or other ones.")
        if len(fitting) > 1:
            named = first_few([f'"{row.question[:80]}" ({row.key})' for row in fitting])
            raise InvalidInput(f"{len(fitting):,} FAQs fit '{typed[:100]}'. Choose one of them: {named}.")
        return fitting[0].key

    def show(self, key: str, *, removed: bool = False, version: int | None = None) -> Faq:
        """Return an FAQ as it is now."""
        with self._db.reading() as connection:
            return _described(connection, [faq_history.find(connection, key, version, removed=removed)])[0]

    def history(
        self, key: str, *, removed: bool = False, version: int | None = None, limit: int = 100, offset: int = 0
    ) -> History:
        """List the changes to an FAQ or, with the key `oos`, to the counter-examples, newest first."""
        with self._db.reading() as connection:
            id = NO_FAQ_ID if key == OUT_OF_SCOPE else faq_history.find(connection, key, version, removed=removed).id
            return faq_history.described(connection, decisions.latest(connection, offset + limit, faq_id=id)[offset:])

    def counter_examples(self) -> Texts:
        with self._db.reading() as connection:
            return [wording.text for wording in faqs.load_wordings(connection, NO_FAQ_ID)]

    def add(
        self,
        question: str,
        answer: str | None = None,
        *,
        key: str | None = None,
        wordings: Sequence[str] = (),
        tags: Tags | None = None,
        follow_ups: Sequence[str] = (),
        context_only: bool = False,
        by: str | None = None,
    ) -> Faq:
        check_new_faq(question, answer, key)
        fields = checked_fields(question=question, answer=answer, key=key, tags=tags, context_only=context_only)
        texts = [question, *listed(wordings)]
        choose_encoder(self._workspace, texts)
        encode_ahead(self._workspace, texts)
        with editing(self._workspace, by) as editor:
            fields["follow_ups"] = _follow_up_ids(editor, None, follow_ups)
            return _shown(editor, editor.create("add", fields, admin_wordings(0, texts)))

    def edit(
        self,
        key: str,
        *,
        question: str | None = None,
        answer: str | None = None,
        new_key: str | None = None,
        tags: Tags | None = None,
        draft: bool | None = None,
        follow_ups: Sequence[str] | None = None,
        context_only: bool | None = None,
        add_wordings: Sequence[str] = (),
        remove_wordings: Sequence[str] = (),
        version: int | None = None,
        by: str | None = None,
    ) -> Faq:
        """Change what is given. An empty `answer` leaves the words to the host bot; empty `tags` serve everyone."""
        fields = checked_fields(
            question=question, answer=answer, key=new_key, tags=tags, draft=draft, context_only=context_only
        )
        texts = [*filter(None, [question]), *listed(add_wordings)]
        encode_ahead(self._workspace, texts)
        with editing(self._workspace, by) as editor:
            faq = editor.get(key, version)
            if follow_ups is not None:
                fields["follow_ups"] = _follow_up_ids(editor, faq, follow_ups)
            gone = _removable(editor, faq, remove_wordings, fields.get("question", faq.question))
            editor.change(faq, "edit", fields, add=admin_wordings(0, texts), remove=[w.text_id for w in gone])
            return _shown(editor, faq)

    def move(
        self, key: str, wordings: Sequence[str], to: str, *, version: int | None = None, by: str | None = None
    ) -> Faq:
        """Give some wordings of the FAQ `key` to the FAQ `to`, and return that one."""
        with editing(self._workspace, by) as editor:
            source, target = editor.get(key, version), editor.get(to)
            moved = _removable(editor, source, wordings, source.question)
            if source.id == target.id or not moved:
                raise InvalidInput("Name at least one wording, and another FAQ to move it to.")
            removal = editor.change(source, "edit", remove=[wording.text_id for wording in moved])
            editor.change(target, "edit", add=[replace(w, decision_id=None).adopted() for w in moved], part_of=removal)
            return _shown(editor, target)

    def remove(self, *keys: str, version: Versions = None, by: str | None = None) -> None:
        """Stop serving these FAQs. They are kept with their wordings and history, and can be restored."""
        with editing(self._workspace, by) as editor:
            for faq in _seen(editor, keys, version):
                editor.change(faq, "remove", {"removed": "admin"})

    def restore(
        self, key: str, *, new_key: str | None = None, version: int | None = None, by: str | None = None
    ) -> Faq:
        """Bring back the FAQ that was last removed with this key. If it was merged into another, that is undone."""
        fields = checked_fields(key=new_key)
        with editing(self._workspace, by) as editor:
            faq = editor.get(key, version, removed=True)
            history = decisions.after(editor.connection, faq.id, 0)
            merges = [entry.id for entry in history if entry.detail.get("after", {}).get("merged_into")]
            if faq.merged_into and merges:
                editor.change(faq, "edit", fields)
                editor.undo(merges[-1])
            else:
                editor.change(faq, "restore", {**fields, "removed": None})
            return _shown(editor, faqs.by_id(editor.connection, faq.id))

    def preview_merge(self, key: str, *duplicates: str) -> MergePreview:
        """Report what `merge` would do, and change nothing."""
        with self._db.reading() as connection:
            kept, *others = rows = _mergeable([faqs.get(connection, k) for k in dict.fromkeys([key, *duplicates])])
            faq, *described = _described(connection, rows)
        gained = {text_id(text): text for other in described for text in other.wordings}
        for text in faq.wordings:
            gained.pop(text_id(text), None)
        shared = set.intersection(*(set(comparable(row.tags).items()) for row in rows))
        common = {name: value for name, value in kept.tags.items() if comparable({name: value}).items() <= shared}
        return MergePreview(faq, described, [*gained.values()], _wider(kept, others), common)

    def merge(
        self, key: str, *duplicates: str, tags: Tags | None = None, version: Versions = None, by: str | None = None
    ) -> Faq:
        """The FAQ `key` takes over the wordings, follow-ups and learnt examples of its duplicates, which are removed.

        Where a duplicate serves messages that the FAQ's tags leave out, `tags` must say whom the result serves.
        """
        with editing(self._workspace, by) as editor:
            kept, *others = _mergeable(_seen(editor, [key, *duplicates], version))
            if tags is None and (wider := _wider(kept, others)):
                raise Conflict(
                    f"'{kept.key}' serves only messages with {tags_text(kept.tags)}, so others would lose the answer "
                    f"of '{wider[0]}'. Merge them the other way round, or say which tags the result should have.",
                    hint="--no-tags serves everyone, and --tag names a tag to keep.",
                )
            for other in others:
                leads_on = [id for id in other.follow_ups if id not in (*kept.follow_ups, kept.id)]
                editor.merge(kept, other, {**checked_fields(tags=tags), "follow_ups": kept.follow_ups + leads_on})
            return _shown(editor, kept)

    def undo(self, change: int, *, version: int | None = None, by: str | None = None) -> History:
        """Put back what an entry of the history changed, by its id. Returns the entries that record the undo."""
        with editing(self._workspace, by) as editor:
            entry = decisions.find(editor.connection, change)
            if not entry or entry.faq_id is None:
                raise NotFound(f"There is no change {change} in the history of any FAQ.")
            if entry.proposal_id:
                raise InvalidInput(
                    f"That change decided proposal {entry.proposal_id}. Undo that decision instead.",
                    hint=f"Run: faqcluster proposals undo {entry.proposal_id}",
                )
            if version is not None:
                faq_history.check_version(editor.connection, faqs.by_id(editor.connection, entry.faq_id), version)
            editor.undo(change)
            if not editor.recorded:
                raise Conflict("Nothing of that change is left to put back.")
            return faq_history.entries(editor.connection, editor.recorded)

    def edit_counter_examples(
        self, *, add: Sequence[str] = (), remove: Sequence[str] = (), by: str | None = None
    ) -> Texts:
        """Add or remove counter-examples, which are texts that must not be answered. Returns all of them."""
        encode_ahead(self._workspace, add := listed(add))
        with editing(self._workspace, by) as editor:
            holder = faqs.by_id(editor.connection, NO_FAQ_ID)
            gone = _removable(editor, holder, remove, None)
            editor.change(holder, "edit", add=admin_wordings(0, add), remove=[wording.text_id for wording in gone])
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
        """Add or update FAQs from files, folders, zip archives and URLs, all or nothing.

        `reading` may have columns, format, metadata_tags and intents. A URL has to be a string.
        """
        from faqcluster.workflows.admin.faq_import import import_faqs

        how = {"dry_run": dry_run, "prune": prune, "overwrite": overwrite}
        return import_faqs(self._workspace, listed(paths), reading, **how, by=by, progress=progress)

    def export(self, path: str | Path, format: str | None = None) -> Texts:
        """Write the FAQs to a file, and return notes on what its format cannot hold."""
        from faqcluster.workflows.admin.faq_export import export_faqs

        return export_faqs(self._db, Path(path), format)


def _described(connection: Connection, rows: Sequence[FaqRow]) -> FaqListing:
    ids = [row.id for row in rows] if len(rows) <= 1_000 else None  # for more, reading all is quicker
    wordings, counts = faqs.wordings_by_faq(connection, ids), totals.by_faq(connection, ids)
    versions = faq_history.versions(connection, ids)
    follow_ups = faqs.follow_up_keys(connection, rows)
    return [
        Faq(
            key=row.key,
            question=row.question,
            answer=row.answer,
            tags=row.tags,
            wordings=[wording.text for wording in wordings[row.id]],
            draft=row.draft,
            follow_ups=follow_ups[row.id],
            context_only=row.context_only,
            removed=bool(row.removed),
            merged_into=faqs.by_id(connection, row.merged_into).key if row.merged_into else None,
            answered=counts[row.id, "answer"],
            helpful=counts[row.id, "helpful"],
            unhelpful=counts[row.id, "unhelpful"],
            version=versions[row.id],
        )
        for row in rows
    ]


def _shown(editor: Editor, faq: FaqRow) -> Faq:
    """Describe an FAQ inside the transaction that changed it, so that its version is that of this change."""
    return _described(editor.connection, [faq])[0]


def _search(connection: Connection, rows: Sequence[FaqRow], search: str) -> tuple[list[FaqRow], list[FaqRow]]:
    """Return the FAQs with all the words in their key and question, and the others that have them anywhere."""
    words = [word.strip(string.punctuation) or word for word in search.casefold().split()]
    wordings = defaultdict(list)
    for id, text in faqs.wording_texts(connection):
        wordings[id].append(text)

    def has_all(*texts: str) -> bool:
        joined = "\n".join(texts).casefold()
        return all(word in joined for word in words)

    found = [row for row in rows if has_all(row.key, row.answer or "", *row.tags.values(), *wordings[row.id])]
    return [r for r in found if has_all(r.key, r.question)], [r for r in found if not has_all(r.key, r.question)]


def _seen(editor: Editor, keys: Sequence[str], version: Versions) -> list[FaqRow]:
    """Load the different FAQs with these keys, each checked against its version."""
    versions: Sequence[int | None] = [None] * len(keys) if version is None else listed(version)
    if len(versions) != len(keys):
        raise InvalidInput(f"Give a version for each of the {len(keys)} FAQs, in their order, or give none.")
    return [*{faq.id: faq for faq in map(editor.get, keys, versions)}.values()]


def _mergeable(rows: list[FaqRow]) -> list[FaqRow]:
    """Check that the first of these FAQs can answer in place of the others."""
    if len(rows) < 2:
        raise InvalidInput("Name the FAQ to keep, and at least one other to merge into it.")
    kept, *others = rows
    for other in others:
        if not other.draft and (kept.draft or kept.context_only > other.context_only):
            raise Conflict(
                f"'{kept.key}' is {'a draft' if kept.draft else 'only a follow-up'}, so nothing would answer in place "
                f"of '{other.key}'. Change that first, or merge them the other way round."
            )
    return rows


def _wider(kept: FaqRow, others: Sequence[FaqRow]) -> list[str]:
    return [other.key for other in others if not comparable(kept.tags).items() <= comparable(other.tags).items()]


def _follow_up_ids(editor: Editor, faq: FaqRow | None, keys: Sequence[str]) -> list[int]:
    if len(keys := listed(keys)) > limits.FOLLOW_UPS:
        raise TooLarge(f"An FAQ may lead on to {limits.FOLLOW_UPS} others, and this names {len(keys):,}.")
    ids = [*dict.fromkeys(editor.get(key).id for key in keys)]
    if faq and faq.id in ids:
        raise InvalidInput("An FAQ cannot lead on to itself.")
    return ids


def _removable(editor: Editor, faq: FaqRow, texts: Sequence[str], question: str | None) -> list[Wording]:
    ids = {text_id(text) for text in listed(texts)}
    found = [wording for wording in editor.wordings(faq) if wording.text_id in ids]
    if len(found) < len(ids):
        raise InvalidInput("A wording to remove is not there. Give it as it is listed.")
    if question and text_id(question) in ids:
        raise InvalidInput("An FAQ's question is always one of its wordings. Change the question first.")
    return found
