"""Fetching a file from the web, within limits on size, time and redirects."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.files import File
from faqcluster.text.fingerprints import digest

_EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/json": ".json",
    "application/ld+json": ".json",
    "application/xml": ".xml",
    "text/xml": ".xml",
    "application/yaml": ".yaml",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
}


def is_url(source: str | Path) -> bool:
    """Only a string can be a URL, so a path made from an upload's name is never fetched."""
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


@contextmanager
def fetched(url: str) -> Iterator[File]:
    """Yield a temporary copy of what a URL gives, with the extension that its content type or its address implies."""
    name = _name(url)
    # A socket's timeout starts again with each byte, so only a second thread can hold a deadline.
    outcome: Future[tuple[bytes, str, str]] = Future()

    def fetch() -> None:
        try:
            outcome.set_result(_download(url, name))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    advice = "Check the address, or save the page in a browser and import that file."
    try:
        body, content_type, address = outcome.result(limits.FETCH_SECONDS)
    except InvalidInput:
        raise
    except TimeoutError:
        raise InvalidInput(f"{name} did not arrive within {limits.FETCH_SECONDS} seconds. {advice}") from None
    except HTTPError as error:
        raise InvalidInput(f"{name} answered with status {error.code}. {advice}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", "its reply is broken or incomplete")
        raise InvalidInput(f"Cannot fetch {name}: {cause}. {advice}") from None
    with TemporaryDirectory() as folder:
        path = Path(folder, "page" + (_EXTENSIONS.get(content_type) or Path(urlsplit(address).path).suffix[:10]))
        path.write_bytes(body)
        yield File(path, name, address)


def _name(url: str) -> str:
    """Name a URL for messages and the history. Its query may hold a secret, so a digest stands for it."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidInput("That is not a web address. Write it like https://example.com/faq.") from None
    if "@" in parts.netloc:
        raise InvalidInput("An address with a password is not fetched. Save the page, and import that file.")
    return parts.netloc + parts.path.rstrip("/") + (f"?{digest(parts.query, 3).hex()}" if parts.query else "")


def _download(url: str, name: str) -> tuple[bytes, str, str]:
    """Return the body, its content type, and its address after any redirects."""
    deadline = time.monotonic() + limits.FETCH_SECONDS
    parts = urlsplit(url)
    encoded = parts._replace(path=quote(parts.path, "/%:@+,;="), query=quote(parts.query, "/%:@+,;=&?")).geturl()
    asked = request.Request(encoded, headers={"User-Agent": "faqcluster"})
    with request.build_opener(_Redirects(name)).open(asked, timeout=limits.FETCH_SECONDS) as response:
        body = bytearray()
        while len(body) + (response.length or 0) <= limits.FILE_BYTES:
            if time.monotonic() > deadline:
                raise TimeoutError
            if not (block := response.read1(2**16)):
                if response.length:  # half a page must not pass for all of it, and prune the rest
                    raise HTTPException
                return bytes(body), response.headers.get_content_type(), response.url
            body += block
    raise TooLarge(f"{name} is larger than {limits.FILE_BYTES >> 20} MB. Import a smaller page.")


class _Redirects(request.HTTPRedirectHandler):
    max_repeats = limits.REDIRECTS + 1  # so that a loop gets the message below

    def __init__(self, name: str) -> None:
        self._name, self._followed = name, 0

    def redirect_request(self, asked: Any, response: Any, code: int, reason: str, headers: Any, url: str) -> Any:
        response.close()  # or urllib would read the redirect's body, however long
        self._followed += 1
        if self._followed > limits.REDIRECTS:
            raise InvalidInput(f"{self._name} redirects more than {limits.REDIRECTS} times. Give its final address.")
        if not is_url(url):
            raise InvalidInput(f"{self._name} redirects to something that is not a web page.")
        return super().redirect_request(asked, response, code, reason, headers, url)
