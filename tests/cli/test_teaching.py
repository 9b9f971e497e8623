import shutil

from faqcluster import FaqBot
from tests.workflows.traffic import GIFT_CARDS, JOBS, send


def test_a_lesson_on_the_command_line(cli, shop_template):
    with FaqBot(shutil.copy(shop_template, "faqcluster.db")) as bot:
        send(bot, [*GIFT_CARDS, *JOBS, "I forgot my password"])
    listing = cli("teach", "list")
    assert "password (answered)" in listing.out
    assert "now answers 6% of last week's messages" in listing.err
    gifts, jobs = cli("teach", "list", "--limit", 2, "--json").json

    cli("teach", "label", gifts["id"], "oos")
    cli("teach", "skip", jobs["id"])
    assert gifts["text"] in cli("teach", "learnt", "oos").out
    assert cli("teach", "undo", gifts["id"], jobs["id"], "--json").json == {"taken_back": 1}
    assert "no such key" in cli("teach", "label", gifts["id"], "no such key", code=1).err

    [check] = cli("teach", "spot-check", "--json").json
    assert "49 more marks are needed" in cli("teach", "mark", check["id"], check["faq"], "--right").out
    assert "Learnt: 1 example (mark 1)" in cli("stats").out
    assert "Took back 1 example" in cli("teach", "take-back", check["id"]).out
    assert "'password' still answers this" in cli("teach", "label", check["id"], "oos").out
