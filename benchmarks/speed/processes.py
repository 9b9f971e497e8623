"""Measuring in fresh processes, so that neither side inherits the other's threads, caches or memory."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter, sleep
from typing import Any, TypeVar

T = TypeVar("T")

_CLIENTS = 16
_PEAK = "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\n"


def apart(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def peak_megabytes(status: str | None = None) -> float:
    """From Linux's /proc/self/status. getrusage would count the parent's memory too."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def python(code: str, *arguments: Any) -> tuple[float, float]:
    """Seconds from start to end, and peak megabytes."""
    start = perf_counter()
    command = [sys.executable, "-c", _PEAK + code, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return perf_counter() - start, peak_megabytes(done.stderr)


def faqcluster(db: Path, *arguments: Any) -> tuple[float, float]:
    return python("from faqcluster.cli import main; main()", "--db", db, *arguments)


@contextmanager
def server(module: str, *arguments: Any, **environment: str) -> Iterator[int]:
    """Run a module that takes --port, on loopback, and give the port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", module, *map(str, arguments), "--port", str(port)]
    variables = os.environ | {"SANIC_HOST": "127.0.0.1"} | environment
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                sleep(0.1)
            yield port
        finally:
            process.terminate()


def requests_a_second(port: int, path: str, headers: Mapping[str, str], bodies: list[Any], seconds: float = 8) -> float:
    """Sixteen clients on kept-alive connections. They are bare sockets, since they share the cores with the server."""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    waiting = iter([f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode() for body in map(json.dumps, bodies)])

    async def client(until: float) -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        done = 0
        while (not done or perf_counter() < until) and (request := next(waiting, None)):
            writer.write(request)
            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            if not reply.startswith(b"http/1.1 200"):
                raise SystemExit(f"{path} failed: {reply!r}")
            await reader.readexactly(int(reply.split(b"content-length:")[1].split()[0]))
            done += 1
        writer.close()
        return done

    async def rate(clients: int, seconds: float) -> float:
        start = perf_counter()
        return sum(await asyncio.gather(*(client(start + seconds) for _ in range(clients)))) / (perf_counter() - start)

    asyncio.run(rate(1, 0))  # the textbook loads its model at the first request
    asyncio.run(rate(_CLIENTS, 1))
    return asyncio.run(rate(_CLIENTS, seconds))
