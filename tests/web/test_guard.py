import re
import socket
from datetime import timedelta
from urllib.parse import urlsplit

import fastapi.routing
import pytest
import sqlalchemy as sa

from faqcluster import FaqBot, limits
from faqcluster.errors import InvalidInput
from faqcluster.web.app import create_app
from tests.support import CASES
from tests.web.serving import eventually, serving

FOR_ALL = {"/healthz", "/login", "/static/plots.css"}
FOR_ASKERS = {"/api/ask", "/api/feedback", "/api/choose", "/api/reject", "/api/agent-reply"}


def every_route(app):
    routes = getattr(fastapi.routing, "iter_route_contexts", list)(app.routes)  # newer releases nest their routers
    found = {(method, route.path) for route in routes for method in getattr(route, "methods", None) or ()}
    assert {("GET", "/"), ("POST", "/api/ask"), ("GET", "/openapi.json"), ("GET", "/metrics")} <= found
    return [(method, path, re.sub(r"{.*?}", "1", path)) for method, path in sorted(found)]


def test_no_route_answers_without_its_role(site):
    stranger, asker, admin = site.client(), site.client("ask"), site.client("admin")
    unknown_key, unknown_session, unused_link = site.client(), site.client(), site.client()
    unknown_key.headers["Authorization"] = "Bearer faq_0"
    unknown_session.cookies["faqcluster_session"] = "0"
    unused_link.cookies["faqcluster_session"] = site.token()
    for method, route, path in every_route(site.app):
        if route in FOR_ALL:
            continue
        for client in (stranger, unknown_key, unknown_session, unused_link):
            refusal = client.request(method, path)
            assert refusal.status_code == 401, (method, path)
            assert method == "HEAD" or list(refusal.json()) == ["error"]
        assert asker.request(method, path).status_code == (422 if route in FOR_ASKERS else 403), (method, path)
        if method == "GET":
            assert admin.get(path).status_code in (200, 404, 422), path


def test_what_is_open_tells_nothing(site):
    stranger = site.client()
    assert stranger.get("/healthz").json() == {"status": "ok"}
    assert "gift" not in stranger.get("/login").text
    for name in ("pages.css", "plots.css", "pages.js"):
        assert stranger.get(f"/static/{name}").status_code == 200
    assert stranger.get("/static/missing.css").status_code == 404


def test_every_form_needs_its_own_sessions_token(site):
    admin, colleague = site.admin(), site.admin("colleague")
    for method, route, path in every_route(site.app):
        if method in ("GET", "HEAD") or route in (*FOR_ALL, "/logout"):
            continue
        for fields in ({"id": 1}, {"id": 1, "csrf": colleague.csrf}):
            assert admin.request(method, path, data=fields).status_code == (401 if "/api/" in path else 403), path
    assert site.bot.proposals.get(1).status == "open"


