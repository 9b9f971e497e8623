from pathlib import Path

import pytest

from faqcluster import Message
from faqcluster.errors import InvalidInput
from tests.support import write_csv


def test_a_lone_text_message_or_path_is_a_list_of_one(shop):
    assert [reply.faq for reply in shop.ask_many("I forgot my password")] == ["password"]
    assert len(shop.ask_many(Message("hello"))) == 1
    log = write_csv("log.csv", "text", [["Where is my order?"]])
    assert shop.messages.import_files(str(log)).added == 1
    assert shop.messages.import_files(Path(log)).read == 1
    shop.faqs.import_files(str(write_csv("more.csv", "key,question", [["gifts", "Do you wrap gifts?"]])))
    assert shop.faqs.edit("gifts", add_wordings="Gift paper").wordings == ["Do you wrap gifts?", "Gift paper"]
    assert shop.faqs.edit("gifts", remove_wordings="Gift paper").wordings == ["Do you wrap gifts?"]
    assert shop.faqs.add("Are you hiring?", key="jobs", wordings="Jobs").wordings == ["Are you hiring?", "Jobs"]
    assert "Tell me a joke" in shop.faqs.edit_counter_examples(add="Tell me a joke")


@pytest.mark.parametrize("where", [{"outcome": "answered"}, {"feedback": "good"}])
def test_an_unknown_filter_names_the_known_ones(bot, where):
    for listing in bot.messages.list, bot.insights.messages:
        with pytest.raises(InvalidInput, match="Choose one of"):
            listing(**where)
