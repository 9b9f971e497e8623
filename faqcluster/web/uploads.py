"""The pages that take files: the guided start of a new bot, uploading and downloading FAQs, and uploading a log."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, File, Response, UploadFile

from faqcluster.errors import InvalidInput
from faqcluster.web.dependencies import Admin, Flag, Text, Visit

pages = APIRouter(include_in_schema=False)

Uploads = Annotated[list[UploadFile], File()]

_DOWNLOADS = {
    "xlsx": ("Excel", "xlsx"),
    "csv": ("CSV", "csv"),
    "json": ("JSON", "json"),
    "yaml": ("YAML", "yaml"),
    "md": ("Markdown", "md"),
    "rasa": ("Rasa training data", "yml"),
}
_DAY_FIRST = {"day": True, "month": False}


def show_steps(visit: Visit, **results: Any) -> Response:
    done = {"has_faqs": bool(visit.bot.faqs.list(limit=1)), "has_messages": bool(visit.bot.messages.list(1))}
    return visit.show("start", **done, **results)


@pages.get("/start")
def start(visit: Admin) -> Response:
    return show_steps(visit)


@pages.post("/start")
def take_step(visit: Admin, files: Annotated[list[UploadFile] | None, File()] = None, text: Text = "") -> Response:
    """Import the first FAQs, or reply to the first question."""
    if not files:
        return show_steps(visit, text=text, reply=visit.bot.ask(text, store=False))
    with _saved_uploads(files) as paths:
        return show_steps(visit, imported=visit.bot.faqs.import_files(paths, by=visit.admin))


@pages.get("/logs")
def logs(visit: Admin) -> Response:
    return visit.show("logs")


@pages.post("/logs")
def upload_log(
    visit: Admin,
    files: Uploads,
    column: Text = "",
    timezone: Text = "",
    first: Text = "",
    customers: Text = "",
    agents: Text = "",
) -> Response:
    """Import a log and start a run, so that the inbox has the log's gaps without a night's wait."""
    columns = {"text": column.strip()} if column.strip() else {}
    sides = {"customer": customers, "agent": agents}
    speakers = {value: side for side, values in sides.items() for value in values.split(",") if value.strip()}
    with _saved_uploads(files) as paths:
        report = visit.bot.messages.import_files(
            paths,
            columns=columns,
            speakers=speakers,
            timezone=timezone.strip() or None,
            day_first=_DAY_FIRST.get(first),
        )
    if report.added:
        visit.request.app.state.nightly.run_now()
    return visit.show("logs", report=report)


@pages.get("/files")
def files(visit: Admin) -> Response:
    return visit.show("files", downloads=_DOWNLOADS, report=None)


@pages.post("/files")
def upload(
    visit: Admin,
    files: Uploads,
    dry_run: Flag = False,
    prune: Flag = False,
    overwrite: Flag = False,
    intents: Flag = False,
    metadata_tags: Flag = False,
) -> Response:
    how: dict[str, Any] = {"dry_run": dry_run, "prune": prune, "overwrite": overwrite}
    with _saved_uploads(files) as paths:
        report = visit.bot.faqs.import_files(paths, **how, intents=intents, metadata_tags=metadata_tags, by=visit.admin)
    return visit.show("files", downloads=_DOWNLOADS, report=report)


@pages.get("/download")
def download(visit: Admin, format: str = "xlsx") -> Response:
    if format not in _DOWNLOADS:
        raise InvalidInput(f"Choose one of these formats: {', '.join(_DOWNLOADS)}.")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"faqs.{_DOWNLOADS[format][1]}")
        visit.bot.faqs.export(path, format)
        attachment = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), 200, attachment, "application/octet-stream")


@contextmanager
def _saved_uploads(files: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """Give uploads paths for as long as an import reads them."""
    with TemporaryDirectory() as folder:
        yield [_saved(file, Path(folder, str(number))) for number, file in enumerate(files)]


def _saved(file: UploadFile, folder: Path) -> Path:
    """Save an upload under its own name, which tells its format and lets a later import recognise it."""
    name = re.split(r"[/\\\0]", file.filename or "")[-1]
    if not name.strip(".") or len(name.encode(errors="replace")) > 200:
        raise InvalidInput("Choose a file with a short name, such as faqs.xlsx.")
    folder.mkdir()
    with (folder / name).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return folder / name
