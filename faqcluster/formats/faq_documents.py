"""FAQs in JSON and YAML: the product's own format, which loses nothing, and the export of QnABot on AWS."""

import re
from typing import Any

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import cell_text, is_true
from faqcluster.formats.columns import plain
from faqcluster.formats.documents import as_dict, as_list
from faqcluster.formats.faq_records import make_draft, record
from faqcluster.records import FaqList, FaqRecord

_VERSION = 1
_FIELDS = {"key", "question", "answer", "tags", "draft", "wordings", "approved"}
_SPELLINGS = {"text": "question", "q": "question", "questions": "wordings", "a": "answer"}
_SPELLINGS |= {"label": "key", "intent": "key"}
TEMPLATE = re.compile(r"\{\{[^{}]+\}\}")
_NOT_CARRIED = {
    "r": "card",
    "alt": "Markdown or speech answer",
    "l": "Lambda hook",
    "next": "follow-up",
    "conditionalChaining": "follow-up rule",
    "elicitResponse": "follow-up question",
    "clientFilterValues": "client filter",
    "botRouting": "bot routing",
    "sa": "session attributes",
}


def read(document: dict[str, Any], name: str) -> FaqList:
    if cell_text(document.get("version", _VERSION)) != str(_VERSION):
        raise InvalidInput(f"{name} is not version {_VERSION} of the FAQ format. Upgrade faqcluster.")
    found = FaqList(counter_examples=_texts(document.get("counter_examples"), name, "counter_examples"))
    unknown: set[str] = set()
    for number, item in enumerate(as_list(document["faqs"]), 1):
        place = f"{name}, FAQ {number}"
        if not isinstance(item, dict):
            raise InvalidInput(f"{place} has no fields. Give it a question, and an answer or a key.")
        fields = {_SPELLINGS.get(plain(field), plain(field)): value for field, value in item.items()}
        unknown |= fields.keys() - _FIELDS
        found.faqs.append(faq := read_faq(fields, place))
        if not (faq.answer or faq.key or faq.draft):
            make_draft(faq, found.notes)
    if unknown:
        found.notes.append(f"{name}: these fields were left out: {', '.join(sorted(unknown))}.")
    return found


def read_faq(fields: dict[str, Any], place: str) -> FaqRecord:
    def texts(field: str) -> list[str]:
        return _texts(fields.get(field), place, field)

    def text(field: str) -> str | None:
        if len(found := texts(field)) > 1:
            raise InvalidInput(f"{place} has more than one {field}. Keep one.")
        return found[0] if found else None

    tags = fields.get("tags") or {}
    if not isinstance(tags, dict):
        raise InvalidInput(f'{place}: its tags are not names with values. Write them like {{"plan": "pro"}}.')
    approved = texts("approved")
    wordings = list(dict.fromkeys(texts("question") + texts("wordings") + approved))
    return FaqRecord(
        wordings[0] if wordings else "",
        wordings,
        text("answer"),
        text("key"),
        {name: cell_text(value) for name, value in tags.items()},
        is_true(cell_text(fields.get("draft"))),
        approved,
        place=place,
    )


def _texts(value: Any, place: str, field: str) -> list[str]:
    if any(isinstance(item, dict | list) for item in as_list(value)):
        raise InvalidInput(f"{place}: '{field}' must be text. In YAML, put quotes around text that has : or {{.")
    return [text for text in map(cell_text, as_list(value)) if text.strip()]


def read_qnabot(document: dict[str, Any], name: str) -> FaqList:
    found = FaqList()
    for number, item in enumerate(map(as_dict, as_list(document["qna"])), 1):
        place = f"{name}, item {number}"
        if cell_text(item.get("type")).strip().lower() not in ("qna", ""):
            found.notes.append(f"{place}: skipped, because it is of type '{item['type']}', not a question.")
            continue
        faq = record(map(cell_text, as_list(item.get("q"))), cell_text(item.get("a")), place)
        faq.key = cell_text(item.get("qid")).strip() or None
        if not faq.answer:
            make_draft(faq, found.notes)
        lost = [what for field, what in _NOT_CARRIED.items() if _holds_something(item.get(field))]
        if TEMPLATE.search(faq.answer or ""):
            lost.append("the values of its {{...}} template")
        if lost:
            found.notes.append(f"{place}: not carried over: {', '.join(lost)}.")
        found.faqs.append(faq)
    return found


def _holds_something(value: Any) -> bool:
    """QnABot's editor saves the fields that were left empty, too."""
    if isinstance(value, dict | list):
        return any(map(_holds_something, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(value)


def document(faqs: FaqList) -> dict[str, Any]:
    """Order the FAQs by key, with no times or database ids, so that a diff shows only what changed."""
    written = {"version": _VERSION, "faqs": [faq_fields(faq) for faq in sorted(faqs.faqs, key=lambda f: f.key or "")]}
    return written | ({"counter_examples": sorted(faqs.counter_examples)} if faqs.counter_examples else {})


def faq_fields(faq: FaqRecord) -> dict[str, Any]:
    fields = {
        "key": faq.key,
        "question": faq.question,
        "answer": faq.answer,
        "tags": dict(sorted(faq.tags.items())),
        "draft": faq.draft,
        "wordings": [wording for wording in faq.wordings if wording != faq.question],
        "approved": list(faq.approved),
    }
    return {name: value for name, value in fields.items() if value}
