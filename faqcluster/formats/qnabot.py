"""The JSON that QnABot on AWS exports."""

import re
from typing import Any

from faqcluster.formats.cells import cell_text
from faqcluster.formats.documents import as_dict, as_list
from faqcluster.formats.faq_records import hold_back, record
from faqcluster.records import FaqList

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
    found = FaqList()
    for number, item in enumerate(map(as_dict, as_list(document["qna"])), 1):
        place = f"{name}, item {number}"
        if cell_text(item.get("type")).strip().lower() not in ("qna", ""):
            found.notes.append(f"{place}: skipped, because it is of type '{item['type']}', not a question.")
            continue
        faq = record(map(cell_text, as_list(item.get("q"))), cell_text(item.get("a")), place)
        faq.key = cell_text(item.get("qid")).strip() or None
        if not faq.answer:
            hold_back(faq, found.notes)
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
