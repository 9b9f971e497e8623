"""The Bot Framework's .qna files."""

import re
from collections.abc import Iterator
from textwrap import dedent

from faqcluster.errors import Hinted, InvalidInput
from faqcluster.formats.faq_records import make_draft, record
from faqcluster.formats.files import File
from faqcluster.records import FaqList, FaqRecord

_QUESTION = re.compile(r"#+\s*\?(.*)")
_ID = re.compile(r"""<a\s+id\s*=\s*["']([^"']*)["']""")
_SECTION = re.compile(r"\*{2,3}(filters|prompts):?\*{2,3}:?", re.IGNORECASE)
_PROMPT = re.compile(r"\]\([^#()]*#\??(.*)\)\s*(`context-only`)?")


def read(file: File, metadata_tags: bool) -> FaqList:
    found = FaqList()
    lines = enumerate(file.text().split("\n"), 1)
    faq: FaqRecord | None = None
    next_id, section, unused_filters = None, "", False
    prompts: list[tuple[FaqRecord, str, str]] = []
    for number, written in lines:
        line, place = written.strip(), f"{file.name}, line {number}"
        if not line or line.startswith(">"):
            continue
        if anchor := _ID.match(line):
            next_id = anchor[1]
        elif question := _QUESTION.match(line):
            found.faqs.append(faq := record([question[1]], None, place))
            faq.external_id, next_id, section = next_id, None, "wordings"
        elif faq and not faq.answer and line.startswith("```"):
            faq.answer, section = _answer(line, lines, place), ""
        elif faq and (heading := _SECTION.fullmatch(line)):
            section = heading[1].lower()
        elif faq and section and line[0] in "-*+" and (item := line[1:].strip()):
            if section == "wordings":
                faq.wordings.append(item)
            elif section == "prompts":
                prompts += [(faq, link, flag) for link, flag in _PROMPT.findall(item)]
            elif metadata_tags:
                name, _, value = map(str.strip, item.partition("="))
                if not name or not value:
                    raise InvalidInput(f"{place}: a filter is not name = value. Correct it, or make no tags of it.")
                faq.tags[name] = value
            else:
                unused_filters = True
        else:
            found.notes.append(f"{place}: skipped, because it is no question or answer. Import linked files too.")
    for faq in found.faqs:
        if not faq.answer:
            make_draft(faq, found.notes)
    by_target = {_target(text): faq for faq in found.faqs[::-1] for text in [*faq.wordings, faq.external_id or ""]}
    for faq, link, context_only in prompts:
        target = by_target.get(_target(link))
        faq.follow_ups.append((target.external_id or target.question) if target else link.replace("-", " "))
        if target and context_only:
            target.context_only = True
    if unused_filters:
        found.notes.append(
            Hinted(f"{file.name}: filters were left out.", "To scope FAQs by them, use --metadata-tags.")
        )
    return found


def _answer(opening: str, lines: Iterator[tuple[int, str]], place: str) -> str | None:
    if len(opening) > 6 and opening.endswith("```"):
        return opening.strip("` ") or None
    fence = "`" * (len(opening) - len(opening.lstrip("`")))
    answer: list[str] = []
    for _, line in lines:
        if line.rstrip().endswith(fence):
            return dedent("\n".join([*answer, line.rstrip().removesuffix(fence)])).strip() or None
        answer.append(line)
    raise InvalidInput(f"{place}: the answer that starts here never ends. Close it with {fence}.")


def _target(text: str) -> str:
    """Normalise what a prompt links to: an id, or a question with hyphens for its spaces."""
    return text.replace("-", " ").strip().lower()
