import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from faqcluster.encoders import load_encoder
from faqcluster.errors import InvalidInput, NotFound
from faqcluster.workflows import workbench_comparing, workbench_report
from faqcluster.workflows.workbench import cluster, headline
from faqcluster.workflows.workbench_comparing import ENCODERS, compare, similarity
from faqcluster.workflows.workbench_report import write_report, write_word_map
from faqcluster.workflows.workbench_words import analogy, similar_words, train_words
from tests.support import need_extra

TOPICS = {
    "money": ["refund", "payment", "invoice", "charge", "money", "receipt", "billing", "price"],
    "shipping": ["parcel", "courier", "delivery", "tracking", "package", "shipment", "postman", "depot"],
    "account": ["password", "login", "username", "locked", "reset", "security", "account", "signup"],
}
LABELS = [label for label in TOPICS for _ in range(40)]
TEXTS = [" ".join(np.random.default_rng(row).choice(TOPICS[label], 6)) for row, label in enumerate(LABELS)]


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("method", ["ward", "kmeans"])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_encoder_and_method_finds_clear_topics(encoder, method, plain):
    if encoder in ("word2vec", "fasttext"):
        need_extra("gensim", "words")
    result = cluster(TEXTS, k=3, encoder=encoder, method=method, plain=plain, labels=LABELS)
    assert result.scores.ari > 0.9
    for group in result.groups:
        assert group.size == result.labels.count(group.label)
        assert result.labels[TEXTS.index(group.title)] == group.label
        assert group.keywords[0] in TOPICS[next(iter(group.true_labels))]


def test_k_is_chosen():
    result = cluster(TEXTS, encoder="lsi")
    assert (result.k, result.chosen) == (3, True)


def test_plain_is_scipys_ward_on_the_start_of_each_text():
    texts = [f"{text} " * 50 + "football match goal " * 200 * (row % 2) for row, text in enumerate(TEXTS[::10])]
    textbook = fcluster(linkage(load_encoder("sbert", truncate=True).encode(texts), "ward"), 4, "maxclust")
    assert adjusted_rand_score(textbook, cluster(texts, k=4, plain=True).labels) == 1


def test_plain_tfidf_is_the_textbook_on_real_articles(public):
    texts = [row["text"] for row in read_csv(public / "data/bbc/all.csv")[::7]]
    vectors = TfidfVectorizer(min_df=10, stop_words="english").fit_transform(texts).toarray()
    found = cluster(texts, k=5, encoder="tfidf", min_df=10, plain=True).labels
    assert adjusted_rand_score(fcluster(linkage(vectors, "ward"), 5, "maxclust"), found) == 1


def test_a_label_column_scores_and_is_never_learnt_from():
    misleading = [f"label{row % 5}" for row in range(len(TEXTS))]
    labelled = cluster(write_csv("a.csv", [("text", "label"), *zip(TEXTS, misleading, strict=True)]), encoder="tfidf")
    assert labelled.labels == cluster(TEXTS, encoder="tfidf").labels
    assert abs(labelled.scores.ari) < 0.1


def test_texts_without_a_topic_are_left_out_of_the_scores():
    result = cluster(TEXTS, k=3, encoder="tfidf", labels=["oos", "", None, *LABELS[3:]])
    assert result.scores.ari == 1
    assert "117 texts" in result.notes[0]


