"""The server: its routes put together as an ASGI application, and Uvicorn serving that on a socket."""

import signal
import socket
import threading
from asyncio import CancelledError
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

from faqcluster import plots
from faqcluster.bot import FaqBot
from faqcluster.errors import InvalidInput, Unavailable
from faqcluster.web import (
    asking,
    faqs,
    messages,
    monitoring,
    overview,
    phrases,
    proposals,
    quality,
    signing_in,
    uploads,
)
from faqcluster.web.guard import Guard
from faqcluster.web.rendering import EXPECTED, failure
from faqcluster.web.scheduler import Nightly

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Error(BaseModel):
    error: str = Field(description="The cause, and what to do about it.")


def create_app(bot: FaqBot, recluster_at: time | None = None) -> FastAPI:
    """Build the ASGI application. The caller still has to close the bot."""
    nightly, prefix = Nightly(bot.settings, recluster_at), _prefix(bot.settings.public_url)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        nightly.start()
        with suppress(CancelledError):  # A second Ctrl-C cancels this, and the run has to end all the same.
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
        # A query can hold a sign-in token or search words, and an error can quote a message.
        telemetry={"exclude": lambda scope: bool(scope.get("query_string")), "logs": False},
    )
    app.state.bot, app.state.nightly, app.state.metrics = bot, nightly, monitoring.Metrics(bot)
    app.state.prefix, app.state.site = prefix, bot.authenticator.site()
    app.state.throttle = signing_in.Throttle()
    for subject in (asking, faqs, phrases, proposals, messages, quality, overview, monitoring):
        app.include_router(subject.api)
    for subject in (signing_in, uploads, asking, faqs, phrases, proposals, messages, quality, overview):
        app.include_router(subject.pages)
    app.add_route("/static/plots.css", lambda request: FileResponse(plots.STYLESHEET))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.openapi = partial(_with_keys, app.openapi)  # type: ignore[method-assign]
    for kind in EXPECTED:
        app.add_exception_handler(kind, failure)
    app.add_middleware(Guard, authenticator=bot.authenticator, prefix=prefix)
    return app


def _with_keys(describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Add bearer keys to the OpenAPI description. The guard checks them, so FastAPI does not know of them."""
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


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Open a socket, and return it with the URL at which this machine reaches it. Port 0 takes a free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does so only for sockets of its own
    near = _EVERYWHERE.get(host, host)
    return listener, f"http://{f'[{near}]' if ':' in near else near}:{listener.getsockname()[1]}"


def build_server(app: ASGIApp) -> uvicorn.Server:
    # An access log would hold search terms and sign-in links.
    options = {"access_log": False, "log_level": "warning", "server_header": False, "ws": "none"}
    return uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=10, **options))  # type: ignore[arg-type]


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, and return once the requests in progress are answered."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Uvicorn raises the signal again as it ends
    with suppress(KeyboardInterrupt):
        build_server(app).run([listener])
