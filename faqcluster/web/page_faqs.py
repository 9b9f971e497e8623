"""The FAQs: finding, trying, editing, and files in and out."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, File, Response, UploadFile

from faqcluster.errors import InvalidInput
from faqcluster.text.plurals import counted
from faqcluster.web.visits import Admin, Flag, PageNumber, Text, Texts, typed_lines, typed_tags

router = APIRouter(include_in_schema=False)

_LISTED = 50
_WORDINGS_LISTED = 500
_DOWNLOADS = {
    "xlsx": ("Excel", "xlsx"),
    "csv": ("CSV", "csv"),
    "json": ("JSON", "json"),
    "yaml": ("YAML", "yaml"),
    "md": ("Markdown", "md"),
    "rasa": ("Rasa training data", "yml"),
}


def _paged(items: list[Any], page: int, size: int = _LISTED) -> dict[str, Any]:
    return {"found": items[(page - 1) * size : page * size], "page": page, "has_more": len(items) > page * size}


@router.get("/faqs")
def faqs(visit: Admin, search: str = "", removed: bool = False, page: PageNumber = 1) -> Response:
    found = visit.bot.faqs.list(search=search, removed=removed, limit=_LISTED + 1, offset=(page - 1) * _LISTED)
    paging = {"found": found[:_LISTED], "page": page, "has_more": len(found) > _LISTED}
    return visit.show("faqs", **paging, search=search, removed=removed)


@router.get("/faq-choices")
def faq_choices(visit: Admin, typed: str = "") -> list[tuple[str, str]]:
    return [(faq.key, faq.question) for faq in visit.bot.insights.suggest(typed)]


@router.get("/edit")
def faq(visit: Admin, key: str, removed: bool = False, page: PageNumber = 1) -> Response:
    found, history = visit.bot.faqs.show(key, removed=removed), visit.bot.faqs.history(key, removed=removed)
    return visit.show("faq", faq=found, history=history, **_paged(found.wordings, page, _WORDINGS_LISTED))


@router.get("/new-faq")
def new_faq(visit: Admin) -> Response:
    return visit.show("faq_new")


@router.post("/new-faq")
def add(
    visit: Admin, question: Text = "", answer: Text = "", key: Text = "", tags: Text = "", more: Text = ""
) -> Response:
    added = visit.bot.faqs.add(
        question, answer, key=key.strip() or None, wordings=typed_lines(more), tags=typed_tags(tags), by=visit.admin
    )
    return visit.done("The FAQ is live.", "edit", key=added.key)


@router.post("/edit")
def edit(
    visit: Admin,
    remove: Texts,
    was_key: Text,
    was_question: Text = "",
    was_answer: Text = "",
    was_tags: Text = "",
    was_draft: Flag = False,
    key: Text = "",
    question: Text = "",
    answer: Text = "",
    tags: Text = "",
    draft: Flag = False,
    more: Text = "",
) -> Response:
    """Only what this admin changed is sent on, so that a colleague's change to another field stands."""
    edited = visit.bot.faqs.edit(
        was_key,
        new_key=key if key != was_key else None,
        question=question if question != was_question else None,
        answer=answer if answer != was_answer else None,
        tags=typed_tags(tags) if tags != was_tags else None,
        draft=draft if draft != was_draft else None,
        add_wordings=typed_lines(more),
        remove_wordings=remove,
        by=visit.admin,
    )
    return visit.done("Saved.", "edit", key=edited.key)


@router.post("/remove-faq")
def remove(visit: Admin, key: Text) -> Response:
    visit.bot.faqs.remove(key, by=visit.admin)
    return visit.done("Removed. The bot no longer gives this answer.", "edit", key=key, removed=1)


@router.post("/restore-faq")
def restore(visit: Admin, key: Text) -> Response:
    visit.bot.faqs.restore(key, by=visit.admin)
    return visit.done("Restored.", "edit", key=key)


@router.post("/merge-faqs")
def merge(visit: Admin, key: Text, duplicate: Text = "") -> Response:
    visit.bot.faqs.merge(key, duplicate.strip(), by=visit.admin)
    return visit.done(f"This FAQ took over the wordings of {duplicate}, which is removed.", "edit", key=key)


@router.get("/try")
def try_(visit: Admin) -> Response:
    return visit.show("try", text="", tags="", explanation=None)


@router.post("/try")
def explain(visit: Admin, text: Text = "", tags: Text = "") -> Response:
    """A form and no link, so that the text stays out of a proxy's log."""
    return visit.show("try", text=text, tags=tags, explanation=visit.bot.explain(text, tags=typed_tags(tags)))


@router.get("/warnings")
def warnings(visit: Admin, key: str = "", page: PageNumber = 1) -> Response:
    flaws = [flaw for flaw in visit.bot.insights.flaws() if not key or key in (flaw.faq, flaw.other)]
    return visit.show("warnings", **_paged(flaws, page), key=key, total=len(flaws))


@router.get("/counter-examples")
def counter_examples(visit: Admin, page: PageNumber = 1) -> Response:
    return visit.show("counter_examples", **_paged(visit.bot.faqs.counter_examples()[::-1], page, _WORDINGS_LISTED))


@router.post("/counter-examples")
def edit_counter_examples(visit: Admin, remove: Texts, more: Text = "") -> Response:
    if not remove and not more.strip():
        raise InvalidInput("Write a message to add, or tick one to remove.")
    now = visit.bot.faqs.edit_counter_examples(add=typed_lines(more), remove=remove, by=visit.admin)
    return visit.done(f"Saved. The bot has {counted(len(now), 'counter-example')}.", "counter-examples")


@router.get("/files")
def files(visit: Admin) -> Response:
    return visit.show("files", downloads=_DOWNLOADS, report=None)


@router.post("/files")
def upload(
    visit: Admin,
    files: Annotated[list[UploadFile], File()],
    dry_run: Flag = False,
    prune: Flag = False,
    overwrite: Flag = False,
) -> Response:
    with TemporaryDirectory() as folder:
        paths = [_saved(file, Path(folder, str(number))) for number, file in enumerate(files)]
        report = visit.bot.faqs.import_files(paths, dry_run=dry_run, prune=prune, overwrite=overwrite, by=visit.admin)
    return visit.show("files", downloads=_DOWNLOADS, report=report)


def _saved(file: UploadFile, folder: Path) -> Path:
    """It keeps its name, which tells its format and is how a later import knows it again."""
    name = re.split(r"[/\\\0]", file.filename or "")[-1]
    if not name.strip(".") or len(name.encode(errors="replace")) > 200:
        raise InvalidInput("Choose a file with a short name, such as faqs.xlsx.")
    folder.mkdir()
    with (folder / name).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return folder / name


@router.get("/download")
def download(visit: Admin, format: str = "xlsx") -> Response:
    if format not in _DOWNLOADS:
        raise InvalidInput(f"Choose one of these formats: {', '.join(_DOWNLOADS)}.")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"faqs.{_DOWNLOADS[format][1]}")
        visit.bot.faqs.export(path, format)
        attachment = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), 200, attachment, "application/octet-stream")
