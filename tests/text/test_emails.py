import pytest

from faqcluster.text.emails import own_words

ASKED = "I was charged twice, please fix it."
OLD = "How do I unsubscribe? Click here."
EMAILS = {
    "marked": f"Hi team,\n{ASKED}\nThanks\n\nOn 3 Jan, the shop wrote:\n> Your order has shipped.\n> {OLD}",
    "wrapped attribution": f"{ASKED}\r\n\r\nOn Mon, 3 Jan 2026 at 10:00, Shop <a@example.org>\r\nwrote:\r\n\r\n> {OLD}",
    "unmarked": f"{ASKED}\n\nOn Monday, the shop wrote:\n\n{OLD}",
    "reply below": f"On 3 Jan, the shop wrote:\n> {OLD}\n\n{ASKED}",
    "outlook": f"{ASKED}\n\n____________\nFrom: Shop\nSent: Monday\nTo: me\nSubject: News\n\n{OLD}",
    "original message": f"{ASKED}\n-----Original Message-----\n{OLD}",
    "german": f"Hallo,\n{ASKED}\nViele Grüße\nA. Muster\n\nAm 03.01.2026 um 10:00 schrieb Shop:\n> {OLD}",
    "french": f"{ASKED}\n\nLe 3 janv. 2026, Boutique a écrit :\n{OLD}",
    "delimiter": f"{ASKED}\n-- \nA. Customer\n{OLD}",
    "sign-off": f"Dear Sir or Madam,\n\n{ASKED}\n\nKind regards,\nA. Customer\nHead of Newsletters\n{OLD}",
    "sign-off with a name": f"{ASKED}\nThanks, Customer\nExample Ltd",
    "phone": f"{ASKED}\n\nSent from my iPhone",
    "disclaimer": f"{ASKED}\n\nThis email and its attachments are confidential. {OLD}",
    "lost line breaks": f"{ASKED} On 3 Jan 2026, the shop wrote: > {OLD}",
    "own headers": f"From: a@example.org\nTo: b@example.org\n\n{ASKED}",
}


@pytest.mark.parametrize("kind", EMAILS)
def test_only_the_senders_own_words_are_left(kind):
    assert own_words(EMAILS[kind]) == ASKED


def test_a_subject_and_a_postscript_are_kept():
    email = f"From: a@example.org\nSubject: Re: Charges\n\n{ASKED}\nRegards\nA. Customer\nPS: Where is my order?"
    assert own_words(email).split("\n") == ["Charges", "", ASKED, "PS: Where is my order?"]


@pytest.mark.parametrize(
    "text",
    [
        ASKED,
        "> 5 items, is there a discount?",
        f"> {OLD}\n> Really?",
        "Hi\nThanks\nwhere is my order",
        "Got the lamp.\nThanks!\nBut where is the bulb?",
        "I need a ticket\nFrom: London\nTo: Paris\nHow much is it?",
        "On the form I wrote:\nmy old address\nCan I change it?",
        "I pressed Pay and\nthe money was sent from my account\nbut nothing came",
        "It failed.\nSent from my savings account by mistake",
    ],
)
def test_other_texts_stay_as_they_are(text):
    assert own_words(text) == text
