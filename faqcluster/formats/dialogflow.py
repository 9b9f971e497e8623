"""The folder of a Dialogflow ES agent, which keeps each intent's responses and its phrases in separate files."""

import re
from collections.abc import Sequence
from typing import Any

from faqcluster.formats.cells import cell_text
from faqcluster.formats.documents import as_dict, as_list, load_json
from faqcluster.formats.files import File

_PHRASES = re.compile(r"(.*)_usersays_([\w-]+)\.json")


def is_agent(files: Sequence[File]) -> bool:
    return any(_PHRASES.fullmatch(file.name) for file in files)


def document(files: Sequence[File], name: str, notes: list[str]) -> dict[str, Any]:
    """Return the intents in the agent's own language as plain records, and its negative examples."""
    by_name = {file.name: file for file in files}
    phrases = [found for file in files if (found := _PHRASES.fullmatch(file.name)) and f"{found[1]}.json" in by_name]
    agent = next((as_dict(load_json(file)) for file in files if file.path.name == "agent.json"), {})
    languages = sorted({found[2].lower() for found in phrases})
    language = cell_text(agent.get("language")).lower() or "".join(languages[:1])
    if others := [other for other in languages if other != language]:
        notes.append(f"{name}: only the language '{language}' was read, and not {', '.join(others)}.")

    records, counter_examples = [], []
    for found in (found for found in phrases if found[2].lower() == language):
        intent = as_dict(load_json(by_name[f"{found[1]}.json"]))
        wordings = [
            "".join(cell_text(as_dict(part).get("text")) for part in as_list(as_dict(phrase).get("data")))
            for phrase in as_list(load_json(by_name[found[0]]))
        ]
        if intent.get("fallbackIntent"):
            counter_examples += wordings
            continue
        key = cell_text(intent.get("name")) or found[1].rpartition("/")[2]
        answer = _answer(intent, language, f"{name}, intent {key}", notes)
        switches = {"disabled": intent.get("priority") == -1, "context_filter": intent.get("contexts")}
        records.append({"key": key, "questions": wordings, "answer": answer, **switches})
    return {"faqs": records, "counter_examples": counter_examples}


def _answer(intent: dict[str, Any], language: str, place: str, notes: list[str]) -> str:
    """Join an intent's text messages, with the first variant of each."""
    responses = [as_dict(response) for response in as_list(intent.get("responses"))]
    messages = [as_dict(message) for response in responses for message in as_list(response.get("messages"))]
    messages = [message for message in messages if cell_text(message.get("lang") or language).lower() == language]
    variants = [as_list(message.get("speech")) for message in messages if not message.get("platform")]
    answer = "\n\n".join(cell_text(texts[0]) for texts in variants if texts)
    lost = {
        "its other answers": any(len(texts) > 1 for texts in variants),
        "cards and buttons": any(cell_text(message.get("type")) not in ("0", "message", "") for message in messages),
        "its webhook": intent.get("webhookUsed"),
        "the values of its $parameters": re.search(r"\$[A-Za-z]", answer),
    }
    if any(lost.values()):
        notes.append(f"{place}: not carried over: {', '.join(what for what in lost if lost[what])}.")
    if not answer:
        notes.append(f"{place}: no response text was found, so replies will carry only its key.")
    return answer
