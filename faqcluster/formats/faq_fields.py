"""Reading FAQs from records: the rows of a table, or the objects of JSON, YAML or XML, whose fields have like names."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from faqcluster.errors import Hinted, InvalidInput
from faqcluster.formats.cells import cell_text, is_true, read_tags
from faqcluster.formats.columns import TEXT_NAMES, Roles, plain
from faqcluster.formats.documents import as_dict, as_list
from faqcluster.formats.excel import Link
from faqcluster.formats.faq_records import make_draft, record, with_link
from faqcluster.records import FaqList, FaqRecord
from faqcluster.text.normalising import normalise
from faqcluster.text.plurals import counted

_LISTS = "wordings patterns trainingphrases usersays phrases variants variations paraphrases"
_TITLES = ("title", "subject", "heading")
_BODIES = ("body", "content", "text", "description")
ROLES = {
    "question": "question questiontext faqquestion question1 q wording questions pattern "
    f"{_LISTS} {TEXT_NAMES} domanda vraag pergunta pytanie otázka soru вопрос 質問 问题 faq prompt instruction title "
    "subject heading",
    "answer": "answer answertext faqanswer answers response responses reply replies botresponse a answerhtml "
    "acceptedanswer solution output completion antwort réponse reponse respuesta risposta antwoord resposta odpowiedź "
    "odpověď cevap ответ 回答 答案",
    "key": "key faqkey label intent intentname qid faqid",
    "tags": "tags",
}
_LOOSE_KEYS = ("category", "class", "topic", "tag", "id")
"""Beside answers these are sections or row numbers. Without answers they are all that can tell FAQs apart."""
_MORE_WORDINGS = re.compile(
    r"(question|wording)\d+|(alt|alternat(e|ive)|similar)(questions?|phrasings?)\d*|questions|utterances|examples|"
    + _LISTS.replace(" ", "|")
)
_SEVERAL_ANSWERS = {"answers", "responses", "replies"}
_TEXT_FIELDS = ("text", "value", "answer", "answertext", "question", "phrase", "content", "body", "html", "rendered")
"""Where an object that stands for a text keeps it."""

_ON_SWITCHES = {"enabled", "enable", "active", "published", "visible", "live", "show", "aktiv", "actif", "activo"}
_OFF_SWITCHES = {"draft", "disabled", "inactive", "hidden", "archived", "deleted", "retired", "obsolete", "deprecated"}
_OFF_STATES = _OFF_SWITCHES | {"unpublished", "pending", "review", "inreview", "private", "trash", "expired", "off"}
_OFF_STATES |= {"outdated", "rejected", "notpublished", "entwurf", "inaktiv", "brouillon", "borrador"}
_TICKS = {"x", "✓", "✔"}
_NOT_CARRIED = {
    "suggested questions": re.compile("suggestedquestions|activelearningsuggestions"),
    "card": re.compile(r"r|cardtitle|cardsubtitle|imageurl|displaytext\d+|buttonvalue\d+"),
    "Markdown or speech answer": re.compile("alt|markdown|ssml"),
    "client filter": re.compile("clientfiltervalues"),
    "bot logic": re.compile(r"l|sa|next|botrouting|elicitresponse.*|attributename\d+|conditionalchaining"),
}
_OTHERS = {"mainquestion", "approved", "followups", "prompts", "contextonly", "iscontextonly", "qnaid", "metadata"}
_OTHERS |= {"contextfilter", "status", "state", "export", "id"}
_TEMPLATE = re.compile(r"\{\{[^{}]+\}\}")
_MARKUP = re.compile(r"(?:<|&lt;)(?:/(?:p|li|div|a|font|span|td|h\d)|[bh]r ?/?)(?:>|&gt;)", re.IGNORECASE)
"""What shows that an answer is HTML, and does not merely mention a tag."""


@dataclass(slots=True)
class Layout:
    """Where the parts of an FAQ are, in records with one header."""

    names: list[str]
    """The header without case, spaces and punctuation."""
    columns: dict[str, int]
    more_wordings: list[int]
    switches: list[int]
    not_carried: list[tuple[int, str]]
    is_article: bool
    """Its question and answer go by names that anything might have, such as title and text."""

    @property
    def holds_faqs(self) -> bool:
        return "question" in self.columns and bool(self.columns.keys() & {"answer", "key"})

    def unused(self) -> list[int]:
        used = {*self.columns.values(), *self.more_wordings, *self.switches, *(at for at, _ in self.not_carried)}
        return [at for at, name in enumerate(self.names) if at not in used and name not in _OTHERS]


def layout_of(header: Sequence[str], roles: Roles) -> Layout:
    names, columns = [plain(name) for name in header], roles.find(header)

    def first(wanted: Sequence[str]) -> int | None:
        return next((names.index(name) for name in wanted if name in names), None)

    asked = names[columns["question"]] if "question" in columns else ""
    is_article = False
    if asked and not columns.keys() & {"answer", "key"} and "answer" not in roles.chosen:
        question = first(_TITLES) if asked in _BODIES and "question" not in roles.chosen else columns["question"]
        if question is not None and (body := first(_BODIES)) not in (None, question):
            columns |= {"question": question, "answer": body or 0}
            is_article = names[question] in _TITLES
    if "key" not in columns and "key" not in roles.chosen:
        # A record that lists its wordings is an intent, and has a name of its own.
        loose = ("tag", "name") if asked in (*_LISTS.split(), "utterances", "examples") else ()
        if (key := first(loose if "answer" in columns else loose + _LOOSE_KEYS)) is not None:
            columns["key"] = key
    free = [(at, name) for at, name in enumerate(names) if at not in columns.values()]
    return Layout(
        names,
        columns,
        [at for at, name in free if _MORE_WORDINGS.fullmatch(name) or name == asked],
        [at for at, name in free if name.removeprefix("is") in _ON_SWITCHES | _OFF_SWITCHES | {"status", "state"}],
        [(at, what) for at, name in free for what, pattern in _NOT_CARRIED.items() if pattern.fullmatch(name)],
        is_article,
    )


class RecordReader:
    """Turns the records of one file into the parts of FAQs. `verbatim` is for our own exports, which hold no HTML."""

    def __init__(self, name: str, metadata_tags: bool, notes: list[str]) -> None:
        self.verbatim = False
        self._name, self._metadata_tags, self._notes = name, metadata_tags, notes
        self._parts: list[tuple[FaqRecord, bool | None]] = []
        """Each with whether it is switched on, or None if it does not say."""
        self._topics: defaultdict[str, list[FaqRecord]] = defaultdict(list)
        self._unticked: list[FaqRecord] = []
        self._has_ticks = self._unused_metadata = False
        self._converted = 0

    def add(self, layout: Layout, values: Sequence[Any], place: str, *, switched_off: bool = False) -> FaqRecord:
        named = dict(zip(layout.names, values, strict=True))
        role = {role: values[at] for role, at in layout.columns.items()}
        from_qnabot = "qid" in named
        lost = [what for at, what in layout.not_carried if holds_something(values[at])]

        name_of = {role: layout.names[at] for role, at in layout.columns.items()}
        wordings = _wordings(role.get("question"), name_of.get("question", ""), False, place)
        for at in layout.more_wordings:
            wordings += _wordings(values[at], layout.names[at], True, place)
        part = record(wordings, self._answer(role.get("answer"), name_of.get("answer", ""), place, lost), place)
        part.key = "".join(texts(role.get("key"), place, "key")[:1]).strip() or None
        part.tags = self._tags(role.get("tags"), named.get("metadata"), place)
        approved = {text.strip() for text in texts(_parsed(named.get("approved")), place, "approved")}
        part.approved = [text for text in part.wordings if text in approved]
        if "mainquestion" in named and _is_true(named["mainquestion"]):
            part.main_questions = part.wordings[:1]

        from_azure = "questions" in named and bool(named.keys() & {"source", "metadata", "prompts"})
        part.external_id = cell_text(named.get("qnaid", named.get("id") if from_azure else None)).strip() or None
        part.follow_ups = _follow_ups(named, place)
        part.context_only = _is_true(named.get("contextonly", named.get("iscontextonly")))
        if from_qnabot and (topic := cell_text(named.get("t", named.get("topic"))).strip()):
            self._topics[topic].append(part)
            lost.append(f"its topic '{topic}'")
        if from_qnabot and _TEMPLATE.search(part.answer or ""):
            lost.append("the values of its {{...}} template")

        switched_on = is_switched_on(layout, values)
        for name in named.keys() & _ON_SWITCHES:  # in a column of ticks, a blank cell means no
            tick = cell_text(named[name]).strip().lower()
            self._has_ticks |= tick in _TICKS
            if not tick:
                self._unticked.append(part)
        self._parts.append((part, False if switched_off else switched_on))
        if holds_something(named.get("contextfilter")):
            make_draft(part, self._notes, "it applies only in the middle of a conversation")
        elif not part.answer and (not part.key or from_qnabot) and switched_on is not False:
            make_draft(part, self._notes)
        if lost:
            self._notes.append(f"{place}: not carried over: {', '.join(dict.fromkeys(lost))}.")
        return part

    def parts(self) -> FaqList:
        """Return all that was added, with what only the whole file can tell."""
        unticked = {id(part) for part in self._unticked} if self._has_ticks else set()
        live_keys = {part.key for part, switched_on in self._parts if switched_on and part.key}
        found = FaqList(notes=self._notes)
        for part, switched_on in self._parts:
            if switched_on is False and part.key in live_keys:
                self._notes.append(f"{part.place}: skipped, because it is switched off.")
                continue
            if switched_on is False or (id(part) in unticked and part.key not in live_keys):
                make_draft(part, [] if self.verbatim else self._notes, "it is switched off")
            found.faqs.append(part)
        self._confine_to_topics(found.faqs)
        if self._unused_metadata:
            self._notes.append(
                Hinted(f"{self._name}: metadata was left out.", "To scope FAQs by it, use --metadata-tags.")
            )
        if self._converted:
            self._notes.append(f"{self._name}: the HTML of {counted(self._converted, 'answer')} became plain text.")
        return found

    def _answer(self, value: Any, name: str, place: str, lost: list[str]) -> str:
        if isinstance(value, Link):
            return with_link(value, value.target)
        answers = texts(_parsed(value) if name in _SEVERAL_ANSWERS else value, place, "answer")
        if name != "answer" and len(answers) > 1:  # alternatives, where a list under "answer" is paragraphs
            answers = answers[:1]
            lost.append("its other answers")
        answer = "\n\n".join(answers)
        if not self.verbatim and _MARKUP.search(answer) and "`" not in answer:
            from faqcluster.formats.html_text import plain_text

            self._converted += 1
            return plain_text(answer, place)
        return answer

    def _tags(self, value: Any, metadata: Any, place: str) -> dict[str, str]:
        tags = read_tags(cell_text(value or ""))
        if tags is None:
            self._notes.append(f"{place}: its tags were left out, because they are not name=value pairs.")
        if not self._metadata_tags:
            self._unused_metadata |= holds_something(metadata)
            return tags or {}
        return (tags or {}) | _metadata(metadata, place)

    def _confine_to_topics(self, parts: list[FaqRecord]) -> None:
        """Make follow-ups of the QnABot items that share a question, and that only their topics tell apart."""
        topic_of = {id(part): topic for topic, members in self._topics.items() for part in members}
        live = [part for part in parts if topic_of and part.wordings and not part.draft]
        asked_in = defaultdict(set)
        for part in live:
            for wording in part.wordings:
                asked_in[normalise(wording)].add(topic_of.get(id(part)))
        for topic, members in self._topics.items():
            members = [member for member in members if member.wordings and not member.draft]
            ambiguous = [m for m in members if any(len(asked_in[normalise(text)]) > 1 for text in m.wordings)]
            openers = [member for member in members if member not in ambiguous]
            for part in ambiguous:
                because = f"only its topic '{topic}' tells it from another FAQ"
                if not openers or not part.key:
                    make_draft(part, self._notes, because)
                    continue
                part.context_only = True
                for opener in openers:
                    opener.follow_ups.append(part.key)
                self._notes.append(f"{part.place}: served only as a follow-up in its topic, because {because}.")


def is_switched_on(layout: Layout, values: Sequence[Any]) -> bool | None:
    """Tell whether fields such as enabled, draft or status let a record go live. Return None if they do not say."""
    verdicts = []
    for at in layout.switches:
        name, cell = layout.names[at].removeprefix("is"), cell_text(values[at]).strip().lower()
        says_yes = is_true(cell) or cell in _TICKS or bool(re.search(r"\d{4}", cell))  # a date says since when
        if name in _ON_SWITCHES and cell:  # a word that is not known to mean yes is safer taken for no
            verdicts.append(says_yes or cell in _ON_SWITCHES)
        elif plain(cell) in _OFF_STATES or (name in _OFF_SWITCHES and says_yes):
            verdicts.append(False)
        elif cell in _ON_SWITCHES:
            verdicts.append(True)
    return all(verdicts) if verdicts else None


def texts(value: Any, place: str, field: str) -> list[str]:
    """Return the texts of a field: itself, the items of a list, or what an object such as {"text": ...} holds."""
    return [text for text in _flattened(value, place, field) if text.strip()]


def _flattened(value: Any, place: str, field: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _flattened(item, place, field)
    elif not isinstance(value, dict):
        yield cell_text(value)
    elif value:
        named = {plain(name): inner for name, inner in value.items()}
        items = field.removesuffix("s"), "item", "variant", "q", "a"  # XML wraps a list in an element of its own
        name = next((name for name in (*_TEXT_FIELDS, *items) if name in named), None)
        if name is None:
            raise InvalidInput(f"{place}: '{field}' must be text. In YAML, put quotes around text that has : or {{.")
        yield from _flattened(named[name], place, field)


def holds_something(value: Any) -> bool:
    """Return whether a field has any content. Editors also save the fields that were left empty."""
    if isinstance(value, dict | list):
        return any(map(holds_something, value.values() if isinstance(value, dict) else value))
    return bool(value) and cell_text(value).strip() not in ("", "[]", "{}")


def _wordings(value: Any, name: str, one_a_line: bool, place: str) -> list[str]:
    several = _MORE_WORDINGS.fullmatch(name)
    value = _parsed(value) if several else value
    return value.split("\n") if one_a_line and isinstance(value, str) else texts(value, place, name)


def _parsed(value: Any) -> Any:
    """Return the list that a table's cell holds as JSON, or else the value as it is."""
    if isinstance(value, str) and re.match(r'\s*\[\s*["{\]]', value):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _is_true(value: Any) -> bool:
    return is_true(cell_text(value))


