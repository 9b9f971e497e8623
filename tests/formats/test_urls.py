import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from faqcluster import limits
from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import read_faqs

PAGE = "<h2>Où est le café?</h2><p>See the <a href='map'>map</a>.</p>".encode()


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        html = "200 OK\r\nContent-Type: text/html\r\n"
        head, body = {
            "/moved": ("301 Moved\r\nLocation: /help/faq\r\n", b""),
            "/help/faq": (html, PAGE),
            "/f%C3%A4q.csv": ("200 OK\r\nContent-Type: text/plain\r\n", b"question,answer\nFree?,For members.\n"),
            "/loop": ("302 Found\r\nLocation: /loop\r\n", b""),
            "/ftp": (f"302 Found\r\nLocation: ftp://127.0.0.1:{self.server.server_port}/\r\n", b""),
            "/cut": (html + "Content-Length: 900\r\n", PAGE),
            "/announced": (html + "Content-Length: 99999999999\r\n", b""),
            "/large": (html, PAGE * 100),
            "/slow": (html, b""),
        }.get(self.path.partition("?")[0], ("404 Not Found\r\n", b""))
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.0 {head}\r\n".encode() + body)
            while self.path == "/slow" and not self.server.closing.wait(0.05):
                self.wfile.write(b" ")


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.closing.set()
        server.shutdown()


def test_a_page_is_fetched_and_its_links_follow_the_redirect(site, cli):
    cli("faqs", "import", f"{site}/moved?token=secret")
    [faq] = cli("faqs", "list", "--json").json
    assert (faq["question"], faq["answer"]) == ("Où est le café?", f"See the map ({site}/help/map).")
    assert "secret" not in cli("faqs", "history", faq["key"], "--json").out


def test_the_address_gives_the_format_where_the_content_type_does_not(site):
    assert read_faqs([f"{site}/fäq.csv"]).faqs[0].answer == "For members."


def test_a_path_is_never_fetched(site):
    with pytest.raises(InvalidInput, match="Cannot read"):
        read_faqs([Path(f"{site}/help/faq")])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone", "status 404"),
        ("loop", "redirects"),
        ("ftp", "not a web page"),
        ("cut", "incomplete"),
        ("announced", "larger than"),
        ("large", "larger than"),
        ("slow", "did not arrive within"),
    ],
)
def test_a_failure_names_its_cause(site, monkeypatch, path, message):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    if path == "slow":
        monkeypatch.setattr(limits, "FETCH_SECONDS", 0.3)
    with pytest.raises(InvalidInput, match=message):
        read_faqs([f"{site}/{path}"])
