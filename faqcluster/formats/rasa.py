"""Rasa training data: retrieval intents and their responses."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import cell_text
from faqcluster.formats.documents import as_dict, as_list, load_yaml
from faqcluster.formats.files import File, extension, open_file
from faqcluster.records import OUT_OF_SCOPE, FaqList, FaqRecord

_SECTIONS = {"nlu", "responses", "rules", "stories", "intents", "pipeline", "policies"}
_NOT_DATA = {"tests", "models", "results", "node_modules", "venv", "site-packages"}
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[[^\[\]]*\])")
_SLOT = re.compile(r"(?<!\{)\{[^\n{}]+\}(?!\})")
_RETRIEVAL_INTENT = re.compile(r"[\w.-]+/[\w.-]+")
_OURS = "faqcluster"
"""Rasa has no escapes for names or examples, so an export keeps the originals in metadata under this name."""


def is_rasa(document: Any) -> bool:
    return isinstance(document, dict) and "faqs" not in document and bool(_SECTIONS & document.keys())


@dataclass(slots=True)
class Project:
    """The parts of a Rasa project that make FAQs, gathered from any number of files."""

    sources: list[str] = field(default_factory=list)
    _intents: dict[str, FaqRecord] = field(default_factory=dict)
    _responses: dict[str, list[Any]] = field(default_factory=dict)
    _rules: dict[str, list[str]] = field(default_factory=dict)
    _notes: list[str] = field(default_factory=list)

    def add_folder(self, folder: Path) -> None:
        source = folder.resolve().name
        self.sources.append(source)
        for path in _yaml_files(folder):
            name = path.relative_to(folder).as_posix()
            with open_file(path) as file:
                # Other tools' YAML, such as a Helm template, need not even be valid.
                if re.search(rf"""^["']?({"|".join(_SECTIONS)})["']? *:""", file.text(), re.MULTILINE):
                    self.add(as_dict(load_yaml(File(path, name))), name, source)

    def add(self, document: dict[str, Any], name: str, source: str) -> None:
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
        found = FaqList(notes=self._notes)
        left_out = 0
        for intent, faq in self._intents.items():
            if "/" in intent or ordinary_intents or faq.key == OUT_OF_SCOPE:
                faq.answer = self._answer(intent, faq.place, found.notes) if faq.key != OUT_OF_SCOPE else None
                found.faqs.append(faq)
            else:
                left_out += 1
        if left_out:
            found.notes.append(f"{left_out} ordinary intent(s) were left out. To import them too, use --intents.")
        elif not self._intents:
            found.notes.append("There are no intents with examples. Give the project's folder, or its nlu files too.")
        for response in self._responses:
            if "/" in response and response.removeprefix("utter_") not in self._intents:
                found.notes.append(f"The response {response} was skipped, because no intent has examples for it.")
        return found

    def _answer(self, intent: str, place: str, notes: list[str]) -> str | None:
        """The responses that a rule gives to the intent, or else the one named after it."""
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


def _yaml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _NOT_DATA and not name.startswith("."))
        paths = [Path(parent, name) for name in sorted(names) if not name.startswith((".", "test_"))]
        yield from (path for path in paths if extension(path) == "yaml")


def document(faqs: FaqList, notes: list[str]) -> dict[str, Any]:
    served = [faq for faq in faqs.faqs if not faq.draft]
    taken = {faq.key or "" for faq in served}
    nlu, responses = [], {}
    for faq in served:
        intent = faq.key if faq.key and _RETRIEVAL_INTENT.fullmatch(faq.key) else _new_intent(faq, taken)
        ours = {"key": faq.key if faq.key != intent else None, "tags": dict(faq.tags)}
        nlu.append(_intent(intent, faq.wordings, {name: value for name, value in ours.items() if value}))
        if faq.answer:
            responses[f"utter_{intent}"] = [{"text": faq.answer.replace("{", "{{").replace("}", "}}")}]
    if faqs.counter_examples:
        nlu.append(_intent("out_of_scope", faqs.counter_examples, {"key": OUT_OF_SCOPE}))
    counts = {
        "draft(s) were left out, because Rasa would serve them": len(faqs.faqs) - len(served),
        "FAQ(s) have tags, which Rasa ignores: it will serve them to everyone": sum(bool(f.tags) for f in served),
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
    examples = []
    for wording in wordings:
        text = _as_example(wording)
        examples.append({"text": text} if text == wording else {"text": text, "metadata": {_OURS: wording}})
    return {"intent": name, **({"metadata": {_OURS: ours}} if ours else {}), "examples": examples}


def _as_example(wording: str) -> str:
    """On one line, and with nothing that Rasa would take for entity markup or for a button's payload."""
    return re.sub(r"\](?=[(\[{])", "] ", " ".join(wording.split())).lstrip("/ ") or "?"
