"""Reading what a matcher learns from, fitting it, and storing it for all processes."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from faqcluster.matching.calibration import Traffic
from faqcluster.matching.examples import PADDING, Examples, Kind, Wordings, sender_weights, trust_in
from faqcluster.matching.hints import with_hints
from faqcluster.matching.index import Index
from faqcluster.records import NO_FAQ_ID
from faqcluster.store import embeddings, examples, faqs, state
from faqcluster.store.database import Database
from faqcluster.store.examples import Example
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.normalising import normalise
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.serving.intake import comparable

_CUSTOMERS_EXAMPLES, _OF_AN_FAQ, _OF_NO_FAQ = 10_000, 150, 2_500
"""Only this many of the newest are learnt, in all and for each verdict. More would slow replies and teach little."""
_KINDS = {"click": Kind.CLICK, "helpful": Kind.CLICK, "none": Kind.NONE_OF_THESE, "unhelpful": Kind.UNHELPFUL}


class Versions(NamedTuple):
    """The database's counters at the moment that an index stands for."""

    wordings: int
    examples: int
    fits: int


@dataclass(frozen=True)
class Material:
    """All that a matcher learns from, as it was at one moment."""

    embedder: Embedder
    kind: str
    """The setting `matcher`."""
    versions: Versions
    faqs: dict[int, FaqRow]
    wordings: Wordings
    learnt: Examples
    traffic: Traffic

    @classmethod
    def read(cls, db: Database, embedder: Embedder, kind: str) -> "Material":
        with db.reading() as connection:
            facts, rows, served = state.read(connection), faqs.served_wordings(connection), faqs.load_served(connection)
            known, recent = examples.load(connection), embeddings.load_traffic(connection)
        # A labelled file is a sample of real messages too.
        recent += [(example.text, example.tags) for example in known if example.kind == "file"]
        wordings, learnt = matcher_wordings(embedder, rows, served), matcher_examples(embedder, known, served)
        forms = {normalise(text): json.loads(tags) for text, tags in recent}
        traffic = Traffic.sample(forms, wordings, embedder.vectors)
        versions = Versions(facts["wordings"], facts["examples"], facts["fits"])
        return cls(embedder, kind, versions, {faq.id: faq for faq in served}, wordings, learnt, traffic)

    def fit(self, learnt: Examples | None = None) -> Index:
        """Fit to all of it, or with only some of the learnt examples."""
        learnt, plain = self.learnt if learnt is None else learnt, self.kind == "centroid"
        multilingual = not getattr(self.embedder.encoder, "english_only", True)
        return Index.fit(
            self.wordings,
            learnt,
            self.traffic.vectors,
            origin=self.embedder.origin,
            plain=plain,
            multilingual=multilingual,
        )

    def share(self, connection: Connection, data: bytes) -> Versions:
        """Store the fitted index, unless it is outdated: it may hold words that were erased meanwhile."""
        facts, (wordings, learnt, _) = state.read(connection), self.versions
        stored = embeddings.matcher_versions(connection, self.embedder.id, self.kind)
        is_current = (
            facts["wordings"] == wordings and max(facts["examples_deleted"], stored[1] if stored else 0) <= learnt
        )
        if not is_current or embeddings.encoder_in_use(facts) != self.embedder.id:
            return self.versions
        fits = embeddings.save_matcher(connection, self.embedder.id, self.kind, wordings, learnt, data)
        return self.versions._replace(fits=fits)


def encoded_wordings(embedder: Embedder, rows: Sequence[Wording], served: Sequence[FaqRow]) -> Wordings:
    forms = [normalise(row.text) for row in rows]
    tags = {faq.id: comparable(faq.tags) for faq in served if faq.tags}
    return Wordings(forms, embedder.vectors(forms), np.array([row.faq_id for row in rows], np.int64), tags)


def matcher_wordings(embedder: Embedder, rows: Sequence[Wording], served: Sequence[FaqRow]) -> Wordings:
    """The wordings with their FAQs' keys and answers, which a matcher learns too."""
    wordings, keys = encoded_wordings(embedder, rows, served), {faq.id: faq.key for faq in served}
    return with_hints(wordings, keys, matcher_answers(served), embedder.vectors, embedder.origin)


def matcher_answers(served: Iterable[FaqRow]) -> dict[int, str]:
    return {faq.id: faq.answer for faq in served if faq.answer}


def served_wordings(db: Database, embedder: Embedder) -> Wordings:
    with db.reading() as connection:
        rows, served = faqs.served_wordings(connection), faqs.load_served(connection)
    return matcher_wordings(embedder, rows, served)


def matcher_examples(embedder: Embedder, known: Sequence[Example], served: Sequence[FaqRow]) -> Examples:
    """Turn stored examples, oldest first, into the matcher's arrays. Of customers', only the newest are kept."""
    kinds = np.array([_KINDS.get(each.kind, Kind.LABEL if each.fits else Kind.WRONG) for each in known], np.int64)
    weights = sender_weights(kinds, [each.sender for each in known])
    counts: Counter[int] = Counter()
    rows, room = [], _CUSTOMERS_EXAMPLES
    for row in np.flatnonzero(weights)[::-1].tolist():
        if known[row].kind in _KINDS:
            counts[faq := known[row].faq_id] += 1
            if not room or counts[faq] > (_OF_NO_FAQ if faq == NO_FAQ_ID else _OF_AN_FAQ):
                continue
            room -= 1
        rows.append(row)
    rows.reverse()
    kept, kinds = [known[row] for row in rows], kinds[rows]
    forms = [normalise(each.text) for each in kept]
    vectors = embedder.vectors(forms)
    created = np.maximum.accumulate([faq.created_at.timestamp() for faq in served] or [0])
    ids = np.array([NO_FAQ_ID, *(faq.id for faq in served), NO_FAQ_ID])
    return Examples(
        texts=forms,
        vectors=vectors,
        faqs=np.array([each.faq_id for each in kept], np.int64),
        kinds=kinds,
        trust=trust_in(kinds, [each.sender for each in kept], vectors, weights[rows]),
        tags=[json.loads(each.tags) for each in kept],
        newest_faq=ids[created.searchsorted([each.made_at for each in kept], "right")],
        offered=np.array([(*each.offered, *[PADDING] * 3)[:3] for each in kept], np.int64).reshape(-1, 3),
    )