def _follow_ups(named: dict[str, Any], place: str) -> list[str]:
    """Return the keys in our own field, or the ids that Azure's prompts lead to."""
    prompts = [
        {plain(name): value for name, value in as_dict(prompt).items()}
        for prompt in as_list(_parsed(named.get("prompts")))
    ]
    prompts.sort(key=lambda prompt: cell_text(prompt.get("displayorder")).zfill(9))
    keys = _parsed(named.get("followups"))
    keys = re.split(r"[;\n]", keys) if isinstance(keys, str) else keys
    return [text.strip() for text in texts([keys, *(prompt.get("qnaid") for prompt in prompts)], place, "follow_ups")]


def _metadata(value: Any, place: str) -> dict[str, str]:
    """Read Azure's metadata as tags: name:value|name:value in a table, an object or a list of pairs in JSON."""
    if isinstance(value, dict):
        pairs = list(value.items())
    elif isinstance(value, list):
        items = [{plain(name): text for name, text in as_dict(item).items()} for item in value]
        pairs = [(item.get("name", ""), item.get("value")) for item in items]
    else:
        pairs = [pair.partition(":")[::2] for pair in cell_text(value).split("|") if pair.strip()]
    tags = {cell_text(name).strip(): cell_text(text).strip() for name, text in pairs}
    if not all(tags) or not all(tags.values()):
        raise InvalidInput(f"{place}: its metadata is not name:value|name:value. Correct it, or make no tags of it.")
    return tags
