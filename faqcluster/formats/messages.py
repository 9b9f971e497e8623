"""Files of messages as tables: their headers, questions to route, labelled messages, and texts to cluster."""

import html
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from faqcluster.errors import InvalidInput, without_hint
from faqcluster.formats.cells import Row, filled, read_tags
from faqcluster.formats.columns import NO_COLUMNS, TEXT_NAMES, Roles, split_anywhere
from faqcluster.formats.documents import as_dict, json_objects
from faqcluster.formats.files import File, choose_format, extension, open_file
from faqcluster.formats.speakers import SPEAKER_NAMES
from faqcluster.formats.tabular import TABLE_FORMATS, Table, read_tables
from faqcluster.records import OUT_OF_SCOPE, Labelled, Message

MESSAGE_FORMATS = ("txt", *TABLE_FORMATS, "json")

_TEXT = (
    f"{TEXT_NAMES} userquestion usermsg userutterance userprompt usersays customerquestion customermsg customerquery "
    "customertext customerinput clientmessage visitormessage questiontext querytext inputtext messagebody "
    "messagecontent msgtext chatmessage tweettext fulltext tweet prompt inquiry enquiry description"
)
_SENDER = "sender senderid user userid customer customerid author authorid from username visitor visitorid fromid"
_CONVERSATION = (
    "conversationid sessionid conversation session chatid threadid ticketid dialogid dialogueid convid caseid callid "
    "chat thread ticket"
)
LOG_ROLES = {
    "text": _TEXT,
    "sender": _SENDER,
    "time": "timestamp datetime sentat createdat time date created sent receivedat received ts timeutc timestamputc "
    "createdon createddate sentdate messagedate messagetime eventtime loggedat",
    "id": "messageid msgid id eventid uuid tweetid",
    "tags": "tags",
    "date": "date day",
    "speaker": SPEAKER_NAMES,
    "conversation": _CONVERSATION,
    "recipient": "recipient recipientid to toid",
    "reply": "agentreply agentresponse agentanswer agentmessage agentmsg agenttext humanreply humanresponse staffreply "
    "staffresponse supportreply supportresponse operatorreply operatorresponse reply response answer",
    "reply_to": "inresponsetotweetid inreplytostatusid inreplyto inreplytoid replyto replytoid "
    "replytomessageid parentid",
}
THREAD = "(nested in)"
"""The header of a column that is added to nested JSON, to tell conversations without an id apart."""
_LABELLED = {"text": _TEXT, "label": "label key intent faq faqkey category class topic", "tags": "tags"}
_LISTS_OF_TURNS = ("events", "messages", "turns", "conversations", "conversation", "transcript", "data")
_ENTITY = re.compile(r"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")
_STARTS_JSON = re.compile(r'\{\s*("|$)|\[\s*(\{|"|$)')


@dataclass(slots=True)
class Texts:
    """Texts to cluster, with the rows that they came from."""

    texts: list[str] = field(default_factory=list)
    labels: list[str] | None = None
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


def read_questions(
    path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None
) -> Iterator[Message]:
    """Stream the text and tags of each row, even where the text is blank, so that replies line up with the file."""
    with open_file(path) as file:
        for table in message_tables(file, format, Roles(LOG_ROLES, columns), []):
            for _, cells in table.rows:
                yield Message(decode_entities(cells[table.columns["text"]]), tags=tags_in(table, cells) or {})


def read_labelled(path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None) -> list[Labelled]:
    roles = Roles({**_LABELLED, "sender": f"{_SENDER} {_CONVERSATION}"}, columns)
    labelled = []
    with open_file(path) as file:
        for table in message_tables(file, format, roles, []):
            if "label" not in table.columns:
                raise roles.missing(table.name, "label")
            for number, cells in table.rows:
                text, label = cells[table.columns["text"]], cells[table.columns["label"]].strip()
                if not label:
                    raise InvalidInput(
                        f"{table.name}, row {number} has no label. Give it its FAQ's key, or oos if no FAQ answers it."
                    )
                label = OUT_OF_SCOPE if label.lower() == OUT_OF_SCOPE else label
                sender = filled(cells[table.columns["sender"]]) if "sender" in table.columns else None
                labelled.append(Labelled(decode_entities(text), label, tags_in(table, cells) or {}, sender))
        if not labelled:
            raise InvalidInput(f"{file.name} holds no messages. It needs rows with a text and a label.")
    return labelled


def read_texts(path: Path, *, columns: Mapping[str, str] = NO_COLUMNS, format: str | None = None) -> Texts:
    """Read a text from each row or line, blank or not, or from each file of a folder. Subfolders are labels."""
    if path.is_dir():
        return _read_folder(path)
    found = Texts()
    labels = []
    with open_file(path) as file:
        for table in message_tables(file, format, Roles(_LABELLED, columns), []):
            found.header += (
                [name for name in table.header if name not in found.header] if found.header else table.header
            )
            for _, cells in table.rows:
                found.texts.append(decode_entities(cells[table.columns["text"]]))
                labels.append(cells[table.columns["label"]].strip() if "label" in table.columns else "")
                if table.header != found.header:  # a later sheet, with other columns
                    by_name = dict(zip(table.header, cells, strict=True))
                    cells = [by_name.get(name, "") for name in found.header]
                found.rows.append(cells)
    found.rows = [row + [""] * (len(found.header) - len(row)) for row in found.rows]
    found.labels = labels if any(labels) else None
    return found


