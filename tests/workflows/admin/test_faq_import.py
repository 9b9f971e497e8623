import pytest

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from tests.support import write_csv

TRACK = ("Where is my order?", "See Orders.")
PARCEL = ("When will my parcel arrive?", "See Orders.")
HOURS = ("When are you open?", "From 9 to 5.")


@pytest.fixture
def load(bot):
    def load(*rows, name="faqs.csv", header="question,answer", **options):
        return bot.faqs.import_files([write_csv(name, header, rows)], **options)

    return load


def contents(bot):
    return {faq.answer: faq.wordings for faq in bot.faqs.list()}


def test_importing_twice_changes_nothing(bot, load):
    first, second = load(TRACK, PARCEL, HOURS), load(TRACK, PARCEL, HOURS)
    assert (len(first.added), first.wordings) == (2, 3)
    assert (second.added, second.changed, second.unchanged) == ([], [], first.added)
    assert len(bot.faqs.history(first.added[0])) == 1


def test_a_corrected_answer_replaces_the_old_one(bot, load):
    [key] = load(TRACK, PARCEL).added
    assert load((PARCEL[0], "See Tracking."), name="corrected.csv").changed == [key]
    assert bot.ask(TRACK[0]).answer == "See Tracking."


def test_a_wording_that_left_the_file_goes_and_an_admins_stays(bot, load):
    [key] = load(TRACK, PARCEL).added
    bot.faqs.edit(key, add_wordings=["order status"])
    load(TRACK, prune=True)
    assert contents(bot) == {"See Orders.": [TRACK[0], "order status"]}


def test_a_wording_that_an_admin_removed_stays_away(bot, load):
    [key] = load(TRACK, PARCEL).added
    bot.faqs.edit(key, remove_wordings=[PARCEL[0]])
    assert load(TRACK, PARCEL).unchanged == [key]


def test_an_admins_edit_and_removal_win_unless_overwritten(bot, load):
    track, hours = load(TRACK, HOURS).added
    bot.faqs.edit(track, answer="Ask us.")
    bot.faqs.remove(hours)
    report = load(TRACK, HOURS)
    assert report.conflicts == [track, hours]
    assert "faqs.csv, row 2" in report.notes[0]
    assert list(contents(bot)) == ["Ask us."]
    assert load(TRACK, HOURS, overwrite=True).changed == [track, hours]
    assert list(contents(bot)) == [TRACK[1], HOURS[1]]


def test_prune_removes_only_what_left_this_file(bot, load):
    _, hours = load(TRACK, HOURS).added
    load(("Do you ship abroad?", "To 40 countries."), name="other.csv")
    assert load(TRACK).removed == []
    assert load(TRACK, name="renamed.csv", prune=True).removed == [hours]
    assert list(contents(bot)) == [TRACK[1], "To 40 countries."]
    assert load(TRACK, HOURS).changed == [hours]


def test_a_file_of_labelled_texts_adds_wordings_and_keeps_the_answer(bot, load):
    load(("track", *TRACK), header="key,question,answer")
    report = load(("order status", "track"), ("Tell me a joke", "oos"), name="more.csv", header="text,label")
    assert (report.changed, report.counter_examples) == (["track"], 1)
    assert contents(bot) == {"See Orders.": [TRACK[0], "order status"]}
    assert bot.ask("tell me a joke").outcome == "handoff"


def test_a_file_that_gains_keys_names_its_faqs(bot, load):
    load(TRACK)
    assert load(("track", *TRACK), header="key,question,answer").changed == ["track"]
    assert [faq.key for faq in bot.faqs.list()] == ["track"]


def test_one_wording_under_two_keys_is_named_and_clarified(bot, load):
    [note] = load(("one", *TRACK), ("two", TRACK[0], "Ask the seller."), header="key,question,answer").notes
    assert "'one' and 'two'" in note
    reply = bot.ask(TRACK[0])
    assert (reply.outcome, {candidate.faq for candidate in reply.candidates}) == ("clarify", {"one", "two"})


