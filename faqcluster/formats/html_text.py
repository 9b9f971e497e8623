"""HTML as the plain text that a chat can show, with its paragraphs, lists and the addresses of its links."""

import html
import re
from collections import Counter
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from lxml.html.defs import tags as _OLDER_TAGS
from markdownify import MarkdownConverter

from faqcluster import limits
from faqcluster.errors import TooLarge
from faqcluster.formats.faq_records import with_link

TAGS = frozenset({*_OLDER_TAGS, "details", "summary", "main", "picture", "path"})
_TAG = re.compile(r"</?([a-zA-Z][\w:-]*)(?:\s[^<>]*)?/?>")
_ESCAPED = re.compile(r"&lt;(?:/(?:p|a|b|i|strong|em|li|div|span|font)|[bh]r ?/?)&gt;", re.IGNORECASE)


def has_tags(text: str) -> bool:
    return any(tag[1].lower() in TAGS for tag in _TAG.finditer(text))


def parse(markup: str, name: str) -> BeautifulSoup:
    if markup.count("<") > limits.TAGS_IN_PAGE:
        raise TooLarge(f"{name} has more than {limits.TAGS_IN_PAGE:,} tags. Split it.")
    # The empty comment stops warnings that the markup looks like an address, or like XML.
    page = BeautifulSoup("<!---->" + markup, "lxml")
    level: list[Any] = [page]
    for _ in range(limits.NESTING_IN_PAGE):
        level = [child for parent in level for child in parent.contents if child.name]
    if level:
        raise TooLarge(f"{name} is nested more than {limits.NESTING_IN_PAGE} levels deep. Flatten it.")
    return page


def plain_text(fragment: str, name: str, base: str = "") -> str:
    """Convert a piece of HTML, whose links are relative to `base`. `<your name>` is no tag, and stays."""
    if _ESCAPED.search(fragment) and not re.search(r"<(code|pre)\b", fragment):  # many sites escape it once too often
        fragment = html.unescape(fragment)

    # Such a tag would swallow the rest of the answer.
    unclosed = {kind for kind in ("script", "style", "title", "textarea", "iframe") if f"</{kind}" not in fragment}

    def escape_mention(tag: re.Match[str]) -> str:
        kind = tag[1].lower()
        return html.escape(tag[0]) if kind in unclosed or (kind not in TAGS and ":" not in kind) else tag[0]

    fragment = re.sub(r"<((?:https?://|[\w.+-]+@)[^<>\s]+)>", r"\1", fragment)
    if not has_tags(fragment):  # its line breaks are then all the layout that it has
        return tidy(html.unescape(fragment))
    return PlainText(base).text(parse(_TAG.sub(escape_mention, fragment), name))


def tidy(text: str) -> str:
    lines = (line.rstrip() for line in text.replace("\xa0", " ").split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class PlainText(MarkdownConverter):
    """Markdown's layout of paragraphs, lists and tables, without its markup for emphasis, headings and links."""

    def __init__(self, base: str) -> None:
        unmarked = ["em", "i", "code", "kbd", "samp", "video"]
        options: dict[str, Any] = {"escape_asterisks": False, "escape_underscores": False, "table_infer_header": True}
        super().__init__(strip=unmarked, wrap=True, wrap_width=None, **options)
        self._base = base
        self._items: Counter[int] = Counter()

    def text(self, element: Any) -> str:
        return tidy(self.convert_soup(element))

    def _link(self, text: str, target: str) -> str:
        before, after, text = " " * text.startswith(" "), " " * text.endswith(" "), text.strip()
        if target.strip() and not target.startswith(("#", "javascript:", "data:")):
            try:
                text = with_link(text, urljoin(self._base, target.strip()))
            except ValueError:
                text = with_link(text, target)
        return before + text + after

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self._link(text, el.get("href", "")) if text.strip() else text

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """Show an image as its description and address. One without a description is left out."""
        return self._link(el["alt"], el.get("src", "")) if el.get("alt") and "a" not in parent_tags else ""

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """Number the items with a counter. The library recounts for each one, which takes minutes in a long list."""
        start = el.parent.get("start", "")
        number = (int(start) if start.isdecimal() and len(start) < 9 else 1) + self._items[id(el.parent)]
        self._items[id(el.parent)] += 1
        bullet = f"{number}. " if el.parent.name == "ol" else "- "
        return bullet + text.strip().replace("\n", "\n" + " " * len(bullet)) + "\n" if text.strip() else ""

    def convert_br(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return " " if "_inline" in parent_tags else "\n"

    def convert_b(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_strong(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.convert_b(el, text, parent_tags)

    def convert_hN(self, n: int, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text}\n\n"

    def convert_dd(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.convert_hN(0, el, text, parent_tags)

    convert_hr = convert_summary = convert_details = convert_blockquote = convert_center = convert_dd
