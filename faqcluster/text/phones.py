"""Finding phone numbers, with no region given, among the order numbers, dates and amounts that look like them."""

import re
from collections.abc import Iterator
from typing import Literal

Context = Literal["phone", "reference", "doubtful", "code", "after a code", "plain"]
"""What stands before a number: a word for a phone, a clear or a doubtful word for a reference, or a code."""

_GAP = r"(?: ?[-/] ?|\.| {1,2}|[ -]?\(|\)[ .-]?)"
_RUN = re.compile(rf"(?:\(?\+ ?|\()?\d++(?:{_GAP}\d++)*+")
_PLACE_TO_END = re.compile(r"\d(?=[ /]|$)")
_PLACE_TO_START = re.compile(r"(?<=[ /])\d|\(")
_DIGITS = re.compile(r"\d+")
_LONGEST = 32
"""Characters in a phone number, with its gaps."""
_MOST_CHECKS = 100
"""Checking a number is slow, so a message's further numbers are hidden unchecked."""

_PHONE_WORDS = (
    r"(?:tele|cell)?phone|tel|mob(?:ile?)?|cell|landline|fax|whats ?app|sms|call(?:ing|back)?|dial|(?:text|ring|reach"
    r"|contact) (?:me|us)|(?:my|our|contact|new|old) number|tel[eé]fono?|téléphone|portable|handy|m[oó]vil|cel+ular"
    r"e?|telefoon|(?:telefon|handy|ruf|telefoon|meine )nummer|телефон"
)
_REFERENCE_WORDS = (
    r"orders?|invoice|tracking|parcel|package|shipment|ticket|ref|reference|booking|confirmation|transaction|receipt"
    r"|serial|sku|isbn|item|product|model|error|bestell\w*|rechnung\w*|commande|pedido|ordine"
)
_VAGUE_WORDS = r"case|part|code|id|policy|account"
_FILLERS = r"number|num|no|nr|nummer|is|was|it's|ist|est|es|me|us|back|on|at|to|from|under|file|changed|now|please"


def _label(words: str, unspaced: str) -> re.Pattern[str]:
    """Match where a text ends by saying what comes next, as in "order no. " or "call me on "."""
    return re.compile(rf"(?:(?<![\[\w])(?:{words})(?:[ .]+(?:{_FILLERS})){{0,4}}|{unspaced})[\s.:#=-]*$", re.I)


_PHONE_LABEL = _label(_PHONE_WORDS, "(?:电话|電話|手机|携帯)(?:号码?|番号)?[是は]?")
_REFERENCE_LABEL = _label(f"(?P<reference>{_REFERENCE_WORDS})|{_VAGUE_WORDS}", "(?:订单|单|注文)(?:号码?|番号)?[是は]?")
_MEASURE_LABEL = re.compile(r"\b(?:sizes?|dimensions|measurements|measures|widths|lengths)(?: is| are)?:? $", re.I)
_SAYS_NUMBER = re.compile(r"\w (?:number|num|no|nr|id)\b|nummer|sku|isbn|[单注]", re.I)
_BARE_FIGURE = re.compile(r"(?<!\. )[1-9]\d{4,}+(?![.-]\d| \d{5}\b)")
_ANY_PHONE = re.compile(rf"(?<![\[\w])(?:{_PHONE_WORDS})\b", re.I)
_CODE_BEFORE = re.compile(r"(?:[a-zA-Z0-9][-/]?|[_#$€£¥₹]|\d[,:])$")
_UNIT = r"[€£%]|(?:[mck]m|kg|ml|px|rpm|inch|mah)\b"
_CODE_AFTER = re.compile(rf"(?!x\d|ext)-?[a-zA-Z_]|:\d| ?(?:{_UNIT})|,\d\d?(?!\d)")
_OTHER_FIGURE = re.compile(
    r"(?:(?:19|20)\d\d([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2(?:19|20)?\d\d)(?![-./]?\d)"  # a date
    r"|\+?\d+\.\d\d?$|\d{1,3}(?:\.\d{3})+$"  # an amount
    r"|\d{5}-\d{4}$"  # a ZIP code
)
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|[2-9]\d\d[ .-]\d{3}[ .-])\d{4}")
_REGIONS_WITH_ZERO = ("DE", "GB", "FR", "IN", "AU", "JP", "NL", "IT", "TR")
_REGIONS_WITHOUT_ZERO = ("US", "IN", "CN", "BR", "RU", "ES", "IT")


