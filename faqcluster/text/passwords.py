"""Finding passwords, PINs, security codes and social security numbers, by the words that announce them."""

import re
from collections.abc import Iterator

_PASSWORD_WORDS = (
    r"pass ?(?:word|phrase|code)|pas+w(?:or|ro)?d|pwd?|passwort|kennwort"
    r"|mot de passe|contraseña|wachtwoord|senha|пароль|pass(?= ?[:=])"
)
_CODE_WORDS = (
    r"m?pin|puk|cv[vcn]2?|cv2|ccv|csc|otp|2fa|pass ?code|prüfziffer|geheimzahl"
    r"|(?:security|sec|verification|authentication|auth|access|one[- ]time|sms|log-?in|sign[- ]in)"
    r" (?:code|number|digits)|(?:digits|numbers?|code) on the back|(?:[346]|three|four|six)[- ]digit code"
)
_IDENTITY_WORDS = (
    r"ssn|ss#|social(?: security| insurance)?|national insurance|ni (?:number|no)|nino|itin|tax ?(?:payer )?id"
)
ANNOUNCEMENT = re.compile(rf"(?<![^\W\d_])(?:{_PASSWORD_WORDS}|{_CODE_WORDS}|{_IDENTITY_WORDS})(?![^\W\d_])", re.I)

_LINK = r"(?:is|was|be|its|it's|it is|are|ist|lautet|est|es|é|to|as|from)"
_OF_WHAT = r"(?: (?:for|on|of|in|i|that|which|you)(?: (?!error|order|limit|and\b|but\b)[\w'-]{1,20}){1,5}?)"
_ADVERBS = r"(?: (?:now|still|just|set|reset|changed|should|must|has been|new|please|again))"
_LEAD_IN = (
    rf"(?:[ -]?(?:code|number|num|no|nr)\b\.?)?(?:{_OF_WHAT}?{_ADVERBS}{{0,2}}(?:[,.]? {_LINK}\b|'s| ?[:=])"
    rf"{_ADVERBS}?(?: to\b)?)?[\s:=#>\"'“‘(,-]{{0,5}}"
)
_NOT_A_QUANTITY = r"(?![\w%]|[.,:/]\d| (?:times|digits|days|hours|minutes|seconds|euros?|dollars|pounds)\b)"
_CODE = rf"(\d{{3}}[ -]\d{{3}}|\d{{3,8}}|\d(?:[ -]\d){{2,7}}|\d\d \d\d){_NOT_A_QUANTITY}"
_NUMBERS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<![a-z])(?:{_CODE_WORDS})(?![a-z]){_LEAD_IN}{_CODE}(?:,? (?:to|or|and|not) {_CODE})?",
        rf"(?<![\w.,/-])(\d{{3,8}}) (?:is|was|as) (?:my|the|our) (?:\w{{1,12}} )?(?:{_CODE_WORDS})\b",
        rf"(?<![a-z])(?:{_IDENTITY_WORDS})(?![a-z]){_LEAD_IN}"
        rf"([a-z]{{2}}(?: ?\d\d){{3}} ?[a-d]\b|\d(?:[ .-]?\d){{3,12}}(?!\d))",
    )
]
_AFTER_CARD = re.compile(
    r"\[card\][\s,;|/]{1,3}(?:exp\w{0,7}(?: date)?[\s.:]{0,2})?\d\d?[/|-](?:20)?\d\d[\s,;|/]{1,3}(\d{3,4})\b", re.I
)
_PASSWORD = re.compile(
    rf"(?<![^\W\d_])(?:{_PASSWORD_WORDS})(?![^\W\d_])(?=(?P<link>{_OF_WHAT}?{_ADVERBS}{{0,2}}"
    rf"(?:(?:[,.]? {_LINK}\b|'s){_ADVERBS}?(?: to\b)?[\s:]{{1,3}}|[\"']? ?[:=]\s{{0,3}}| - ))?(?(link)|,?\s)"
    r"(?P<value>\"[^\"\n]{1,64}\"|'[^'\n]{1,64}'|“[^”\n]{1,64}”|\S{1,128})(?P<next> to \S{1,128})?)",
    re.I,
)
_PASSWORD_AFTER = re.compile(rf"(?<!\S)(\S{{4,64}}) (?:is|was|as) (?:my|the) (?:\w+ )?(?:{_PASSWORD_WORDS})\b", re.I)
_STATES_IT = re.compile(r"\b(?:is|was|be|its)\b|'s|[:=]", re.I)
_CLAUSE_ENDS = re.compile(r"[ \t]*(?:$|[\n,;.!&]|(?:and|but|so|if|can|could|please|pls|why|thanks|i|it|which)\b)", re.I)
_LOOKS_CHOSEN = re.compile(r"\d|[a-z][A-Z]|\w[!@#$%^&*+_=~]+\w|^[!@#$%^&*+_~]\w|\w[@#$%^*+_~]$")
_DESCRIBES = re.compile(
    r"\w+(?:ed|ing|ly|[ai]ble|less|n't|sensitive)|(?:in|un)?(?:correct|valid|secure|safe|known|necessary|available)"
    r"|wrong|right|fine|ok(?:ay)?|good|bad|weak|strong|long|short|simple|easy|hard|old|new|same|different|lost|gone"
    r"|forgot(?:ten)?|stolen|broken|hidden|blank|empty|false|fake|dead|due|mandatory|optional|temporary|obsolete"
    r"|(?:re)?set|sent|change|help|issue|problem|error|expiry|recovery|question|urgent|private|personal|public|mine"
    r"|important|best|better"
    r"|what|where|why|how|when|not?|yes|none|it|th(?:is|at|ere)|here|now|still|also|please|out|down|up|and"
    r"|\d{1,2}(?:[-+/]\w*)?|2fa|\[\w+\]|https?:.*|\W*",
    re.I,
)
"""What people say about a password, as in "my password is wrong"."""


