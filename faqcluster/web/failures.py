"""Errors as JSON that names the cause, or as a page for a browser."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from faqcluster.errors import Conflict, FaqClusterError, NotFound, TooLarge, Unavailable
from faqcluster.web.rendering import for_admins, render

EXPECTED = (FaqClusterError, HTTPException, RequestValidationError)
_STATUSES = {TooLarge: 413, NotFound: 404, Conflict: 409, Unavailable: 503}
_WORTH_KEEPING = ("question", "answer", "more")


async def failure(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, cause = 422, _invalid(error.errors()[0])
    else:
        status, cause = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422), str(error)
    if is_from_script(request):
        cause = for_admins(cause)
    elif "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/"):
        form = getattr(request.state, "form", {})
        typed = [form[name] for name in _WORTH_KEEPING if form.get(name)]
        return render(request, "error", status, headers, status=status, cause=for_admins(cause), typed=typed)
    return Response(json.dumps({"error": cause}), status, headers, "application/json")


def is_from_script(request: Request) -> bool:
    """The pages' script sends forms itself, so that an error leaves what was typed where it is."""
    return "x-script" in request.headers


def _invalid(problem: dict[str, Any]) -> str:
    """Names the field and never its value, which may be a customer's message."""
    if problem["type"] == "json_invalid":
        return "The body is not valid JSON."
    place, *path = problem["loc"]
    field = next((part for part in path if isinstance(part, str) and part not in ("one", "many")), None)
    item = next((f" of item {part}" for part in path if isinstance(part, int)), "")
    subject = f"The field '{field}'{item}" if field else f"The {place}{item}"
    return f"{subject} is missing." if problem["type"] == "missing" else f"{subject} is not valid. {problem['msg']}."
