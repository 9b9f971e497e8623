"""Telling English from other languages, and Latin script from other scripts."""

import re
from collections.abc import Sequence
from unicodedata import east_asian_width

from faqcluster.text.normalising import normalise, storable
from faqcluster.text.redaction import PLACEHOLDER

_LATIN = re.compile("[a-z\xdf-\u024f\u1e00-\u1eff]")
_NOT_PROSE = re.compile(r"\S*[\d/@_]\S*", re.ASCII)
"""Addresses, codes and numbers, which belong to no language."""
_SURE = 20
"""The log odds against English that make a text foreign. Short questions get them, and names of products rarely do."""
_MUCH = 0.2
_SAMPLE = 200
_CHARS = 300


def in_latin_script(text: str) -> bool:
    """Return whether most of the text's letters, if it has any, are Latin."""
    if text.isascii():
        return True
    text = PLACEHOLDER.sub("", normalise(text))
    others = [letter for letter in _LATIN.sub("", text) if letter.isalpha()]
    # A Chinese, Japanese or Korean character says about as much as three letters.
    weight = sum(3 if east_asian_width(letter) == "W" else 1 for letter in others)
    return not others or len(_LATIN.findall(text)) > weight


def many_are_foreign(texts: Sequence[str]) -> bool:
    """Return whether more than a fifth of an even sample of the texts is surely not English."""
    sample = texts[:: len(texts) // (_SAMPLE + 1) + 1]
    return sum(_is_foreign(normalise(storable(text[:_CHARS]))) for text in sample) > _MUCH * len(sample)


def _is_foreign(form: str) -> bool:
    from py3langid import rank

    if not in_latin_script(form):
        return True
    scores = dict(rank(_NOT_PROSE.sub(" ", PLACEHOLDER.sub(" ", form))))
    scores.pop("zxx", None)  # Its class for what is no language at all.
    return max(scores.values()) - scores["en"] > _SURE
