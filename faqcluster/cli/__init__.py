"""The command line. A command parses, calls one workflow and shows the result; it imports what it needs as it runs."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from faqcluster.cli import (
    asking,
    demo,
    faqs,
    messages,
    operations,
    phrases,
    proposals,
    quality,
    recluster,
    server,
    workbench,
)
from faqcluster.cli.common import difference, note
from faqcluster.errors import FaqClusterError, Stale

app = typer.Typer(
    name="faqcluster",
    help="Answer FAQs for a chatbot, and find the ones that it is missing. Start with: faqcluster demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (demo, asking, faqs, phrases, messages, recluster, proposals, quality, server, operations, workbench):
    app.add_typer(module.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"faqcluster {version('faqcluster')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    db: Annotated[
        str | None, typer.Option(metavar="PATH_OR_URL", help="Else FAQCLUSTER_DB, faqcluster.toml or ./faqcluster.db.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    context.obj = db


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or every later flush fails again
        raise


def main() -> None:
    # Searching the libraries for garbage, as they load and again at the end, would add a fifth to a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            app()
        finally:
            _flush()
    except BrokenPipeError:  # as after `| head`
        sys.exit(1)
    except (FaqClusterError, OSError) as error:
        note(f"Error: {error}")
        if isinstance(error, Stale):
            note(*difference(error.changes), f"It is now at version {error.version}.")
        sys.exit(1)
