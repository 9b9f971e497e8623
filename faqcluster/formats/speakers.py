"""Telling who wrote each row of a transcript: a customer, an agent (a person on the owner's side) or a bot."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import Row, filled, is_true
from faqcluster.formats.columns import plain
from faqcluster.formats.tabular import Table

SIDES = CUSTOMER, AGENT, BOT = "customer", "agent", "bot"
"""Where the signs differ, as in "virtual agent" or an outbound row of a bot, the later side wins."""

SPEAKER_NAMES = (
    "role speaker authortype sendertype speakertype senderrole authorrole speakerrole messagerole fromtype fromrole "
    "participanttype participantrole direction messagedirection"
)
_VAGUE_NAMES = "type usertype userrole messagetype kind event source origin side party participant actor who by sentby"
"""These columns tell who speaks only if they have words for both sides."""
_DISPLAY_NAMES = ("sendername", "authorname", "speakername", "fromname", "name")
"""These columns are no sender's id, since people share names. They tell who speaks where nothing else does."""
_FLAGS = {
    name: side
    for side, names in {
        CUSTOMER: "inbound incoming isinbound isincoming iscustomer isuser isclient fromcustomer fromuser isfromuser",
        AGENT: "outbound outgoing isoutbound isoutgoing isagent isstaff isoperator fromagent fromme isfromme",
        BOT: "isbot frombot isfrombot isautomated",
    }.items()
    for name in names.split()
}
"""Columns of true and false, with the side that true stands for."""
_FALSE = {"false", "no", "n", "0", "f", "falsch", "faux", "falso"}

