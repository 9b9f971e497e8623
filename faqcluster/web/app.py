"""The parts of the server, put together."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from faqcluster import plots
from faqcluster.bot import FaqBot
from faqcluster.errors import InvalidInput
from faqcluster.web import (
    api_admin,
    api_asking,
    monitoring,
    page_faqs,
    page_inbox,
    page_messages,
    page_overview,
    signing_in,
)
from faqcluster.web.failures import EXPECTED, failure
from faqcluster.web.guard import Guard
from faqcluster.web.scheduler import Nightly


class Error(BaseModel):
    error: str = Field(description="The cause, and what to do about it.")


def create_app(bot: FaqBot, recluster_at: time | None = None) -> FastAPI:
    """The ASGI application. The bot stays the caller's to close."""
    nightly, prefix = Nightly(bot.settings, recluster_at), _prefix(bot.settings.public_url)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        nightly.start()
        yield
        nightly.stop()

    app = FastAPI(
        title="faqcluster",
        version=version("faqcluster"),
        servers=[{"url": bot.settings.public_url or "."}],
        responses={status: {"model": Error, "description": "A failure"} for status in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # FastAPI's two viewers load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    app.state.bot, app.state.nightly, app.state.metrics = bot, nightly, monitoring.Metrics(bot)
    app.state.prefix, app.state.site = prefix, bot.access.site()
    app.state.throttle = signing_in.Throttle()
    for module in (api_asking, api_admin, monitoring, signing_in, page_inbox, page_faqs, page_messages, page_overview):
        app.include_router(module.router)
    app.add_route("/static/plots.css", lambda request: FileResponse(plots.STYLESHEET))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.openapi = partial(_with_keys, app.openapi)  # type: ignore[method-assign]
    for kind in EXPECTED:
        app.add_exception_handler(kind, failure)
    app.add_middleware(Guard, access=bot.access, prefix=prefix)
    return app


def _with_keys(describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The guard checks keys, so FastAPI knows nothing of them."""
    description = describe()
    description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return {**description, "security": [{"key": []}]}


def _prefix(public_url: str | None) -> str:
    if not public_url:
        return ""
    parts = urlsplit(public_url)
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
        raise InvalidInput("The setting 'public_url' must be an address such as https://example.org/faq")
    return parts.path.rstrip("/")
