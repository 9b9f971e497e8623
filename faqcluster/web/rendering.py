"""Building responses: pages from templates, and errors as JSON or as a page."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi.exceptions import RequestValidationError
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from faqcluster.errors import Conflict, FaqClusterError, NotFound, Stale, TooLarge, Unavailable, without_hint
from faqcluster.formats.cells import tags_text
from faqcluster.text.plurals import counted

EXPECTED = (FaqClusterError, HTTPException, RequestValidationError)
_STATUSES = {TooLarge: 413, NotFound: 404, Conflict: 409, Unavailable: 503}
_WORTH_KEEPING = ("question", "answer", "more")


def address(request: Request, path: str = "", **query: Any) -> str:
    """Return a page's URL. Without the setting `public_url` it is relative, so that it works behind any proxy."""
    prefix, depth = request.app.state.prefix, request.scope["path"].count("/") - 1
    given = {name: value for name, value in query.items() if value}
    root = f"{prefix}/" if prefix else "../" * depth or "./"
    return root + path + (f"?{urlencode(given, errors='replace')}" if given else "")


def _when(moment: datetime) -> Markup:
    """Return a time element in UTC, which the pages' script turns into the reader's own time."""
    return Markup('<time datetime="{}">{}</time>').format(
        moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC"
    )


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    counted=counted,
    without_hint=without_hint,
    number="{:,}".format,
    percent=lambda share, digits=0: f"{share:.{digits}%}",
    tags=tags_text,
    when=_when,
)


def render(
    request: Request, name: str, status: int = 200, headers: Mapping[str, str] | None = None, /, **context: Any
) -> Response:
    def url(path: str = "", **query: Any) -> str:
        return address(request, path, **query)

    html = _templates.get_template(f"{name}.html").render(url=url, **context)
    return Response(html.encode(errors="replace"), status, headers, "text/html")


async def failure(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, cause = 422, _invalid(error.errors()[0])
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
        cause = str(error)
    is_page = not request.scope["path"].startswith("/api/")
    if is_page and isinstance(error, FaqClusterError):
        cause = without_hint(error)
    body: dict[str, Any] = {"error": cause}
    if isinstance(error, Stale):
        body |= {"changes": [asdict(change) for change in error.changes], "version": error.version}
    if is_page and "text/html" in request.headers.get("accept", "") and not is_from_script(request):
        form = getattr(request.state, "form", {})
        typed = [form[name] for name in _WORTH_KEEPING if form.get(name)]
        return render(request, "error", status, headers, status=status, **body, typed=typed)
    return Response(json.dumps(body), status, headers, "application/json")


def is_from_script(request: Request) -> bool:
    """Return whether the pages' script sent the request. It sends forms, so that an error keeps what was typed."""
    return "x-script" in request.headers


def _invalid(problem: dict[str, Any]) -> str:
    """Describe a validation error by its field and never by its value, which may be a customer's message."""
    if problem["type"] == "json_invalid":
        return "The body is not valid JSON."
    place, *path = problem["loc"]
    field = next((part for part in path if isinstance(part, str) and part not in ("one", "many")), None)
    item = next((f" of item {part}" for part in path if isinstance(part, int)), "")
    subject = f"The field '{field}'{item}" if field else f"The {place}{item}"
    return f"{subject} is missing." if problem["type"] == "missing" else f"{subject} is not valid. {problem['msg']}."
