"""JSON Lines, and a JSON list of objects, as a table whose header is the objects' names."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import Row, cell_text
from faqcluster.formats.documents import load_json, parse_json
from faqcluster.formats.files import File

_MOST_NAMES = 1_000


def read_rows(file: File) -> Iterator[Row]:
    """Either extension is used for both layouts. Only lines are streamed."""
    listed = load_json(file) if file.first_character() == "[" else None

    def values() -> Iterable[tuple[int, Any]]:
        if listed is not None:
            return enumerate(listed, 1)
        return ((n, parse_json(line, file.name, n)) for n, line in enumerate(file.lines(), 1) if line.strip())

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in values():
            if not isinstance(value, dict | str):
                raise InvalidInput(f'{file.name}, row {number} is not a JSON object. Write it as {{"text": "..."}}.')
            yield number, value if isinstance(value, dict) else {"text": value}

    names: dict[str, Any] = {}
    for _, found in objects():  # a name may first appear in the last line
        names.update(found)
        if len(names) > _MOST_NAMES:
            raise TooLarge(f"{file.name} has over {_MOST_NAMES:,} different fields. Keep those that are needed.")
    yield 0, list(names)
    for number, found in objects():
        yield number, [cell_text(found.get(name)) for name in names]


def write_lines(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        for row in rows:
            stream.write(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False, default=cell_text) + "\n")
