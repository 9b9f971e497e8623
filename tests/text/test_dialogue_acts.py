import pytest

from faqcluster.text.dialogue_acts import Act, after_rejection, dialogue_act, is_acknowledgement, typed_position
from faqcluster.text.normalising import bare, normalise
from faqcluster.text.splitting import separate_questions

ACTS = {
    Act.GREETING: "hi|Hello there!|heyyy 😊|Good morning, team|👋🏽|Hallo|/start|hi :)|你好|hello?|Hello, anyone?",
    Act.THANKS: "thanks!|Thank you so much for your help|thx|ok, thanks|Great, thank you!|merci beaucoup|cheers mate|"
    "Thanks, that helps|perfect, that's what I needed|thank you, you've been very helpful",
    Act.GOODBYE: "bye|Thanks, goodbye|see you later|ok that's all, have a nice day|bye for now|"
    "Thank you, that's all I needed",
    Act.OK: "ok|Okay.|got it|👍|cool|ah I see",
    Act.YES: "yes|Yes please|yeah that one|yep, thanks|Yes, that's it",
    Act.NO: "no|Nope.",
    Act.NO_THANKS: "no thanks|never mind|no, thank you",
    Act.NONE_OF_THESE: "none|None of these|neither|no, none of them|something else",
    Act.CHOICE: "2|2.|#2|the second one|Option 3|number two please|the last one|2️⃣|1st|(2)",
    Act.REJECTION: "No, that's not it|that’s not what I asked|wrong answer|That didn't help|not helpful|👎|"
    "this isn't what I meant|that doesn't answer my question|no that's wrong|Thanks, but that's not it",
    Act.PERSON: "agent|human please|I want to talk to a human|Can I speak with someone about my refund?|"
    "Where is my order? Let me talk to a real person|connect me to an operator|get me a human|live agent|"
    "please transfer me to customer service|I'd like to speak to your manager|is there someone I can talk to?|"
    "I don't want a bot, I want a real person|customer service|real person!!|"
    "I need help from a real person|no more bots, human please|Ich möchte mit einem Menschen sprechen",
    Act.ARE_YOU_A_BOT: "are you a bot?|Hi, are you a real person?|Am I talking to a real person?|r u human or a robot|"
    "is this a chatbot|Who are you?|are you real|is this an automated reply?|Bist du ein Roboter?|Es-tu un robot ?",
    None: "hi, where is my order?|thanks, but how do I get a refund?|ok so what about delivery|Hello Kitty mugs?|"
    "I have 2 orders|12345|<3|$2|no delivery|the second item is broken|wrong size|help me reset my password|"
    "Are you a real shop?|Is it human hair?|"
    "I spoke to an agent yesterday|I don't want to talk to a human|How do I become an agent?|"
    "Can I transfer to someone abroad?|how much is it per person|Is human hair allowed?|please|😡||"
    "Do I need to talk to an agent to cancel?|I need a human resources form|"
    "Is this a robot vacuum?|Is it real?|Is this a computer?",
}


@pytest.mark.parametrize("act", ACTS)
def test_a_message_is_an_act_only_if_it_asks_nothing(act):
    assert [text for text in ACTS[act].split("|") if dialogue_act(normalise(text)) is not act] == []


@pytest.mark.parametrize(
    ("text", "position"),
    [("2", 1), ("the last one", 2), ("first", 0), ("9", 8), ("gift cards", 1), ("2. Gift cards?", 1), ("gift", None)],
)
def test_a_choice_is_named_by_its_number_or_its_text(text, position):
    assert typed_position(normalise(text), ["delivery", "gift cards?", "returns"]) == position


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("no, that's not it. where is my order?", "where is my order?"),
        ("no, i meant my subscription", "my subscription"),
        ("no, where is my order?", None),
        ("wrong size, can i swap it?", None),
    ],
)
def test_a_rejection_may_lead_to_a_new_question(text, rest):
    assert after_rejection(text) == rest


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("where is my order? how do i pay?", ["where is my order?", "how do i pay?"]),
        ("hi! where is my order, and can i pay by card?", ["where is my order", "can i pay by card?"]),
        ("the lamp is broken. also, where is my refund", ["the lamp is broken.", "where is my refund"]),
        ("two questions: 1. do you ship abroad? 2. how do i pay?", ["do you ship abroad?", "how do i pay?"]),
        ("wo ist mein paket? wie kann ich zahlen?", ["wo ist mein paket?", "wie kann ich zahlen?"]),
        ("do you ship abroad? how much is it?", []),
        ("where is my order? can you help?", []),
        ("i ordered on monday. where is my order?", []),
        ("what are the terms and conditions?", []),
    ],
)
def test_questions_are_separated_only_where_each_stands_alone(text, questions):
    assert separate_questions(text) == questions


@pytest.mark.parametrize(("one", "other"), [("❤️", "❤"), ("👍🏽", "👍"), ("thanks 👍🏿!", "thanks 👍"), ("<3!", "<3")])
def test_emoji_are_the_same_in_any_variant(one, other):
    assert bare(normalise(one)) == bare(normalise(other))


@pytest.mark.parametrize(("one", "other"), [("<3", "3"), (":D", "d"), (":)", ":("), ("i <3 it", "i 3 it")])
def test_an_emoticon_is_not_its_letters(one, other):
    assert bare(normalise(one)) != bare(normalise(other))


def test_acknowledgements():
    assert all(map(is_acknowledgement, ["ok, thank you!", "48213", "it's ann@example.org", "👍", "hello?"]))
    assert not any(map(is_acknowledgement, ["gift wrap", "ok, and the invoice", "no filter"]))


def test_a_choice_is_named_by_words_that_only_its_title_has():
    titles = ["how do i cancel my plan?", "how do i cancel a class?"]
    typed = ["the class one", "the one about my plan", "the cancel one", "the blue one"]
    assert [typed_position(text, titles) for text in typed] == [1, 0, None, None]
