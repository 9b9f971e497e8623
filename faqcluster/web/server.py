"""Listening on a port, and serving until told to stop."""

import signal
import socket
import threading
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from faqcluster.errors import Unavailable

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and the address at which this machine reaches it. Port 0 takes a free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does so only for sockets of its own
    near = _EVERYWHERE.get(host, host)
    return listener, f"http://{f'[{near}]' if ':' in near else near}:{listener.getsockname()[1]}"


def build(app: ASGIApp) -> uvicorn.Server:
    # An access log would hold search terms and sign-in links.
    options = {"access_log": False, "log_level": "warning", "server_header": False, "ws": "none"}
    return uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=10, **options))  # type: ignore[arg-type]


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Returns after Ctrl-C or SIGTERM, once the requests in progress are answered."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Uvicorn raises the signal again as it ends
    with suppress(KeyboardInterrupt):
        build(app).run([listener])
