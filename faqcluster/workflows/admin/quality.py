"""How good the answers are: scoring, calibrating, spot checks, and flaws in the FAQs."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from faqcluster.errors import InvalidInput, NotFound
from faqcluster.matching import cross_validate, find_overlaps, measure
from faqcluster.records import NO_FAQ_ID, OUT_OF_SCOPE
from faqcluster.results import Evaluation
from faqcluster.store import faqs, labels, messages, state
from faqcluster.store.labels import Label
from faqcluster.text.fingerprints import digest, fingerprint
from faqcluster.text.normalising import normalise, storable
from faqcluster.text.plurals import counted
from faqcluster.workflows.nightly.learning import Rate, recalibrate, wrong_rate
from faqcluster.workflows.serving.intake import Query, tags_json
from faqcluster.workflows.serving.snapshot import Snapshot, served_wordings
from faqcluster.workflows.workspace import Workspace

_FEW_WORDINGS = 3
_DRAWN = 200


@dataclass(slots=True)
class CalibratedRate(Rate):
    """The rate after `calibrate`, with notes on the file that was read."""

    notes: list[str]


@dataclass(slots=True)
class Flaw:
    kind: str
    """duplicate, conflict (alike, with different answers), stray (a wording closer to another FAQ) or thin."""
    faq: str
    other: str | None
    wording: str | None
    advice: str


@dataclass(slots=True)
class SpotCheck:
    """A random message, with the FAQ that the bot takes it to mean."""

    id: str
    text: str
    faq: str
    question: str
    answer: str | None


class Quality:
    """`bot.quality`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db, self._refresher = workspace, workspace.db, workspace.refresher

    def wrong_rate(self) -> Rate:
        return wrong_rate(self._workspace, self._refresher.current())

    def evaluate(self, path: str | Path | None = None, **reading: Any) -> Evaluation:
        """Score routing on labelled messages or, with no file, by cross-validating the wordings. Changes nothing."""
        snapshot = self._refresher.current()
        if path is None:
            plain = self._workspace.settings.matcher == "centroid"
            routes, truth = cross_validate(served_wordings(self._db, snapshot.embedder), snapshot.max_wrong, plain)
            notes = ["These are the FAQs' own wordings. Real messages are harder: evaluate a labelled file too."]
            if not len(truth):
                raise InvalidInput("No FAQ has a second wording to test with. Give a file of labelled messages.")
        else:
            queries, ids, notes = self._read(snapshot, path, reading)
            truth = np.array(ids, np.int64)
            routes = snapshot.route(queries, snapshot.embedder.vectors([query.form for query in queries]))
        return replace(measure(routes, truth, {id: faq.key for id, faq in snapshot.faqs.items()}), notes=notes)

    def calibrate(self, path: str | Path, **reading: Any) -> CalibratedRate:
        """Learn when to answer from a random sample of real messages with their labels."""
        snapshot = self._refresher.current()
        queries, ids, notes = self._read(snapshot, path, reading)
        seen: Counter[str] = Counter()
        new = []
        for query, faq_id in zip(queries, ids, strict=True):
            content = f"{query.form}\0{tags_json(query.tags)}"
            seen[content] += 1
            id = digest(f"{content}\0{seen[content]}", 12).hex()
            new.append((id, query.text, fingerprint(query.form), None, tags_json(query.tags), faq_id, True))
        return CalibratedRate(**asdict(self._learn(snapshot, new)), notes=notes)

    def _read(
        self, snapshot: Snapshot, path: str | Path, reading: Mapping[str, Any]
    ) -> tuple[list[Query], list[int], list[str]]:
        from faqcluster.formats.messages import read_labelled

        rows = read_labelled(Path(path), **reading)
        ids = {faq.key.lower(): id for id, faq in snapshot.faqs.items()} | {
            f.key: id for id, f in snapshot.faqs.items()
        }
        truth = [ids.get(row.label, ids.get(row.label.lower(), NO_FAQ_ID)) for row in rows]
        unknown = {
            row.label for row, id in zip(rows, truth, strict=True) if not id and row.label.lower() != OUT_OF_SCOPE
        }
        named = ", ".join(sorted(unknown)[:5]) + ", ..." * (len(unknown) > 5)
        if unknown and not any(truth):
            raise InvalidInput(f"No label in {path} ({named}) is the key of an FAQ. See: faqcluster faqs list")
        notes = [f"{len(unknown)} labels are no FAQ's key, and count as {OUT_OF_SCOPE}: {named}"] if unknown else []
        return [self._workspace.intake.query(row.text, row.tags) for row in rows], truth, notes

    def spot_check(self, count: int = 10) -> list[SpotCheck]:
        """A random sample of recent, unlabelled messages that the bot would now answer or ask back about."""
        since = datetime.now(UTC) - timedelta(self._workspace.settings.window_days)
        with self._db.reading() as connection:
            drawn = labels.draw_unlabelled(connection, since, max(_DRAWN, 5 * count))
        snapshot, forms = self._refresher.current(), [normalise(text) for _, text, _ in drawn]
        scored = snapshot.score(forms, snapshot.embedder.vectors(forms), [json.loads(tags) for *_, tags in drawn])
        routes = snapshot.decide(scored)
        return [
            SpotCheck(id, text, faq.key, faq.question, faq.answer)
            for (id, text, _), outcome, first in zip(drawn, routes.outcomes, routes.faqs[:, 0].tolist(), strict=True)
            if outcome != "handoff" and (faq := snapshot.faqs[first])
        ][:count]

    def mark(self, verdicts: Sequence[tuple[str, str, bool]]) -> Rate:
        """Record spot checks, each a message's id, the key that was shown with it, and whether that FAQ is right."""
        new = []
        with self._db.reading() as connection:
            for id, key, right in verdicts:
                if not (row := messages.find(connection, storable(id))):
                    raise NotFound("One of these messages has been deleted. Draw a new sample.")
                faq_id = faqs.get(connection, key).id
                new.append((id, row["text"], row["text_id"], row["sender"], row["tags"], faq_id, right))
        return self._learn(self._refresher.current(), new)

    def _learn(self, snapshot: Snapshot, new: Sequence[tuple[str, str, int, int | None, str, int, bool]]) -> Rate:
        now = datetime.now(UTC)
        with self._db.writing() as connection:
            version = state.read(connection)["catalog"]
            labels.save(connection, list({row[0]: Label(*row, version, now) for row in new}.values()))
        no_traffic = snapshot.score([], snapshot.embedder.vectors([]), []), np.zeros(0, np.int64)
        return wrong_rate(self._workspace, recalibrate(self._workspace, snapshot, *no_traffic))

    def check(self) -> list[Flaw]:
        """FAQs that overlap, wordings that are filed under the wrong FAQ, and FAQs with too few wordings."""
        snapshot = self._refresher.current()
        wordings, served = served_wordings(self._db, snapshot.embedder), snapshot.faqs
        wordings = wordings.take(np.flatnonzero(np.isin(wordings.faqs, list(served))))
        overlaps, flaws = find_overlaps(wordings), []
        for one, other in ((served[one], served[other]) for one, other, _ in overlaps.duplicates):
            if one.answer and one.answer == other.answer:
                flaws.append(Flaw("duplicate", one.key, other.key, None, "They say the same. Merge them."))
            else:
                advice = "Their questions are alike, but their answers are not. Merge them, or reword one."
                flaws.append(Flaw("conflict", one.key, other.key, None, advice))
        for row, other_id in overlaps.strays:
            advice = "This wording is closer to the other FAQ. Move it, or remove it."
            flaws.append(
                Flaw("stray", served[wordings.faqs[row]].key, served[other_id].key, wordings.texts[row], advice)
            )
        for id, count in Counter(wordings.faqs.tolist()).items():
            if count < _FEW_WORDINGS:
                advice = f"It has only {counted(count, 'wording')}. Add other ways to ask it."
                flaws.append(Flaw("thin", served[id].key, None, None, advice))
        return flaws
