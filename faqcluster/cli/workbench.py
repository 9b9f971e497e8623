"""Commands that need no database: cluster, compare, similarity and words."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import (
    Columns,
    Format,
    Json,
    check_output,
    emit,
    note,
    pairs,
    progress_bar,
    say,
    table,
    writing,
)
from faqcluster.encoders import DEFAULT

if TYPE_CHECKING:
    from faqcluster.workflows.workbench import Clustering
    from faqcluster.workflows.workbench_words import NearWord

app = typer.Typer()
words = typer.Typer(no_args_is_help=True, help="Train word vectors, and look into them.")
app.add_typer(words, name="words")


class Method(StrEnum):
    ward = "ward"
    kmeans = "kmeans"


class Projection(StrEnum):
    tsne = "tsne"
    pca = "pca"
    umap = "umap"


_ENCODERS = (
    "sbert, multilingual, ngrams, counts, tfidf, lsi, word2vec, fasttext, a word-vector file, or a model's name."
)

TextsFile = Annotated[Path, typer.Argument(help="A table, lines of text, or a folder with a subfolder for each label.")]
VectorsFile = Annotated[Path, typer.Argument(help="A word2vec, GloVe or fastText file.")]
EncoderName = Annotated[str, typer.Option(help=_ENCODERS)]
MapProjection = Annotated[Projection, typer.Option(help="How the map is laid out.")]
Count = Annotated[int, typer.Option(min=1, max=1000, help="How many words.")]
MinDf = Annotated[int | None, typer.Option(min=1, help="Drop words in fewer texts (counts, tfidf, lsi).")]
StopWords = Annotated[bool, typer.Option("--drop-stop-words/--keep-stop-words", help="For counts, tfidf, lsi.")]
Dimensions = Annotated[int, typer.Option(min=2, max=1000, help="For lsi, word2vec, fasttext.")]
Cbow = Annotated[bool, typer.Option("--cbow/--skip-gram", help="How word vectors learn.")]
TfidfWeights = Annotated[bool, typer.Option("--tfidf-weights", help="Weight word vectors by TF-IDF.")]
Tune = Annotated[bool, typer.Option("--tune", help="Tune a word-vector file to the texts.")]


@app.command()
def cluster(
    file: TextsFile,
    k: Annotated[int | None, typer.Option(min=1, help="The number of groups. Chosen if left out.")] = None,
    encoder: EncoderName = DEFAULT,
    method: Annotated[Method, typer.Option(help="Only Ward gives a tree.")] = Method.ward,
    plain: Annotated[bool, typer.Option("--plain", help="The textbook method, with nothing added.")] = False,
    soft: Annotated[bool, typer.Option("--soft", help="Also give each text's shares in its nearest groups.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write the rows with their groups: csv, tsv, xlsx, jsonl.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with the map, tree and groups.")] = None,
    projection: MapProjection = Projection.tsne,
    column: Columns = None,
    format: Format = None,
    min_df: MinDf = None,
    stop_words: StopWords = True,
    dimensions: Dimensions = 100,
    cbow: Cbow = False,
    tfidf_weights: TfidfWeights = False,
    tune: Tune = False,
    json: Json = False,
) -> None:
    """Cluster any texts. A label column only scores the result."""
    from faqcluster.formats.files import choose_format
    from faqcluster.formats.tabular import TABLE_FORMATS
    from faqcluster.workflows import workbench
    from faqcluster.workflows.workbench_report import write_report

    check_output(report, json)
    if out:  # before the long work, not after it
        choose_format(out, None, TABLE_FORMATS)
    with progress_bar() as progress:
        result = workbench.cluster(
            file,
            k=k,
            encoder=encoder,
            method=method.value,
            plain=plain,
            columns=pairs(column),
            format=format,
            progress=progress,
            min_df=min_df,
            stop_words=stop_words,
            dimensions=dimensions,
            cbow=cbow,
            tfidf_weights=tfidf_weights,
            tune=tune,
        )
        if out:
            result.write(out, soft=soft)
        if report:
            progress("Drawing the report", 0, None)
            write_report(result, report, projection=projection.value)
    if json:
        emit(result.to_dict(soft=soft))
    else:
        _show(result, soft)
    note(*result.notes, *(f"Wrote {path}." for path in (out, report) if path))
    if not (json or out or report):
        note("Add --report groups.html for a map and examples, or --out groups.csv for each row's group.")


def _show(result: "Clustering", soft: bool) -> None:
    header = ["Group", "Texts", "Title", "Top words"]
    rows = [[each.label, each.size, each.title, ", ".join(each.keywords)] for each in result.groups]
    if result.scores:
        header.append("Labels")
        for row, each in zip(rows, result.groups, strict=True):
            row.append(", ".join(f"{label} {count}" for label, count in list(each.true_labels.items())[:3]))
    table(header, rows, f"Texts: {len(result.labels):,}. Groups: {result.k:,}.")

    curves = result.grouping.curves
    if result.chosen and curves.ks:
        points = zip(curves.ks, curves.silhouette, curves.elbow, curves.compactness, curves.separation, strict=True)
        step = 1 + len(curves.ks) // 12
        table(
            ["k", "Silhouette", "Elbow", "Compactness", "Separation", ""],
            [
                [k, *(f"{value:,.3f}" for value in values), "chosen" if k == result.k else ""]
                for position, (k, *values) in enumerate(points)
                if position % step == 0 or k == result.k
            ],
            "k is the fewest groups whose silhouette, less a small cost for more groups, is nearly the highest",
        )
    if soft:
        table(
            ["Shares", "Text"],
            [
                [", ".join(f"{share:.0%} group {label}" for label, share in shares.items()), text]
                for text, shares in result.most_doubtful(10)
            ],
            "The texts that are most divided between groups",
        )
    if scores := result.scores:
        table(
            ["Homogeneity", "Completeness", "V-measure", "ARI", "NMI", "Accuracy"],
            [[f"{value:.3f}" for value in asdict(scores).values()]],
            "Groups against labels",
        )


@app.command()
def compare(
    file: TextsFile,
    encoder: Annotated[
        list[str] | None, typer.Option(help=f"{_ENCODERS} May be repeated. By default, all that are at hand.")
    ] = None,
    column: Columns = None,
    format: Format = None,
    min_df: MinDf = None,
    stop_words: StopWords = True,
    dimensions: Dimensions = 100,
    cbow: Cbow = False,
    tfidf_weights: TfidfWeights = False,
    tune: Tune = False,
    json: Json = False,
) -> None:
    """Compare encoders on labelled texts."""
    from faqcluster.workflows import workbench_comparing

    with progress_bar() as progress:
        result = workbench_comparing.compare(
            file,
            encoders=encoder,
            columns=pairs(column),
            format=format,
            progress=progress,
            min_df=min_df,
            stop_words=stop_words,
            dimensions=dimensions,
            cbow=cbow,
            tfidf_weights=tfidf_weights,
            tune=tune,
        )
    if json:
        emit(result.trials)
    else:
        table(
            ["Encoder", "NMI", "ARI", "Plain ARI", "Routing", "Plain routing", "SVM", "Seconds"],
            [
                [
                    trial.encoder,
                    *(f"{x:.3f}" for x in (trial.clustering.nmi, trial.clustering.ari, trial.plain_clustering.ari)),
                    *(f"{x:.1%}" for x in (trial.routing, trial.plain_routing, trial.svm)),
                    f"{trial.seconds:.1f}",
                ]
                for trial in result.trials
            ],
        )
        note("The plain columns show each encoder alone. The others are what faqcluster makes of it.")
    note(*result.notes)


@app.command()
def similarity(
    first: Annotated[str, typer.Argument(help="A text.")],
    second: Annotated[str, typer.Argument(help="Another text.")],
    encoder: EncoderName = DEFAULT,
    corpus: Annotated[Path | None, typer.Option(help="Texts to learn from, for an encoder that learns.")] = None,
    json: Json = False,
) -> None:
    """Give the cosine and the Euclidean distance between two texts."""
    from faqcluster.workflows import workbench_comparing

    result = workbench_comparing.similarity(first, second, encoder=encoder, corpus=corpus)
    if json:
        emit(result)
    else:
        say(f"Cosine {result.cosine:.3f}, Euclidean distance {result.euclidean:.3f}")


@words.command()
def train(
    file: TextsFile,
    out: Annotated[Path, typer.Option(help="The file to write: .vec or .txt for text, .bin for binary.")],
    model: Annotated[str, typer.Option(help="word2vec, or fasttext, which also reads unseen words.")] = "word2vec",
    start: Annotated[Path | None, typer.Option("--from", help="Tune this pretrained file to the texts.")] = None,
    column: Columns = None,
    format: Format = None,
    dimensions: Dimensions = 100,
    cbow: Cbow = False,
    json: Json = False,
) -> None:
    """Learn word vectors from texts, and save them as a standard file."""
    from faqcluster.workflows.workbench_words import train_words

    check_output(out, json)
    with progress_bar() as progress:
        progress("Training", 0, None)
        result = train_words(
            file, out, model=model, cbow=cbow, dimensions=dimensions, start=start, columns=pairs(column), format=format
        )
    if json:
        emit(result)
    else:
        say(f"Wrote {result.words:,} words of {result.dimensions} dimensions to {out}.")
    note(*result.notes, f"Try them with: faqcluster words similar {out} WORD")


@words.command()
def similar(vectors: VectorsFile, word: str, count: Count = 10, json: Json = False) -> None:
    """List the words that are nearest to a word."""
    from faqcluster.workflows.workbench_words import similar_words

    _show_words(similar_words(vectors, word, count=count), json)


@words.command()
def analogy(vectors: VectorsFile, a: str, b: str, c: str, count: Count = 5, json: Json = False) -> None:
    """A is to B as C is to which word?"""
    from faqcluster.workflows import workbench_words

    _show_words(workbench_words.analogy(vectors, a, b, c, count=count), json)


@words.command("map")
def map_words(
    vectors: VectorsFile,
    word: Annotated[list[str] | None, typer.Argument(help="Words to map with their neighbours.")] = None,
    out: Annotated[Path, typer.Option(help="The HTML page to write.")] = Path("words.html"),
    count: Count = 100,
    projection: MapProjection = Projection.tsne,
    json: Json = False,
) -> None:
    """Draw a map of the commonest words, or of those around the given ones."""
    from faqcluster.workflows.workbench_report import write_word_map

    with writing(out, json):
        write_word_map(vectors, out, word or (), count=count, projection=projection.value)


def _show_words(found: "list[NearWord]", json: bool) -> None:
    if json:
        emit(found)
    else:
        table(["Word", "Cosine"], [[near.word, f"{near.cosine:.3f}"] for near in found])