def test_one_wording_in_two_scopes_is_two_faqs(bot, load):
    header = "question,answer,tags"
    load((TRACK[0], "In Berlin.", "shop=de"), header=header, name="de.csv")
    assert load((TRACK[0], "In Paris.", "shop=fr"), header=header, name="fr.csv").notes == []
    assert [bot.ask(TRACK[0], tags={"shop": shop}).answer for shop in ("de", "fr")] == ["In Berlin.", "In Paris."]


def test_a_dry_run_reports_and_changes_nothing(bot, load):
    assert len(load(TRACK, HOURS, dry_run=True).added) == 2
    assert bot.faqs.list() == []


def test_a_failure_midway_leaves_nothing(bot, load, monkeypatch):
    with pytest.raises(InvalidInput, match="row 3"):
        load(TRACK, ("\u200b", "A blank question."))
    load(TRACK)
    monkeypatch.setattr(limits, "FAQS", 1)
    with pytest.raises(TooLarge):
        load(HOURS, name="other.csv")
    assert list(contents(bot)) == [TRACK[1]]


def test_prune_keeps_the_counter_examples_of_other_files(bot, load):
    header = "text,label"
    load(("order status", "track"), ("Tell me a joke", "oos"), header=header)
    load(("Sing a song", "oos"), header=header, name="other.csv")
    [note] = load(("order status", "track"), header=header, prune=True).notes
    assert "1 counter-example" in note
    assert bot.faqs.counter_examples() == ["Sing a song"]


def test_a_file_may_have_both_keys_of_a_renamed_faq(bot, load):
    header = "key,question,answer"
    load(("old", *TRACK), header=header)
    bot.faqs.edit("old", new_key="track")
    assert load(("old", *TRACK), header=header).unchanged == ["track"]
    report = load(("old", *HOURS), ("track", *TRACK), header=header)
    assert (report.added, report.unchanged) == (["old"], ["track"])


def test_a_files_name_need_not_be_unicode(bot, load):
    [key] = load(TRACK, PARCEL, name="caf\udce9.csv").added
    assert load(TRACK, name="caf\udce9.csv").changed == [key]


def test_a_counter_example_that_an_admin_removed_stays_away_with_a_note(bot, load):
    rows = [("order status", "track"), ("Tell me a joke", "oos")]
    load(*rows, header="text,label")
    bot.faqs.edit_counter_examples(remove=["Tell me a joke"])
    [note] = load(*rows, header="text,label").notes
    assert (bot.faqs.counter_examples(), "1 counter-example that an admin had removed" in note) == ([], True)
    assert load(*rows, header="text,label", overwrite=True).counter_examples == 1


def test_azures_prompts_become_follow_ups(bot, load):
    header = "Question,Answer,IsContextOnly,Prompts,QnaId"
    prompts = '[{"DisplayOrder":1,"QnaId":2},{"DisplayOrder":0,"QnaId":3},{"DisplayOrder":2,"QnaId":9}]'
    rows = [("Delivery", "Choose one.", "False", prompts, 1), (*TRACK, "True", "[]", 2), (*HOURS, "False", "[]", 3)]
    report = load(*rows, header=header)
    delivery, track, hours = report.added
    assert (report.changed, "there is no FAQ '9'" in report.notes[0]) == ([], True)
    assert (bot.faqs.show(delivery).follow_ups, bot.faqs.show(track).context_only) == ([hours, track], True)
    assert bot.ask(TRACK[0]).faq != track
    assert load(*rows, header=header).changes == {}
    bot.faqs.edit(delivery, follow_ups=[track])
    assert load(*rows, header=header).conflicts == [delivery]


def test_a_file_without_follow_ups_leaves_an_admins_alone(bot, load):
    track, hours = load(TRACK, HOURS).added
    bot.faqs.edit(track, follow_ups=[hours])
    assert load((TRACK[0], "See Tracking."), HOURS).changed == [track]
    assert bot.faqs.show(track).follow_ups == [hours]
