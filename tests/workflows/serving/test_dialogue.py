"""Conversations through `FaqBot`. Exact and shared wordings keep them independent of the matcher's confidence."""

import shutil

import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import InvalidInput, NotFound
from faqcluster.store import agent_replies
from tests.support import CASES, write_csv

RENEW, ORDER, REFUND, PLANS = "Renew it", "Where is my order?", "How do I get a refund?", "Which plans are there?"


def stock(bot):
    bot.faqs.import_files([CASES / "faqs.csv"])
    for place in ("gym", "library"):
        bot.faqs.add(f"Renewing the {place}", f"At the {place}.", key=place, wordings=[RENEW])
    bot.faqs.add("Paying yearly", "A tenth off.", key="yearly", context_only=True)
    bot.faqs.add("The team plan", "Ten a head.", key="team", context_only=True, follow_ups=["yearly"])
    bot.faqs.add("The school plan", "Free.", key="school", context_only=True, tags={"kind": "school"})
    bot.faqs.add(PLANS, "Pick one.", key="plans", follow_ups=["school", "team", "refund"])
    return bot


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    path = tmp_path_factory.mktemp("dialogue") / "faq.db"
    with FaqBot(path) as bot:
        stock(bot)
    return path


@pytest.fixture
def desk(stocked, tmp_path):
    with FaqBot(shutil.copy(stocked, tmp_path)) as bot:
        yield bot


def feedback_on(bot, reply):
    return next(message.feedback for message in bot.messages.list() if message.id == reply.message_id)


def offered(reply):
    return [candidate.faq for candidate in reply.candidates] if reply.outcome == "clarify" else []


def test_small_talk_is_answered_and_feeds_nothing(desk):
    said = {"hi": "greeting", "Thanks!": "thanks", "bye": "goodbye", "ok": "ok", "are you a bot?": "bot"}
    replies = desk.ask_many([Message(text, f"u{n}") for n in range(8) for text in said])
    assert [reply.faq for reply in replies[:5]] == [f"smalltalk/{name}" for name in said.values()]
    assert all(reply.answer and reply.question for reply in replies)
    desk.recluster()
    assert desk.proposals.list() == desk.quality.to_label(20) == desk.quality.spot_check(20) == []
    assert not any(faq.key.startswith("smalltalk") for faq in desk.faqs.list())
    assert not str(desk.ask("hi, where is my order?").faq).startswith("smalltalk")


def test_the_owners_faq_wins_over_small_talk_and_requests_for_a_person(desk):
    assert desk.ask("I want to talk to a human").reason == "asked for a person"
    assert desk.ask("Can I talk to someone about my refund?").reason == "asked for a person"
    desk.faqs.add("Hello", "Welcome!", key="welcome")
    desk.faqs.add("Can I speak to a person?", "Call us.", key="call", tags={"plan": "pro"})
    assert [desk.ask(text).faq for text in ("hey there", "good morning", "👋")] == ["welcome"] * 3
    assert desk.ask("thanks").faq == "smalltalk/thanks"
    assert [desk.ask(text, tags={"plan": "pro"}).faq for text in ("agent", "get me a human")] == ["call"] * 2
    assert desk.ask("agent").outcome == "handoff"


def test_phrases_are_reworded_by_tags_and_small_talk_is_turned_off(desk):
    desk.phrases.set("handoff", "One moment.")
    desk.phrases.set("handoff", "Einen Moment.", tags={"Language": "DE"})
    desk.phrases.set("none_of_these", "Nichts davon", tags={"language": "de"})
    desk.phrases.set("thanks", "")
    german = {"language": "de", "plan": "pro"}
    assert (desk.ask("agent").phrase, desk.ask("", tags=german).phrase) == ("One moment.", "Einen Moment.")
    assert desk.ask(RENEW, "u1", tags=german).choices[-1] == "Nichts davon"
    assert desk.ask("nichts davon!", "u1", tags=german).reason == "none of these"
    assert (desk.ask("thanks").outcome, desk.ask("hi").outcome) == ("handoff", "answer")
    desk.phrases.reset("thanks")
    assert desk.ask("thanks").faq == "smalltalk/thanks"
    for name, text in ("handoff", " "), ("farewell", "Bye"):
        with pytest.raises(InvalidInput, match=name):
            desk.phrases.set(name, text)


