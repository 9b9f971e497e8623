"""Rewording the bot's own phrases, and listing the phrases that always hand a message over."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.records import Tags
from faqcluster.store import faqs, state
from faqcluster.text.normalising import bare_form, normalise, storable
from faqcluster.workflows.serving.intake import checked_tags, comparable
from faqcluster.workflows.serving.phrasebook import DEFAULTS, SMALL_TALK, Phrasebook, Rewording
from faqcluster.workflows.workspace import Workspace


@dataclass(slots=True)
class Phrase:
    name: str
    meaning: str
    text: str
    """Empty where that kind of small talk is turned off."""
    tags: dict[str, str]
    """It is said to messages that have each of these."""
    reworded: bool


PhraseList = list[Phrase]
Texts = list[str]


class Phrases:
    """`bot.phrases`. A change reaches every running process within two seconds."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list(self) -> PhraseList:
        """Each phrase as everyone gets it, followed by its rewordings for messages with tags."""
        book, found = self._read(), []
        for name, default in DEFAULTS.items():
            own = [each for each in book.rewordings if each.name == name]
            found.append(Phrase(name, default.meaning, book.say(name, {}), {}, any(not each.tags for each in own)))
            found += [Phrase(name, default.meaning, each.text, each.tags, True) for each in own if each.tags]
        return found

    def set(self, name: str, text: str, *, tags: Tags | None = None) -> None:
        """Reword a phrase, for everyone or for messages with these tags. An empty text turns small talk off."""
        text = storable(text).strip()
        if not text and name in DEFAULTS.keys() - SMALL_TALK:
            raise InvalidInput(f"The phrase '{name}' needs a text. Only small talk can be turned off.")
        if len(text) > limits.PHRASE_CHARS:
            raise TooLarge(f"A phrase may have {limits.PHRASE_CHARS:,} characters, and this has {len(text):,}.")
        self._reword(name, text, tags)

    def reset(self, name: str, *, tags: Tags | None = None) -> None:
        """Take back the rewording with exactly these tags."""
        self._reword(name, None, tags)

    def hand_over_phrases(self) -> Texts:
        """A message with one of these is handed over, whatever else it asks."""
        return self._read().triggers

    def edit_hand_over_phrases(self, *, add: Iterable[str] | str = (), remove: Iterable[str] | str = ()) -> Texts:
        """Letter case and punctuation do not count. Returns the list as it is now."""
        added, removed = _by_form(add), _by_form(remove)

        def change(book: Phrasebook) -> Phrasebook:
            triggers = _by_form(book.triggers) | added
            return replace(book, triggers=[text for form, text in triggers.items() if form not in removed])

        return self._change(change).triggers

    def _reword(self, name: str, text: str | None, tags: Tags | None) -> None:
        if name not in DEFAULTS:
            raise InvalidInput(f"There is no phrase '{storable(name)}'. The phrases are: {', '.join(DEFAULTS)}.")
        scope = comparable(checked_tags(tags))

        def change(book: Phrasebook) -> Phrasebook:
            others = [each for each in book.rewordings if (each.name, each.tags) != (name, scope)]
            return replace(book, rewordings=others if text is None else [*others, Rewording(name, text, scope)])

        self._change(change)

    def _read(self) -> Phrasebook:
        with self._workspace.db.reading() as connection:
            return Phrasebook.from_state(state.read(connection))

    def _change(self, change: Callable[[Phrasebook], Phrasebook]) -> Phrasebook:
        with self._workspace.db.writing() as connection:
            book = change(Phrasebook.from_state(state.read(connection)))
            if max(len(book.rewordings), len(book.triggers)) > limits.PHRASES:
                raise TooLarge(f"There may be {limits.PHRASES:,} rewordings, and as many phrases that hand over.")
            state.write(connection, phrases=list(map(asdict, book.rewordings)), hand_over_phrases=book.triggers)
            faqs.announce(connection, [])
        self._workspace.catalog_changed(wordings=False)
        return book


def _by_form(phrases: Iterable[str] | str) -> dict[str, str]:
    texts = [" ".join(storable(text).split()) for text in ([phrases] if isinstance(phrases, str) else phrases)]
    if any(len(text) > limits.NAME_CHARS for text in texts):
        raise TooLarge(f"A phrase that hands over may have {limits.NAME_CHARS} characters. Give its key words alone.")
    if not all(map(normalise, texts)):
        raise InvalidInput("A phrase that hands over cannot be blank.")
    return {bare_form(text): text for text in texts}
