"""Model-written messages on topics that the FAQs of `cases/` miss."""

from faqcluster import Message

GIFT_CARDS = [
    "Do you sell gift cards?",
    "Can I buy a gift card?",
    "are gift cards available",
    "I would like to buy a gift card for a friend",
    "Where can I get a gift card?",
    "do you have gift cards",
    "How do I buy a gift card?",
    "Is there a gift card I can purchase?",
    "can i purchase gift cards online",
    "I want to get a gift card",
]
MORE_GIFT_CARDS = [
    "Do you offer gift cards?",
    "could I buy a gift card here",
    "Any gift cards for sale?",
    "sell gift cards?",
]
JOBS = [
    "Are you hiring?",
    "Do you have any job openings?",
    "are there job openings at your company",
    "How can I apply for a job with you?",
    "I want to apply for a job",
    "Are you hiring at the moment?",
]


def send(bot, texts, sender=None):
    """Each from another person, unless `sender` is given."""
    return bot.ask_many([Message(text, sender or f"sender of {text}") for text in texts])


def about(bot, word, status="open"):
    [found] = [proposal for proposal in bot.proposals.list(status) if word in proposal.title.lower()]
    return found


def texts_of(bot, proposal):
    return {message["text"] for message in bot.proposals.show(proposal.id).messages}
