import shutil

import pytest

from faqcluster import FaqBot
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