_NOUNS = {
    CUSTOMER: "customer client user enduser visitor guest human caller requester shopper buyer kunde cliente",
    AGENT: "agent admin operator support staff advisor adviser representative helpdesk mitarbeiter agente",
    BOT: "bot chatbot assistant ai system gpt",
}
_OTHER_WORDS = {
    CUSTOMER: "contact consumer lead member inbound incoming in received",
    AGENT: "employee rep csr teammate moderator service care company business seller outbound outgoing out sent",
    BOT: "virtual automation automated model llm tool function developer note activity",
}
_SIDE_OF_NOUN = {noun: side for side, nouns in _NOUNS.items() for noun in nouns.split()}
_SIDE_OF_WORD = _SIDE_OF_NOUN | {word: side for side, words in _OTHER_WORDS.items() for word in words.split()}
_STAFF_NAME = re.compile(r"^(?:agent|operator)(?:\d+$|[ _:#-])|[ _-](?:bot|agent)$|\((?:agent|bot|support)\)$", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME = r"(?:[\d./-]{6,10}[,T ]{1,2})?\d\d?:\d\d(?::\d\d)?(?:\s?[APap][Mm])?"
_LABEL = re.compile(
    rf"\s*(?P<time>[\[(]{_TIME}[\])] |{_TIME} - )?(?P<speaker>[\w+][\w.-]{{0,20}}(?: [\w.()-]{{1,20}}){{0,3}}): +(?=\S)"
)
"""The speaker that a line opens with, perhaps after a time, as chat apps export it."""


def with_label_column(table: Table, head: Sequence[list[str]]) -> Table:
    """Move labels such as "Customer:" or "[10:01] Mia:" from the start of the texts to a column of speakers.

    A text without a label goes on from the one before it. The table's own columns stay as they are.
    """
    text, width = table.columns["text"], len(table.header)
    texts = [cells[text] for cells in head if cells[text].strip()]
    matches = [found for found in map(_LABEL.match, texts) if found]
    labels = Counter(found["speaker"] for found in matches)
    has_speakers = len(labels) > 1 or CUSTOMER in map(_side_of_sender, labels)  # "Support:" alone may be a subject
    if not has_speakers or 4 * sum(map(_is_surely_a_speaker, matches)) < len(texts):
        return table
    speakers = {label for label, uses in labels.items() if uses > 1 or len(matches) == len(texts)}

    def rows() -> Iterator[Row]:
        speaker = ""
        for number, cells in table.rows:
            said = cells[text]
            if (found := _LABEL.match(said)) and (found["speaker"] in speakers or _is_surely_a_speaker(found)):
                speaker, said = found["speaker"], said[found.end() :]
            yield number, [*cells, speaker, said]

    header = [*table.header, "(before the colon)", "(after the colon)"]
    return Table(table.name, header, table.columns | {"speaker": width, "text": width + 1}, rows())


def _is_surely_a_speaker(label: re.Match[str]) -> bool:
    return bool(label["time"] or _side_of_sender(label["speaker"]))


@dataclass(slots=True)
class _Column:
    """A column that says who speaks."""

    index: int
    sides: dict[str, str] = field(default_factory=dict)
    """The side of particular values, in lower case. These win over the usual words."""
    rest: str | None = None
    """The side of a value that is not known. Without one, such a value stops the import."""


class Speakers:
    """Who speaks in one table, judged by its header and its first rows."""

    def __init__(self, table: Table, head: Sequence[list[str]], named: Mapping[str, str], *, chosen: bool) -> None:
        """`named` gives the sides of values. With `chosen`, the user has named the column, or said there is none."""
        self._table, self._head = table, head
        self._sender = None if chosen else table.columns.get("sender")
        self._named = {value.strip().casefold(): side.strip().lower() for value, side in named.items()}
        if unknown := set(self._named.values()) - {*SIDES}:
            raise InvalidInput(f"A speaker is a customer, an agent or a bot, not '{min(unknown)}'.")
        speaker, text = table.columns.get("speaker"), table.columns["text"]
        candidates = [index for index in range(len(table.header)) if index == speaker or not (chosen or index == text)]
        self._columns = [column for index in candidates if (column := self._judge(index))]
        if self._sender is None and not chosen and all(column.sides is self._named for column in self._columns):
            named_by = (index for index in candidates if plain(table.header[index]) in _DISPLAY_NAMES)
            self._sender = next((index for index in named_by if len(self._values(index)) > 1), None)
        self._labels = self._labels_of_customers()
        if not self._columns and self._sender is not None and self._has_unnamed_sides(self._sender):
            raise self._unclear(self._sender)

    def side(self, cells: list[str]) -> str:
        found = {self._side_in(column, cells[column.index]) for column in self._columns}
        if self._sender is not None:
            value = cells[self._sender].strip()
            found.add(self._named.get(value.casefold()) or _side_of_sender(value))
        return _strongest(found) or CUSTOMER

    def is_person(self, sender: str) -> bool:
        """Return whether a sender's cell names somebody, as "customer" or a whole JSON object does not."""
        return sender.casefold() not in self._labels and plain(sender) not in _SIDE_OF_NOUN and sender[:1] != "{"

    def _values(self, index: int) -> Counter[str]:
        return Counter(value.casefold() for cells in self._head if (value := filled(cells[index])))

    def _judge(self, index: int) -> _Column | None:
        name, values = plain(self._table.header[index]), self._values(index)
        if self._named.keys() & values.keys():
            sides = set(self._named.values())
            return _Column(
                index, self._named, CUSTOMER if CUSTOMER not in sides else AGENT if len(sides) == 1 else None
            )
        if flag := _FLAGS.get(name):
            other = AGENT if flag == CUSTOMER else CUSTOMER
            return _Column(index, dict.fromkeys(_FALSE, other) | dict.fromkeys(["true", "t"], flag))
        known = {_side_of_words(cells[index]) for cells in self._head} - {None}
        is_speaker = index == self._table.columns.get("speaker") or name in SPEAKER_NAMES.split()
        if not is_speaker and not (name in _VAGUE_NAMES.split() and CUSTOMER in known and len(known) > 1):
            return None
        if len(values) == 1 and not known:  # with one side only, there is nothing to tell apart
            return _Column(index, dict.fromkeys(values, CUSTOMER))
        # A "user" is the agent opposite a "contact", and so is a "human" opposite a "user" or a "customer".
        if "contact" in values and AGENT not in known:
            return _Column(index, {"user": AGENT})
        return _Column(index, {"human": AGENT} if values.keys() & {"user", "customer"} else {})

    def _side_in(self, column: _Column, cell: str) -> str | None:
        if not (value := filled(cell)):
            return None
        key = "true" if is_true(value) and "true" in column.sides else value.casefold()
        known = _side_of_sender if column.index == self._sender else _side_of_words
        if side := self._named.get(key) or column.sides.get(key) or known(value) or column.rest:
            return side
        raise self._unclear(column.index, value)

    def _labels_of_customers(self) -> set[str]:
        """Return the label, such as "A", that the customers of all conversations share. It is no one's id."""
        sender = self._table.columns.get("sender")
        conversation = self._table.columns.get("conversation")
        if sender is None or conversation is None or not any(column.index == sender for column in self._columns):
            return set()
        rows = [cells for cells in self._head if self.side(cells) == CUSTOMER]
        senders = {cells[sender].strip().casefold() for cells in rows}
        return senders if len(senders) == 1 < len({cells[conversation] for cells in rows}) else set()

    def _has_unnamed_sides(self, sender: int) -> bool:
        """Return whether most conversations seem to have several customers, or a few names reply to "user"."""
        rows = [cells for cells in self._head if filled(cells[sender]) and self.side(cells) == CUSTOMER]
        if (conversation := self._table.columns.get("conversation")) is None:
            values = Counter(plain(cells[sender]) for cells in rows)
            return 1 < len(values) <= 10 and 3 * (values["customer"] + values["client"] + values["user"]) >= len(rows)
        senders = defaultdict(set)
        for cells in rows:
            if filled(cells[conversation]):
                senders[cells[conversation]].add(cells[sender].strip())
        return 2 * sum(len(some) > 1 for some in senders.values()) >= len(senders) > 0

    def _unclear(self, index: int, *also: str) -> InvalidInput:
        counts = Counter(value for cells in self._head if (value := filled(cells[index])))
        values = list(dict.fromkeys([*(value for value, _ in counts.most_common(6)), *also]))
        shown = [f"'{value}'" for value in values if len(value) <= 30 and value.count(" ") < 3]  # never a message
        more = " and others" if len(counts) > len(shown) else ""
        return InvalidInput(
            f"{self._table.name}: the column '{self._table.header[index]}' seems to say who speaks, but which of its "
            f"values are customers? It has {', '.join(shown) or 'long texts'}{more}.",
            hint="Name either side with --speaker VALUE=customer, or with --speaker VALUE=agent and --speaker "
            "VALUE=bot. If every row is a customer's, use --column speaker=.",
        )


def _strongest(sides: Iterable[str | None]) -> str | None:
    return max(filter(None, sides), key=SIDES.index, default=None)


@lru_cache(1_000)
def _side_of_words(value: str) -> str | None:
    """Judge a role such as "end-user", "Live Agent" or "outbound-api"."""
    return _strongest(_SIDE_OF_WORD.get(word.lower()) for word in [plain(value), *_WORD.findall(value)])


def _side_of_sender(value: str) -> str | None:
    """Return the side that a sender names, if any. An id such as "support@example.org" may be a customer's."""
    return _side_of_words(value) if _STAFF_NAME.search(value) else _SIDE_OF_NOUN.get(plain(value))
