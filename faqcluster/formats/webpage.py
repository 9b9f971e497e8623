"""Web pages: schema.org's FAQPage as JSON-LD, and the questions that a visitor sees."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats import outline
from faqcluster.formats.cells import cell_text
from faqcluster.formats.documents import as_dict, as_list, parse_json
from faqcluster.formats.faq_records import make_draft, record
from faqcluster.formats.files import File
from faqcluster.formats.html_text import PlainText, parse, plain_text, tidy
from faqcluster.records import FaqList
from faqcluster.text.normalising import normalise

_NOT_CONTENT = (
    "head, script, style, noscript, template, svg, iframe, select, textarea, label:has(input), nav, dialog, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=dialog], span[aria-hidden=true], i[aria-hidden=true]"
)
_LABELS = "summary, dt, [itemtype$='/Question'] [itemprop=name]"
_TOGGLES = {"aria-expanded", "data-toggle", "data-bs-toggle"}
_QUESTION_CLASS = re.compile(r"question(?!s)|(?:accordion|faq|toggle)[\w-]{0,20}(?:title|head)", re.IGNORECASE)
_TITLE = re.compile("\x01(\\d+) ([^\x01\x04]*)\x04")
"""How a title is marked in the page's text: its level and its words, between control characters."""
_MARKS = re.compile("[\x01\x02\x04]")


def read(file: File) -> FaqList:
    source = _MARKS.sub("", file.text())
    page = parse(source, file.name)
    base = _base_address(page, source, file.url)
    documents = []
    for script in page.select("script[type*='ld+json' i]"):
        text = re.sub(r"^\s*(//)?<!\[CDATA\[|(//)?\]\]>\s*$", "", script.string or "")
        try:
            documents.append(parse_json(text, file.name, source.count("\n", 0, max(0, source.find(text))) + 1))
        except InvalidInput as error:
            if "Question" in text or isinstance(error, TooLarge):  # a broken block about something else is no loss
                raise
    found = read_linked_data(documents, file.name, base)
    visible = _read_visible(page, file.name, base)
    declared = {normalise(faq.question) for faq in found.faqs}
    if declared <= {normalise(faq.question) for faq in visible.faqs}:  # sites often declare only their first few
        found.faqs += [faq for faq in visible.faqs if normalise(faq.question) not in declared]
        found.notes += visible.notes
    if not found.faqs:
        found.notes = ["It has no questions as headings, <details> or <dl>. If scripts fill it, save it in a browser."]
    elif not base and any(re.search(r" \(\.{0,2}/\S*\)", faq.answer or "") for faq in found.faqs):
        found.notes.append(f"{file.name} does not give its own address, so its links are relative. Import its URL.")
    return found


def _base_address(page: Any, source: str, url: str) -> str:
    """Return the address that links are relative to. A saved page mostly names its own."""
    named = [tag.get("href") or tag.get("content") for tag in page.select("link[rel=canonical], [property='og:url']")]
    named += re.findall(r"<!-- saved from url=\(\d+\)(\S+)", source[:2000])
    own = next((address for address in [url, *named] if address and address.startswith("http")), "")
    try:
        return urljoin(own, base["href"]) if (base := page.select_one("base[href]")) else own
    except ValueError:
        return own


def _read_visible(page: Any, name: str, base: str) -> FaqList:
    for tag in page.select(_NOT_CONTENT):
        tag.extract()
    for tag in page.find_all(["header", "footer", "aside"]):
        if not tag.find_parent(["main", "article", "section", "details", "dd", "li"]) and not (
            tag.name == "header" and "?" in tag.text  # accordions keep their questions in headers
        ):
            tag.extract()
    content = page.select_one("main, [role=main]") or page
    _mark_titles(content)
    text = _MarkedText(base).text(content)
    titles = [outline.title(int(mark[1]), _unmarked(mark[2]), *mark.span()) for mark in _TITLE.finditer(text)]
    found = FaqList()
    for heading, body, is_question in outline.sections(text, outline.with_line_titles(text, titles, _unmarked)):
        answer = _unmarked(outline.answer_text(_TITLE.sub(_folded, body)))
        if heading.level != outline.END:
            outline.add_section(found, heading, answer, is_question, f'{name}, "{heading.text[:60]}"')
    return found


