"""The page that uploads and downloads FAQ files."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, File, Response, UploadFile

from faqcluster.errors import InvalidInput
from faqcluster.web.dependencies import Admin, Flag

pages = APIRouter(include_in_schema=False)

_DOWNLOADS = {
    "xlsx": ("Excel", "xlsx"),
    "csv": ("CSV", "csv"),
    "json": ("JSON", "json"),
    "yaml": ("YAML", "yaml"),
    "md": ("Markdown", "md"),
    "rasa": ("Rasa training data", "yml"),
}


@pages.get("/files")
def files(visit: Admin) -> Response:
    return visit.show("files", downloads=_DOWNLOADS, report=None)


@pages.post("/files")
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
    """Save an upload under its own name, which tells its format and lets a later import recognise it."""
    name = re.split(r"[/\\\0]", file.filename or "")[-1]
    if not name.strip(".") or len(name.encode(errors="replace")) > 200:
        raise InvalidInput("Choose a file with a short name, such as faqs.xlsx.")
    folder.mkdir()
    with (folder / name).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return folder / name


@pages.get("/download")
def download(visit: Admin, format: str = "xlsx") -> Response:
    if format not in _DOWNLOADS:
        raise InvalidInput(f"Choose one of these formats: {', '.join(_DOWNLOADS)}.")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"faqs.{_DOWNLOADS[format][1]}")
        visit.bot.faqs.export(path, format)
        attachment = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), 200, attachment, "application/octet-stream")
