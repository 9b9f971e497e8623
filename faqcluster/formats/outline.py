"""Finding the FAQs of running text, such as Markdown or a web page, from its headings and other titles."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent

from faqcluster.formats.faq_records import QUESTION_MARKS, make_draft, record
from faqcluster.records import FaqList

# Headings have the levels 1 to 6. The levels below them say ever less clearly that a question starts.
LABEL = 7
"""A `<summary>`, a `<dt>`, an accordion's button, or a line that starts with "Q:"."""
BOLD = 8
PLAIN = 9
END = 10
"""No title: the place where the element that holds an answer closes."""
STRONG = "\x02"
"""Stands on both sides of bold text that has no Markdown around it."""

_BOLD = rf"(?:\*\*|__|{STRONG}|</?b>|</?strong>)"
_BULLET = r"[ \t]*(?:[-*+>] +|\d{1,3}[.)] +)?"
_Q = r"(?:Q|Question|Frage|Pregunta|Вопрос|问) ?\d{0,3} ?[:：.)]"
_QUESTION_LABEL = re.compile(rf"^(?:\d{{1,3}}(?:\.\d{{1,3}})*[.)] +)?(?:{_Q}\s*)?|\s*(?:\{{#[\w-]+\}}|[¶#+▼▾›])$")
_ANSWER_LABEL = re.compile(
    rf"\A[ \t]*(?:[-*>] +)?({_BOLD}?)(?:A ?\d{{0,3}}|Answer|Ans|Antwort|Respuesta|Ответ|答){_BOLD}? ?"
    r"(?:[:：]|[.)](?=[\s*_\x02])(?![\s\S]*\sB[.)] ))\1?\s*"  # "A." may also open a lettered list
)
_ENDING = re.compile(
    r"(?:\A|\n\n)(?:-{3,}|\*{3,}|_{3,})\Z|"
    r"\n\W{0,6}(?:back|return) to (?:the )?top(?:\]\(#[\w-]*\))?\W{0,6}\Z",
    re.IGNORECASE,
)
_PAGE_TALK = re.compile(
    r"(?:(?:still|do you|you|have|got|any|more|other|further|a) )+questions?\?|how can we help(?: you)?\?|"
    r"was this(?: \w+)? (?:helpful|useful)\?|(?:can|did)n?['’]t find (?:what|your|the|an) .*(?:for|answer)\?",
    re.IGNORECASE,
)
"""What a page asks its reader, above or below the FAQs."""
_LINES = [
    (LABEL, re.compile(rf"^{_BULLET}(?P<title>{_BOLD}?{_Q}[^\n]+?)(?=$| {_BOLD}?A:)", re.MULTILINE)),
    (BOLD, re.compile(rf"^{_BULLET}{_BOLD}(?P<title>(?:(?!{_BOLD})[^\n])+){_BOLD}\*?[?？]?", re.MULTILINE)),
    (BOLD, re.compile(r"^\| *(?P<title>[^|\n]+[?？؟][*_\x02]*) *\|(?=[^|\n]+\|$)", re.MULTILINE)),
    (PLAIN, re.compile(rf"(?:\A|(?<=\n\n)){_BULLET}(?P<title>[^\n]{{1,300}}[?？؟])[*_]? *$", re.MULTILINE)),
]


@dataclass(slots=True)
class Title:
    """A stretch of the text that may be a question, or the name of a section."""

    level: int
    text: str
    start: int
    end: int
    asks: bool = False


def title(level: int, text: str, start: int, end: int) -> Title:
    """Make a title from plain text, without its number, its "Q:" and the icon after it."""
    text = " ".join(text.split())
    bare = _QUESTION_LABEL.sub("", text)
    asks = bare.rstrip("\"'”»)! ").endswith(QUESTION_MARKS) or bool(re.match(_Q, text))
    return Title(level, bare, start, end, asks)


