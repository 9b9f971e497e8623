"""FAQs as tables: a row for each wording."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile
from pathlib import Path

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge, prefixed
from faqcluster.formats.cells import Row, tags_text
from faqcluster.formats.columns import Roles
from faqcluster.formats.faq_fields import ROLES, RecordReader, layout_of
from faqcluster.formats.faq_records import QUESTION_MARKS, NoFaqs, group, is_generic
from faqcluster.formats.files import File
from faqcluster.formats.tabular import Table, read_tables, write_table
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_HEADER = ["key", "question", "answer", "tags", "draft", "main_question", "follow_ups", "context_only", "export"]
_FIRST_HEADER = _HEADER[:5]
"""Release 0.1.0 wrote these columns, and so did not mark an FAQ's question."""


def read(file: File, format: str, columns: Mapping[str, str], metadata_tags: bool) -> FaqList:
    file.check_size()
    roles, notes = Roles(ROLES, columns), list[str]()
    reader = RecordReader(file.name, metadata_tags, notes)
    refusals, marks, names = [], set(), set()
    is_ours = False
    for table in read_tables(file, format, roles, notes, as_shown=True):
        table.rows = _within_limits(table)
        if not table.header and not columns and format != "jsonl":
            _supply_header(table, notes)
        layout = layout_of(table.header, roles)
        if not layout.holds_faqs:
            refusals.append(_refusal(table, roles))
            continue
        if {"mainquestion", "export"} <= set(layout.names) and "key" not in {*layout.columns, *columns}:
            raise InvalidInput(f"{table.name} is an export that has lost its header 'key'. Put that column back.")
        names.update(layout.names)
        reader.verbatim = "mainquestion" in layout.names or table.header == _FIRST_HEADER
        is_ours |= reader.verbatim
        from_qna_maker = "qnaid" in layout.names or {"source", "metadata"} <= set(layout.names)
        for number, cells in table.rows:
            if from_qna_maker:
                cells = [cell.replace("\\n", "\n") if "\\n" in cell and cell[:2] != "[{" else cell for cell in cells]
            if "export" in layout.names:
                marks.add(cells[layout.names.index("export")].strip())
            reader.add(layout, cells, f"{table.name}, row {number}")
    found = reader.parts()
    if refusals and not found.faqs:
        raise NoFaqs(prefixed(f"{file.name} holds no FAQs. ", refusals[0]))
    notes += [prefixed("Skipped: ", refusal) for refusal in refusals]
    found = group(found, by_answer=True)
    for faq in found.faqs if is_ours else ():
        faq.main_questions = faq.main_questions or []  # the rows may have been sorted, so their order says nothing
    found.export = " ".join(sorted(marks - {""})) or None
    found.absent = {name for name in _HEADER if name.replace("_", "") not in names}
    return found


def _refusal(table: Table, roles: Roles) -> InvalidInput:
    if not table.header:
        return roles.missing(table.name, "question")
    return InvalidInput(
        f"{table.name} has questions, but no answer or key column. Add one with the header 'answer'.",
        hint="Or name yours with --column answer=HEADER or --column key=HEADER.",
    )


def _supply_header(table: Table, notes: list[str]) -> None:
    """Give a header to two columns that lack one, if they look like wordings and keys, or questions and answers."""
    rows = list(dropwhile(lambda row: not "".join(row[1][1:]).strip(), table.rows))  # past any title
    if not rows or any("".join(cells[2:]).strip() for _, cells in rows):
        return
    rows = [(number, [*cells, ""][:2]) for number, cells in rows]
    seconds = [cells[1].strip() for _, cells in rows]
    if all(len(second.split()) <= 1 for second in seconds) and not all(map(is_generic, seconds)):
        role = "key"
    elif rows[0][1][0].strip().endswith(QUESTION_MARKS):
        role = "answer"
    else:
        return
    table.header, table.rows = ["question", role], iter(rows)
    notes.append(f"{table.name} has no header, so from row {rows[0][0]} on it was read as question and {role}.")


def _within_limits(table: Table) -> Iterator[Row]:
    rows, size = [], 0
    for row in table.rows:
        rows.append(row)
        size += sum(map(len, row[1]))
        if len(rows) > limits.WORDINGS:
            raise TooLarge(f"{table.name} has more than {limits.WORDINGS:,} rows of wordings. Import fewer.")
        if size > limits.REPEATED_CHARS:  # a merged cell counts for each of its rows
            raise TooLarge(f"{table.name} has more than {limits.REPEATED_CHARS:,} characters in its rows. Split it.")
    return iter(rows)


def write(faqs: FaqList, path: Path, format: str) -> None:
    """Write a row for each wording. An FAQ's answer and other fields stand once, on the row of its question."""

    def rows() -> Iterator[list[str | None]]:
        blank = [None] * (len(_HEADER) - 3)
        for faq in faqs.faqs:
            yield [faq.key, faq.question, *_fields(faq), faqs.export]
            yield from ([faq.key, text, *blank, faqs.export] for text in faq.wordings if text != faq.question)
        yield from ([OUT_OF_SCOPE, text, *blank, faqs.export] for text in faqs.counter_examples)

    write_table(path, _HEADER, rows(), format)


def _fields(faq: FaqRecord) -> list[str | None]:
    awkward = any(re.search(r"[;\n\[]", key) for key in faq.follow_ups)
    follow_ups = json.dumps(faq.follow_ups, ensure_ascii=False) if awkward else "; ".join(faq.follow_ups)
    draft, context_only = ("yes" if flag else None for flag in (faq.draft, faq.context_only))
    return [faq.answer, tags_text(faq.tags), draft, "yes", follow_ups or None, context_only]
