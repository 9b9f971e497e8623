"""The page that uploads and downloads FAQ files."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Response

from faqcluster.errors import InvalidInput
from faqcluster.web.dependencies import Admin, Flag, Uploads, saved_uploads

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
    files: Uploads,
    dry_run: Flag = False,
    prune: Flag = False,
    overwrite: Flag = False,
    intents: Flag = False,
    metadata_tags: Flag = False,
) -> Response:
    how: dict[str, Any] = {"dry_run": dry_run, "prune": prune, "overwrite": overwrite}
    with saved_uploads(files) as paths:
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
