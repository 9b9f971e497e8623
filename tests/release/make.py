"""Makes the fixture: a database of the example shop, with a record of what the release itself found in it.

Run it with release 0.1.0 installed, as `python tests/release/make.py`. All its texts are model-written.
"""

import json
import lzma
import tempfile
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

from faqcluster import FaqBot, Message

HERE = Path(__file__).parent
SHOP = Path(str(files("faqcluster.example")))
LOGS = {
    "untimed.csv": "text,sender\nis the shop open today,ann\nis the shop open today,ann\nmy vase came chipped,erased\n",
    "numbered.csv": "id,text,sender\n1,can I pay by cheque,bob\n2,my rug smells of diesel,erased\n",
    "timed.csv": "text,sender,time\ndo you sell wicks,cat,2026-03-03 10:00\nmy clock runs backwards,erased,2026-03-03 11:00\n",  # noqa: E501
    "purged.csv": "text,sender,time\nis there a millennium sale,dan,1999-12-31T10:00:00Z\n",
}
LABELLED = "text,label\nhas my parcel left the warehouse,track_order\nwho won the cup final,oos\n"


def contents(bot):
    """What the public API shows of a database, as plain JSON values."""
    faqs = [*bot.faqs.list(), *bot.faqs.list(removed=True)]
    statuses = "open", "approved", "dismissed", "merged"
    found = {
        "faqs": [asdict(faq) for faq in faqs],
        "counter_examples": bot.faqs.counter_examples(),
        "history": {faq.key: [asdict(d) for d in bot.faqs.history(faq.key, removed=faq.removed)] for faq in faqs},
        "messages": [asdict(message) for message in bot.messages.list()],
        "proposals": {str(p.id): asdict(bot.proposals.show(p.id)) for s in statuses for p in bot.proposals.list(s)},
        "decisions": [asdict(decision) for decision in bot.proposals.decisions()],
        "runs": [asdict(run) for run in bot.runs()],
        "keys": [asdict(key) for key in bot.access.keys()],  # noqa: SIM118
    }
    return json.loads(json.dumps(found, default=str))


def write_logs(folder):
    for name, text in LOGS.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [SHOP / "messages.csv", *(folder / name for name in LOGS)]


def edit_faqs(bot):
    bot.faqs.import_files([SHOP / "faqs.csv"], by="owner")
    bot.faqs.edit("track_order", answer="See Account > Orders.", add_wordings=["Track my parcel"], by="owner")
    bot.faqs.add("How do I clean it?", "Use a damp cloth.", key="clean_lamp", tags={"product": "lamp"}, by="owner")
    bot.faqs.add("When is the winter sale?", "In January.", key="sale", by="owner")
    bot.faqs.edit("sale", new_key="winter_sale", draft=True, by="owner")
    bot.faqs.add("Can I order by fax?", "No longer.", key="fax", by="owner")
    bot.faqs.remove("fax", by="owner")
    bot.faqs.edit_counter_examples(add=["What will the weather be tomorrow?"], by="owner")


def take_traffic(bot, folder):
    bot.messages.import_files(write_logs(folder))
    helped = bot.ask("Where is my order?", "eve", id="m1")
    bot.feedback(helped.message_id, helpful=True)
    bot.feedback(bot.ask("How do I clean it?", "eve", tags={"product": "lamp"}).message_id, helpful=False)
    vague = bot.ask("a question about my delivery", "fay")
    bot.feedback(vague.message_id, chose=vague.candidates[0].faq)
    bot.feedback(bot.ask("a question about my payment", "gus").message_id, chose=None)
    bot.ask_many([Message("yes", "eve", handled=True), "mail me at shopper@example.com"])
    bot.ask("my teapot whistles at night", "erased", id="m2")
    bot.messages.correct(bot.ask("has the van set off with my things", "hal").message_id, "track_order", by="owner")
    bot.messages.forget("erased")
    bot.messages.purge(25 * 365)

    (folder / "labelled.csv").write_text(LABELLED, encoding="utf-8")
    bot.calibrate(folder / "labelled.csv")
    bot.quality.mark([(helped.message_id, "track_order", True), (vague.message_id, "clean_lamp", False)])


def decide(bot):
    bot.recluster()
    approved, dismissed, split, kept, merged, *_ = (p.id for p in bot.proposals.list() if p.kind == "new")
    bot.proposals.approve(approved, "Yes, we do.", key="approved", by="owner")
    bot.proposals.dismiss(dismissed, by="owner")
    bot.proposals.split(split, by="owner")
    bot.proposals.merge(kept, merged, by="owner")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with FaqBot(folder / "faq.db") as bot:
            edit_faqs(bot)
            take_traffic(bot, folder)
            decide(bot)
            keys = {role: bot.access.create_key(role)[0] for role in ("ask", "admin")}
        with FaqBot(folder / "faq.db") as bot:
            record = {"keys": keys, "contents": contents(bot)}
            bot.backup(folder / "backup.db")
        (HERE / "0.1.0.sqlite.xz").write_bytes(lzma.compress((folder / "backup.db").read_bytes()))
        (HERE / "0.1.0.json.xz").write_bytes(lzma.compress(json.dumps(record).encode()))
