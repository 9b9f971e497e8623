import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from faqcluster import FaqBot
from tests.support import need
from tests.web.serving import serving
from tests.web.stock import stock


@pytest.fixture(scope="session")
def stocked_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("stocked") / "faq.db"
    with FaqBot(path) as bot:
        stock(bot)
    return path


@pytest.fixture
def file(stocked_file, tmp_path):
    return shutil.copy(stocked_file, tmp_path / "stocked.db")


@pytest.fixture
def site(file):
    with FaqBot(file) as bot, serving(bot) as site:
        yield site


@pytest.fixture
def site_on_each_engine(bot):
    stock(bot)
    with serving(bot) as site:
        yield site


@pytest.fixture
def empty_site(tmp_path):
    with FaqBot(tmp_path / "empty.db") as bot, serving(bot) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails the test on any console error that is left in `errors`. Name it after `site`, to close it first."""
    with browser.new_context(viewport={"width": 1366, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.errors = []
        page.on("console", lambda entry: entry.type == "error" and page.errors.append(entry.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
    assert page.errors == []
