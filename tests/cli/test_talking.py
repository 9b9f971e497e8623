import io

from faqcluster import FaqBot


def test_chat_holds_a_conversation_in_the_owners_words(cli, monkeypatch):
    with FaqBot() as bot:
        bot.faqs.add("The team plan", "Ten a head.", key="team", context_only=True)
        bot.faqs.add("Which plans are there?", "Pick one.", follow_ups=["team"])
        bot.ask_many(["hello"])
        bot.ask("Which plans are there?", "u1")
    cli("phrases", "set", "handoff", "Einen Moment.", "--tag", "language=de")
    assert cli("phrases", "hand-over", "--add", "lawyer", "--json").json == ["lawyer"]
    assert "language=de" in cli("phrases", "list").out

    monkeypatch.setattr("sys.stdin", io.StringIO("Which plans are there?\n\n1\nmy lawyer\n"))
    out = cli("chat", "--tag", "language=de").out
    assert out.index("1. The team plan") < out.index("Ten a head.") < out.index("Einen Moment.")
    assert len(cli("messages", "list", "--json").json) == 2
    assert [m["text"] for m in cli("messages", "list", "--sender", "u1", "--json").json] == ["Which plans are there?"]
