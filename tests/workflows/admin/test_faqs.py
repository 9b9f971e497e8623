import pytest

from faqcluster import FaqBot, limits
from faqcluster.errors import Conflict, InvalidInput, NotFound, TooLarge


def test_an_faq_gets_a_free_key_from_its_question(bot):
    assert [bot.faqs.add("Where's my order?", answer).key for answer in "AB"] == [
        "wheres_my_order",
        "wheres_my_order_2",
    ]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"question": " ", "answer": "A"}, InvalidInput),
        ({"question": "Q?"}, InvalidInput),
        ({"question": "Q?", "key": "oos"}, InvalidInput),
        ({"question": "Q?", "key": "refund"}, Conflict),
        ({"question": "Q?", "answer": "A", "wordings": [""]}, InvalidInput),
        ({"question": "Q?", "answer": "A" * (limits.ANSWER_CHARS + 1)}, TooLarge),
    ],
)
def test_a_bad_faq_changes_nothing(shop, arguments, error):
    before = shop.faqs.list()
    with pytest.raises(error):
        shop.faqs.add(**arguments)
    assert shop.faqs.list() == before


def test_an_edit_is_recorded_with_who_and_what(shop):
    faq = shop.faqs.edit(
        "track",
        answer="Soon.",
        add_wordings=["parcel status"],
        remove_wordings=["when will my PARCEL arrive?"],
        by="support",
    )
    assert (faq.answer, faq.wordings) == ("Soon.", ["Where is my order?", "parcel status"])
    edit = shop.faqs.history("track")[0]
    assert (edit.kind, edit.actor) == ("edit", "support")
    assert (edit.detail["before"], edit.detail["after"]) == (
        {"answer": "Open Orders and choose Track."},
        {"answer": "Soon."},
    )
    with pytest.raises(InvalidInput, match="question"):
        shop.faqs.edit("track", remove_wordings=["Where is my order?"])


def test_a_removed_faq_can_be_restored(shop):
    with pytest.raises(NotFound):
        shop.faqs.remove("refund", "nothing")
    shop.faqs.remove("refund")
    assert [faq.key for faq in shop.faqs.list(removed=True)] == ["refund"]
    shop.faqs.restore("refund")
    assert shop.ask("How do I get a refund?").faq == "refund"


def test_an_faq_that_has_learnt_from_messages_is_not_thin(shop):
    def thin():
        assert shop.insights.flaws() == shop.quality.check()
        return {flaw.faq for flaw in shop.insights.flaws() if flaw.kind == "thin"}

    before = thin()
    ids = [reply.message_id for reply in shop.ask_many(["when do you open", "open on Sundays?", "closing time"])]
    shop.quality.label(dict.fromkeys(ids, "hours"))
    assert before - thin() == {"hours"}
    shop.quality.undo(ids[0])
    assert thin() == before


def test_check_finds_a_duplicate_and_merge_fixes_it(shop):
    shop.faqs.add("How can I get a refund?", "Refunds take five working days.", key="money_back")

    def flaws(kind):
        return [{flaw.faq, flaw.other} for flaw in shop.quality.check() if flaw.kind == kind]

    assert flaws("duplicate") == [{"refund", "money_back"}]
    assert {"hours", None} in flaws("thin")
    assert shop.faqs.merge("refund", "money_back").wordings == ["How do I get a refund?", "How can I get a refund?"]
    assert flaws("duplicate") == []
    assert shop.ask("How can I get a refund?").faq == "refund"


def test_equal_questions_and_a_counter_example_that_is_a_wording_are_conflicts(shop):
    wordings = ["parcel status", "has it been sent", "tracking number please", "the box has not come"]
    shop.faqs.edit("track", add_wordings=wordings)
    shop.faqs.add("where is my ORDER", "Call us.", key="twin", wordings=["who can I phone", "what is your number"])
    shop.faqs.add("Where is my order?", "In the van.", key="scoped", tags={"product": "oven"})
    shop.faqs.edit("hours", add_wordings=wordings[1])
    shop.faqs.edit_counter_examples(add=["Parcel status!"])
    conflicts = [flaw for flaw in shop.quality.check() if flaw.kind == "conflict"]
    assert {(frozenset([flaw.faq, flaw.other]), flaw.wording) for flaw in conflicts} >= {
        (frozenset(["track", "twin"]), None),
        (frozenset(["track", "hours"]), wordings[1]),
        (frozenset(["track", None]), wordings[0]),
    }
    assert [flaw.faq for flaw in conflicts if flaw.wording == wordings[1]] == ["hours"]  # it got the wording last
    assert "scoped" not in {key for flaw in conflicts for key in (flaw.faq, flaw.other)}


def test_search_and_pickers_take_words_in_any_order(shop):
    shop.faqs.add("Why was I locked out?", "Reset the password.", key="locked")
    assert [faq.key for faq in shop.faqs.list(search="PASSWORD reset?")] == ["password", "locked"]
    assert shop.faqs.list(search="reset parcel") == []
    for typed in "track", " where is my order ", "order where", "parcel arrive":
        assert shop.faqs.pick(typed) == "track"
    with pytest.raises(InvalidInput, match=r"\(refund\)"):
        shop.faqs.pick("how do")
    with pytest.raises(NotFound):
        shop.faqs.pick("zebra")


@pytest.mark.parametrize("extension", ["json", "yaml", "csv", "xlsx"])
def test_an_export_imports_back_the_same(shop, tmp_path, extension):
    for number, text in enumerate(["=1+1", "<script>", "{name}", "NA", "null", "007", "no"]):
        shop.faqs.add(text, text, key=f"00{number}", tags={"shop": "007"})
    shop.faqs.edit("hours", draft=True)
    shop.faqs.edit_counter_examples(add=["Tell me a joke"])
    shop.faqs.export(f"out.{extension}")
    with FaqBot(tmp_path / "copy.db") as copy:
        copy.faqs.import_files([f"out.{extension}"])
        assert copy.faqs.list() == sorted(shop.faqs.list(), key=lambda faq: faq.key)
        assert copy.faqs.counter_examples() == ["Tell me a joke"]
    report = shop.faqs.import_files([f"out.{extension}"])
    assert (report.added, report.changed, report.conflicts) == ([], [], [])