def test_signing_in_again_ends_the_first_session_and_the_older_tab_can_sign_out(site):
    browser, copy = site.admin(), site.client()
    copy.cookies.update(browser.cookies)
    browser.post("/login", data={"token": site.token("colleague")})
    assert (copy.get("/decided").status_code, browser.get("/decided").status_code) == (401, 200)
    assert browser.post("/logout", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    copy.cookies.update(browser.cookies)
    assert browser.submit("/logout").status_code == 200
    assert copy.get("/decided").status_code == 401


def test_a_link_is_good_once_and_a_preview_does_not_use_it(site):
    token, previewer, browser = site.token(), site.client(), site.client()
    preview = previewer.get("/login", params={"token": token})
    assert preview.status_code == 200
    assert not previewer.cookies
    cookie = browser.post("/login", data={"token": token}).headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=lax" in cookie
    assert "secure" not in cookie
    assert browser.get("/").status_code == 200
    assert previewer.post("/login", data={"token": token}).status_code == 401


def test_links_and_sessions_expire(site, monkeypatch):
    monkeypatch.setattr("faqcluster.workflows.admin.access.SESSION_LIFETIME", timedelta(seconds=-1))
    browser = site.client()
    assert browser.post("/login", data={"token": site.token()}).status_code == 303
    assert browser.get("/").status_code == 401
    monkeypatch.setattr("faqcluster.workflows.admin.access.LINK_LIFETIME", timedelta(seconds=-1))
    assert browser.post("/login", data={"token": site.token()}).status_code == 401


def test_signing_out_ends_the_session_itself(site):
    admin, copy = site.admin(), site.client()
    copy.cookies.update(admin.cookies)
    assert "Sign in with a link" in admin.submit("/logout").text
    assert copy.get("/").status_code == 401


def test_failed_sign_ins_are_throttled_and_cost_no_good_link(site):
    browser, token = site.client(), site.token()
    assert [browser.post("/login", data={"token": "mistyped"}).status_code for _ in range(11)] == [401] * 10 + [429]
    assert browser.get("/login", params={"token": token}).status_code == 429
    elsewhere = {"X-Forwarded-For": "127.0.0.2"}
    assert browser.post("/login", data={"token": token}, headers=elsewhere).status_code == 303


def test_cookies_are_secure_under_https(site, file):
    headers = {"X-Forwarded-Proto": "https"}
    assert "Secure" in site.client().post("/login", data={"token": site.token()}, headers=headers).headers["set-cookie"]
    with FaqBot(file, public_url="https://example.org/faq/") as bot, serving(bot) as public:
        assert bot.access.login("support").startswith("https://example.org/faq/login?token=")
        response = public.client().post("/login", data={"token": public.token()})
    assert {"Secure", "Path=/faq"} <= set(response.headers["set-cookie"].split("; "))
    assert response.headers["location"] == "/faq/"


def test_a_public_url_must_be_one(file):
    with FaqBot(file, public_url="example.org/faq") as bot, pytest.raises(InvalidInput, match="public_url"):
        create_app(bot)


def test_pages_and_refusals_carry_a_strict_policy(site):
    for response in (site.admin().get("/"), site.client().get("/"), site.client().get("/static/pages.js")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["x-content-type-options"] == "nosniff"


def test_an_oversized_body_is_refused_before_it_is_sent(site):
    key, _ = site.bot.access.create_key("ask")
    head = f"POST /api/ask HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {key}\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {limits.REQUEST_BYTES + 1}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_that_does_not_say_its_size_is_cut_off(site):
    chunks = (b" " * 2**16 for _ in range(limits.REQUEST_BYTES // 2**16 + 1))
    assert site.client("ask").post("/api/ask", content=chunks).status_code == 413


def test_a_key_revoked_by_another_process_stops_working(site, file):
    asker = site.client("ask")
    assert asker.post("/api/ask", json={"text": "hello"}).status_code == 200
    with FaqBot(file) as elsewhere:
        elsewhere.access.revoke("ask-1")
    eventually(lambda: asker.post("/api/ask", json={"text": "hello"}).status_code == 401)


def test_known_keys_are_answered_while_the_database_is_down(postgres_url):
    url = sa.make_url(postgres_url)
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg", database="postgres"))
    with FaqBot(postgres_url) as bot, engine.connect().execution_options(isolation_level="AUTOCOMMIT") as owner:
        bot.faqs.import_files([CASES / "faqs.csv"])
        key = {"Authorization": f"Bearer {bot.access.create_key('ask')[0]}"}
        with serving(bot) as site:
            client, admin, question = site.client(), site.admin(), {"text": "How do I reset my password?"}
            owner.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
            owner.exec_driver_sql(
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{url.database}'"
            )
            eventually(lambda: client.get("/healthz").json() == {"status": "degraded"})
            for refusal in (admin.get("/"), client.post("/api/ask", headers={"Authorization": "Bearer faq_0"})):
                assert refusal.status_code == 503
                assert url.database not in refusal.text
            reply = client.post("/api/ask", json=question, headers=key).json()
            assert (reply["faq"], reply["stored"]) == ("password", False)

            owner.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
            eventually(lambda: client.get("/healthz").json() == {"status": "ok"})
            assert [message.id for message in bot.messages.list()] == [reply["message_id"]]
            with FaqBot(postgres_url) as elsewhere:
                elsewhere.access.revoke("ask-1")
            eventually(lambda: client.post("/api/ask", json=question, headers=key).status_code == 401)
    engine.dispose()


def test_an_unexpected_error_is_json_and_its_words_are_not_logged(site, monkeypatch, caplog):
    monkeypatch.setattr(site.bot, "submit", lambda message: int(message.text))
    response = site.client("ask").post("/api/ask", json={"text": "something private"})
    assert response.status_code == 500
    assert "ValueError" in caplog.text
    assert "something private" not in caplog.text + response.json()["error"]