def test_the_owners_phrases_always_hand_over(desk):
    assert desk.phrases.edit_hand_over_phrases(add=["Caught fire", "sue", "律师", "SUE!"]) == [
        "Caught fire",
        "SUE!",
        "律师",
    ]
    for text in (f"It CAUGHT  fire. {REFUND}", "he sues you", "我要找律师了"):
        assert desk.ask(text).reason == "has a phrase that always hands over"
    assert "always" not in desk.ask("Is the suede an issue?").reason
    assert desk.phrases.edit_hand_over_phrases(remove="caught fire") == ["SUE!", "律师"]


def test_a_typed_choice_is_a_click(desk):
    for text, position in {"2": 1, "the second one": 1, "yes": 0, "renewing the library": None}.items():
        asked = desk.ask(RENEW, text)
        assert desk.ask(text, text).faq == ("library" if position is None else asked.candidates[position].faq)
        assert feedback_on(desk, asked) == "chose"
    for text in ("none", "No", "neither of them", "that's not it"):
        asked = desk.ask(RENEW, text)
        assert (desk.ask(text, text).outcome, feedback_on(desk, asked)) == ("handoff", "none")
    assert {message.text for message in desk.messages.list() if not message.handled} == {RENEW}


def test_a_choice_outlasts_a_greeting_a_wrong_number_and_a_redelivery(desk):
    asked = desk.ask(RENEW, "u1")
    desk.ask("hello?", "u1")
    assert offered(desk.ask("9", "u1")) == offered(asked)
    assert desk.ask("2", "u1", id="m").faq == desk.ask("2", "u1", id="m").faq == offered(asked)[1]
    assert feedback_on(desk, asked) == "chose"
    assert desk.ask("1", "u1").outcome != "answer"


def test_only_the_senders_own_live_and_open_clarification_takes_a_choice(desk, tmp_path, monkeypatch):
    desk.ask(RENEW)
    desk.ask(RENEW, "other")
    desk.ask(RENEW, "unstored", store=False)
    desk.messages.import_files([write_csv(tmp_path / "log.csv", "sender,text", [["logged", RENEW], ["logged", "1"]])])
    desk.ask_many([Message(RENEW, "moved on"), Message(ORDER, "moved on")])
    desk.ask_many([Message(RENEW, "in a form"), Message("1", "in a form", handled=True)])
    for sender in (None, "stranger", "unstored", "logged", "moved on", "in a form"):
        assert desk.ask("1", sender).outcome != "answer", sender
    monkeypatch.setattr("faqcluster.workflows.serving.history.LIFETIME", 0)
    assert desk.ask("1", "other").outcome != "answer"
    assert {message.feedback for message in desk.messages.list()} == {None}


def test_a_rejected_answer_is_a_thumbs_down_and_is_not_given_again(desk):
    answered = desk.ask(ORDER, "u1")
    assert desk.ask("No, that's not it", "u1").outcome != "answer"
    assert feedback_on(desk, answered) == "unhelpful"
    desk.ask(REFUND, "u1")
    again = desk.ask(ORDER, "u1")
    assert "track" not in (again.faq, *offered(again))
    assert (desk.ask(f"{ORDER} {REFUND}", "u1").faq, desk.ask(ORDER, "u2").faq) == ("refund", "track")


def test_a_rejection_offers_the_other_candidates_and_may_ask_anew(desk):
    asked = desk.ask(RENEW, "u1")
    first, second = offered(asked)[:2]
    desk.choose(asked.message_id, 0, sender="u1")
    other = desk.ask("wrong answer", "u1")
    assert (offered(other)[0], feedback_on(desk, asked)) == (second, "unhelpful") and first not in offered(other)
    chosen = desk.choose(other.message_id, 0, sender="u1")
    assert (chosen.faq, feedback_on(desk, asked)) == (second, "chose")
    assert desk.ask(f"No, that's not it. {REFUND}", "u1").faq == "refund"
    assert feedback_on(desk, asked) == "unhelpful"


