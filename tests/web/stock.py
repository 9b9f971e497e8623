"""A bot with known proposals, so that tests of the pages do not turn on where clustering draws its lines."""

from datetime import UTC, datetime, timedelta

from faqcluster import Message
from faqcluster.store import proposals
from faqcluster.text.fingerprints import text_id
from tests.support import CASES
from tests.workflows.traffic import GIFT_CARDS, JOBS, send


def propose(bot, texts, sent_at=None):
    """Send the texts, and make them one proposal, titled by the first."""
    bot.ask_many([Message(text, f"sender of {text}", sent_at=sent_at) for text in texts])
    now, size = datetime.now(UTC), len(texts)
    counts = {"size": size, "senders": size, "last_week": size, "week_before": 0, "complaints": 0, "score": size}
    columns = {
        "kind": "new",
        "title": texts[0],
        "keywords": [],
        "strength": 1,
        "since": now - timedelta(1),
        "until": now,
    }
    with bot._workspace.db.writing() as connection:
        id = proposals.save(connection, None, [(text_id(text), 1) for text in texts], **counts, **columns)
    return bot.proposals.get(id)


def stock(bot):
    """The FAQs of `cases/`, some answered messages, a run, and proposals on gift cards and jobs."""
    bot.faqs.import_files([CASES / "faqs.csv"])
    send(bot, [faq.question for faq in bot.faqs.list()])
    bot.recluster()
    propose(bot, GIFT_CARDS)
    propose(bot, JOBS)
