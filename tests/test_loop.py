"""The whole loop on real messages."""

from collections import Counter

import pytest

from faqcluster import FaqBot
from tests.support import read_csv, write_csv


@pytest.mark.parametrize("encoder", ["sbert", "ngrams"])
def test_a_missing_topic_is_proposed_approved_and_answered(db, public, encoder, monkeypatch, tmp_path):
    if encoder == "ngrams":
        monkeypatch.setenv("HF_HOME", str(tmp_path / "no models"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder = public / "data/banking77"
    examples, label_of = (
        read_csv(folder / "train_10.csv"),
        {r["text"]: r["label"] for r in read_csv(folder / "test.csv")},
    )
    known = sorted({row["label"] for row in examples})[::2]
    faqs = write_csv("faqs.csv", "text,label", [row.values() for row in examples if row["label"] in known])

    with FaqBot(db, encoder=encoder) as bot:
        bot.faqs.import_files([faqs])
        bot.messages.import_files([folder / "test.csv"])
        assert bot.recluster().messages == 3080

        useful = []
        for proposal in [proposal for proposal in bot.proposals.list() if proposal.kind == "new"][:10]:
            labels = Counter(label_of.get(message["text"]) for message in bot.proposals.show(proposal.id).messages)
            [(label, count)] = labels.most_common(1)
            if label not in known and count >= 0.7 * proposal.size:
                useful.append((proposal, label))
        assert len(useful) >= {"sbert": 8, "ngrams": 4}[encoder]

        proposal, label = useful[0]
        unseen = [row["text"] for row in read_csv(folder / "train.csv") if row["label"] == label]
        bot.proposals.approve(proposal.id, "The new answer.")
        answered = sum(reply.answer == "The new answer." for reply in bot.ask_many(unseen))
        assert answered >= {"sbert": 0.5, "ngrams": 0.25}[encoder] * len(unseen)
    assert not (tmp_path / "no models").exists()
