"""Signing in with a one-time link, and out."""

from collections import deque
from datetime import timedelta
from time import monotonic

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from faqcluster.errors import Unavailable
from faqcluster.web.dependencies import Text, set_cookie
from faqcluster.web.guard import DATABASE_DOWN, SESSION_COOKIE
from faqcluster.web.rendering import address, render
from faqcluster.workflows.admin.access import SESSION_LIFETIME

pages = APIRouter(include_in_schema=False)

_TRIES, _SECONDS, _REMEMBERED = 10, 60, 10_000


class Throttle:
    """Turns an address away while it has too many failed sign-ins in the last minute."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, str]] = deque(maxlen=_REMEMBERED)

    def check(self, client: str) -> None:
        since = monotonic() - _SECONDS
        if sum(at > since and who == client for at, who in self._failures.copy()) >= _TRIES:
            wait = {"Retry-After": str(_SECONDS)}
            raise HTTPException(429, "Too many sign-ins have failed. Wait a minute, and try again.", wait)

    def count_failure(self, client: str) -> None:
        self._failures.append((monotonic(), client))


def _check_link(request: Request, token: str) -> str:
    """Return the name of the admin whom a sign-in link is for, or refuse the request."""
    state, client = request.app.state, request.client.host if request.client else ""
    state.throttle.check(client)
    try:
        admin = state.bot.authenticator.check_link(token)
    except Unavailable:
        raise HTTPException(503, DATABASE_DOWN) from None
    if not admin:
        state.throttle.count_failure(client)
        raise HTTPException(401, "This link has been used, or is too old.")
    return admin.name


@pages.get("/login")
def offer_sign_in(request: Request, token: str = "") -> Response:
    """Chat programs fetch a link to show its preview, so only the form on this page uses it up."""
    return render(request, "login", token=token, name=token and _check_link(request, token))


@pages.post("/login")
def sign_in(request: Request, token: Text = "") -> Response:
    _check_link(request, token)
    if not (secret := request.app.state.bot.authenticator.sign_in(token)):
        raise HTTPException(401, "This link has just been used.")
    if earlier := request.cookies.get(SESSION_COOKIE):
        request.app.state.bot.authenticator.sign_out(earlier)
    response = RedirectResponse(address(request), 303)
    set_cookie(request, response, SESSION_COOKIE, secret, SESSION_LIFETIME)
    return response


@pages.post("/logout")
def sign_out(request: Request) -> Response:
    """End the browser's session. No CSRF token is asked for, since a tab from an earlier sign-in has an old one."""
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "Only these pages can sign you out.")
    request.app.state.bot.authenticator.sign_out(request.state.caller.secret)
    response = RedirectResponse(address(request, "login"), 303)
    set_cookie(request, response, SESSION_COOKIE, "", timedelta(0))
    return response
