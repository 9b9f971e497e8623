"""Flaws in the FAQ list: what overlaps, contradicts itself, is filed wrongly, or can hardly be found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from faqcluster.matching.overlaps import find_overlaps
from faqcluster.records import NO_FAQ_ID
from faqcluster.store import browsing, examples, faqs
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import bare_form
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin import faq_history
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.fitting import encoded_wordings
from faqcluster.workflows.serving.intake import comparable, tags_json
from faqcluster.workflows.workspace import Workspace

_FEW_WORDINGS = 3


@dataclass(slots=True)
class Flaw:
    kind: str
    """One of duplicate, conflict (one question with two answers, or a wording that is also a counter-example), stray (a
    wording closer to another FAQ), unreachable (a follow-up that nothing leads to) and thin."""
    faq: str
    other: str | None
    wording: str | None
    advice: str
    counter_example: str | None
    removable: bool
    """Whether `faq` can lose the wording, which it cannot if that is its question."""
    version: int
    """The version of `faq` that has the flaw."""


def find_flaws(workspace: Workspace) -> list[Flaw]:
    """Check the FAQs that are served. Certain flaws come first, then likely ones, and thin FAQs last."""
    with workspace.db.reading() as connection:
        check = _Check(faqs.load_served(connection), faqs.served_wordings(connection), faq_history.versions(connection))
    check.equal_wordings()
    check.unreachable()
    check.overlaps(workspace.refresher.embedder())
    check.thin()
    return check.flaws


def without_well_learnt(workspace: Workspace, flaws: Sequence[Flaw]) -> list[Flaw]:
    """An FAQ with few wordings is no longer thin once it has learnt other ways to ask it."""
    with workspace.db.reading() as connection:
        learnt = [id for id, count in examples.count_fitting(connection).items() if count >= _FEW_WORDINGS]
        keys = {key for key, _ in browsing.names(connection, learnt).values()}
    return [flaw for flaw in flaws if flaw.kind != "thin" or flaw.faq not in keys]


class _Check:
    def __init__(self, served: Sequence[FaqRow], wordings: Sequence[Wording], versions: Mapping[int, int]) -> None:
        self.flaws: list[Flaw] = []
        self._served, self._versions = {faq.id: faq for faq in served}, versions
        self._wordings = [wording for wording in wordings if wording.faq_id != NO_FAQ_ID]
        self._counter_examples = {bare_form(w.text): w.text for w in wordings if w.faq_id == NO_FAQ_ID}
        self._pairs: set[frozenset[int]] = set()
        self._shared: set[str] = set()

    def equal_wordings(self) -> None:
        """Find the texts that two FAQs with equal tags claim, or an FAQ and the counter-examples."""
        scopes = {id: tags_json(comparable(faq.tags)) for id, faq in self._served.items()}
        firsts: dict[tuple[str, str], Wording] = {}
        for wording in sorted(self._wordings, key=lambda each: each.decision_id or 0):  # the later one is blamed
            faq, text = self._served[wording.faq_id], bare_form(wording.text)
            if forbidden := self._counter_examples.get(text):
                advice = "The bot is told both to answer this and not to."
                self._add("conflict", faq, advice, wording=wording.text, counter_example=forbidden)
            first = firsts.setdefault((text, scopes[faq.id]), wording)
            if (other := self._served[first.faq_id]) is faq:
                continue
            self._shared.add(text)
            advice = "Both have this wording, so the bot cannot tell them apart."
            if text != bare_form(faq.question):
                self._add("conflict", faq, advice, other, wording.text)
            elif text != bare_form(other.question):
                self._add("conflict", other, advice, faq, first.text)
            else:
                self._add_pair(other, faq, "the same")

    def unreachable(self) -> None:
        offered = {id for faq in self._served.values() for id in faq.follow_ups}
        for faq in self._served.values():
            if faq.context_only and faq.id not in offered:
                self._add("unreachable", faq, "It is only a follow-up, and no FAQ leads on to it.")

    def overlaps(self, embedder: Embedder) -> None:
        """Find by their vectors the FAQs that are alike, and the wordings that are closer to another FAQ."""
        found = find_overlaps(encoded_wordings(embedder, self._wordings, [*self._served.values()]))
        for one, other, _ in found.duplicates:
            self._add_pair(self._served[one], self._served[other], "alike")
        for row, other in found.strays:
            text, faq = self._wordings[row].text, self._served[self._wordings[row].faq_id]
            if bare_form(text) not in self._shared:
                fix = "Move it, or remove it." if _is_removable(text, faq) else "Reword the question, or merge them."
                self._add("stray", faq, f"This wording is closer to the other FAQ. {fix}", self._served[other], text)

    def thin(self) -> None:
        for id, count in Counter(wording.faq_id for wording in self._wordings).items():
            if count < _FEW_WORDINGS:
                self._add(
                    "thin", self._served[id], f"It has only {counted(count, 'wording')}. Add other ways to ask it."
                )

    def _add_pair(self, one: FaqRow, other: FaqRow, how_alike: str) -> None:
        if (pair := frozenset([one.id, other.id])) in self._pairs:
            return
        self._pairs.add(pair)
        if one.answer and one.answer == other.answer:
            self._add("duplicate", one, "They say the same. Merge them.", other)
        else:
            advice = f"Their questions are {how_alike}, but their answers are not. Merge them, or reword one."
            self._add("conflict", one, advice, other)

    def _add(
        self,
        kind: str,
        faq: FaqRow,
        advice: str,
        other: FaqRow | None = None,
        wording: str | None = None,
        counter_example: str | None = None,
    ) -> None:
        removable, version = wording is not None and _is_removable(wording, faq), self._versions[faq.id]
        other_key = other.key if other else None
        self.flaws.append(Flaw(kind, faq.key, other_key, wording, advice, counter_example, removable, version))


def _is_removable(wording: str, faq: FaqRow) -> bool:
    return text_id(wording) != text_id(faq.question)
