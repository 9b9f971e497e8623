"""Flaws in the FAQ list: what overlaps, contradicts itself, is filed wrongly, or can hardly be found."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.matching import find_overlaps
from faqcluster.records import NO_FAQ_ID
from faqcluster.store import faqs
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.serving.intake import comparable, tags_json
from faqcluster.workflows.serving.snapshot import matcher_wordings
from faqcluster.workflows.workspace import Workspace

_FEW_WORDINGS = 3

_Finding = tuple[str, FaqRow, FaqRow | None, Wording | None, str]
"""A flaw's kind, its FAQ, the other FAQ, the wording, and the advice."""


@dataclass(slots=True)
class Flaw:
    kind: str
    """One of duplicate, conflict (one question with two answers, or a wording that is also a counter-example), stray (a
    wording closer to another FAQ), unreachable (a follow-up that nothing leads to) and thin."""
    faq: str
    other: str | None
    wording: str | None
    advice: str
    removable: bool
    """Whether `faq` can lose the wording, which it cannot if that is its question."""
    version: int
    """The version of `faq` that has the flaw."""


def find_flaws(workspace: Workspace) -> list[Flaw]:
    """Check the FAQs that are served. Certain flaws come first, then likely ones, and thin FAQs last."""
    with workspace.db.reading() as connection:
        served, wordings = {faq.id: faq for faq in faqs.load_served(connection)}, faqs.served_wordings(connection)
        versions = faq_history.versions(connection)
    equal = [*_equal_wordings(served, wordings)]
    findings = [*equal, *_unreachable(served), *_overlaps(workspace, served, wordings, equal), *_thin(served, wordings)]
    return [
        Flaw(
            kind,
            faq.key,
            other.key if other else None,
            wording.text if wording else None,
            advice,
            wording is not None and not _is_question(wording, faq),
            versions[faq.id],
        )
        for kind, faq, other, wording, advice in findings
    ]


def _is_question(wording: Wording, faq: FaqRow) -> bool:
    return wording.text_id == text_id(faq.question)


def _pair(one: FaqRow, other: FaqRow, how_alike: str) -> _Finding:
    if one.answer and one.answer == other.answer:
        return "duplicate", one, other, None, "They say the same. Merge them."
    advice = f"Their questions are {how_alike}, but their answers are not. Merge them, or reword one."
    return "conflict", one, other, None, advice


def _equal_wordings(served: Mapping[int, FaqRow], wordings: Sequence[Wording]) -> Iterator[_Finding]:
    """Find the texts that two FAQs with equal tags claim, or an FAQ and the counter-examples."""
    forbidden = {wording.text_id for wording in wordings if wording.faq_id == NO_FAQ_ID}
    scopes = {id: tags_json(comparable(faq.tags)) for id, faq in served.items()}
    first_holders: dict[tuple[int, str], FaqRow] = {}
    for wording in wordings:
        if not (faq := served.get(wording.faq_id)):
            continue
        if wording.text_id in forbidden:
            yield "conflict", faq, None, wording, "It is both to be answered and not to be answered. Remove one."
        if (first := first_holders.setdefault((wording.text_id, scopes[faq.id]), faq)) is faq:
            continue
        if _is_question(wording, first) and _is_question(wording, faq):
            yield _pair(first, faq, "the same")
        else:
            holder, other = (first, faq) if _is_question(wording, faq) else (faq, first)
            yield "conflict", holder, other, wording, "Both have this wording, so the bot has to ask back."


def _overlaps(
    workspace: Workspace, served: Mapping[int, FaqRow], wordings: Sequence[Wording], known: Sequence[_Finding]
) -> Iterator[_Finding]:
    """Find by their vectors the FAQs that are alike, and stray wordings. What is `known` is not repeated."""
    known_pairs = {frozenset([faq.id, other.id]) for _, faq, other, wording, _ in known if other and not wording}
    known_texts = {wording.text_id for *_, wording, _ in known if wording}
    known_texts |= {text_id(faq.question) for _, faq, _, wording, _ in known if not wording}
    encoded = matcher_wordings(workspace.refresher.embedder(), wordings, [*served.values()])
    encoded = encoded.take(np.flatnonzero(encoded.faqs != NO_FAQ_ID))
    overlaps, stored = find_overlaps(encoded), {(wording.faq_id, wording.text_id): wording for wording in wordings}
    for one, other, _ in overlaps.duplicates:
        if {one, other} not in known_pairs:
            yield _pair(served[one], served[other], "alike")
    for row, other in overlaps.strays:
        faq = served[encoded.faqs[row]]
        if (wording := stored.get((faq.id, text_id(encoded.texts[row])))) and wording.text_id not in known_texts:
            fix = "Reword the question, or merge them." if _is_question(wording, faq) else "Move it, or remove it."
            yield "stray", faq, served[other], wording, f"This wording is closer to the other FAQ. {fix}"


def _unreachable(served: Mapping[int, FaqRow]) -> Iterator[_Finding]:
    offered = {id for faq in served.values() for id in faq.follow_ups}
    for faq in served.values():
        if faq.context_only and faq.id not in offered:
            yield "unreachable", faq, None, None, "It is only a follow-up, and no FAQ leads on to it."


def _thin(served: Mapping[int, FaqRow], wordings: Sequence[Wording]) -> Iterator[_Finding]:
    for id, count in Counter(wording.faq_id for wording in wordings).items():
        if id in served and count < _FEW_WORDINGS:
            yield "thin", served[id], None, None, f"It has only {counted(count, 'wording')}. Add other ways to ask it."
