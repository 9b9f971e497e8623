"""Markdown with questions as headings. An export keeps what readers need not see in a comment under each heading."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from faqcluster.formats import faq_documents
from faqcluster.formats.documents import as_dict, parse_json
from faqcluster.formats.faq_records import QUESTION_MARKS, make_draft, record
from faqcluster.formats.files import File
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_COMMENT = re.compile(r"\s*<!-- faqcluster (\{.*\}) -->")
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)


@dataclass(slots=True)
class _Heading:
    level: int
    text: str
    start: int
    end: int
    """The index of the first line after the heading."""
    asks: bool


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt()


def read(file: File) -> FaqList:
    source = file.text()
    if front := _FRONT_MATTER.match(source):
        source = "\n" * front[0].count("\n") + source[front.end() :]
    lines = source.split("\n")
    headings = _headings(source, lines)
    # Questions are the headings that ask, and the rest of their level. Deeper ones belong to an answer.
    levels = Counter(h.level for h in headings if h.asks) or Counter(h.level for h in headings)
    level = max(levels, key=lambda level: (levels[level], level), default=0)
    headings = [heading for heading in headings if heading.asks or heading.level <= level]

    found = FaqList()
    if "".join(lines[: headings[0].start if headings else None]).strip():
        found.notes.append(f"{file.name}, line 1: text under no question was skipped. Make each question a heading.")
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        place = f"{file.name}, line {heading.start + 1}"
        body = "\n".join(lines[heading.end : following.start if following else None])
        opens_section = following is not None and following.level > heading.level
        if comment := _COMMENT.match(body):
            fields = as_dict(parse_json(comment[1], file.name, heading.end + 1))
            found.faqs.append(_exported(fields, heading.text, body[comment.end() :].strip(), place))
        elif not heading.asks and (heading.level < level or opens_section):
            if body.strip():
                found.notes.append(f"{place}: the text under this heading was skipped, because it is no question.")
        elif body.strip() or not opens_section:
            faq = record([heading.text], re.sub(r"\n\n(-{3,}|\*{3,})$", "", body.rstrip()), place)
            if not faq.answer:
                make_draft(faq, found.notes)
            found.faqs.append(faq)
    return found


def _headings(source: str, lines: list[str]) -> list[_Heading]:
    tokens = _parser().parse(source)
    headings = []
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0:
            start, end = token.map
            text = re.sub(r"^Q\d*[:.]\s+| \{#[\w-]+\}$", "", _heading_text(inline))
            asks = text.endswith(QUESTION_MARKS) or bool(_COMMENT.match("".join(lines[end : end + 2])))
            headings.append(_Heading(int(token.tag[1]), text, start, end, asks))
    return headings


def _heading_text(inline: Any) -> str:
    """Return a heading's text without its emphasis, links and anchors."""
    parts = [
        " " if child.type == "softbreak" else child.content
        for child in inline.children
        if not (child.type == "html_inline" and re.match(r"</?a\b", child.content))
    ]
    return "".join(parts).strip()


def _exported(fields: dict[str, Any], question: str, answer: str, place: str) -> FaqRecord:
    if fields.get("fenced"):
        answer = "\n".join(answer.split("\n")[1:-1])
    shown = {} if fields.get("key") == OUT_OF_SCOPE else {"question": question, "answer": answer}
    return faq_documents.read_faq(shown | fields, place)


def text(faqs: FaqList, notes: list[str]) -> str:
    sections = ["# FAQ", *map(_section, faqs.faqs)]
    if faqs.counter_examples:
        sections.append("## Not answered\n" + _comment({"key": OUT_OF_SCOPE, "wordings": faqs.counter_examples}))
    if faqs.counter_examples or any(faq.approved or faq.draft for faq in faqs.faqs):
        notes.append("The file has drafts, or customers' words in its comments. Take them out before you publish it.")
    return "\n\n".join(sections) + "\n"


def _section(faq: FaqRecord) -> str:
    fields = faq_documents.faq_fields(faq)
    hidden: dict[str, Any] = {name: fields[name] for name in ("key", "tags", "draft", "wordings") if name in fields}
    heading = "## " + re.sub(r"[\\`*_\[\]<>&#]", r"\\\g<0>", " ".join(faq.question.split()))
    if [found.text for found in _headings(heading, [])] != [faq.question]:
        hidden["question"] = faq.question
    answer = faq.answer or ""
    if re.search("[\r\0]", answer):  # no Markdown keeps these
        hidden["answer"] = answer
    # Headings, HTML and an open fence would reach beyond the answer.
    if answer != answer.strip() or re.search(
        r"<|^[ \t]*(#|```|~~~|[-=*]+[ \t]*$)", answer.replace("\r", "\n"), re.MULTILINE
    ):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", answer))])
        answer, hidden["fenced"] = f"{fence}\n{answer}\n{fence}", True
    return f"{heading}\n{_comment(hidden)}\n\n{answer}".rstrip("\n")


def _comment(fields: dict[str, Any]) -> str:
    written = json.dumps(fields, ensure_ascii=False).replace("<", "\\u003c").replace(">", "\\u003e")
    return f"<!-- faqcluster {written} -->"