def _mark_titles(content: Any) -> None:
    """Replace each heading and label by marked text, and mark where the answers end."""
    labels = _labels(content)
    asking = []
    for tag in content.find_all(True):
        if tag.decomposed:
            continue
        level = int(tag.name[1]) if re.fullmatch("h[1-6]", tag.name) else outline.LABEL if id(tag) in labels else 0
        if (level or tag.name in ("b", "strong", "td", "th")) and _asks(tag):
            asking.append(tag)
        if level and (text := " ".join(tag.text.split())):
            tag.clear(decompose=True)
            tag.name, tag.string = "p", f"\x01{level} {text}\x04"
        elif tag.name == "button":  # "Print", "Show more", "Yes", "No"
            tag.clear(decompose=True)
    for tag in content.find_all(["details", "dl"]):
        tag.append(f"\x01{outline.END} {tag.name}\x04")
    if len(asking) > 1:  # what follows the element that holds all the questions is the rest of the page
        around_first = {id(parent) for parent in asking[0].parents}
        next(parent for parent in asking[-1].parents if id(parent) in around_first).append(f"\x01{outline.END} \x04")


def _labels(content: Any) -> set[int]:
    """Return the ids of the elements other than headings that may hold a question.

    Buttons also open menus, and panels have a toggle's attributes. So these count only if one that is like them asks.
    """
    alike = defaultdict(list)
    for tag in content.find_all(True):
        classes = tag.get("class") or [""]
        opens = tag.name in ("button", "label") or tag.get("role") in ("button", "tab") or _TOGGLES & tag.attrs.keys()
        if opens or _QUESTION_CLASS.search(" ".join(classes)):
            alike[tag.name, classes[0], tag.parent.name].append(tag)
    toggles = [tag for tags in alike.values() if 2 * sum(map(_asks, tags)) >= len(tags) for tag in tags]
    return {id(tag) for tag in [*toggles, *content.select(_LABELS)]}


def _asks(tag: Any) -> bool:
    text = tag.text.strip()
    return len(text) < 300 and outline.title(0, text, 0, 0).asks


def _folded(mark: re.Match[str]) -> str:
    """Return what a title that is a part of an answer leaves there."""
    return "" if int(mark[1]) == outline.END else mark[2]


def _unmarked(text: str) -> str:
    return tidy(_MARKS.sub("", text))


class _MarkedText(PlainText):
    def convert_b(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return text.replace(text.strip(), outline.STRONG + text.strip() + outline.STRONG) if text.strip() else text

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """Give no bullet to an item that holds a question, since it would end up in the answer before it."""
        return f"\n\n{text}\n\n" if text.lstrip().startswith("\x01") else super().convert_li(el, text, parent_tags)


def read_linked_data(documents: list[Any], name: str, base: str = "") -> FaqList:
    nodes = list(_nodes(documents))
    by_id = {cell_text(node["@id"]): node for node in nodes if "@id" in node and len(node) > 1}

    def linked(node: dict[str, Any], relation: str) -> list[dict[str, Any]]:
        targets = map(as_dict, as_list(node.get(relation)))
        return [by_id.get(cell_text(to.get("@id")), to) if len(to) == 1 else to for to in targets]

    found = FaqList()
    for page in nodes:
        if not any(cell_text(kind).endswith("FAQPage") for kind in as_list(page.get("@type"))):
            continue
        address = base or cell_text(page.get("url") or page.get("@id"))
        for question in linked(page, "mainEntity"):
            place = f"{name}, question {len(found.faqs) + 1}"
            answers = [cell_text(answer.get("text")) for answer in linked(question, "acceptedAnswer")]
            answer = "\n\n".join(plain_text(text, place, address) for text in answers)
            faq = record([plain_text(cell_text(question.get("name") or question.get("text")), place)], answer, place)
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
