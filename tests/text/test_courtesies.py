"""All replies are model-written."""

import pytest

from faqcluster.text.courtesies import substance

ANSWER = "Filters cost £4 a pair."


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "@9001 @shop {} ^TS",
        "Hi @ann_b, {} -Tom",
        "Hi Ann! {} Best regards, Tom",
        "Hello! Thanks!\n{} Best wishes, the shop team",
        "Dear Mrs Smith,\n\n{}\n\nKind regards,\nTom Jones\nKettle Support",
        "Hello there, thanks for reaching out! {} Is there anything else I can help with?",
        "Good morning. Sorry for the wait, filters cost £4 a pair. Have a great day!",
        "hey filters cost £4 a pair. Cheers",
        "Thanks, Ann. {} Let us know if you need more. /KL",
        "This is Tom from Kettles. {} Hope that helps! (1/2)",
    ],
)
def test_handles_greetings_and_sign_offs_are_taken_off(reply):
    assert substance(reply.format(ANSWER), lambda _: False) == ANSWER


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, we do not sell filters.",
        "Yes, we do. They are under Spares.",
        "This is available from Monday. A second filter is free.",
        "Feel free to return it within 30 days.",
        "High-pressure kettles need no filter.",
        "We check every kettle before it ships.",
        "Thanks to a new supplier they are cheaper now.",
        "example.org/spares has them:\n- steel\n- Nylon",
        "Follow these steps:\n1. Open the lid.\n2. Pull the filter.",
    ],
)
def test_an_answer_stays_whole(reply):
    assert substance(reply, lambda _: False) == reply


@pytest.mark.parametrize(
    "reply",
    [
        "Thanks for waiting, let me look into that for you.",
        "Thanks for your patience, I am looking into it now.",
        "One moment please while I look into it.",
        "Sorry to hear that. Please message us privately.",
        "Hi Ann, please send us a DM with your details so that we can help.",
    ],
)
def test_a_holding_reply_has_no_substance(reply):
    assert substance(reply, lambda _: False) == ""
