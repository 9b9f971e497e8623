"""FAQs in JSON, YAML and XML: finding the records wherever a document keeps them, and writing our own format."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import cell_text
from faqcluster.formats.columns import Roles, plain
from faqcluster.formats.documents import as_dict
from faqcluster.formats.faq_fields import ROLES, RecordReader, holds_something, is_switched_on, layout_of, texts
from faqcluster.formats.faq_records import QUESTION_MARKS, NoFaqs, group
from faqcluster.records import FaqList, FaqRecord

_VERSION = 1
_TOP_FIELDS = {"version", "export", "faqs", "counterexamples"}
_Fields = dict[str, Any]


def read(document: Any, name: str, columns: Mapping[str, str], metadata_tags: bool) -> FaqList:
    top = {plain(field): value for field, value in as_dict(document).items()}
    version = cell_text(top.get("version"))
    is_ours = "faqs" in top and top.keys() <= _TOP_FIELDS and (version.isdigit() or "export" in top)
    if is_ours and "export" in top and version not in ("", str(_VERSION)):
        raise InvalidInput(f"{name} is not version {_VERSION} of the FAQ format. Upgrade faqcluster.")
    notes: list[str] = []
    finder, reader = _Finder(Roles(ROLES, columns)), RecordReader(name, metadata_tags, notes)
    reader.verbatim = is_ours
    unused: set[str] = set()
    for number, (fields, switched_off) in enumerate(finder.records(document), 1):
        place = f"{name}, item {number}"
        if not isinstance(fields, dict):
            raise InvalidInput(f"{place} has no fields. Give it a question, and an answer or a key.")
        if "qid" in fields and (kind := cell_text(fields.get("type")).strip().lower()) not in ("qna", ""):
            notes.append(f"{place}: skipped, because it is of type '{kind}', not a question.")
            continue
        layout, header, values = finder.layout(tuple(fields)), list(fields), list(fields.values())
        reader.add(layout, values, place, switched_off=switched_off)
        unused |= {header[at] for at in layout.unused() if holds_something(values[at]) and "qid" not in fields}
    found = reader.parts()
    found.counter_examples = texts(top.get("counterexamples"), name, "counter_examples")
    if not found.faqs and not found.counter_examples:
        raise NoFaqs(
            f"{name} holds no FAQs. It needs a list of records with the fields question and answer.",
            hint="Name your own fields with --column question=NAME --column answer=NAME.",
        )
    if unused:
        notes.append(f"{name}: these fields were left out: {', '.join(sorted(unused)[:20])}.")
    found.export = cell_text(top.get("export")) or None if is_ours else None
    return group(found, by_answer="faqs" not in top)


class _Finder:
    def __init__(self, roles: Roles) -> None:
        self.layout = cache(lambda header: layout_of(header, roles))
        self._judged: dict[tuple[int, bool], tuple[Any, bool]] = {}
        """A cache for `_is_record`, or time would triple with each level. It holds each object to keep its id."""

    def records(self, document: Any) -> list[tuple[Any, bool]]:
        """Return a document's records, each with whether a section around it is switched off."""
        # Titles with texts count only where nothing is called a question: a document may describe itself that way.
        return list(self._walk(document, False, False)) or list(self._walk(document, True, False))

    def _walk(self, value: Any, articles: bool, off: bool) -> Iterator[tuple[Any, bool]]:
        if isinstance(value, list):
            yield from self._walk_list(value, articles, off)
        elif not isinstance(value, dict):
            return
        elif rows := self._transposed(value):
            yield from ((row, off) for row in rows)
        elif self._is_record(value, articles):
            yield _lifted(value), off
        elif _maps_questions(value):
            for question, answer in value.items():
                yield {"question": question} | (answer if isinstance(answer, dict) else {"answer": answer}), off
        else:
            layout = self.layout(tuple(value))
            off = off or is_switched_on(layout, list(value.values())) is False
            children = {name: child for name, child in value.items() if plain(name) != "counterexamples"}
            keyed = len(children) > 1 and all(self._is_record(child, articles) for child in children.values())
            for name, child in children.items():
                if keyed and not name.isdigit() and "key" not in self.layout(tuple(child)).columns:
                    child = {"key": name} | child
                yield from self._walk(child, articles, off)

    def _walk_list(self, items: list[Any], articles: bool, off: bool) -> Iterator[tuple[Any, bool]]:
        """Yield a list's records. An incomplete item among complete ones counts too, so that it gets a note."""
        if items and all(isinstance(item, list) and all(isinstance(t, str) for t in item) for item in items):
            if articles:
                yield from ((fields, off) for fields in self._rows(items))
            return
        found = [list(self._walk(item, articles, off)) for item in items]
        has_records = any(self._is_record(item, articles) for item in items)
        for item, records in zip(items, found, strict=True):
            yield from records or ([(item, off)] if has_records and item else [])

    def _is_record(self, value: Any, articles: bool) -> bool:
        if not isinstance(value, dict):
            return False
        if (id(value), articles) not in self._judged:
            self._judged[id(value), articles] = value, self._judge(value, articles)
        return self._judged[id(value), articles][1]

    def _judge(self, value: _Fields, articles: bool) -> bool:
        layout, values = self.layout(tuple(value)), list(value.values())
        if "question" not in layout.columns:
            return False
        if "answer" in layout.columns and not layout.is_article:
            return True
        # A section has a title or an id too, and keeps its records in a field such as "questions".
        if any(next(self._walk(child, articles, False), None) for child in values if isinstance(child, list | dict)):
            return False
        asked = layout.names[layout.columns["question"]]
        return layout.holds_faqs and (articles or not (layout.is_article or asked in ("title", "text")))

    def _rows(self, rows: list[list[str]]) -> list[_Fields]:
        """Read lists of texts: a table with its header first, or ChatterBot's questions with their answers."""
        if self.layout(tuple(rows[0])).holds_faqs:
            return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
        answers: dict[str, list[str]] = {}
        for question, *rest in filter(None, rows):
            answers.setdefault(question, []).extend(rest)
        return [{"question": question, "answers": rest} for question, rest in answers.items()]

    def _transposed(self, value: _Fields) -> list[_Fields]:
        """Read a table that is stored by columns, as pandas writes it."""
        layout = self.layout(tuple(value))
        if not layout.holds_faqs or layout.names[layout.columns["question"]] in ("patterns", "utterances", "examples"):
            return []
        columns = [
            list(column.values()) if isinstance(column, dict) and all(map(str.isdigit, column)) else column
            for column in value.values()
        ]
        if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
            return []
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _maps_questions(value: _Fields) -> bool:
    return 2 * sum(name.strip().endswith(QUESTION_MARKS) for name in value) >= max(len(value), 1)


