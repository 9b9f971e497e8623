"""What every request passes first: who is calling, whether they may, and how much they may send.

A path is for admins unless it is listed here, so a new route is closed until someone opens it.
"""

import asyncio
import json
import logging
import re
import traceback
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faqcluster import limits
from faqcluster.errors import Unavailable
from faqcluster.web.rendering import failure
from faqcluster.workflows.admin.access import Authenticator

log = logging.getLogger("faqcluster")

SESSION_COOKIE = "faqcluster_session"
DATABASE_DOWN = "The database cannot be reached just now. Try again in a moment."
"""What a caller is told before they are admitted. The database's own error would reveal its address."""

_OPEN = {"/healthz", "/login"}
_FOR_ASKERS = {"/api/ask", "/api/feedback", "/api/choose", "/api/reject", "/api/agent-reply"}
_DURING_OUTAGES = {*_FOR_ASKERS, "/metrics"}
"""Only these trust a key from memory. All else asks the database each time."""
_FOR_FILES = ("/files", "/start", "/logs")
_SIGN_IN_BYTES = 4_096
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    secret: str


class Guard:
    """Middleware that refuses a request before reading its body. It is plain ASGI, since every reply waits for it."""

    def __init__(self, app: ASGIApp, authenticator: Authenticator, prefix: str) -> None:
        self._app, self._authenticator, self._prefix = app, authenticator, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if self._prefix and scope["path"].startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix)  # the proxy has left the prefix on
        request, path = Request(scope), scope["path"]
        is_static, started = path.startswith("/static/"), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                caching = b"no-cache" if is_static else b"no-store"
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        try:
            if is_static or path in _OPEN:
                most = _SIGN_IN_BYTES
            else:
                request.state.caller = await self._admit(request, path)
                most = limits.FILE_BYTES if path in _FOR_FILES else limits.REQUEST_BYTES
            receive = _limited(request, receive, most)
            if path.startswith("/api/"):
                _take_for_json(scope)
                receive = _with_few_values(receive)
            await self._app(scope, receive, send_with_headers)
        except (Exception, asyncio.CancelledError) as error:
            response = await failure(request, _for_the_caller(error))
            if not started:
                await response(scope, receive, send_with_headers)

    async def _admit(self, request: Request, path: str) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        is_api, secret = path.startswith("/api/"), secret.strip()
        try:
            if scheme.lower() == "bearer":
                holder = self._authenticator.recall_key(secret) if path in _DURING_OUTAGES else None
                holder = holder or await asyncio.to_thread(self._authenticator.check_key, secret)
            # The API has no CSRF tokens, so a browser's session may only read from it.
            elif (secret := request.cookies.get(SESSION_COOKIE, "")) and (request.method == "GET" or not is_api):
                holder = await asyncio.to_thread(self._authenticator.check_session, secret)
            else:
                holder = None
        except Unavailable:
            raise HTTPException(503, DATABASE_DOWN) from None
        if not holder:
            fix = (
                "This needs a valid key, sent as 'Authorization: Bearer KEY'. Make one with: faqcluster keys create"
                if is_api or scheme.lower() == "bearer"
                else "You are not signed in. Open a new sign-in link."
            )
            raise HTTPException(401, fix, {"WWW-Authenticate": "Bearer"})
        if holder.role != "admin" and path not in _FOR_ASKERS:
            raise HTTPException(403, "This key may only ask and give feedback. Use a key with the role admin.")
        return Caller(holder.name, secret)


def _for_the_caller(error: BaseException) -> HTTPException:
    """An unexpected error is logged by its kind and place alone, since its own words can quote a message."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, asyncio.CancelledError):
        return HTTPException(503, "The server was stopped before it had finished this.")
    log.error("A request failed: %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return HTTPException(500, "The server failed. Its log says where.")


def _take_for_json(scope: Scope) -> None:
    """Treat the body as JSON, which is all that the API reads, even if the caller forgets to say so."""
    others = [header for header in scope["headers"] if header[0] != b"content-type"]
    scope["headers"] = [(b"content-type", b"application/json"), *others]


def _limited(request: Request, receive: Receive, most: int) -> Receive:
    """Refuse a body that says it is too large at once, and one that does not say as soon as it proves to be."""
    received = 0

    def check(size: int) -> None:
        if size > most:
            raise HTTPException(413, f"This request may have {most:,} bytes. Send less at a time.")

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return counting


def _with_few_values(receive: Receive) -> Receive:
    """Refuse JSON with too many values before it is parsed: each takes a kilobyte of memory if it is invalid."""
    body = bytearray()

    async def counting() -> Message:
        message = await receive()
        body.extend(message.get("body", b""))
        if len(body) > limits.REQUEST_VALUES and not message.get("more_body"):
            syntax = _JSON_STRING.sub("", body.decode(json.detect_encoding(body), "replace"))
            if sum(map(syntax.count, ",[{")) > limits.REQUEST_VALUES:
                raise HTTPException(
                    413, f"This request may have {limits.REQUEST_VALUES:,} values. Send less at a time."
                )
        return message

    return counting
