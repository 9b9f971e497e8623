"""FAQ files in and out: choosing the format, and checking what all formats must keep to."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats import faq_documents, faq_tables, markdown, qna, rasa, webpage
from faqcluster.formats.columns import NO_COLUMNS
from faqcluster.formats.documents import as_dict, dump_json, dump_yaml, load_json, load_yaml
from faqcluster.formats.faq_records import group, lookalike_keys
from faqcluster.formats.files import File, choose_format, open_file, replacing
from faqcluster.formats.tabular import TABLE_FORMATS
from faqcluster.records import FaqList
from faqcluster.text.normalising import storable

IMPORT_FORMATS = (*TABLE_FORMATS, "txt", "json", "yaml", "rasa", "qnabot", "qna", "md", "html")
EXPORT_FORMATS = ("json", "yaml", *TABLE_FORMATS, "rasa", "md")


def read_faqs(
    paths: Sequence[Path],
    *,
    columns: Mapping[str, str] = NO_COLUMNS,
    format: str | None = None,
    metadata_tags: bool = False,
    intents: bool = False,
) -> FaqList:
    """Read the FAQs of files and Rasa project folders. A file without any is an error, so that it never prunes."""
    parts = []
    project = rasa.Project()  # a Rasa intent and its response are often in different files
    for path in paths:
        if path.is_dir():
            project.add_folder(path)
            continue
        with open_file(path) as file:
            chosen = choose_format(path, format, IMPORT_FORMATS)
            if chosen in ("json", "qnabot", "yaml", "rasa"):
                document = load_yaml(file) if chosen in ("yaml", "rasa") else load_json(file)
                if chosen in ("yaml", "rasa") and rasa.is_rasa(document):
                    project.add(document, file.name, file.name)
                    continue
                part = _read_document(document, file.name)
            else:
                part = _read_file(file, chosen, columns, metadata_tags)
        parts.append(_checked(part, file.name))
    if project.sources:
        parts.append(_checked(project.faqs(intents), ", ".join(project.sources)))

    found = FaqList()
    for part in parts:
        found.faqs += part.faqs
        found.counter_examples += part.counter_examples
        found.notes += part.notes
    found = group(found)
    _check_limits(found)
    found.notes += lookalike_keys(found.faqs)
    return found


def _read_file(file: File, format: str, columns: Mapping[str, str], metadata_tags: bool) -> FaqList:
    if format == "qna":
        return qna.read(file, metadata_tags)
    if format == "md":
        return markdown.read(file)
    if format == "html":
        return webpage.read(file)
    return faq_tables.read(file, format, columns, metadata_tags)


def _read_document(document: Any, name: str) -> FaqList:
    fields = {field.strip().lower(): value for field, value in as_dict(document).items()}
    if "qna" in fields:
        return faq_documents.read_qnabot(fields, name)
    if "faqs" in fields:
        return faq_documents.read(fields, name)
    if (page := webpage.read_linked_data([document], name)).faqs:
        return page
    if isinstance(document, list):
        return group(faq_documents.read({"faqs": document}, name), by_answer=True)
    raise InvalidInput(f"{name} holds no FAQs. It needs a list 'faqs', QnABot's list 'qna', or Rasa's 'nlu'.")


def _checked(found: FaqList, name: str) -> FaqList:
    found = group(found)
    if not found.faqs and not found.counter_examples:
        raise InvalidInput(
            " ".join([f"{name} holds no FAQs.", *(found.notes[:3] or ["Check that it is the right file."])])
        )
    for faq in found.faqs:
        faq.source = storable(faq.source or name)
    return found


def _check_limits(found: FaqList) -> None:
    if len(found.faqs) > limits.FAQS:
        raise TooLarge(f"There are {len(found.faqs):,} FAQs, and the limit is {limits.FAQS:,}. Import fewer.")
    if sum(len(faq.wordings) for faq in found.faqs) + len(found.counter_examples) > limits.WORDINGS:
        raise TooLarge(f"There are more than {limits.WORDINGS:,} wordings. Import fewer.")
    for faq in found.faqs:
        sizes = {
            "characters in a wording": (max(map(len, faq.wordings)), limits.MESSAGE_CHARS),
            "characters in its answer": (len(faq.answer or ""), limits.ANSWER_CHARS),
            "characters in its key": (len(faq.key or ""), limits.NAME_CHARS),
            "characters in a tag": (max(map(len, [*faq.tags, *faq.tags.values(), ""])), limits.NAME_CHARS),
            "tags": (len(faq.tags), limits.TAGS),
        }
        for what, (size, limit) in sizes.items():
            if size > limit:
                raise TooLarge(f"{faq.place}: this FAQ has {size:,} {what}. Cut that to {limit:,}.")


def write_faqs(faqs: FaqList, path: Path, format: str | None = None) -> list[str]:
    """Replace `path`, and return notes on what the format cannot hold."""
    format = choose_format(path, format, EXPORT_FORMATS)
    notes: list[str] = []
    if format in TABLE_FORMATS:
        faq_tables.write(faqs, path, format)
        return notes
    if format == "md":
        text = markdown.text(faqs, notes)
    elif format == "rasa":
        text = dump_yaml(rasa.document(faqs, notes))
    else:
        text = (dump_json if format == "json" else dump_yaml)(faq_documents.document(faqs))
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
    return notes
