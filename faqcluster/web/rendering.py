"""Templates, and the addresses and words in them."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from faqcluster.formats.cells import tags_text
from faqcluster.text.plurals import counted

_COMMAND_LINE_HINT = re.compile(r" \(--[\w-]+\)| See: faqcluster .*| --overwrite .*")


def address(request: Request, path: str = "", **query: Any) -> str:
    """Without the setting `public_url` it is relative, which works under any prefix that a proxy takes off."""
    prefix, depth = request.app.state.prefix, request.scope["path"].count("/") - 1
    given = {name: value for name, value in query.items() if value}
    root = f"{prefix}/" if prefix else "../" * depth or "./"
    return root + path + (f"?{urlencode(given, errors='replace')}" if given else "")


def for_admins(cause: str) -> str:
    """An error's words without their hints at the command line."""
    return _COMMAND_LINE_HINT.sub("", cause)


def _when(moment: datetime) -> Markup:
    """In UTC, which the script turns into the reader's own time."""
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
    for_admins=for_admins,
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
