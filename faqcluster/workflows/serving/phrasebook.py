"""The bot's own phrases, as the owner has reworded them, and the phrases that always hand over."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from faqcluster.records import Tags
from faqcluster.text.normalising import bare, bare_form, has_unspaced_script


class Default(NamedTuple):
    meaning: str
    text: str
    variant_of: str | None = None
    """Where only that phrase is reworded, its text stands in for this one, so that no English is left over."""


SMALL_TALK = {
    "greeting": Default("A greeting", "Hello! What can I help you with?"),
    "thanks": Default("Thanks", "You're welcome!"),
    "goodbye": Default("A goodbye", "Goodbye!"),
    "ok": Default("An acknowledgement", "All right. Just ask if you need anything else."),
    "help": Default("A call for help", "Ask me a question in your own words, and I'll look for the answer."),
    "bot": Default("Whether it is a bot", "I'm a bot. Ask me a question, or ask for a person at any time."),
}
DEFAULTS = {
    "clarify": Default("Asking back", "Did you mean one of these?"),
    "clarify_one": Default("Asking back with one choice", "Did you mean this?", "clarify"),
    "none_of_these": Default("The last choice when asking back", "None of these"),
    "handoff": Default("The hand-over", "Sorry, I can't answer that. Let me pass you to a person."),
    "person": Default("The hand-over on request", "Of course. Let me pass you to a person.", "handoff"),
    **SMALL_TALK,
}


@dataclass(frozen=True)
class Rewording:
    name: str
    text: str
    """An empty text turns that kind of small talk off."""
    tags: dict[str, str]


@dataclass(frozen=True)
class Phrasebook:
    rewordings: list[Rewording] = field(default_factory=list)
    triggers: list[str] = field(default_factory=list)
    """A message that has one of these phrases is handed over, whatever else it asks."""

    @classmethod
    def from_state(cls, facts: Mapping[str, Any]) -> "Phrasebook":
        return cls([Rewording(**each) for each in facts.get("phrases", [])], facts.get("hand_over_phrases", []))

    def say(self, name: str, tags: Tags) -> str:
        """The text for a message with these tags. Of the rewordings that fit, the one with most tags is used."""
        default = DEFAULTS[name]
        fitting = [
            each
            for each in self.rewordings
            if each.name in (name, default.variant_of) and each.tags.items() <= tags.items()
        ]
        return max(fitting, key=lambda each: (len(each.tags), each.name == name), default=default).text

    def hands_over(self, form: str) -> bool:
        return bool(self.triggers and self._trigger_pattern.search(bare(form)))

    @cached_property
    def _trigger_pattern(self) -> re.Pattern[str]:
        """Whole words and their plurals, so "sue" is not found in "suede". Scripts without spaces match anywhere."""
        phrases = [bare_form(phrase) for phrase in self.triggers]
        spaced = "|".join(re.escape(phrase) for phrase in phrases)
        unspaced = [re.escape(phrase) for phrase in phrases if has_unspaced_script(phrase)]
        return re.compile("|".join([rf"(?<!\w)(?:{spaced})(?:e?s)?(?!\w)", *unspaced]))
