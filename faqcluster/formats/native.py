"""The product's own JSON and YAML, which lose nothing."""

from typing import Any

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import cell_text, is_true
from faqcluster.formats.columns import plain
from faqcluster.formats.documents import as_list
from faqcluster.formats.faq_records import hold_back
from faqcluster.records import FaqList, FaqRecord

_VERSION = 1
_FIELDS = {"key", "question", "answer", "tags", "draft", "wordings", "approved"}
_SPELLINGS = {"text": "question", "q": "question", "questions": "wordings", "a": "answer"}
_SPELLINGS |= {"label": "key", "intent": "key"}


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
            hold_back(faq, found.notes)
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


def document(faqs: FaqList) -> dict[str, Any]:
    """Ordered by key, and with no times or database ids, so that a diff shows only what changed."""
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
