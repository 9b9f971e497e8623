"""FAQ tables: the usual columns, and the layouts of QnA Maker, QnABot and Watson."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import Row, cell_text, is_true, read_tags, tags_text
from faqcluster.formats.columns import TEXT_NAMES, Roles, plain
from faqcluster.formats.faq_documents import TEMPLATE
from faqcluster.formats.faq_records import QUESTION_MARKS, group, is_generic, make_draft, record
from faqcluster.formats.files import File
from faqcluster.formats.tabular import Table, read_tables, write_table
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_ROLES = {
    "question": f"question questiontext faqquestion question1 q wording {TEXT_NAMES} domanda vraag pergunta faq",
    "answer": "answer answertext faqanswer answers response responses reply botresponse a "
    "antwort réponse reponse respuesta risposta antwoord resposta",
    "key": "key faqkey label intent intentname qid faqid",
    "tags": "tags",
}
_LOOSE_KEYS = ("category", "class", "topic", "tag", "id")
"""Beside answers these are sections or row numbers. Without answers they are all that can tell FAQs apart."""
_MORE_WORDINGS = re.compile(r"(question|wording)\d+|(alternat(e|ive)|similar)questions?\d*|wordings|variants")
_NOT_CARRIED = {
    "follow-up prompts": re.compile("prompts"),
    "suggested questions": re.compile("suggestedquestions"),
    "card": re.compile(r"cardtitle|cardsubtitle|imageurl|displaytext\d+|buttonvalue\d+"),
    "Markdown or speech answer": re.compile("markdown|ssml"),
    "client filter": re.compile("clientfiltervalues"),
    "bot logic": re.compile(r"elicitresponse.*|attributename\d+|conditionalchaining"),
}


def read(file: File, format: str, columns: Mapping[str, str], metadata_tags: bool) -> FaqList:
    file.check_size()
    roles = Roles(_ROLES, columns)
    found = FaqList()
    refusals = []
    for table in read_tables(file, format, roles, found.notes):
        table.rows = _within_limit(table)
        if not table.header and not columns and format != "jsonl":
            _supply_header(table, found.notes)
        names = [plain(name) for name in table.header]
        loose = [names.index(name) for name in _LOOSE_KEYS if name in names]
        if loose and "answer" not in table.columns and "key" not in columns:
            table.columns.setdefault("key", loose[0])
        if table.columns.keys() & {"answer", "key"}:
            found.faqs += _parts(table, names, metadata_tags, found.notes)
        elif table.header:
            refusals.append(
                f"{table.name} has questions, but no answer or key column. "
                "Add one, or name yours with --column answer=HEADER or --column key=HEADER."
            )
        else:
            refusals.append(str(roles.missing(table.name, "question")))
    if refusals and not found.faqs:
        raise InvalidInput(f"{file.name} holds no FAQs. {refusals[0]}")
    found.notes += [f"Skipped: {refusal}" for refusal in refusals]
    return group(found, by_answer=True)


def _parts(table: Table, names: list[str], metadata_tags: bool, notes: list[str]) -> Iterator[FaqRecord]:
    more = [index for index, name in enumerate(names) if _MORE_WORDINGS.fullmatch(name)]
    more = [index for index in more if index not in table.columns.values()]
    extras = {what: list(filter(pattern.fullmatch, names)) for what, pattern in _NOT_CARRIED.items()}
    qna_maker = "qnaid" in names or {"source", "metadata"} <= set(names)
    unused_metadata = False
    for number, cells in table.rows:
        place = f"{table.name}, row {number}"
        if qna_maker:
            cells = [cell.replace("\\n", "\n") for cell in cells]
        role = {role: cells[index].strip() for role, index in table.columns.items()}
        named = {name: cell.strip() for name, cell in zip(names, cells, strict=True)}
        wordings = [role["question"], *(line for index in more for line in _listed(cells[index]))]
        part = record(wordings, role.get("answer"), place)
        part.key, part.external_id = role.get("key") or None, named.get("qnaid") or None

        tags = read_tags(role.get("tags", ""))
        if tags is None:
            notes.append(f"{place}: its tags were left out, because they are not name=value pairs.")
        part.tags = tags or {}
        if metadata_tags:
            part.tags |= _metadata(named.get("metadata", ""), place)
        elif named.get("metadata"):
            unused_metadata = True

        part.draft = is_true(named.get("draft", ""))
        if is_true(named.get("iscontextonly", "")):
            make_draft(part, notes, "it is context-only")
        elif not part.answer and (not part.key or "qid" in names):
            make_draft(part, notes)
        lost = [what for what, held in extras.items() if any(named[name] not in ("", "[]") for name in held)]
        if "qid" in names and TEMPLATE.search(part.answer or ""):
            lost.append("the values of its {{...}} template")
        if lost:
            notes.append(f"{place}: not carried over: {', '.join(lost)}.")
        yield part
    if unused_metadata:
        notes.append(f"{table.name}: metadata was left out. To scope FAQs by it, use --metadata-tags.")


def _listed(cell: str) -> list[str]:
    """Split a cell that holds several wordings, one a line or as a JSON list."""
    if cell.startswith('["'):
        with suppress(ValueError, RecursionError):
            return [cell_text(item) for item in json.loads(cell)]
    return cell.split("\n")


def _metadata(cell: str, place: str) -> dict[str, str]:
    pairs = [pair.partition(":") for pair in cell.split("|") if pair.strip()]
    tags = {name.strip(): value.strip() for name, _, value in pairs}
    if not all(tags) or not all(tags.values()):
        raise InvalidInput(f"{place}: its metadata is not name:value|name:value. Correct it, or drop --metadata-tags.")
    return tags


def _supply_header(table: Table, notes: list[str]) -> None:
    """Two columns do without a header if the second has Watson's intents, or if the first row already asks."""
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
    table.header, table.columns, table.rows = ["question", role], {"question": 0, role: 1}, iter(rows)
    notes.append(f"{table.name} has no header, so from row {rows[0][0]} on it was read as question and {role}.")


def _within_limit(table: Table) -> Iterator[Row]:
    rows = list(islice(table.rows, limits.WORDINGS + 1))
    if len(rows) > limits.WORDINGS:
        raise TooLarge(f"{table.name} has more than {limits.WORDINGS:,} rows of wordings. Import fewer.")
    return iter(rows)


def write(faqs: FaqList, path: Path, format: str) -> None:
    def rows() -> Iterator[list[str | None]]:
        for faq in faqs.faqs:
            for wording in faq.wordings:
                yield [faq.key, wording, faq.answer, tags_text(faq.tags), "yes" if faq.draft else None]
        for text in faqs.counter_examples:
            yield [OUT_OF_SCOPE, text, None, None, None]

    write_table(path, ["key", "question", "answer", "tags", "draft"], rows(), format)