def _lifted(fields: _Fields) -> _Fields:
    """Move up the fields that Azure keeps one level down, such as a record's prompts."""
    inner = [name for name, value in fields.items() if plain(name) in ("dialog", "context") and isinstance(value, dict)]
    kept = {name: value for name, value in fields.items() if name not in inner}
    return {name: value for outer in inner for name, value in fields[outer].items()} | kept


def document(faqs: FaqList) -> _Fields:
    """Order the FAQs by key, so that a diff shows only what changed."""
    written = {
        "version": _VERSION,
        "export": faqs.export,
        "faqs": [faq_fields(faq) for faq in sorted(faqs.faqs, key=lambda faq: faq.key or "")],
        "counter_examples": sorted(faqs.counter_examples),
    }
    return {name: value for name, value in written.items() if value or name == "faqs"}


def faq_fields(faq: FaqRecord) -> _Fields:
    fields = {
        "key": faq.key,
        "question": faq.question,
        "answer": faq.answer,
        "tags": dict(sorted(faq.tags.items())),
        "draft": faq.draft,
        "follow_ups": list(faq.follow_ups),
        "context_only": faq.context_only,
        "wordings": [wording for wording in faq.wordings if wording != faq.question],
        "approved": list(faq.approved),
    }
    return {name: value for name, value in fields.items() if value}