def test_a_thumbs_down_outlasts_the_choice_that_follows_it(shop):
    def turned_down(sender):
        answered = shop.ask(ORDER, sender)
        shop.reject(answered.message_id, sender=sender)
        return answered

    changed_mind, chose, liked, disliked, chose_none = map(turned_down, "abcde")
    other = chose.candidates[1].faq
    shop.feedback(changed_mind.message_id, helpful=True)
    shop.feedback(chose_none.message_id, chose=None)
    for answered in chose, liked, disliked:
        shop.feedback(answered.message_id, chose=other)
    shop.feedback(liked.message_id, helpful=True)
    shop.feedback(disliked.message_id, helpful=False)

    track = shop.faqs.show("track")
    assert (track.helpful, track.unhelpful, len(shop.messages.list(faq="track", feedback="unhelpful"))) == (1, 4, 4)
    assert [(each.faq, each.unhelpful) for each in shop.quality.troubled()] == [("track", 4)]
    shop.recluster()
    learnt = [shop.quality.learnt(key).counts for key in ("track", other, None)]
    assert learnt == [{"helpful": 1, "unhelpful": 1}, {"click": 2}, {"none": 1}]


@pytest.mark.parametrize("then", ["none of these", "I want to talk to a human", "click"])
def test_an_agents_reply_after_a_hand_over_is_kept_with_the_question(desk, then):
    desk.ask(REFUND, "u1")
    first = desk.choose(desk.ask(RENEW, "u1").message_id, 0, sender="u1")
    others = desk.reject(first.message_id, sender="u1")
    handed_over = desk.choose(others.message_id, None, sender="u1") if then == "click" else desk.ask(then, "u1")
    assert handed_over.outcome == "handoff"
    desk.agent_reply(handed_over.message_id, "Passes renew by themselves.")
    with desk._workspace.db.reading() as connection:
        assert [each.question for each in agent_replies.latest(connection, 10)] == [RENEW]


def test_a_plain_no_rejects_only_an_answer_that_asked_nothing(desk):
    desk.faqs.edit("refund", answer="Five days. Anything else?")
    for sender, texts in {"a": [ORDER], "b": [REFUND], "c": [PLANS], "d": [ORDER, "thanks"]}.items():
        first, *_ = desk.ask_many([Message(text, sender) for text in [*texts, "no"]])
        assert feedback_on(desk, first) == ("unhelpful" if sender == "a" else None)


def test_two_questions_get_both_answers(desk):
    for text in (f"{REFUND} {ORDER}", "Hi! how do I get a refund and where is my order", f"{REFUND[:-1]}\n{ORDER}"):
        reply = desk.ask(text)
        assert (reply.faq, reply.question) == ("refund", REFUND)
        assert reply.to_dict()["more"] == [
            {"faq": "track", "question": ORDER, "answer": "Open Orders and choose Track."}
        ]
    assert desk.ask(f"{ORDER} When will my parcel arrive?").more == []


def test_a_second_question_in_doubt_is_offered_beside_the_first_answer(desk):
    desk.faqs.edit("gym", add_wordings=["How do I renew?"])
    desk.faqs.edit("library", add_wordings=["How do I renew?"])
    reply = desk.ask(f"{REFUND} How do I renew?", "u1")
    assert (reply.faq, reply.more) == ("refund", [])
    assert desk.ask("yes", "u1").faq == reply.follow_ups[0].faq


def test_choices_with_one_question_are_typed_as_they_are_shown(desk):
    desk.faqs.add(ORDER, "In the post.", key="post", tags={"channel": "web"})
    desk.faqs.add(ORDER, "In the shop.", key="shop", tags={"country": "de"})
    chat = desk.chat(tags={"channel": "web", "country": "de"})
    asked = chat.say(ORDER)
    assert chat.say(asked.choices[1]).faq == offered(asked)[1]