def find_secrets(text: str) -> list[tuple[int, int, str]]:
    """Return each one's start, end and placeholder, in a text with ASCII digits whose card numbers are redacted."""
    spans = [match.span(1) for match in _AFTER_CARD.finditer(text)]
    if ANNOUNCEMENT.search(text):
        for pattern in _NUMBERS:
            for match in pattern.finditer(text):
                spans += [match.span(group) for group, value in enumerate(match.groups(), 1) if value]
        spans += _find_passwords(text)
    return [(start, end, "secret") for start, end in sorted(spans)]


def _find_passwords(text: str) -> Iterator[tuple[int, int]]:
    """Find passwords: a value with digits or signs wherever it is announced, a plain word only if it is stated."""
    for match in _PASSWORD.finditer(text):
        start, end, value = _trimmed(text, *match.span("value"))
        if _DESCRIBES.fullmatch(value.rstrip("!")):
            continue
        is_stated = _STATES_IT.search(match["link"] or "") and len(value) > 3 and _CLAUSE_ENDS.match(text, end)
        is_quoted = match["link"] and match["value"][0] in "\"'“"
        if is_stated or is_quoted or _looks_chosen(value, least=4 if match["link"] else 6):
            yield start, end
            if match["next"] and _looks_chosen(match["next"][4:], least=4):  # "from this to that"
                yield _trimmed(text, match.start("next") + 4, match.end("next"))[:2]
    for match in _PASSWORD_AFTER.finditer(text):
        if _looks_chosen(match[1], least=4):
            yield match.span(1)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int, str]:
    """Leave quotes and the sentence's punctuation out of a value."""
    start = end - len(text[start:end].lstrip("\"'“("))
    value = text[start:end].rstrip("\"'”),.;?")
    return start, start + len(value), value


def _looks_chosen(value: str, least: int) -> bool:
    return len(value) >= least and bool(_LOOKS_CHOSEN.search(value)) and not _DESCRIBES.fullmatch(value)
