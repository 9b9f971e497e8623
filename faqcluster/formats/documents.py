"""JSON and YAML as plain lists and dicts, within the limits."""

import json
import re
from collections.abc import Iterable
from typing import Any

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.files import File

_DECODER = json.JSONDecoder(strict=False)  # people, and the plugins of web sites, leave line breaks in strings


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    try:
        document = _DECODER.decode(text.rstrip())
    except RecursionError:
        raise _too_deep(name) from None
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InvalidInput(f"{name}, line {line} is not valid JSON: {error.msg}. Correct that line.") from None
    except ValueError:
        raise TooLarge(f"{name} has a number with thousands of digits. Put it in quotes.") from None
    if text.count("[") + text.count("{") > limits.NESTING:
        level = [document]
        for _ in range(limits.NESTING):
            level = [child for parent in level for child in _children(parent) if isinstance(child, list | dict)]
        if level:
            raise _too_deep(name)
    return document


def _children(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def load_json(file: File) -> Any:
    return parse_json(file.text(), file.name)


def load_yaml(file: File) -> Any:
    """Every value is a string, so that `no`, `null` and `007` stay what the owner wrote."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = file.text()
    try:
        _check_yaml(yaml.parse(text, loader), file.name)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InvalidInput(f"{file.name}, line {line} is not valid YAML: {error.problem}. Correct it.") from None
    except (yaml.YAMLError, UnicodeError):
        raise InvalidInput(f"{file.name} holds control characters, which YAML forbids. Remove them.") from None


def _check_yaml(events: Iterable[Any], name: str) -> None:
    """Measure the document as it would be with its aliases written out, without building it."""
    import yaml

    size = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)  # the loader refuses one that is unknown or holds itself
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = size - start
        if len(unclosed) > limits.NESTING:
            raise _too_deep(name)
        if size > limits.FILE_BYTES:
            raise TooLarge(f"{name} has YAML aliases that expand past {limits.FILE_BYTES >> 20} MB. Remove them.")


def _too_deep(name: str) -> TooLarge:
    return TooLarge(f"{name} is nested more than {limits.NESTING} levels deep. Flatten it.")


def dump_json(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def dump_yaml(document: Any) -> str:
    """Values are always quoted: YAML 1.1, YAML 1.2 and Rasa disagree on what a bare word means."""
    import yaml

    node = yaml.representer.SafeRepresenter(default_flow_style=False, sort_keys=False).represent_data(document)
    pending = [node]
    while pending:
        parent = pending.pop()
        if isinstance(parent, yaml.MappingNode):
            pending += [value for _, value in parent.value]
            pending += [name for name, _ in parent.value if not re.fullmatch(r"[a-z][\w./-]*", name.value)]
        elif isinstance(parent, yaml.SequenceNode):
            pending += parent.value
        elif isinstance(parent, yaml.ScalarNode) and parent.tag.endswith(":str"):
            parent.style = '"'
    return yaml.serialize(node, allow_unicode=True, width=limits.LINE_CHARS)


def as_list(value: Any) -> list[Any]:
    """Formats that take a list mostly take one item, or nothing, in its place."""
    return value if isinstance(value, list) else [] if value is None or value == "" else [value]


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
