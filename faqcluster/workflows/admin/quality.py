"""How good the answers are: scoring routing, learning from labelled files, and flaws in the FAQs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import time
from typing import Any

import numpy as np
from sqlalchemy import Connection

from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.matching.measures import cross_validate, measure
from faqcluster.records import NO_FAQ_ID, OUT_OF_SCOPE
from faqcluster.results import Evaluation, Rate
from faqcluster.store import erasure, examples
from faqcluster.store.examples import Example
from faqcluster.text.fingerprints import digest, fingerprint
from faqcluster.text.normalising import normalise
from faqcluster.text.plurals import first_few
from faqcluster.workflows.admin.faq_checks import Flaw, find_flaws, without_well_learnt
from faqcluster.workflows.admin.teaching import Teaching
from faqcluster.workflows.fitting import Material, served_wordings
from faqcluster.workflows.nightly.learning import fit_and_calibrate
from faqcluster.workflows.serving.intake import Query, tags_json
from faqcluster.workflows.serving.snapshot import Snapshot


class Quality(Teaching):
    """`bot.quality`."""

    def evaluate(self, path: str | Path | None = None, **reading: Any) -> Evaluation:
        """Score routing on labelled messages or, with no file, by cross-validating the wordings. Changes nothing."""
        snapshot = self._refresher.current()
        if path is None:
            plain = self._workspace.settings.matcher == "centroid"
            wordings = served_wordings(self._db, snapshot.embedder)
            routes, truth = cross_validate(wordings, snapshot.max_wrong, plain, snapshot.embedder.origin)
            notes = ["These are the FAQs' own wordings. Real messages are harder: evaluate a labelled file too."]
            if not len(truth):
                raise InvalidInput("No FAQ has a second wording to test with. Give a file of labelled messages.")
        else:
            queries, ids, _, notes = self._read(snapshot, path, reading)
            truth = np.array(ids, np.int64)
            routes = snapshot.route(queries, snapshot.embedder.vectors([query.form for query in queries]))
        return replace(measure(routes, truth, {id: faq.key for id, faq in snapshot.faqs.items()}), notes=notes)

    def calibrate(self, path: str | Path, **reading: Any) -> Rate:
        """Learn from a random sample of real messages with their labels.

        Returns the rate of wrong answers on them, by cross-validation: each is routed by a matcher that lacks it.
        """
        snapshot = self._refresher.current()
        queries, ids, senders, notes = self._read(snapshot, path, reading)
        if len(queries) > examples.MOST:
            raise TooLarge(f"{path} has {len(queries):,} rows, and a bot keeps {examples.MOST:,} examples.")
        with self._db.reading() as connection:
            new = _not_erased(connection, list(self._file_examples(queries, ids, senders)))
        snapshot.embedder.vectors([normalise(example.text) for example in new], save=True)
        with self._db.writing() as connection:
            examples.save(connection, _not_erased(connection, new))  # A sender may have been erased meanwhile.
        material = Material.read(self._db, snapshot.embedder, self._workspace.settings.matcher)
        found = fit_and_calibrate(self._workspace, material, every_fold=True)
        tried = material.learnt.take(found.rows)
        of_file = {(query.form, id) for query, id in zip(queries, ids, strict=True)}
        rows = np.array([each in of_file for each in zip(tried.texts, tried.faqs.tolist(), strict=True)], bool)
        routes = self._refresher.fresh().decide(found.examples.take(rows))
        answered = np.array([outcome == "answer" for outcome in routes.outcomes], bool)
        wrong = int((answered & (routes.faqs[:, 0] != tried.faqs[rows])).sum())
        share = float(answered.sum() / max(1, len(answered)))
        return replace(Rate.counted(wrong, int(answered.sum()), snapshot.max_wrong, share), notes=notes)

    def _file_examples(
        self, queries: Sequence[Query], faq_ids: Sequence[int], senders: Sequence[str | None]
    ) -> Iterator[Example]:
        """A row is known by its content and by how many equal rows came before it, so a file is learnt once."""
        seen: Counter[str] = Counter()
        now = time()
        for query, faq_id, name in zip(queries, faq_ids, senders, strict=True):
            tags, sender = tags_json(query.tags), self._workspace.intake.sender(name)
            content = f"{query.form}\0{tags}" + ("" if sender is None else f"\0{sender}")
            seen[content] += 1
            id = digest(f"{content}\0{seen[content]}", 12).hex()
            if query.form:
                yield Example(id, query.text, fingerprint(query.form), sender, tags, faq_id, True, "file", (), now)

    def _read(
        self, snapshot: Snapshot, path: str | Path, reading: Mapping[str, Any]
    ) -> tuple[list[Query], list[int], list[str | None], list[str]]:
        from faqcluster.formats.messages import read_labelled

        rows = read_labelled(Path(path), **reading)
        ids = {key.lower(): id for key, id in snapshot.ids.items()} | snapshot.ids
        truth = [ids.get(row.label, ids.get(row.label.lower(), NO_FAQ_ID)) for row in rows]
        unknown = {
            row.label for row, id in zip(rows, truth, strict=True) if not id and row.label.lower() != OUT_OF_SCOPE
        }
        named = first_few(sorted(unknown))
        if unknown and not any(truth):
            raise InvalidInput(f"No label in {path} ({named}) is the key of an FAQ.", hint="See: faqcluster faqs list")
        notes = [f"{len(unknown)} labels are no FAQ's key, and count as {OUT_OF_SCOPE}: {named}"] if unknown else []
        queries = [self._workspace.intake.query(row.text, row.tags) for row in rows]
        return queries, truth, [row.sender for row in rows], notes

    def check(self) -> list[Flaw]:
        """Find FAQs that overlap or conflict, wordings that are filed under the wrong FAQ, and FAQs with too few."""
        return without_well_learnt(self._workspace, find_flaws(self._workspace))


def _not_erased(connection: Connection, rows: Sequence[Example]) -> list[Example]:
    """Leave out the rows of a file that were erased before, whether as such rows or as their sender's messages."""
    ids = erasure.deleted_ids(connection, (row.id for row in rows))
    said = erasure.erasure_times(connection, ((row.sender, row.text_id) for row in rows if row.sender is not None))
    return [row for row in rows if row.id not in ids and (row.sender, row.text_id) not in said]
