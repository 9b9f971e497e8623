"""The parts of the server, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import time
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import FastAPI
from pydantic import BaseModel, Field

from faqcluster.bot import FaqBot
from faqcluster.errors import InvalidInput
from faqcluster.web import api_asking, monitoring
from faqcluster.web.failures import EXPECTED, failure
from faqcluster.web.guard import Guard
from faqcluster.web.nightly import Nightly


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
    for module in (api_asking, monitoring):
        app.include_router(module.router)
    for kind in EXPECTED:
        app.add_exception_handler(kind, failure)
    app.add_middleware(Guard, access=bot.access, prefix=prefix)
    return app


def _prefix(public_url: str | None) -> str:
    if not public_url:
        return ""
    parts = urlsplit(public_url)
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
        raise InvalidInput("The setting 'public_url' must be an address such as https://example.org/faq")
    return parts.path.rstrip("/")