def find_phones(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each one's start, end and placeholder, in a text whose digits, dashes and spaces are ASCII.

    The placeholder is "phone", or "digits" for a number that could be a phone's or a reference.
    """
    checks = 0
    for run in _RUN.finditer(text):
        start, limit = run.span()
        context = _context(text, start, limit) if limit - start >= 7 else "plain"
        while limit - start >= 7:
            if (checks := checks + 1) > _MOST_CHECKS:
                yield start, limit, "digits"
                break
            if found := _phone_at(text, start, limit, context):
                yield start, *found
            # A phone number can follow another figure in the same run, as in "NY 10001 212-555-0143".
            following = _PLACE_TO_START.search(text, found[0] if found else start + 1, limit)
            start = following.start() if following else limit
            context = "after a code" if context in ("code", "after a code") else "plain"


def _context(text: str, start: int, limit: int) -> Context:
    before = max(0, start - 50), start
    if _PHONE_LABEL.search(text, *before) or "+" in text[start:limit]:
        return "phone"
    if _CODE_BEFORE.search(text, *before):
        return "code"
    if _MEASURE_LABEL.search(text, *before):
        return "reference"
    if label := _REFERENCE_LABEL.search(text, *before):
        # "order 4155552671" is plain enough. "my order: 020 7946 0958" and "in case 4155552671" are not.
        is_clear = _SAYS_NUMBER.search(label[0]) or (label["reference"] and _BARE_FIGURE.match(text, start))
        return "reference" if is_clear else "doubtful"
    return "plain"


def _phone_at(text: str, start: int, limit: int, context: Context) -> tuple[int, str] | None:
    """Return the end and the placeholder of a phone number at `start`. Other figures may follow it, up to `limit`."""
    if context in ("reference", "code"):
        return None
    places = [place.end() for place in _PLACE_TO_END.finditer(text, start, min(limit, start + _LONGEST + 2))]
    numbers = {
        end: text[start:end]
        for end in reversed(places)
        if end - start <= _LONGEST
        and 7 <= sum(map(str.isdigit, text[start:end])) <= 17
        and not _OTHER_FIGURE.match(text[start:end])
        and ("+" in text[start:end] or not _CODE_AFTER.match(text, end))
    }
    for end, number in numbers.items():
        if _is_well_formed(number):
            return end, "digits" if context == "doubtful" else "phone"
    for end, number in numbers.items():
        if context == "phone" and _could_be_phone(number):
            return end, "phone"
    for end, number in numbers.items():
        if number.isdigit() and _is_bare_phone(number):
            return end, "phone" if _ANY_PHONE.search(text, max(0, start - 200), end + 200) else "digits"
        if end == limit and context != "after a code" and _is_loosely_grouped(number):
            return end, "digits" if context == "doubtful" else "phone"
    return None


def _is_well_formed(number: str) -> bool:
    """Return whether a number is valid with its country code, or grouped just as its country does."""
    groups = _DIGITS.findall(number)
    if "+" in number or (number.startswith("00") and len(groups) > 1):
        return bool(_parse("+" + number.lstrip("(+ 0"), None))
    if _NORTH_AMERICAN.fullmatch(number):
        return True
    if len(groups) == 1:
        return False
    wanted = " ".join(groups).lstrip("0")
    return any(" ".join(_DIGITS.findall(usual)).lstrip("0") == wanted for usual, _ in _national_readings(number))


def _could_be_phone(number: str) -> bool:
    digits = "".join(_DIGITS.findall(number))
    return (9 if "+" in number else 7) <= len(digits) <= 15 and len(digits) > len(number) / 2


def _is_bare_phone(digits: str) -> bool:
    """Return whether digits with no gaps are a mobile's number, or any phone's with its leading zero."""
    if len(digits) > 10 and (international := _parse("+" + digits.removeprefix("00"), None)):
        _, mobile = international
        if mobile or digits.startswith("00"):
            return True
    return len(digits) >= 10 and any(mobile or digits[0] == "0" for _, mobile in _national_readings(digits))


def _is_loosely_grouped(number: str) -> bool:
    """Return whether a number is valid with its leading zero, in any groups."""
    return not number.isdigit() and number.lstrip("(").startswith("0") and any(_national_readings(number))


def _national_readings(number: str) -> Iterator[tuple[str, bool]]:
    digits = "".join(_DIGITS.findall(number))
    if 9 <= len(digits) <= 12 and not digits.startswith("00"):
        regions = _REGIONS_WITH_ZERO if digits.startswith("0") else _REGIONS_WITHOUT_ZERO
        yield from filter(None, (_parse(digits, region) for region in regions))


def _parse(number: str, region: str | None) -> tuple[str, bool] | None:
    """For a number that is valid there, return how it is usually written, and whether it may be a mobile's."""
    import phonenumbers
    from phonenumbers import PhoneNumberFormat, PhoneNumberType

    try:
        parsed = phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return None
    kind = phonenumbers.number_type(parsed)
    if kind == PhoneNumberType.UNKNOWN:
        return None
    mobile = kind in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)
    return phonenumbers.format_number(parsed, PhoneNumberFormat.NATIONAL), mobile
