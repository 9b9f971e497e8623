"""Finding phone numbers, with no region given, among the order numbers, dates and amounts that look like them."""

import re
from collections.abc import Iterator

_GAP = r"(?: ?[-/] ?|\.| {1,2}|[ -]?\(|\)[ .-]?)"
_RUN = re.compile(rf"(?:\(?\+ ?|\()?\d++(?:{_GAP}\d++)*+")
_PLACE_TO_END = re.compile(r"\d(?=[ /]|$)")
_PLACE_TO_START = re.compile(r"[\d(]")
_DIGITS = re.compile(r"\d+")
_LONGEST = 32
"""Characters in a phone number, with its gaps."""

_PHONE_WORDS = (
    r"(?:tele|cell)?phone|tel|mob(?:ile?)?|cell|landline|fax|whats ?app|sms|call(?:ing|back)?|dial|(?:text|ring|reach"
    r"|contact) (?:me|us)|(?:my|our|contact|new|old) number|tel[eé]fono?|téléphone|portable|handy|m[oó]vil|cel+ular"
    r"e?|telefoon|(?:telefon|handy|ruf|telefoon|meine )nummer|телефон"
)
_REFERENCE_WORDS = (
    r"orders?|invoice|tracking|parcel|package|shipment|ticket|case|ref|reference|booking|confirmation|transaction"
    r"|receipt|serial|sku|isbn|item|part|product|model|code|error|id|policy|bestell\w*|rechnung\w*|commande"
    r"|pedido|ordine"
)
_FILLERS = r"number|num|no|nr|nummer|is|was|it's|ist|est|es|me|us|back|on|at|to|from|under|file|changed|now|please"


def _label(words: str, unspaced: str) -> re.Pattern[str]:
    """Matches where a text ends by saying what comes next, as in "order no. " or "call me on "."""
    return re.compile(rf"(?:(?<![\[\w])(?:{words})(?:[ .]+(?:{_FILLERS})){{0,4}}|{unspaced})[\s.:#=-]*$", re.I)


_PHONE_LABEL = _label(_PHONE_WORDS, "(?:电话|電話|手机|携帯)(?:号码?|番号)?[是は]?")
_REFERENCE_LABEL = _label(_REFERENCE_WORDS, "(?:订单|单|注文)(?:号码?|番号)?[是は]?")
_ANY_REFERENCE = re.compile(rf"\b(?:{_REFERENCE_WORDS}|account)\b", re.I)
_ANY_PHONE = re.compile(rf"(?<![\[\w])(?:{_PHONE_WORDS})\b", re.I)
_CODE_BEFORE = re.compile(r"(?:[a-zA-Z0-9][-/]?|[_#$€£¥₹]|\d[,:])$")
_CODE_AFTER = re.compile(r"(?!x\d|ext)-?[a-zA-Z_]|:\d| ?[€£%]|,\d\d?(?!\d)")
_OTHER_FIGURE = re.compile(
    r"(?:(?:19|20)\d\d([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2(?:19|20)?\d\d)(?![-./]?\d)"  # a date
    r"|\+?\d+\.\d\d?$|\d{1,3}(?:\.\d{3})+$"  # an amount
    r"|\d{5}-\d{4}$"  # a ZIP code
)
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|[2-9]\d\d[ .-]\d{3}[ .-])\d{4}")
_REGIONS_WITH_ZERO = ("DE", "GB", "FR", "IN", "AU", "JP", "NL", "IT", "TR")
_REGIONS_WITHOUT_ZERO = ("US", "IN", "CN", "BR", "RU", "ES", "IT")


def find_phones(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends, in a text whose digits, dashes and spaces are ASCII."""
    about_orders = bool(_ANY_REFERENCE.search(text)) and not _ANY_PHONE.search(text)
    for run in _RUN.finditer(text):
        start, limit = run.span()
        if limit - start < 7:
            continue
        before = max(0, start - 50), start
        labelled = bool(_PHONE_LABEL.search(text, *before))
        if (
            "+" not in run[0]
            and not labelled
            and (_REFERENCE_LABEL.search(text, *before) or _CODE_BEFORE.search(text, *before))
        ):
            continue
        while end := _end_of_phone(text, start, limit, labelled, about_orders):
            yield start, end
            following = _PLACE_TO_START.search(text, end, limit)
            start, labelled = following.start() if following else limit, False


def _end_of_phone(text: str, start: int, limit: int, labelled: bool, about_orders: bool) -> int | None:
    """Where the phone number at `start` ends. Other figures may follow it in the same run, up to `limit`."""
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
            return end
    for end, number in numbers.items():
        if (labelled or "+" in number) and _could_be_phone(number):
            return end
    whole = numbers.get(limit)
    # Bare digits could be anything, so a message about orders and not phones keeps them.
    if whole and not (whole.isdigit() and about_orders and whole[0] != "0") and _is_loosely_written(whole):
        return limit
    return None


def _is_well_formed(number: str) -> bool:
    """Valid with its country code, or grouped just as its country does."""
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


def _is_loosely_written(number: str) -> bool:
    """A mobile number with no gaps, or a number with its leading zero in any groups."""
    if number.isdigit():
        if number.startswith("00"):
            return len(number) > 12 and bool(_parse(f"+{number[2:]}", None))
        return len(number) >= 10 and any(mobile for _, mobile in _national_readings(number))
    return number.lstrip("(").startswith("0") and any(_national_readings(number))


def _national_readings(number: str) -> Iterator[tuple[str, bool]]:
    digits = "".join(_DIGITS.findall(number))
    if 9 <= len(digits) <= 12 and not digits.startswith("00"):
        regions = _REGIONS_WITH_ZERO if digits.startswith("0") else _REGIONS_WITHOUT_ZERO
        yield from filter(None, (_parse(digits, region) for region in regions))


def _parse(number: str, region: str | None) -> tuple[str, bool] | None:
    """If the number is valid there: how it is usually written, and whether it may be a mobile's."""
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