def with_line_titles(text: str, titles: Sequence[Title], plain: Callable[[str], str]) -> list[Title]:
    """Add the lines that look like questions to the titles that markup declares. `plain` removes a line's markup."""
    found = list(titles)
    for level, pattern in _LINES:
        for line in pattern.finditer(text):
            ending = "?" if level == BOLD and line[0].endswith(QUESTION_MARKS) else ""
            candidate = title(level, plain(line["title"]) + ending, *line.span())
            stands_alone = not text[line.end() : line.end() + 80].partition("\n")[0].strip()
            if candidate.text and (candidate.asks or stands_alone):
                found.append(candidate)
    apart: list[Title] = []
    for candidate in sorted(found, key=lambda found: (found.start, found.level)):
        if not apart or candidate.start >= apart[-1].end:
            apart.append(candidate)
        elif candidate.level < apart[-1].level:
            apart[-1] = candidate
    return apart


def sections(text: str, titles: Sequence[Title]) -> Iterator[tuple[Title, str, bool]]:
    """Yield the titles that divide the text, each with the text under it and whether it is a question.

    Questions are the titles that ask, and the others of the level where most do. Deeper ones belong to an answer.
    """
    if sum(t.asks for t in titles if t.level < PLAIN) > 1 or sum(t.level == PLAIN for t in titles) < 2:
        titles = [t for t in titles if t.level != PLAIN]
    distinct = {(t.level, t.text, t.asks) for t in titles if t.level != END}
    levels = Counter(level for level, _, asks in distinct if asks) or Counter(level for level, _, _ in distinct)
    usual = max(levels, key=lambda level: (levels[level], level if level <= LABEL else 0), default=0)

    dividing: list[Title] = []
    for candidate, body in _with_bodies(text, titles):
        if _divides(candidate, body, dividing[-1] if dividing else None, usual):
            dividing.append(candidate)
    for number, (found, body) in enumerate(_with_bodies(text, dividing), 1):
        following = dividing[number].level if number < len(dividing) else 0
        opens_section = found.level < following < END
        if _PAGE_TALK.fullmatch(found.text):
            yield found, body, False
        elif found.asks:
            yield found, body, _has_text(body) or not opens_section
        else:
            yield found, body, found.level == usual and not opens_section and (usual < BOLD or _has_text(body))


def _with_bodies(text: str, titles: Sequence[Title]) -> Iterator[tuple[Title, str]]:
    for found, following in zip(titles, [*titles[1:], None], strict=False):
        yield found, text[found.end : following.start if following else None]


def _divides(candidate: Title, body: str, last: Title | None, usual: int) -> bool:
    """Tell whether a title ends the section that `last` began, rather than being a part of it."""
    if candidate.level == END:
        return last is not None and (last.level == LABEL or not candidate.text)
    if candidate.level < BOLD:
        return candidate.asks or candidate.level <= usual
    if candidate.asks:  # under a heading that asks, a bold "Still stuck?" is a part of the answer
        return candidate.level <= usual or last is None or last.level != usual
    if candidate.level > usual or (last and candidate.start - last.end <= 4):  # under a question, it is the answer
        return False
    is_sentence = len(candidate.text.split()) > 2 and not candidate.text.endswith((":", "!"))
    return (is_sentence and usual == BOLD) or not _has_text(body)


def _has_text(body: str) -> bool:
    return bool(re.sub(r"<[^<>]*>", "", body).strip())


def add_section(found: FaqList, heading: Title, body: str, is_question: bool, place: str) -> None:
    """Add a section to the FAQs, or note that it was skipped."""
    if not is_question:
        if body.strip():
            found.notes.append(f"{place}: the text under this heading was skipped, because it is no question.")
        return
    faq = record([heading.text], body, place)
    if not faq.answer:
        make_draft(faq, found.notes)
    found.faqs.append(faq)


def answer_text(body: str) -> str:
    """Return the text under a question without its "A:", its indentation, and the rule or link to the top after it."""
    first, _, rest = body.partition("\n")
    body = f"{first.strip().removesuffix('|')}\n{dedent(rest)}".strip()
    return _ANSWER_LABEL.sub("", _ENDING.sub("", _ENDING.sub("", body))).strip()
