from pathlib import Path

import pytest

from faqcluster.errors import InvalidInput
from faqcluster.settings import load_settings


def test_arguments_win_over_the_environment_and_that_over_the_file(monkeypatch):
    Path("faqcluster.toml").write_text("max_wrong = 0.1\nwindow_days = 7\nretention_days = 9")
    monkeypatch.setenv("FAQCLUSTER_WINDOW_DAYS", "14")
    monkeypatch.setenv("FAQCLUSTER_RETENTION_DAYS", "10")
    monkeypatch.setenv("FAQCLUSTER_TAG_SLOTS", "product, language")
    settings = load_settings(retention_days=11)
    assert (settings.max_wrong, settings.window_days, settings.retention_days) == (0.1, 14, 11)
    assert settings.tag_slots == ["product", "language"]


def test_a_path_in_the_file_is_relative_to_the_file(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/bot.toml").write_text('db = "data/faq.db"')
    monkeypatch.setenv("FAQCLUSTER_CONFIG", "etc/bot.toml")
    assert load_settings().db == str(tmp_path / "etc/data/faq.db")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("max_wong = 0.1", "Did you mean 'max_wrong'"), ("max_wrong = 5", "less than 1"), ("max_wrong", "Cannot read")],
)
def test_a_bad_file_names_the_cause(text, cause):
    Path("faqcluster.toml").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        load_settings()


def test_a_misspelt_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("FAQCLUSTER_ENCODR", "ngrams")
    with pytest.raises(InvalidInput, match=r"FAQCLUSTER_ENCODR.*'encoder'"):
        load_settings()
