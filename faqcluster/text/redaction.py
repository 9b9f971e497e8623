"""Replacing personal details in a message with placeholders.

Every pattern here does bounded work at each position, so time is linear in the length of the text. The libraries
that check a candidate are imported when there is one: most messages have none.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from faqcluster.errors import InvalidInput
from faqcluster.text.passwords import ANNOUNCEMENT, find_secrets
from faqcluster.text.phones import find_phones

PLACEHOLDER = re.compile(r"\[(?:email|phone|card|iban|digits|secret|redacted)\]")

Found = tuple[int, int, str]
"""Where a detail starts and ends, and the name of its placeholder."""

_SUSPECT = re.compile(r"[@＠﹫%]|\d(?:\D{0,4}\d){6}|[(\[](?:at|AT)[)\]]|\[card")
_URL_ESCAPE = re.compile(r"%(?:25)?(40|2[068-9BDEF]|3D|5F)", re.I)
"""The signs that a URL escapes in an address, a phone number or a query."""
_AT = re.compile(r"@| ?[(\[](?:at|AT)[)\]] ?")

# Chinese and Japanese put no space around an address, so each half of one is either all in such a script or not at all.
_LETTERS = "a-zA-Z\xc0-\u052f"
_EMAIL = re.compile(
    rf"(?:[{_LETTERS}0-9_][{_LETTERS}0-9_.%+'=-]{{0,63}}+|[^\W{_LETTERS}0-9_]{{1,64}}+)(?:{_AT.pattern})"
    rf"(?:(?:[{_LETTERS}0-9-]{{1,63}}+\.){{1,8}}[{_LETTERS}]{{2,24}}|(?:[\w-]{{1,63}}+\.){{1,8}}[^\W\d_]{{2,24}})"
)
_IBAN = re.compile(r"(?=([a-z]{2}[ -]?\d\d(?:[\s.-]{0,2}[a-z0-9]){11,30}))", re.I | re.A)
_CARD = re.compile(r"(?<!\d)(?=([2-6]\d{3}(?:[\s./_-]{0,3}\d){10,15}))", re.A)
# Visa, Mastercard and Mir, Amex, Diners and JCB, then Discover, UnionPay and Maestro. Thirteen digits make a barcode.
_ISSUED = re.compile(r"4\d{15}(\d{3})?|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[05689]\d{12}(\d\d)?|6\d{15,18}")
_INSIDE_USPS_NUMBER = re.compile(r"(?<!\d)9[1-5]\d\d (?:\d{4} ){0,4}$")
_SOCIAL_SECURITY = re.compile(r"(?<![\d+])(?<!\w-)\d{3}([ -])\d\d\1\d{4}(?!-?\d)")
_DIGITS = re.compile(r"[0-9]+")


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
        if _SUSPECT.search(text) or ANNOUNCEMENT.search(text):
            plain, places = _plain(text)
            for find in _FINDERS:
                if found := [(places[start], places[end], name) for start, end, name in find(plain)]:
                    text = _replace(text, found)
                    plain, places = _plain(text)
        for pattern in self._patterns:
            text = _replace(text, _find_outside_placeholders(pattern, text))
        return text


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidInput(f"The redaction pattern '{pattern}' is not a valid regular expression: {error}.") from error


def _plain(text: str) -> tuple[str, Sequence[int]]:
    """Return the text with ASCII digits, dashes and spaces, and without URL escapes or invisible characters.

    The second value gives the place in `text` of each of its characters, and of its end.
    """
    if text.isascii() and "%" not in text:
        return text, range(len(text) + 1)
    plain_of = {character: _plain_character(character) for character in set(text)}
    plain = [plain_of[character] for character in text]
    for escape in _URL_ESCAPE.finditer(text):
        plain[escape.start() : escape.end()] = [chr(int(escape[1], 16)), *[""] * (len(escape[0]) - 1)]
    return "".join(plain), [*(place for place, character in enumerate(plain) if character), len(text)]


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


def _replace(text: str, found: Iterable[Found]) -> str:
    """Details come in order of their start. One that overlaps the last joins it."""
    pieces, done = [], 0
    for start, end, name in found:
        if start >= done:
            pieces += [text[done:start], f"[{name}]"]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _find_outside_placeholders(pattern: re.Pattern[str], text: str) -> Iterator[Found]:
    edges = [0, *(edge for match in PLACEHOLDER.finditer(text) for edge in match.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        yield from ((*match.span(), "redacted") for match in pattern.finditer(text, start, end) if match[0])


def _find_emails(text: str) -> Iterator[Found]:
    if _AT.search(text):
        yield from ((*match.span(), "email") for match in _EMAIL.finditer(text))


def _find_ibans(text: str) -> Iterator[Found]:
    """Words may follow without a space, so the country's length says where an IBAN ends."""
    for candidate in _IBAN.finditer(text):
        places = [place for place in range(*candidate.span(1)) if text[place].isalnum()]
        if sum(map(str.isdigit, candidate[1])) < 8:
            continue
        from stdnum import iban

        length = _iban_length(candidate[1][:2].upper())
        number = "".join(text[place] for place in places[:length])
        if len(number) == length > 0 and iban.is_valid(number, check_country=False):
            yield places[0], places[length - 1] + 1, "iban"


@cache
def _iban_length(country: str) -> int:
    """Return 0 for a country without IBANs. The registry writes an account's form like "8!n10!n"."""
    from stdnum import numdb

    form = numdb.get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, _DIGITS.findall(form))) if form else 0


def _find_cards(text: str) -> Iterator[Found]:
    """Find card numbers. Only a check tells where one ends, since an expiry date may follow."""
    done = 0
    for candidate in _CARD.finditer(text):
        start, limit = candidate.span(1)
        if start < done or _INSIDE_USPS_NUMBER.search(text, max(0, start - 25), start):
            continue
        groups = [group for group in _DIGITS.finditer(text, start, limit + 1) if group.end() <= limit]
        while groups and not _is_card([group[0] for group in groups]):
            groups.pop()
        if groups:
            done = groups[-1].end()
            yield start, done, "card"


def _is_card(groups: list[str]) -> bool:
    number = "".join(groups)
    if not _ISSUED.fullmatch(number) or any(not 4 <= len(group) <= 6 and len(group) != 8 for group in groups[:-1]):
        return False
    from stdnum import luhn

    return bool(luhn.is_valid(number))


def _find_social_security_numbers(text: str) -> Iterator[Found]:
    """Without a word that announces it, a number in that shape could be anything."""
    yield from ((*match.span(), "digits") for match in _SOCIAL_SECURITY.finditer(text))


_FINDERS = [_find_emails, _find_ibans, _find_cards, find_secrets, _find_social_security_numbers, find_phones]