def test_follow_ups_are_chosen_by_click_or_by_typing(desk):
    menu = desk.ask(PLANS, "u1")
    assert [follow_up.faq for follow_up in menu.follow_ups] == ["team", "refund"]
    assert desk.ask(PLANS, tags={"kind": "School"}).choices[0] == "The school plan"
    team = desk.choose(menu.message_id, 0, sender="u1")
    assert desk.choose(team.message_id, 0, sender="u1").faq == "yearly"
    assert desk.choose(menu.message_id, 0, sender="u1").faq == "team"
    assert desk.ask("paying yearly", "u1").faq == "yearly"
    assert [reply.faq for reply in desk.ask_many([Message(t, "u2") for t in (PLANS, "1", "yes")])][1:] == [
        "team",
        "yearly",
    ]
    desk.feedback(team.message_id, helpful=False)
    assert feedback_on(desk, menu) is None


def test_a_context_only_faq_is_served_by_no_other_way(desk):
    reply, menu = desk.ask("The team plan", "u1"), desk.ask(PLANS, "u1")
    assert "team" not in [candidate.faq for candidate in reply.candidates]
    for id, position, sender in (
        (menu.message_id, 2, "u1"),
        (menu.message_id, 0, "u2"),
        (f"{menu.message_id}-1", 0, "u1"),
    ):
        with pytest.raises(NotFound):
            desk.choose(id, position, sender=sender)


def test_a_button_means_what_it_showed_after_the_follow_ups_change(desk):
    menu = desk.ask(PLANS)
    desk.faqs.edit("plans", follow_ups=["refund", "team"])
    assert desk.choose(menu.message_id, 0).faq == "team"
    desk.faqs.remove("team")
    assert desk.choose(menu.message_id, 0).outcome == "handoff"


def test_a_choice_that_was_merged_meanwhile_gives_the_faq_that_took_it_over(desk):
    clicked, _, _, told, rejecting = (desk.ask(RENEW, sender) for sender in "abcde")
    gym = offered(clicked).index("gym")
    desk.choose(rejecting.message_id, 1 - gym, sender="e")
    desk.faqs.merge("library", "gym")
    desk.faqs.merge("hours", "library")
    assert desk.choose(clicked.message_id, gym, sender="a").faq == "hours"
    assert desk.ask(str(gym + 1), "b").faq == desk.ask("renewing the gym", "c").faq == "hours"
    desk.feedback(told.message_id, chose="gym")
    assert feedback_on(desk, clicked) == feedback_on(desk, told) == "chose"
    assert desk.ask("that's not it", "e").outcome == "handoff"
    desk.faqs.edit("hours", tags={"plan": "pro"})
    assert desk.choose(clicked.message_id, gym, sender="a").outcome == "handoff"


def test_a_conversation_goes_on_in_another_process(db):
    with FaqBot(db) as one, FaqBot(db) as other:
        asked = stock(one).ask(RENEW, "u1")
        assert other.ask("2", "u1").faq == offered(asked)[1]
        assert offered(one.ask("that's not it", "u1"))[0] == offered(asked)[0]
        other.choose(one.ask(PLANS, "u1").message_id, 0, sender="u1")
        assert one.ask("1", "u1").faq == "yearly"
        one.feedback(one.ask(ORDER, "u1").message_id, helpful=False)
        assert [reply.faq for reply in other.ask_many([Message(ORDER, "u1"), Message(ORDER, "u2")])] == [None, "track"]
        assert [message.text for message in one.messages.list(2, sender="u1")] == [ORDER, ORDER]
        other.ask(RENEW, "u1")
        one.messages.forget("u1")
        assert other.ask("1", "u1").outcome != "answer"


def test_an_emails_quotation_is_neither_routed_nor_proposed(desk):
    quoted = f"\n\nKind regards,\nA. Customer\n\nOn 3 Jan, the shop wrote:\n> {REFUND}" + "\n> News of the week" * 1000
    assert desk.ask(f"Hi team,\n{ORDER}{quoted}").faq == "track"
    assert desk.messages.list()[0].text == ORDER


def test_a_chat_holds_a_conversation_and_stores_nothing(desk):
    chat = desk.chat()
    second = chat.say(RENEW).candidates[1].faq
    assert [chat.say(text).faq for text in ("2", "not that", PLANS, "The team plan")] == [second, None, "plans", "team"]
    assert desk.messages.list() == []