def test_a_folder_has_a_subfolder_for_each_label(tmp_path):
    for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        (tmp_path / "docs" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / label / f"{row}.txt").write_text(text)
    assert cluster("docs", k=3, encoder="tfidf").scores.accuracy == 1


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("method", ["ward", "kmeans"])
@pytest.mark.parametrize("k", [None, 1, "all"])
@pytest.mark.parametrize(
    "texts",
    [["refund"], ["refund", "parcel"], ["refund"] * 30, ["", "refund", "?!", "parcel \x00\ud800", "late"]],
    ids=["one", "two", "identical", "some blank"],
)
def test_awkward_texts_are_clustered_written_and_drawn(texts, k, method, plain):
    readable = [any(map(str.isalpha, text)) for text in texts]
    result = cluster(texts, k=sum(readable) if k == "all" else k, encoder="ngrams", method=method, plain=plain)
    assert [label >= 0 for label in result.labels] == readable
    assert sorted(set(result.labels) - {-1}) == [group.label for group in result.groups] == list(range(result.k))
    assert result.k <= len(set(texts))
    assert any("too few" in note for note in result.notes) == (k == "all" and len(set(texts)) < len(texts))
    json.dumps(result.to_dict(soft=True), allow_nan=False)
    result.write("out.csv", soft=True)
    assert [int(row["group"]) for row in read_csv("out.csv")] == result.labels
    write_report(result, "report.html")
    assert "nan" not in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("texts", "arguments", "cause"),
    [
        ([], {}, "no texts"),
        (["a", None], {}, "string"),
        (["", " "], {}, "read none"),
        (TEXTS, {"k": 0}, "from 1 to 120"),
        (TEXTS, {"k": 121}, "from 1 to 120"),
        (TEXTS, {"method": "dbscan"}, "ward, kmeans"),
        (TEXTS, {"labels": ["a"]}, "1 labels for 120 texts"),
        (TEXTS, {"encoder": "tfdif"}, "tfidf"),
    ],
)
def test_bad_arguments_are_named(texts, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        cluster(texts, **arguments)


def test_rows_are_written_as_read_with_their_groups():
    rows = [("007", text, "old") for text in [*TEXTS, "refund invoice parcel courier"]]
    result = cluster(write_csv("a.csv", [("id", "text", "group"), *rows]), k=3, encoder="tfidf", plain=True)
    result.write("out.csv", soft=True)
    *clear, mixed = written = read_csv("out.csv")
    assert [(row["id"], row["text"], row["group"]) for row in written] == rows
    assert [row["new_group_title"] for row in written] == [result.groups[label].title for label in result.labels]
    assert {int(mixed["new_group"]), int(mixed["new_next_group"])} == {result.labels[0], result.labels[40]}
    assert float(mixed["new_share"]) < min(float(row["new_share"]) for row in clear)
    assert result.most_doubtful(1)[0][0] == rows[-1][1]


def test_a_long_text_is_known_by_its_first_line():
    assert headline("Profits rise again\n\n" + "The story. " * 50) == "Profits rise again"
    assert headline("Hi,\nmy parcel is late. " + "The story. " * 50).startswith("Hi, my parcel is late.")


def test_the_report_has_every_part_and_keeps_markup_as_text(monkeypatch):
    monkeypatch.setattr(workbench_report, "MAP_POINTS", 50)
    texts, labels = [f"<script>{text}" for text in TEXTS], [f"<img src={label}>" for label in LABELS]
    write_report(cluster(texts, encoder="lsi", labels=labels), "report.html")
    page = Path("report.html").read_text()
    assert page.count("<svg") == 6
    assert page.count("<article") == 3
    assert page.count("<title>Group ") == 50
    assert "A random sample of 50 of the 120 texts" in page
    assert ">cut</text>" in page
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<img", "<link"))


def test_compare_scores_every_encoder():
    need_extra("gensim", "words")
    result = compare([*TEXTS, "off topic"], labels=[*LABELS, "oos"])
    assert [trial.encoder for trial in result.trials] == list(ENCODERS)
    assert result.notes == ["Left out 1 texts with no label, or oos."]
    for trial in result.trials:
        assert (
            min(trial.clustering.ari, trial.plain_clustering.ari, trial.routing, trial.plain_routing, trial.svm) > 0.9
        )


def test_compare_is_not_flattered_by_repeated_texts():
    texts = [f"code{number}" for number in range(60)] * 4
    (trial,) = compare(texts, labels=list("abc") * 80, encoders=["tfidf"]).trials
    assert max(trial.routing, trial.plain_routing, trial.svm) < 0.6


def test_compare_samples_many_texts_and_narrows_wide_vectors(monkeypatch):
    monkeypatch.setattr(workbench_comparing, "_MAX_TEXTS", 90)
    monkeypatch.setattr(workbench_comparing, "_MAX_DIMENSIONS", 20)
    result = compare(TEXTS, labels=LABELS, encoders=["tfidf"])
    assert result.notes == ["Compared on a random 90 of the 120 labelled texts."]
    assert result.trials[0].routing > 0.9


def test_compare_skips_an_encoder_that_fails_unless_it_was_named(monkeypatch):
    monkeypatch.setattr(workbench_comparing, "ENCODERS", ("ngrams", "tfidf"))
    result = compare(TEXTS, labels=LABELS, min_df=1000)
    assert [trial.encoder for trial in result.trials] == ["ngrams"]
    assert result.notes[0].startswith("Skipped tfidf. No words are left")
    with pytest.raises(InvalidInput, match="No words are left"):
        compare(TEXTS, labels=LABELS, encoders=["tfidf"], min_df=1000)


@pytest.mark.parametrize(
    "labels", [None, ["one"] * 120, [str(row) for row in range(120)], ["a"] + ["b"] * 2 + [""] * 117]
)
def test_compare_needs_labels_with_several_texts(labels):
    with pytest.raises(InvalidInput, match="at least two labels"):
        compare(TEXTS, labels=labels, encoders=["ngrams"])


def test_similarity():
    near, far = (similarity("Where is my parcel?", other) for other in ("My package has not come", "Reset my password"))
    assert near.cosine > 0.3 > far.cosine
    assert near.euclidean == pytest.approx((2 - 2 * near.cosine) ** 0.5, abs=1e-5)
    assert similarity("late parcel", "late refund", encoder="counts").cosine == pytest.approx(0.5)
    assert similarity("refund", "invoice", encoder="lsi", corpus=TEXTS, dimensions=3).cosine > 0.99
    with pytest.raises(InvalidInput, match="second text"):
        similarity("refund", " ")


@pytest.fixture
def royal():
    need_extra("gensim", "words")
    Path("royal.txt").write_text("man 1 0 0\nwoman 0 1 0\nKing 1 0 1\nqueen 0 1 1\nthe -1 -1 0\n<pad> 0 0 0\n")
    return "royal.txt"


def test_similar_words_and_analogies(royal):
    assert [near.word for near in similar_words(royal, "king")] == ["man", "queen", "woman", "the"]
    assert analogy(royal, "man", "king", "woman")[0].word == "queen"
    with pytest.raises(NotFound, match="'prince'"):
        similar_words(royal, "prince")


@pytest.mark.parametrize(("words", "shown"), [([], ["man", "woman"]), (["queen"], ["queen", "woman"])])
def test_a_word_map_shows_the_commonest_words_or_the_neighbours(royal, words, shown):
    write_word_map(royal, "map.html", words, count=2)
    page = Path("map.html").read_text()
    assert [word for word in [*shown, "King", "the"] if f">{word}</text>" in page] == shown


def test_trained_and_tuned_files_cluster_texts(tmp_path):
    need_extra("gensim", "words")
    assert train_words(TEXTS, "own.bin", model="fasttext", dimensions=10).notes == []
    tuned = train_words([*TEXTS, "chargeback refund"], "tuned.vec", start="own.bin")
    assert (tuned.words, tuned.dimensions, len(tuned.notes)) == (25, 10, 1)
    result = cluster([*TEXTS, "xqzv"], k=3, encoder="tuned.vec")
    assert (adjusted_rand_score(LABELS, result.labels[:-1]), result.labels[-1]) == (1, -1)


def test_failed_training_leaves_the_old_file(tmp_path):
    need_extra("gensim", "words")
    Path("own.vec").write_text("old")
    with pytest.raises(InvalidInput, match="no words"):
        train_words(["?"], "own.vec")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("own.vec", "old")]
