"""Values as the text of one cell."""

import json
import re
from datetime import date, time
from typing import Any

from faqcluster.records import Tags

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

_YES = {"true", "yes", "y", "on", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja", "oui", "sí", "si", "sim", "да"}
_NOTHING = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"}


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def filled(cell: str) -> str | None:
    """Return a sender, an id or a time, or None where the cell is how some tool writes "no value"."""
    cell = cell.strip()
    if cell.endswith(".0") and cell[:-2].isdigit():  # what pandas makes of whole numbers in a column with gaps
        return cell[:-2]
    return None if cell.lower() in _NOTHING else cell


def is_true(cell: str) -> bool:
    return cell.strip().lower() in _YES


def read_tags(cell: str) -> dict[str, str] | None:
    """Read tags from `name=value; name=value` or a JSON object. Return None if the cell holds something else."""
    cell = cell.strip()
    if cell.startswith("{"):
        try:
            return {name: cell_text(value) for name, value in json.loads(cell).items()}
        except (ValueError, RecursionError):
            return None
    pairs = [pair.partition("=") for pair in re.split(r"[;\n]|[,|](?=[^,|;=]+=)", cell) if pair.strip()]
    tags = {name.strip(): value.strip() for name, _, value in pairs}
    return tags if all(tags) and all(tags.values()) and len(tags) == len(pairs) else None


def tags_text(tags: Tags) -> str:
    ordered = dict(sorted(tags.items()))
    pairs = "; ".join(f"{name}={value}" for name, value in ordered.items())
    return pairs if read_tags(pairs) == ordered else cell_text(ordered)
