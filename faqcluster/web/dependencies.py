"""What routes share: the bot and the caller for the API, and the admin's visit and form fields for the pages."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import Depends, Form, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import AfterValidator, BaseModel, ConfigDict

from faqcluster.bot import FaqBot
from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import read_tags
from faqcluster.records import Tags
from faqcluster.web.rendering import address, is_from_script, render

_NOTICE_COOKIE = "faqcluster_notice"
_NOTICE_CHARS = 250


async def _bot(request: Request) -> FaqBot:
    return request.app.state.bot


async def _name(request: Request) -> str:
    return request.state.caller.name


Bot = Annotated[FaqBot, Depends(_bot)]
By = Annotated[str, Depends(_name)]
Limit = Annotated[int | None, Query(ge=1, le=1_000_000)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]


def tag_filter(tag: Annotated[list[str] | None, Query(description="NAME=VALUE; may be repeated.")] = None) -> Tags:
    if any("=" not in each for each in tag or ()):
        raise InvalidInput("Write a tag as NAME=VALUE.")
    return dict(each.split("=", 1) for each in tag or ())


TagFilter = Annotated[Tags, Depends(tag_filter)]


class Exact(BaseModel):
    """A misspelt field is an error, and not a change that silently fails to happen."""

    model_config = ConfigDict(extra="forbid")


class Done(BaseModel):
    ok: Literal[True] = True


Text = Annotated[str, Form(), AfterValidator(lambda text: text.replace("\r\n", "\n"))]
Texts = Annotated[list[str], Form(default_factory=list)]
Flag = Annotated[bool, Form()]
Number = Annotated[int, Form()]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class Visit:
    """One request of an admin's browser."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.bot: FaqBot = request.app.state.bot
        self.admin: str = request.state.caller.name
        self.csrf = hmac.new(request.state.caller.secret.encode(), b"csrf", "sha256").hexdigest()

    def show(self, template: str, /, **context: Any) -> Response:
        is_whole = not is_from_script(self.request)  # a part that the script loads must leave the notice to the page
        notice = self._notice() if is_whole else None
        frame = {"admin": self.admin, "csrf": self.csrf, "site": self.request.app.state.site, "notice": notice}
        response = render(self.request, template, **frame, waiting=self.bot.proposals.count(), **context)
        if notice:
            set_cookie(self.request, response, _NOTICE_COOKIE, "", timedelta(0))
        return response

    def done(self, notice: str, path: str = "", /, undo: dict[str, int] | None = None, **query: Any) -> Response:
        """Go on to a page, which says what was done. `undo` has the id and version of a proposal just decided."""
        target = address(self.request, path, **query)
        if is_from_script(self.request):
            response: Response = JSONResponse({"location": target, "notice": notice})
        else:
            response = RedirectResponse(target, 303)
        text = notice if len(notice) <= _NOTICE_CHARS else f"{notice[:_NOTICE_CHARS]}…"
        content = urlsafe_b64encode(json.dumps([text, undo], ensure_ascii=False).encode()).decode()
        if "x-stay" not in self.request.headers:
            set_cookie(self.request, response, _NOTICE_COOKIE, content, timedelta(minutes=1))
        return response

    def _notice(self) -> dict[str, Any] | None:
        try:
            text, undo = json.loads(urlsafe_b64decode(self.request.cookies.get(_NOTICE_COOKIE, "")))
        except (ValueError, TypeError):
            return None
        return {"text": text, "undo": undo if isinstance(undo, dict) else None}


async def _checked_visit(request: Request) -> Visit:
    visit = Visit(request)
    if request.method != "GET":
        request.state.form = form = await request.form()
        if not hmac.compare_digest(str(form.get("csrf", "")).encode(errors="replace"), visit.csrf.encode()):
            raise HTTPException(
                403, "This form is from an earlier sign-in. Load the page again, and send it once more."
            )
    return visit


Admin = Annotated[Visit, Depends(_checked_visit)]


def set_cookie(request: Request, response: Response, name: str, value: str, lifetime: timedelta) -> None:
    """Without a path, a browser takes the folder of the page, which is right under any prefix."""
    public_url = request.app.state.bot.settings.public_url or ""
    response.set_cookie(
        name,
        value,
        max_age=int(lifetime.total_seconds()),
        path=request.app.state.prefix or None,
        secure=request.scope["scheme"] == "https" or public_url.startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def typed_tags(text: str) -> dict[str, str]:
    if (tags := read_tags(text)) is None:
        raise InvalidInput("Write tags as name=value, with semicolons between them: product=oven; country=de")
    return tags


def typed_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]
