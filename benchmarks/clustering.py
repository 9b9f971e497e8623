"""Clustering scores on public data. Run: python -m benchmarks.clustering [given] [chosen] [encoders]"""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks import data
from faqcluster.clustering.agreement import Agreement, agreement
from faqcluster.clustering.ward import cut
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.workflows.workbench import cluster
from faqcluster.workflows.workbench_comparing import ENCODERS, compare

QUESTIONS = ["banking77/test", "clinc150/test", "dstc11_banking/test"]
VARIANTS: list[tuple[str, str, dict[str, Any]]] = [
    *((name, "", {}) for name in ENCODERS),
    ("word2vec", " --cbow", {"cbow": True}),
    ("word2vec", " --tfidf-weights", {"tfidf_weights": True}),
]


def load(name: str) -> data.Labelled:
    rows = [row for row in zip(*data.load(name), strict=True) if row[1] != OUT_OF_SCOPE]
    return [text for text, _ in rows], [label for _, label in rows]


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def given() -> None:
    """With k given: the textbook and the default, then the figures that others have reported for bbc."""

    def articles(scores: Agreement) -> str:
        return f"{scores.homogeneity:.3f} / {scores.ari:.3f} / {scores.completeness:.3f}"

    def questions(name: str) -> list[str]:
        texts, labels = load(name)
        results = [cluster(texts, k=len(set(labels)), plain=plain, labels=labels).scores for plain in (True, False)]
        return [name, *(f"{100 * s.nmi:.1f} / {100 * s.ari:.1f} / {100 * s.accuracy:.1f}" for s in results)]

    show(["NMI / ARI / accuracy", "Textbook", "Default"], map(questions, QUESTIONS))
    texts, labels = load("bbc/all")
    sbert = cluster(texts, k=5, plain=True, labels=labels)
    tfidf = cluster(texts, k=5, plain=True, labels=labels, encoder="tfidf", min_df=10)
    show(
        ["bbc: homogeneity / ARI / completeness", "Known", "Measured"],
        [
            ["default, k=5", "", articles(cluster(texts, k=5, labels=labels).scores)],
            ["plain SBERT, k=5", "0.787 / 0.820 / 0.789", articles(sbert.scores)],
            ["plain SBERT, k=4", "0.674 / 0.692 / 0.797", articles(agreement(labels, cut(sbert.grouping.linkage, 4)))],
            ["plain TF-IDF, k=5", "0.529 / 0.456 / 0.608", articles(tfidf.scores)],
            ["plain TF-IDF, k=7", "0.622 / 0.463 / 0.543", articles(agreement(labels, cut(tfidf.grouping.linkage, 7)))],
        ],
    )


def chosen() -> None:
    def row(name: str) -> list[object]:
        texts, labels = load(name)
        return [name, len(set(labels)), cluster(texts, plain=True).k, cluster(texts).k]

    show(["k chosen", "True", "Textbook", "Default"], map(row, QUESTIONS))


def encoders() -> None:
    sets = [load("bbc/all"), load("banking77/test")]

    def row(name: str, flags: str, options: dict[str, Any]) -> list[str]:
        cells = [f"`{name}{flags}`"]
        for texts, labels in sets:
            (trial,) = compare(texts, labels=labels, encoders=[name], **options).trials
            cells += [
                f"{trial.clustering.ari:.2f} ({trial.plain_clustering.ari:.2f})",
                f"{100 * trial.routing:.1f} ({100 * trial.plain_routing:.1f})",
                f"{100 * trial.svm:.1f}",
                f"{trial.seconds:.1f}",
            ]
        return cells

    columns = ["Routing", "SVM", "Seconds"]
    show(["Encoder", "bbc: ARI", *columns, "banking77: ARI", *columns], (row(*variant) for variant in VARIANTS))


if __name__ == "__main__":
    parts = {"given": given, "chosen": chosen, "encoders": encoders}
    if not set(sys.argv[1:]) <= set(parts):
        raise SystemExit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
