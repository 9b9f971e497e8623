"""A saved web page with schema.org's FAQPage as JSON-LD."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any

from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import cell_text
from faqcluster.formats.documents import as_dict, as_list, parse_json
from faqcluster.formats.faq_records import make_draft, record
from faqcluster.formats.files import File
from faqcluster.records import FaqList

_BREAKS = {"br": "\n", "li": "\n", "tr": "\n", "td": " ", "th": " "}
_BREAKS |= dict.fromkeys(["p", "div", "ul", "ol", "table", "h1", "h2", "h3", "h4", "h5", "h6"], "\n\n")
_INLINE = {"a", "b", "strong", "i", "em", "u", "span", "code", "small", "sub", "sup", "img", "thead", "tbody"}


def read(file: File) -> FaqList:
    page = _Scripts()
    page.feed(file.text())
    documents = []
    for line, text in page.linked_data:
        try:
            documents.append(parse_json(re.sub(r"^\s*(//)?<!\[CDATA\[|(//)?\]\]>\s*$", "", text), file.name, line))
        except InvalidInput as error:
            if "Question" in text or isinstance(error, TooLarge):  # a broken block about something else is no loss
                raise
    found = read_linked_data(documents, file.name)
    if not found.faqs:
        found.notes.append('It has no FAQPage in a <script type="application/ld+json">. Copy its FAQs into a table.')
    return found


def read_linked_data(documents: list[Any], name: str) -> FaqList:
    nodes = list(_nodes(documents))
    by_id = {cell_text(node["@id"]): node for node in nodes if "@id" in node and len(node) > 1}

    def linked(node: dict[str, Any], relation: str) -> list[dict[str, Any]]:
        targets = map(as_dict, as_list(node.get(relation)))
        return [by_id.get(cell_text(to.get("@id")), to) if len(to) == 1 else to for to in targets]

    pages = [node for node in nodes if any(cell_text(kind).endswith("FAQPage") for kind in as_list(node.get("@type")))]
    found = FaqList()
    for number, question in enumerate((question for page in pages for question in linked(page, "mainEntity")), 1):
        place = f"{name}, question {number}"
        answers = [answer.get("text") for answer in linked(question, "acceptedAnswer")]
        answer = "\n\n".join(_plain_text(text) for text in answers)
        faq = record([_plain_text(question.get("name") or question.get("text"))], answer, place)
        if not faq.answer:
            make_draft(faq, found.notes)
        found.faqs.append(faq)
    return found


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _nodes(child)


def _plain_text(html: Any) -> str:
    parser = _Text()
    parser.feed(cell_text(html))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Scripts(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.linked_data: list[tuple[int, str]] = []
        self._inside = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._inside = tag == "script" and "ld+json" in (dict(attrs).get("type") or "").lower()

    def handle_endtag(self, tag: str) -> None:
        self._inside = False

    def handle_data(self, data: str) -> None:
        if self._inside and data.strip():
            self.linked_data.append((self.getpos()[0], data))


class _Text(HTMLParser):
    """A chat shows no HTML. Paragraphs, lists and the targets of links are kept; `<your name>` is no tag."""

    CDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]  # an answer that mentions <script> goes on after it

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag in _BREAKS:
            self.parts.append(_BREAKS[tag] + ("- " if tag == "li" else ""))
        elif tag not in _INLINE:
            self.parts.append(self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._link and not self._link.startswith("#") and self.parts[-1:] != [self._link]:
            self.parts.append(f" ({self._link})")
        elif _BREAKS.get(tag) == "\n\n":
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
