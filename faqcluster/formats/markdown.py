"""FAQs in Markdown. An export keeps what readers need not see in a comment under each heading."""

import json
import re
from bisect import bisect_right
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from faqcluster.formats import html_text, outline
from faqcluster.formats.columns import NO_COLUMNS, Roles, split_anywhere
from faqcluster.formats.documents import as_dict, parse_json
from faqcluster.formats.faq_documents import faq_fields
from faqcluster.formats.faq_fields import ROLES, RecordReader, layout_of
from faqcluster.formats.faq_records import QUESTION_MARKS
from faqcluster.formats.files import File
from faqcluster.formats.outline import Title
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_COMMENT = re.compile(r"\s*<!-- faqcluster (\{.*\}) -->")
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_HTML_TITLE = re.compile(r"<(h[1-6]|summary|dt)\b[^<>]*>(.{0,1000}?)</\1>|</details>", re.DOTALL | re.IGNORECASE)
_LAYOUT = re.compile(r"</?(?:details|dl|dd)\b[^<>]*>|<a (?:name|id)=[^<>]*>(?:</a>)?", re.IGNORECASE)
_HTML_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CODE = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_WIDE_SPACE = "[\xa0\u2000-\u200a\u202f\u3000]"


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt()


def is_prose(file: File) -> bool:
    """Tell whether a text file has its questions on lines of their own, rather than in a table."""
    lines = [line.strip() for line in file.text().split("\n") if line.strip()]
    if lines and layout_of(split_anywhere(lines[0]), Roles(ROLES, NO_COLUMNS)).holds_faqs:
        return False
    asking = [line.endswith(QUESTION_MARKS) and "\t" not in line for line in lines]
    return sum(asks and not following for asks, following in pairwise(asking)) > max(1, sum(asking) / 2)


def read(file: File) -> FaqList:
    source = file.text()
    if front := _FRONT_MATTER.match(source):
        source = "\n" * front[0].count("\n") + source[front.end() :]
    is_ours = "<!-- faqcluster {" in source
    # People type a no-break space after the # by accident, and leave the space out on purpose.
    source = (
        re.sub(rf"(?m)^(#{{1,6}}){_WIDE_SPACE}|^(#{{2,6}})(?=[^#\s].*\?$)", r"\1\2 ", source) if not is_ours else source
    )
    starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    titles = _titles(source, starts, is_ours)

    found = FaqList()
    reader = RecordReader(file.name, False, found.notes)
    reader.verbatim = True
    if source[: titles[0].start if titles else None].strip():
        found.notes.append(f"{file.name}, line 1: text under no question was skipped. Make each question a heading.")
    for title, body, is_question in outline.sections(source, titles):
        line = bisect_right(starts, title.start)
        place = f"{file.name}, line {line}"
        if not (comment := _COMMENT.match(body)):
            outline.add_section(found, title, _answer(body, place), is_question, place)
        elif "export" in (fields := as_dict(parse_json(comment[1], file.name, line + 1))):
            found.export = str(fields["export"])
        else:
            fields = _exported(fields, title.text, body[comment.end() :].strip())
            reader.add(layout_of(list(fields), Roles(ROLES, NO_COLUMNS)), list(fields.values()), place)
    found.faqs[:0] = reader.parts().faqs
    return found


def _titles(source: str, starts: list[int], is_ours: bool) -> list[Title]:
    """Find the headings, and in a file that we did not write also the questions that have other forms."""
    titles, prose = [], source.split("\n")
    tokens = _parser().parse(source)
    for token, inline in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        if token.type == "heading_open" and token.level == 0:
            start, end = (starts[line] for line in token.map)
            title = outline.title(int(token.tag[1]), _inline_text(inline), start, end)
            if comment := _COMMENT.match(source, end):
                title.text = _inline_text(inline)
                title.asks = not comment[1].startswith('{"export"')
            titles.append(title)
        elif token.type == "fence":
            prose[slice(*token.map)] = [" " * len(line) for line in prose[slice(*token.map)]]
    if is_ours:
        return titles
    # Code and comments are blanked, so that the rest keeps its positions.
    text = _HTML_COMMENT.sub(lambda comment: re.sub(".", " ", comment[0]), "\n".join(prose))
    for tag in _HTML_TITLE.finditer(text):
        if not tag[1]:
            titles.append(Title(outline.END, "details", *tag.span()))
        elif text[tag.start() - 1 : tag.start()] != "`":
            level = int(tag[1][1]) if tag[1][1].isdigit() else outline.LABEL
            titles.append(outline.title(level, _plain(tag[2]), *tag.span()))
    return outline.with_line_titles(text, titles, _plain)


