"""Errors as JSON that names the cause, or as a page for a browser."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from faqcluster.errors import Conflict, FaqClusterError, NotFound, TooLarge, Unavailable

EXPECTED = (FaqClusterError, HTTPException, RequestValidationError)
_STATUSES = {TooLarge: 413, NotFound: 404, Conflict: 409, Unavailable: 503}


async def failure(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, cause = 422, _invalid(error.errors()[0])
    else:
        status, cause = _STATUSES.get(type(error), 422), str(error)
    return Response(json.dumps({"error": cause}), status, headers, "application/json")


def _invalid(problem: dict[str, Any]) -> str:
    """Names the field and never its value, which may be a customer's message."""
    if problem["type"] == "json_invalid":
        return "The body is not valid JSON."
    place, *path = problem["loc"]
    field = next((part for part in path if isinstance(part, str) and part not in ("one", "many")), None)
    item = next((f" of item {part}" for part in path if isinstance(part, int)), "")
    subject = f"The field '{field}'{item}" if field else f"The {place}{item}"
    return f"{subject} is missing." if problem["type"] == "missing" else f"{subject} is not valid. {problem['msg']}."