def _read_folder(folder: Path) -> Texts:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if extension(path) in ("txt", "md"))
    names = [name for name in names if (folder / name).is_file() and not any(p.startswith(".") for p in name.parts)]
    if not names:
        raise InvalidInput(f"{folder} holds no .txt or .md files. Give a folder with one text a file, or a table.")
    # Corpora with a folder for each label keep their README beside those folders.
    filed = [name for name in names if len(name.parts) > 1]
    if filed:
        names = [name for name in names if len(name.parts) > 1 or name.stem.lower() not in ("readme", "license")]
    texts = []
    for name in names:
        with open_file(folder / name) as file:
            texts.append(file.text().strip())
    labels = [name.parts[0] for name in names] if names == filed else None
    rows = [[name.as_posix(), text] for name, text in zip(names, texts, strict=True)]
    return Texts(texts, labels, ["file", "text"], rows)


def message_tables(file: File, format: str | None, roles: Roles, notes: list[str]) -> Iterator[Table]:
    """Yield the tables that have a text column."""
    format = format_of(file, format, roles)
    if format == "txt":
        yield Table(file.name, ["text"], {"text": 0}, _lines(file))
        return
    skipped, found = [], False
    for table in read_tables(file, format, roles, notes, objects=partial(_numbered_records, roles=roles)):
        if table.header:
            found = True
            yield table
        else:
            skipped.append(f"{table.name}: skipped, because it has no text column.")
    if skipped and not found:
        missing = roles.missing(file.name, "text")
        advice = " For one message a line, use --format txt." if format in ("csv", "tsv") else ""
        hint = f"Or name yours with --column text=HEADER.{advice}"
        raise missing if "text" in roles.chosen else InvalidInput(without_hint(missing), hint)
    notes += skipped


def format_of(file: File, format: str | None, roles: Roles) -> str:
    """Return the format that was asked for, or that of the extension, or else what the file's start suggests."""
    if format is None and extension(file.path) in ("", "log"):
        format = _format_by_content(file, roles)
    return choose_format(file.path, format, MESSAGE_FORMATS)


def decode_entities(text: str) -> str:
    """Decode the HTML entities that end in a semicolon. HTML's own rules would also change a URL's "&copy=1"."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def message_records(file: File, roles: Roles) -> Iterator[dict[str, Any]]:
    """Stream the objects of a JSON file that hold one turn each, however they are nested."""
    return (record for _, record in _numbered_records(file, roles))


def _numbered_records(file: File, roles: Roles) -> Iterator[tuple[int, dict[str, Any]]]:
    roles_among = lru_cache(100)(roles.find)

    def turns_in(record: dict[str, Any], place: str) -> Iterator[dict[str, Any]]:
        """Yield the turns of a conversation or a wrapper, each with the fields of the objects around it."""
        names, found = tuple(record), roles_among(tuple(record))
        lists = [name for name, value in record.items() if isinstance(value, list) and value and as_dict(value[0])]
        has_text = "text" in found and names[found["text"]] not in lists
        if has_text or "event" in record or not lists:
            nested = {
                f"{name}_{part}": cell
                for name in names
                for part, cell in as_dict(record[name]).items()
                if part in ("id", "type", "role")
            }
            yield nested | record
            return
        listed = max(lists, key=lambda name: (name in _LISTS_OF_TURNS, len(record[name])))
        shared = {name: value for name, value in record.items() if not isinstance(value, list)}
        if "speaker" not in found:  # otherwise it is one turn, with its text in parts
            if "id" in found and "conversation" not in found:
                shared["conversation_id"] = shared.pop(names[found["id"]], None)
            shared[THREAD] = place
        for number, child in enumerate(map(as_dict, record[listed])):
            own = roles_among(tuple(child)).keys() - {"sender"}
            overridden = {names[index] for role, index in found.items() if role in own}
            kept = {name: value for name, value in shared.items() if name not in overridden}
            yield from turns_in(kept | child, f"{place}/{number}")

    rows = 0
    for position, (number, record) in enumerate(json_objects(file)):
        for turn in turns_in(record, str(position or "")):
            rows = max(rows + 1, number)
            yield rows, turn


def _format_by_content(file: File, roles: Roles) -> str:
    if zipfile.is_zipfile(file.path):
        return "xlsx"
    first = "".join(islice((line.strip() for line in file.data_lines() if line.strip()), 1))
    if _STARTS_JSON.match(first):
        return "json"
    return "csv" if roles.chosen or "text" in roles.find(split_anywhere(first)) else "txt"


def _lines(file: File) -> Iterator[Row]:
    """Yield a row for each line, up to the last that has text."""
    last = 0
    for number, line in enumerate(file.data_lines(), 1):
        if text := line.strip():
            for blank in range(last + 1, number):
                yield blank, [""]
            yield number, [text]
            last = number


def tags_in(table: Table, cells: list[str]) -> dict[str, str] | None:
    cell = cells[table.columns["tags"]] if "tags" in table.columns else ""
    return read_tags(cell) if cell else {}
