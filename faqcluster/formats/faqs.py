"""FAQ files in and out: choosing the format, and checking what all formats must keep to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from faqcluster import limits
from faqcluster.errors import Hinted, TooLarge, prefixed, without_hint
from faqcluster.formats import dialogflow, faq_documents, faq_tables, markdown, qna, rasa, webpage
from faqcluster.formats.archives import folder_files, unpacked
from faqcluster.formats.columns import NO_COLUMNS
from faqcluster.formats.documents import dump_json, dump_yaml, load_json, load_xml, load_yaml
from faqcluster.formats.faq_records import NoFaqs, group, lookalike_keys
from faqcluster.formats.files import File, choose_format, extension, open_file, replacing
from faqcluster.formats.tabular import TABLE_FORMATS
from faqcluster.formats.urls import fetched, is_url
from faqcluster.records import FaqList
from faqcluster.text.normalising import storable

IMPORT_FORMATS = (*TABLE_FORMATS, "txt", "json", "yaml", "xml", "rasa", "qnabot", "qna", "md", "html", "zip")
EXPORT_FORMATS = ("json", "yaml", *TABLE_FORMATS, "rasa", "md")
_ABOUT_THE_FOLDER = {"readme", "license", "licence", "changelog", "contributing"}


def read_faqs(sources: Sequence[str | Path], **reading: Any) -> FaqList:
    """Read the FAQs of files, folders, archives and URLs as one list. `reading` is as for `read_each`."""
    return joined(read_each(sources, **reading))


def read_each(
    sources: Sequence[str | Path],
    *,
    columns: Mapping[str, str] = NO_COLUMNS,
    format: str | None = None,
    metadata_tags: bool = False,
    intents: bool = False,
) -> list[FaqList]:
    """Read a list of FAQs from each source. One without any is an error, so that it never prunes."""
    reader = _Reader(columns, format, metadata_tags)
    parts = [part for source in sources for part in reader.source(source)]
    if reader.project.sources:
        parts.append(_checked(reader.project.faqs(intents), *reader.project.sources))
    return parts


def joined(parts: Sequence[FaqList]) -> FaqList:
    """Join the lists of several files, where a key names one FAQ in all of them."""
    found = FaqList()
    for part in parts:
        found.faqs += part.faqs
        found.counter_examples += part.counter_examples
        found.notes += part.notes
        found.sources += part.sources
    found = group(replace(found, export=parts[0].export, absent=parts[0].absent) if len(parts) == 1 else found)
    _check_limits(found)
    found.notes += lookalike_keys(found.faqs)
    return found


@dataclass(slots=True)
class _Reader:
    columns: Mapping[str, str]
    format: str | None
    metadata_tags: bool
    project: rasa.Project = field(default_factory=rasa.Project)
    """Rasa's files are gathered here, since an intent and its response are often in different ones."""

    def source(self, source: str | Path) -> Iterator[FaqList]:
        if not is_url(source) and Path(source).is_dir():
            yield from self._folder(Path(source), Path(source).resolve().name)
            return
        with fetched(str(source)) if is_url(source) else open_file(Path(source)) as file:
            format = choose_format(file.path, self.format, IMPORT_FORMATS)
            if format == "zip":
                with unpacked(file) as folder:
                    yield from self._folder(folder, file.name)
            elif found := self._file(file, format):
                yield _checked(found, file.name)

    def _file(self, file: File, format: str) -> FaqList | None:
        """Read one file. A file of Rasa's is added to `project` instead, and gives None."""
        if format == "qna":
            return qna.read(file, self.metadata_tags)
        if format == "md":
            return markdown.read(file)
        if format == "html":
            return webpage.read(file)
        if format == "txt" and not self.columns and markdown.is_prose(file):
            return markdown.read(file)
        if format in (*TABLE_FORMATS, "txt"):
            return faq_tables.read(file, format, self.columns, self.metadata_tags)
        load = {"xml": load_xml, "yaml": load_yaml, "rasa": load_yaml}.get(format, load_json)
        document = load(file)
        if load is load_yaml and rasa.is_rasa(document):
            self.project.add(document, file.name, file.name)
            return None
        if (page := webpage.read_linked_data([document], file.name, file.url)).faqs:
            return page
        return faq_documents.read(document, file.name, self.columns, self.metadata_tags)

    def _folder(self, folder: Path, name: str) -> Iterator[FaqList]:
        """Read a Dialogflow agent, a Rasa project, or else each file that holds FAQs."""
        files, notes = folder_files(folder), list[str]()
        if dialogflow.is_agent(files):
            found = faq_documents.read(dialogflow.document(files, name, notes), name, NO_COLUMNS, False)
            yield _checked(replace(found, notes=notes + found.notes), name)
            return
        if documents := list(rasa.project_files(files)):
            for document, file_name in documents:
                self.project.add(document, file_name, name)
            return
        parts = []
        for file in files:
            format = extension(file.path)
            if format == "zip" or format not in IMPORT_FORMATS or file.path.stem.lower() in _ABOUT_THE_FOLDER:
                notes.append(f"{file.name}: skipped, because it is not a file of FAQs.")
                continue
            try:
                parts.append(_as_member(_checked(self._file(file, format) or FaqList(), file.name), file.name, name))
            except NoFaqs:
                notes.append(f"{file.name}: skipped, because it holds no FAQs.")
        if not parts:
            raise NoFaqs(f"{name} holds no FAQs. " + " ".join(notes[:3] or ["It has no files."]))
        parts[-1].notes += notes[:20] + ([f"{len(notes) - 20:,} more files were skipped."] if notes[20:] else [])
        yield from parts


def _as_member(found: FaqList, file: str, folder: str) -> FaqList:
    """Make the folder the FAQs' source, so that pruning reaches a file that has left it. Ids get the file's name."""
    ids = {faq.external_id for faq in found.faqs}
    for faq in found.faqs:
        faq.source = storable(folder)
        faq.external_id = faq.external_id and storable(f"{file}#{faq.external_id}")
        faq.follow_ups = [storable(f"{file}#{target}") if target in ids else target for target in faq.follow_ups]
    return replace(found, sources=[storable(folder)])


def _checked(found: FaqList, *names: str) -> FaqList:
    found = group(found)
    if not found.faqs and not found.counter_examples:
        *first, last = found.notes[:3] or [Hinted("Check that it is the right file.")]
        raise NoFaqs(prefixed(" ".join([f"{', '.join(names)} holds no FAQs.", *map(without_hint, first), ""]), last))
    for faq in found.faqs:
        faq.source = storable(faq.source or names[0])
    return replace(found, sources=[storable(name) for name in names])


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
