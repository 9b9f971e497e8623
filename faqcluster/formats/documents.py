"""JSON, JSON Lines, YAML and XML as plain lists and dicts, within the limits."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.cells import Row, cell_text
from faqcluster.formats.columns import plain
from faqcluster.formats.files import File

_MAX_FIELDS = 1_000
_FENCES = re.compile(r"\A\s*```\w*|```\s*\Z")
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


def _unfenced(file: File) -> str:
    """Return a file's text without the code fence that it has if it was copied from a chat."""
    text = file.text()
    return _FENCES.sub("", text) if text.lstrip().startswith("```") else text


def load_json(file: File) -> Any:
    return parse_json(_unfenced(file), file.name)


def json_objects(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """Number the objects of JSON Lines, which are streamed, or of a document that is a list or one object."""
    values: Iterable[tuple[int, Any]]
    if _is_json_lines(file):
        values = ((n, parse_json(line, file.name, n)) for n, line in enumerate(file.data_lines(), 1) if line.strip())
    else:
        values = enumerate(as_list(load_json(file)), 1)
    for number, value in values:
        if not isinstance(value, dict | str):
            raise InvalidInput(f'{file.name}, row {number} is not a JSON object. Write it as {{"text": "..."}}.')
        yield number, value if isinstance(value, dict) else {"text": value}


def _is_json_lines(file: File) -> bool:
    """Return whether the first line holds a whole object or string."""
    try:
        first = next(filter(None, map(str.strip, file.data_lines())), "")
    except TooLarge:  # a document on one line
        return False
    return not first.startswith("[") and (not first.startswith("{") or first.endswith("}"))


def json_rows(file: File, objects: Callable[[], Iterable[tuple[int, dict[str, Any]]]]) -> Iterator[Row]:
    """Read numbered objects as a table whose header is the field names. `objects` is called twice."""
    names: dict[str, Any] = {}
    for _, found in objects():  # a name may first appear in the last line
        names.update(found)
        if len(names) > _MAX_FIELDS:
            raise TooLarge(f"{file.name} has over {_MAX_FIELDS:,} different fields. Keep those that are needed.")
    yield 0, list(names)
    for number, found in objects():
        yield number, [cell_text(found.get(name)) for name in names]


def write_json_lines(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        for row in rows:
            stream.write(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False, default=cell_text) + "\n")


def load_yaml(file: File) -> Any:
    """Load every value as a string, so that `no`, `null` and `007` stay what the owner wrote."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = _unfenced(file)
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


def load_xml(file: File) -> Any:
    """Load XML as the lists and objects that JSON would have. No entity is fetched or expanded."""
    from lxml import etree

    text = re.sub(r"\A\s*<\?xml[^>]*>", lambda declaration: "\n" * declaration[0].count("\n"), file.text())
    if text.count("<") > limits.TAGS_IN_PAGE:
        raise TooLarge(f"{file.name} has more than {limits.TAGS_IN_PAGE:,} tags. Split it.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)

    def converted(element: Any, depth: int) -> Any:
        if depth > limits.NESTING:
            raise _too_deep(file.name)
        fields: dict[str, list[Any]] = {}
        for child in element.iterchildren("*"):
            fields.setdefault(etree.QName(child).localname, []).append(converted(child, depth + 1))
        if not fields or fields.keys() & {"p", "br", "ul", "ol"} or "".join(element.xpath("text()")).strip():
            markup = "".join(etree.tostring(child, encoding="unicode") for child in element)
            words = (element.text or "") + markup
            if words.strip() and "question" not in map(plain, element.attrib):
                return dedent(words)
            fields = {"answer": [words]} if words.strip() else {}
        attributes = {etree.QName(name).localname: value for name, value in element.attrib.items()}
        return attributes | {name: values if len(values) > 1 else values[0] for name, values in fields.items()}

    try:
        return converted(etree.fromstring(text, parser), 0)
    except etree.XMLSyntaxError as error:
        raise InvalidInput(f"{file.name}, line {error.lineno} is not valid XML. Correct that line.") from None


def _too_deep(name: str) -> TooLarge:
    return TooLarge(f"{name} is nested more than {limits.NESTING} levels deep. Flatten it.")


def dump_json(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def dump_yaml(document: Any) -> str:
    """Write YAML with every value quoted: YAML 1.1, YAML 1.2 and Rasa disagree on what a bare word means."""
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
    """Return the value as a list, since most formats allow one item, or nothing, in place of a list."""
    return value if isinstance(value, list) else [] if value is None or value == "" else [value]


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
