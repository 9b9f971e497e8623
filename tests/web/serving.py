"""Real servers on this machine's loopback, and clients for them."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx

from faqcluster.web.app import build_server, create_app, listen


class Site:
    def __init__(self, bot, app, url, server):
        self.bot, self.app, self.url, self.server = bot, app, url, server
        self.clients = []

    def client(self, role=None):
        headers = {"Authorization": f"Bearer {self.bot.access.create_key(role)[0]}"} if role else {}
        self.clients.append(httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False))
        return self.clients[-1]

    def token(self, name="support"):
        return parse_qs(urlsplit(self.bot.access.login(name)).query)["token"][0]

    def admin(self, name="support"):
        """A browser without scripts, signed in. `submit` sends a form, and follows where it leads."""
        client = self.client()
        client.headers["Accept"] = "text/html"
        client.post("/login", data={"token": self.token(name)})
        client.csrf = re.search(r'name="csrf" value="(\w+)"', client.get("/decided").text)[1]
        client.submit = lambda path, files=None, **fields: client.post(
            path, data={"csrf": client.csrf, **fields}, files=files, follow_redirects=True
        )
        return client


@contextmanager
def serving(bot, recluster_at=None):
    bot.warm_up()
    app, (listener, url) = create_app(bot, recluster_at), listen("127.0.0.1", 0)
    bot.authenticator.announce(url)
    uvicorn = build_server(app)
    thread = threading.Thread(target=uvicorn.run, args=[[listener]])
    thread.start()
    site = Site(bot, app, url, uvicorn)
    try:
        yield site
    finally:
        for client in site.clients:
            client.close()
        uvicorn.should_exit = True
        thread.join()


@contextmanager
def proxy(prefix, *, strips):
    """A reverse proxy for the paths under `prefix`. Set its `upstream` to a site's address."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            if not self.path.startswith(f"{prefix}/"):
                front.strays.append(self.path)
                return self.send_error(404)
            path = self.path.removeprefix(prefix) if strips else self.path
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = [(name, value) for name, value in self.headers.items() if name.lower() != "host"]
            answer = httpx.request(self.command, front.upstream + path, headers=headers, content=body, trust_env=False)
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        front.url, front.strays = f"http://127.0.0.1:{front.server_port}{prefix}", []
        threading.Thread(target=front.serve_forever).start()
        try:
            yield front
        finally:
            front.shutdown()


def eventually(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found
