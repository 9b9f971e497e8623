"""Replacing personal details in a message with placeholders.

Every pattern here does bounded work at each position, so time is linear in the length of the text. The libraries
that check a candidate are imported when there is one: most messages have none.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from faqcluster.errors import InvalidInput
from faqcluster.text.phones import find_phones

PLACEHOLDER = re.compile(r"\[(?:email|phone|card|iban|redacted)\]")

Span = tuple[int, int]

_SUSPECT = re.compile(r"[@＠﹫]|\d(?:\D{0,4}\d){6}")

# Chinese and Japanese put no space around an address, so each half of one is either all in such a script or not at all.
_LETTERS = "a-zA-Z\xc0-\u052f"
_EMAIL = re.compile(
    rf"(?:[{_LETTERS}0-9_][{_LETTERS}0-9_.%+'=-]{{0,63}}+|[^\W{_LETTERS}0-9_]{{1,64}}+)@"
    rf"(?:(?:[{_LETTERS}0-9-]{{1,63}}+\.){{1,8}}[{_LETTERS}]{{2,24}}|(?:[\w-]{{1,63}}+\.){{1,8}}[^\W\d_]{{2,24}})"
)
_IBAN = re.compile(r"(?<![a-z0-9])(?=([a-z]{2}[ -]?\d\d(?:[\s.-]{0,2}[a-z0-9]){11,30}))", re.I | re.A)
_CARD = re.compile(r"(?<![a-z0-9])(?<!\d[-.])(?=([2-6]\d{3}(?:[\s./-]{0,3}\d){10,15}))", re.I | re.A)
# Visa, Mastercard and Mir, Amex, Diners and JCB, then Discover, UnionPay and Maestro. Thirteen digits make a barcode.
_ISSUED = re.compile(r"4\d{15}(\d{3})?|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[05689]\d{12}(\d\d)?|6\d{15,18}")
_INSIDE_USPS_NUMBER = re.compile(r"(?<!\d)9[1-5]\d\d (?:\d{4} ){0,4}$")
_GROUP = re.compile(r"[a-zA-Z0-9]+")


class Redactor:
    """Call it on a message. What `patterns`, the owner's regular expressions, match becomes [redacted]."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = [_compile(pattern) for pattern in patterns]

    def __call__(self, text: str) -> str:
        for _ in range(4):  # Taking one detail out can uncover another that was joined to it.
            before, text = text, self._redact(text)
            if text == before:
                break
        return text

    def _redact(self, text: str) -> str:
        if _SUSPECT.search(text):
            plain, places = _plain(text)
            for name, find in _DETAILS:
                if spans := [(places[start], places[end - 1] + 1) for start, end in find(plain)]:
                    text = _replace(text, spans, name)
                    plain, places = _plain(text)
        for pattern in self._patterns:
            text = _replace(text, _find_outside_placeholders(pattern, text), "redacted")
        return text


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidInput(f"The redaction pattern '{pattern}' is not a valid regular expression: {error}.") from error


def _plain(text: str) -> tuple[str, Sequence[int]]:
    """The text with ASCII digits, dashes and spaces and nothing invisible, and where each character came from."""
    if text.isascii():
        return text, range(len(text))
    plain = {character: _plain_character(character) for character in set(text)}
    return "".join(map(plain.__getitem__, text)), [place for place, character in enumerate(text) if plain[character]]


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if category == "Pd" or character == "\u2212":
        return "-"
    if category == "Cf":
        return ""
    narrow = unicodedata.normalize("NFKC", character)
    return narrow if len(narrow) == 1 else character


def _replace(text: str, spans: Iterable[Span], name: str) -> str:
    """Spans come in order of their start. One that overlaps the last joins it."""
    pieces, done = [], 0
    for start, end in spans:
        if start >= done:
            pieces += [text[done:start], f"[{name}]"]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _find_outside_placeholders(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    edges = [0, *(edge for match in PLACEHOLDER.finditer(text) for edge in match.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        yield from (match.span() for match in pattern.finditer(text, start, end) if match[0])


def _find_emails(text: str) -> Iterator[Span]:
    if "@" in text:
        yield from (match.span() for match in _EMAIL.finditer(text))


def _find_ibans(text: str) -> Iterator[Span]:
    return _find_grouped(text, _IBAN, _is_iban)


def _find_cards(text: str) -> Iterator[Span]:
    for start, end in _find_grouped(text, _CARD, _is_card):
        if not _INSIDE_USPS_NUMBER.search(text, max(0, start - 25), start):
            yield start, end


def _find_grouped(text: str, candidates: re.Pattern[str], is_valid: Callable[[list[str]], bool]) -> Iterator[Span]:
    """Numbers written in groups. Where one ends is known only by checking: words or an expiry date may follow."""
    done = 0
    for candidate in candidates.finditer(text):
        start, limit = candidate.span(1)
        groups = [group for group in _GROUP.finditer(text, start, limit + 1) if group.end() <= limit]
        while start >= done and groups:
            if is_valid([group[0] for group in groups]):
                done = groups[-1].end()
                yield start, done
            groups.pop()


def _is_iban(groups: list[str]) -> bool:
    number = "".join(groups)
    if len(number) < 15 or sum(map(str.isdigit, number)) < 8:
        return False
    from stdnum import iban

    return bool(iban.is_valid(number, check_country=False))


def _is_card(groups: list[str]) -> bool:
    number = "".join(groups)
    if not _ISSUED.fullmatch(number) or any(len(group) < 4 for group in groups[:-1]):
        return False
    from stdnum import luhn

    return bool(luhn.is_valid(number))


_DETAILS = [("email", _find_emails), ("iban", _find_ibans), ("card", _find_cards), ("phone", find_phones)]
