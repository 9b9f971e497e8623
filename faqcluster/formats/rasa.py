"""Rasa training data: retrieval intents and their responses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from faqcluster.errors import Hinted, InvalidInput
from faqcluster.formats.cells import cell_text, is_true
from faqcluster.formats.documents import as_dict, as_list, load_yaml
from faqcluster.formats.files import File, extension
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_SECTIONS = {"nlu", "responses", "rules", "stories", "intents", "pipeline", "policies"}
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[[^\[\]]*\])")
_SLOT = re.compile(r"(?<!\{)\{[^\n{}]+\}(?!\})")
_RETRIEVAL_INTENT = re.compile(r"[\w.-]+/[\w.-]+")
_OURS = "faqcluster"
"""Rasa has no escapes for names or examples, so an export keeps the originals in metadata under this name."""


def is_rasa(document: Any) -> bool:
    """Return whether a document is Rasa's. Other formats have intents too, but keep wordings and answers in them."""
    sections = _SECTIONS & as_dict(document).keys()
    if sections == {"intents"}:
        return all(len(as_dict(intent)) < 2 for intent in as_list(document["intents"]))
    return bool(sections) and "faqs" not in document


def project_files(files: Sequence[File]) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the contents and the name of those of a folder's files that are Rasa's."""
    # Other tools' YAML, such as a Helm template, need not even be valid.
    section = re.compile(rf"""^["']?({"|".join(_SECTIONS)})["']? *:""", re.MULTILINE)
    for file in files:
        if extension(file.path) == "yaml" and section.search(file.text()) and is_rasa(document := load_yaml(file)):
            yield document, file.name


@dataclass(slots=True)
class Project:
    """The parts of a Rasa project that make FAQs, gathered from any number of files."""

    sources: list[str] = field(default_factory=list)
    _intents: dict[str, FaqRecord] = field(default_factory=dict)
    _responses: dict[str, list[Any]] = field(default_factory=dict)
    _rules: dict[str, list[str]] = field(default_factory=dict)
    _notes: list[str] = field(default_factory=list)
    _marks: set[str] = field(default_factory=set)
    _files: int = 0

    def add(self, document: dict[str, Any], name: str, source: str) -> None:
        self._files += 1
        if source not in self.sources:
            self.sources.append(source)
        for number, item in enumerate(as_list(document.get("nlu")), 1):
            if not isinstance(item, dict):
                raise InvalidInput(f"{name}, nlu item {number} has no fields. Give it an intent and examples.")
            if intent := cell_text(item.get("intent")).strip():
                place = f"{name}, intent {intent}"
                ours = as_dict(as_dict(item.get("metadata")).get(_OURS))
                tags = {tag: cell_text(value) for tag, value in as_dict(ours.get("tags")).items()}
                new = FaqRecord("", [], None, cell_text(ours.get("key")) or intent, tags, source=source, place=place)
                new.follow_ups = [cell_text(key) for key in as_list(ours.get("follow_ups"))]
                new.context_only = is_true(cell_text(ours.get("context_only")))
                self._marks.add(cell_text(ours.get("export")))
                self._intents.setdefault(intent, new).wordings.extend(self._examples(item.get("examples"), place))
        for response, variations in as_dict(document.get("responses")).items():
            self._responses[response] = as_list(variations)
        for rule in map(as_dict, as_list(document.get("rules"))):
            first, *rest = [as_dict(step) for step in as_list(rule.get("steps"))] or [{}]
            actions = [cell_text(step.get("action")) for step in rest]
            if first.keys() == {"intent"} and not rule.get("condition") and actions:
                self._rules.setdefault(cell_text(first["intent"]), actions)

    def _examples(self, examples: Any, place: str) -> Iterator[str]:
        if isinstance(examples, str):
            lines = [line.strip() for line in examples.split("\n") if line.strip()]
            examples = [line[1:] for line in lines if line.startswith("-")]
            if skipped := len(lines) - len(examples):
                self._notes.append(f"{place}: {skipped} line(s) skipped, as Rasa does, for not starting with '-'.")
        for example in as_list(examples):
            original = as_dict(as_dict(example).get("metadata")).get(_OURS)
            text = cell_text(example.get("text") if isinstance(example, dict) else example).strip()
            if isinstance(original, str) and _as_example(original) == text:
                yield original
            elif text:
                yield _ENTITY.sub(r"\1", text)

    def faqs(self, ordinary_intents: bool) -> FaqList:
        found = FaqList(notes=self._notes, sources=self.sources, absent={"draft"})
        if self._files == 1:  # beside other files, an export is a part of a Rasa project
            found.export = " ".join(sorted(self._marks - {""})) or None
        left_out = 0
        for intent, faq in self._intents.items():
            if "/" in intent or ordinary_intents or faq.key == OUT_OF_SCOPE:
                faq.answer = self._answer(intent, faq.place, found.notes) if faq.key != OUT_OF_SCOPE else None
                found.faqs.append(faq)
            else:
                left_out += 1
        if left_out:
            hint = "To import them too, use --intents."
            found.notes.append(Hinted(f"{left_out} ordinary intent(s) were left out.", hint))
        elif not self._intents:
            found.notes.append("There are no intents with examples. Give the project's folder, or its nlu files too.")
        for response in self._responses:
            if "/" in response and response.removeprefix("utter_") not in self._intents:
                found.notes.append(f"The response {response} was skipped, because no intent has examples for it.")
        return found

    def _answer(self, intent: str, place: str, notes: list[str]) -> str | None:
        """Join the responses that a rule gives to the intent, or else take the one named after it."""
        names = self._rules.get(intent, [])
        if not names or not all(name in self._responses for name in names):
            names = [f"utter_{intent}"]
        texts, lost = [], []
        for name in names:
            variations = [v if isinstance(v, dict) else {"text": v} for v in self._responses.get(name, [])]
            general = [v for v in variations if v.get("text") and not v.get("condition") and not v.get("channel")]
            chosen = general[0] if general else {}
            texts.append(cell_text(chosen.get("text")))
            lost += [part for part in chosen if part not in ("text", "id", "metadata")]
            if len(variations) > 1:
                lost.append("other variations")
        text = "\n\n".join(filter(None, texts))
        if _SLOT.search(text):
            lost.append("the values of its {slots}")
        if lost:
            notes.append(f"{place}: not carried over: {', '.join(dict.fromkeys(lost))}.")
        if not text:
            notes.append(f"{place}: no response text was found, so replies will carry only its key.")
        return text.replace("{{", "{").replace("}}", "}").strip() or None


def document(faqs: FaqList, notes: list[str]) -> dict[str, Any]:
    served = [faq for faq in faqs.faqs if not faq.draft]
    taken = {faq.key or "" for faq in served}
    nlu, responses = [], {}
    for faq in served:
        intent = faq.key if faq.key and _RETRIEVAL_INTENT.fullmatch(faq.key) else _new_intent(faq, taken)
        ours: dict[str, Any] = {"key": faq.key if faq.key != intent else None, "tags": dict(faq.tags)}
        ours |= {"follow_ups": list(faq.follow_ups), "context_only": faq.context_only, "export": faqs.export}
        nlu.append(_intent(intent, faq.wordings, ours))
        if faq.answer:
            responses[f"utter_{intent}"] = [{"text": faq.answer.replace("{", "{{").replace("}", "}}")}]
    if faqs.counter_examples:
        nlu.append(_intent("out_of_scope", faqs.counter_examples, {"key": OUT_OF_SCOPE, "export": faqs.export}))
    counts = {
        "draft(s) were left out, because Rasa would serve them": len(faqs.faqs) - len(served),
        "FAQ(s) have tags, which Rasa ignores: it will serve them to everyone": sum(bool(f.tags) for f in served),
        "FAQ(s) have or are follow-ups, which Rasa ignores": sum(bool(f.follow_ups or f.context_only) for f in served),
        "FAQ(s) have no answer: give each a response in your domain": len(served) - len(responses),
    }
    notes += [f"{number} {what}." for what, number in counts.items() if number]
    return {"version": "3.1", "nlu": nlu} | ({"responses": responses} if responses else {})


def _new_intent(faq: FaqRecord, taken: set[str]) -> str:
    name = "faq/" + (re.sub(r"[^\w.-]+", "_", faq.key or faq.question[:60]).strip("_") or "unnamed")
    intent = next(free for n in count(1) if (free := name if n == 1 else f"{name}_{n}") not in taken)
    taken.add(intent)
    return intent


def _intent(name: str, wordings: list[str], ours: dict[str, Any]) -> dict[str, Any]:
    ours = {field: value for field, value in ours.items() if value}
    examples = []
    for wording in wordings:
        text = _as_example(wording)
        examples.append({"text": text} if text == wording else {"text": text, "metadata": {_OURS: wording}})
    return {"intent": name, **({"metadata": {_OURS: ours}} if ours else {}), "examples": examples}


def _as_example(wording: str) -> str:
    """Put a wording on one line, with nothing that Rasa would take for entity markup or a button's payload."""
    return re.sub(r"\](?=[(\[{])", "] ", " ".join(wording.split())).lstrip("/ ") or "?"
