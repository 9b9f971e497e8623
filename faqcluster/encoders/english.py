"""Telling whether a model that knows only English can read a text."""

import re
from collections.abc import Callable, Sequence
from unicodedata import east_asian_width

from faqcluster.text.normalising import normalise, words
from faqcluster.text.redaction import PLACEHOLDER

_LATIN = re.compile("[a-z\xdf-\u024f\u1e00-\u1eff]")
# Common in English, and not in other languages: so no "is", "of", "do", "to", "in", "was" or "will".
_ENGLISH = frozenset(
    "the and with what how why when where which who you your this that does from have not are it using".split()  # noqa: SIM905
)


def in_latin_script(text: str) -> bool:
    """Whether most of the text's letters, if it has any, are Latin."""
    if text.isascii():
        return True
    text = PLACEHOLDER.sub("", normalise(text))
    others = [letter for letter in _LATIN.sub("", text) if letter.isalpha()]
    # A Chinese, Japanese or Korean character says about as much as three letters.
    weight = sum(3 if east_asian_width(letter) == "W" else 1 for letter in others)
    return not others or len(_LATIN.findall(text)) > weight


def mostly_english(texts: Sequence[str], has_word: Callable[[str], bool]) -> bool:
    """Whether few of the texts are foreign. `has_word` looks a word up in an English vocabulary."""
    sample = texts[:: len(texts) // 2000 + 1]
    return sum(_is_foreign(normalise(text), has_word) for text in sample) <= 0.2 * len(sample)


def _is_foreign(text: str, has_word: Callable[[str], bool]) -> bool:
    if not in_latin_script(text):
        return True
    # Jargon is not in the vocabulary either, but it comes in short phrases, or among English words.
    every = words(text.replace("'", " "))
    if len(every) < (4 if text.isascii() else 2) or not _ENGLISH.isdisjoint(every):
        return False
    known = [has_word(word) for word in every if len(word) > 3 and word.isalpha()]
    return 2 * sum(known) < len(known)
