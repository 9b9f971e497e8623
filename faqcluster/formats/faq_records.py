"""Building FAQ records, and joining the rows of a file that belong to one FAQ."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from faqcluster.errors import InvalidInput
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord
from faqcluster.text.normalising import normalise, words

QUESTION_MARKS = ("?", "？", "؟")
_GENERIC_WORDS = """
    yes no yeah yep nope sure ok okay of course absolutely certainly definitely correct true false maybe never always
    not yet currently unfortunately sorry please it that you we they is are do does can will may cannot can't don't
    doesn't isn't aren't won't depends none n a na tbd todo tba
    ja nein nee nej oui non si sí sì sim não nie tak evet hayır да нет
    はい いいえ いい いえ 是 是的 不 不是 可以 否 نعم لا
"""
_GENERIC = frozenset(_GENERIC_WORDS.split())


class NoFaqs(InvalidInput):
    """A file is sound, but holds something else. In a folder or an archive, that is no error."""


def record(wordings: Iterable[str], answer: str | None, place: str) -> FaqRecord:
    """Build an FAQ, or a part of one, from text as people type it. It may have no wordings yet."""
    kept = list(dict.fromkeys(filter(None, map(trimmed, wordings))))
    return FaqRecord(kept[0] if kept else "", kept, trimmed(answer or "") or None, place=place)


def with_link(text: str, target: str) -> str:
    """Write a link as plain text: its words, then its address unless the words are that address."""
    target = re.sub("^(mailto|tel):", "", target.strip())
    shown = re.sub(r"^https?://|/$", "", target)
    return text if shown and shown in text.replace(" ", "") else f"{text.rstrip()} ({target})"


def make_draft(faq: FaqRecord, notes: list[str], because: str = "it has no answer") -> None:
    """Make the FAQ a draft, which is never served, and note why."""
    if faq.wordings:
        faq.draft = True
        notes.append(f"{faq.place}: a draft, because {because}.")


def lookalike_keys(faqs: Iterable[FaqRecord]) -> Iterator[str]:
    """Keys are kept as written, so a slip of the hand makes a second FAQ. Yield a note on each likely slip."""
    seen: dict[str, str] = {}
    for faq in faqs:
        if faq.key and (first := seen.setdefault(normalise(faq.key).rstrip("."), faq.key)) != faq.key:
            yield f"{faq.place}: '{faq.key}' and '{first}' are two FAQs. If they are one, spell its key one way."


def trimmed(text: str) -> str:
    """Return a text as every format gives it back."""
    return text.strip().replace("\r\n", "\n")


def group(found: FaqList, *, by_answer: bool = False) -> FaqList:
    """Join the parts that share a key or another product's id, or with `by_answer` an answer and a scope."""
    whole = replace(found, faqs=[], counter_examples=list(found.counter_examples), notes=list(found.notes))
    faqs: dict[Hashable, FaqRecord] = {}
    for part in found.faqs:
        if (part.key or "").lower() == OUT_OF_SCOPE:
            whole.counter_examples += part.wordings
            if part.answer:
                whole.notes.append(f"{part.place}: it is labelled {OUT_OF_SCOPE}, so its answer was left out.")
        elif (faq := faqs.setdefault(_identity(part, by_answer), part)) is not part:
            _join(faq, part)
    for faq in faqs.values():
        if faq.wordings:
            faq.wordings = list(dict.fromkeys([*(faq.main_questions or [])[:1], *faq.wordings]))
            faq.question = faq.wordings[0]
            whole.faqs.append(faq)
        else:
            whole.notes.append(f"{faq.place}: skipped, because it has no question.")
    whole.counter_examples = list(dict.fromkeys(whole.counter_examples))
    return whole


def _identity(part: FaqRecord, by_answer: bool) -> Hashable:
    if part.key:
        return unicodedata.normalize("NFC", part.key)
    if not by_answer or not part.wordings:
        return id(part)
    if part.external_id:
        return "id", part.external_id
    answer = " ".join((part.answer or "").split())
    # "Yes." answers many questions that have nothing else in common.
    question = normalise(part.question) if is_generic(answer) else None
    return answer, question, part.draft, part.context_only, frozenset(part.tags.items())


def is_generic(answer: str) -> bool:
    """Tell whether an answer, such as "Yes.", says too little to identify its FAQ."""
    return len(answer) < 40 and all(word in _GENERIC or word.isdigit() for word in words(normalise(answer)))


def _join(faq: FaqRecord, part: FaqRecord) -> None:
    """Add a part to its FAQ. Either may leave out the answer and the tags, but they must not disagree."""
    other_answer = faq.answer and part.answer and faq.answer.split() != part.answer.split()
    if other_answer or (faq.tags and part.tags and faq.tags != part.tags):
        raise InvalidInput(
            f"{part.place}: '{faq.key or faq.external_id}' has {'another answer' if other_answer else 'other tags'} "
            f"than in {faq.place}. Make them agree, or give each its own key.",
            hint="If that column does not hold keys, leave it out with --column key=.",
        )
    faq.answer = faq.answer or part.answer
    faq.tags = faq.tags or part.tags
    faq.draft = faq.draft or part.draft
    faq.context_only = faq.context_only or part.context_only
    faq.follow_ups = list(dict.fromkeys(faq.follow_ups + part.follow_ups))
    if part.main_questions:
        faq.main_questions = (faq.main_questions or []) + part.main_questions
    faq.wordings += part.wordings
    faq.approved += part.approved