def _plain(markdown: str) -> str:
    [inline] = _parser().parseInline(markdown.strip())
    return re.sub(r"\*\*|^#+ |^[*_]|[*_]$", "", _inline_text(inline))


def _inline_text(inline: Any) -> str:
    """Return a title's text without its emphasis, links and anchors."""
    parts = [
        " " if child.type == "softbreak" else child.content
        for child in inline.children
        if not (child.type == "html_inline" and html_text.has_tags(child.content))
    ]
    return "".join(parts).strip()


def _answer(body: str, place: str) -> str:
    """Return an answer as Markdown, which chats can show, or as plain text if it has HTML, which they cannot."""
    if html_text.has_tags(prose := _CODE.sub("", body)) or "<!--" in prose:
        body = _LAYOUT.sub("", _HTML_COMMENT.sub("", body))
    answer = outline.answer_text(body)
    if html_text.has_tags(_CODE.sub("", answer)):
        return html_text.plain_text(_parser().render(answer), place)
    return answer


def _exported(hidden: dict[str, Any], question: str, answer: str) -> dict[str, Any]:
    """Return an exported FAQ's fields. The comment's exact text counts only while the visible text is unedited."""
    if hidden.get("key") == OUT_OF_SCOPE:
        return hidden
    if hidden.pop("fenced", None) and (fenced := re.fullmatch(r"(`{3,})\n(.*)\n\1", answer, re.DOTALL)):
        answer = fenced[2]
    if _shown_question(exact := str(hidden.get("question", ""))) == question:
        question = exact
    if re.sub(r"\r\n?", "\n", exact := str(hidden.get("answer", ""))) == answer:
        answer = exact
    return hidden | {"question": question, "answer": answer}


def text(faqs: FaqList, notes: list[str]) -> str:
    sections = ["# FAQ" + (f"\n{_comment({'export': faqs.export})}" if faqs.export else ""), *map(_section, faqs.faqs)]
    if faqs.counter_examples:
        sections.append("## Not answered\n" + _comment({"key": OUT_OF_SCOPE, "wordings": faqs.counter_examples}))
    if faqs.counter_examples or any(faq.approved or faq.draft for faq in faqs.faqs):
        notes.append("The file has drafts, or customers' words in its comments. Take them out before you publish it.")
    return "\n\n".join(sections) + "\n"


def _heading(question: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#]", r"\\\g<0>", " ".join(question.split()))


def _shown_question(question: str) -> str:
    return _inline_text(_parser().parseInline(_heading(question))[0])


def _section(faq: FaqRecord) -> str:
    hidden = {name: value for name, value in faq_fields(faq).items() if name not in ("question", "answer", "approved")}
    if _shown_question(faq.question) != faq.question:
        hidden["question"] = faq.question
    answer = faq.answer or ""
    if "\r" in answer:  # no Markdown keeps these
        hidden["answer"], answer = answer, re.sub(r"\r\n?", "\n", answer)
    # Headings, HTML and an open fence would reach beyond the answer.
    if re.search(r"<|^[ \t]*(#|```|~~~|[-=*]+[ \t]*$)", answer, re.MULTILINE):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", answer))])
        answer, hidden["fenced"] = f"{fence}\n{answer}\n{fence}", True
    return f"## {_heading(faq.question)}\n{_comment(hidden)}\n\n{answer}".rstrip("\n")


def _comment(fields: dict[str, Any]) -> str:
    written = json.dumps(fields, ensure_ascii=False).replace("<", "\\u003c").replace(">", "\\u003e")
    return f"<!-- faqcluster {written} -->"
