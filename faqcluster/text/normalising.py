"""Making text safe to store, and comparable."""

import re
import string
import unicodedata
from functools import lru_cache

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")
_NEUTRAL_PLACEHOLDER = re.compile(r"\[(?:digits|secret)\]")
"""What redaction leaves where it does not know, or need not say, what a value was. Matching ignores these."""
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana, Han
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w leaves out
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:'{_LETTER}+)*)")
_ASCII_WORD = re.compile(r"[a-zA-Z0-9]+(?:'[a-zA-Z0-9]+)*")
_SEPARATORS = "".join(set(string.punctuation) - set("#$%&+=@'")) + "¡¿«»“”„…–—、。「」،؟।\x00"
_EMOJI_MODIFIERS = "\ufe0e\ufe0f" + "".join(map(chr, range(0x1F3FB, 0x1F400)))  # variation selectors and skin tones
_PLAIN: dict[int, int | None] = {code: code for code in range(128)}  # Characters that it lacks are slow.
_PLAIN |= str.maketrans(_SEPARATORS, " " * len(_SEPARATORS), "'" + _EMOJI_MODIFIERS)
_EMOTICON = re.compile(r"(?<!\S)(</?3+|[:;]'?-?(?:[()]+|[dpo3/|*]))(?=[.,!?]*(?!\S))")


def storable(text: str) -> str:
    """Replace what databases refuse: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Replace the control characters that could steer a terminal. Tabs and line feeds stay."""
    return _CONTROL.sub(" ", text)


def normalise(text: str) -> str:
    """Return the form that is encoded and matched. Texts with the same form are one distinct text."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).replace("’", "'").replace("\ufffd", " ")
    text = text.lower()
    return " ".join((_NEUTRAL_PLACEHOLDER.sub(" ", text) if "[" in text else text).split())


@lru_cache(maxsize=16)  # Several steps of a reply ask for the same text.
def bare(form: str) -> str:
    """A normalised text without its punctuation, and with each emoji in its plain variant.

    Signs that carry meaning stay, as in "c++" and "<3". Stored ids come from `normalise`, so this form may change.
    """
    parts = _EMOTICON.split(form)
    parts[::2] = [part.translate(_PLAIN) for part in parts[::2]]
    return " ".join(" ".join(parts).split()) or form


def bare_form(text: str) -> str:
    """Return the form in which two raw texts are equal if they differ only in letter case and punctuation."""
    return bare(normalise(text))


def has_unspaced_script(text: str) -> bool:
    return bool(re.search(f"[{_UNSPACED}]", text))


def words(text: str) -> list[str]:
    """Split a text into words. In scripts without spaces, each pair of adjacent characters stands for one."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    found: list[str] = []
    for run, word in _WORD.findall(text):
        found += [word] if word else [run[i : i + 2] for i in range(max(1, len(run) - 1))]
    return found
