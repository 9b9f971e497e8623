"""What all commands share: options, the bot, and output for people or for programs."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from datetime import date, datetime
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faqcluster.errors import InvalidInput, NotFound
from faqcluster.records import Change, Progress, no_progress
from faqcluster.text.normalising import printable

if TYPE_CHECKING:
    from faqcluster.bot import FaqBot

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone, for programs.")]
TagOptions = Annotated[list[str] | None, typer.Option("--tag", metavar="NAME=VALUE", help="A tag; may be repeated.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="ROLE=HEADER", help="Name a column, such as text=Body.")
]
Format = Annotated[str | None, typer.Option(help="The file's format, where its extension does not tell.")]
OutFile = Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, or - for standard output.")]
LIMIT = typer.Option(min=0, max=10**9, metavar="N", help="Only this many.")
SCREENFUL = 50
"""How many rows of a long list people get, unless they give --limit."""


@contextmanager
def open_bot(
    context: typer.Context, *, create: bool = False, check: Callable[[], object] | None = None, keep: bool = True
) -> Iterator["FaqBot"]:
    """The bot for `--db`. Only commands that add data `create` the database; without `keep`, as a scratch one.

    `check` runs before a database is created, so that bad input leaves no empty one behind.
    """
    from faqcluster.bot import FaqBot

    with ExitStack() as stack:
        try:
            bot = FaqBot(context.obj, create=False)
        except NotFound:
            if not create:
                raise
            if check:
                check()
            bot = FaqBot(context.obj if keep else Path(stack.enter_context(TemporaryDirectory()), "scratch.db"))
        yield stack.enter_context(bot)


def pairs(options: Sequence[str] | None) -> dict[str, str]:
    """Read repeated NAME=VALUE options."""
    found: dict[str, tuple[str, str]] = {}
    for option in options or ():
        name, equals, value = option.partition("=")
        if not equals:
            raise InvalidInput(f"'{option}' is not of the form NAME=VALUE.")
        if (earlier := found.setdefault(name.strip().lower(), (name, value))[1]) != value:
            raise InvalidInput(f"'{name}' is given twice, as '{earlier}' and as '{value}'. A name has one value.")
    return dict(found.values())


def difference(changes: Iterable[Change]) -> list[str]:
    """Lay changes out like a diff: a line with - for each old value, and one with + for each new one."""
    return [
        f"{sign} {change.field}: {text}"
        for change in changes
        for sign, text in (("-", change.old), ("+", change.new))
        if text is not None
    ]


def _jsonable(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    return {name: getattr(value, name) for name in _field_names(value.__class__)}


@cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


_encode = json.JSONEncoder(default=_jsonable).encode


def emit(value: Any) -> None:
    """Print one line of JSON. An iterator is streamed as a list."""
    if not isinstance(value, Iterator):
        print(_encode(value))
        return
    sys.stdout.write("[")
    for position, items in enumerate(iter(lambda: list(islice(value, 500)), [])):
        sys.stdout.write((", " if position else "") + _encode(items)[1:-1])
    sys.stdout.write("]\n")


def _shown(value: Any) -> str:
    """Users' text must not steer the terminal."""
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "" if value is None else printable(str(value))


def say(text: str = "") -> None:
    print(_shown(text))


def result(value: Any, json: bool, text: str) -> None:
    """`value` for programs, or `text` for people."""
    if json:
        emit(value)
    else:
        say(text)


@contextmanager
def writing(file: Path, json: bool) -> Iterator[None]:
    """Around the work of a command whose result is a file."""
    check_output(file, json)
    yield
    if json:
        emit({"file": str(file.absolute())})
    if str(file) != "-":
        note(f"Wrote {file}.")


def check_output(file: Path | None, json: bool) -> None:
    if json and str(file) == "-":
        raise InvalidInput("With --json, standard output holds JSON alone. Name a file in place of -.")


def note(*texts: str) -> None:
    """Remarks and hints go to standard error, where they never mix with JSON."""
    sys.stdout.flush()
    for text in texts:
        print(_shown(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, title=title and _shown(title), title_justify="left", pad_edge=False)
    for name in header:
        grid.add_column(_shown(name), overflow="fold")
    for row in rows:
        grid.add_row(*map(_shown, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160).print(grid)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and silence elsewhere."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TextColumn("{task.fields[n]}")
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                for task in tasks.values():
                    bar.remove_task(task)
                tasks.clear()
                tasks[step] = bar.add_task(step, total=total, n="")
            bar.update(tasks[step], completed=done, total=total, n=f"{done:,}" if done else "")

        yield show
