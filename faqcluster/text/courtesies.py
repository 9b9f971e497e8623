"""Telling what a support agent's reply says from its handles, greetings, apologies and sign-off.

The phrases are English. In other languages, only their use on every topic gives them away.
"""

import re
from collections.abc import Callable

from faqcluster.text.emails import CLOSINGS, SALUTATIONS

_LEADING_HANDLES = re.compile(r"^\s*(?:@\w+[\s,:]*)+")
_HANDLE = re.compile(r"[ ,]{0,2}(?<![\w/.])@\w+")
_NAME = r"(?-i:(?:M[rs]s?\.? |Dr\.? )?[A-ZÀ-Þ][\w'-]{0,20}(?: [A-ZÀ-Þ][\w'-]{0,20}){0,2})"
_GREETING = re.compile(
    rf"(?:{SALUTATIONS})"
    rf"(?:(?: there| again)?(?:,? (?!yes\b|no\b|sure\b)(?:{_NAME}|customer))? ?[,!.:;\n–—-]+"
    r"|(?: there| again)?\b,?)\s*",
    re.I,
)
_SIGNER = rf"(?:{_NAME}(?:(?:,| from| at) [^\n.!?]{{1,30}})?|(?:the|your) [\w' -]{{0,30}}team)"
_SIGNATURE_LINES = r"(?: ?\n\s{0,9}[^\n!?£$€]{1,40}(?<![a-z]\.)){1,4}"
_SIGN_OFF = re.compile(
    rf"(?:(?<=[.!?\n])\s{{0,9}}(?:{CLOSINGS})(?:[,.!]?{_SIGNATURE_LINES}|(?:[,.!]? {_SIGNER})?[,.!]?)"
    rf"|(?:(?<=[.!?])\s{{0,9}}[-–—~/*] ?|\s?\^ ?){_SIGNER}|\s\(?\d/\d\)|(?<=[.!?]) \d/\d)$",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？])|(?=\n)")
_THANKS_AND_APOLOGIES = (
    r"(?:many )?thanks(?! to )|thank you|(?:you're|you are)(?: very)? welcome|no (?:problem|worries)"
    r"|(?:(?:i'm|i am|we're|we are) )?(?:(?:so|very|really) )?sorry (?:to|about|for|that) "
    r"|(?:(?:i|we) )?apologi[sz]e|(?:(?:our|my) )?apologies|(?:good|great) question|(?:oh no|ok|okay)\W*$"
)
_INTRODUCTIONS = (
    r"(?:this is|i'm|i am) (?-i:[A-Z]\w+) (?:from|with|at)\b|my name is|\w+ here\W*$|how (?:can|may) i"
    r"|(?:(?:i|we)(?:'m|'re|'d| am| are| would)(?: be)? )?(?:happy|glad|here|love|like) to (?:help|assist|look)"
)
_HOLDING = (
    r"(?:one|a|give me (?:a|one)) (?:moment|minute|sec)\b|bear with|hold on|hold\W*$|hang on|wait (?:a|while)"
    r"|(?:let me|allow me to|(?:i|we)(?:'ll|'m|'re| will| am| are)) (?:just |quickly )?"
    r"(?:check|look|see|find out|ask)(?:ing)?\b|(?:checking|looking into) (?:that|this|it|now)"
    r"|(?:(?:can|could|would) you (?:please )?)?"
    r"(?:(?:send|drop|shoot) (?:us|me) an? (?:\w+ )?(?:message|dm|note)|(?:dm|pm|message) (?:us|me))"
)
_FAREWELLS = (
    r"(?:i )?hope (?:this|that|you)|have a \w+ (?:day|evening|weekend)|let (?:us|me) know|(?:is there )?anything else"
    r"|feel free to (?:ask|reach|contact|get in)"
    r"|if (?:you have|you need|there's|there is) any(?:thing)? (?:else|other|further|more)"
)
_COURTESY = re.compile(
    r"\W*(?:(?:oh no|ok(?:ay)?|sure|of course|please|just|and)\W+){0,2}"
    rf"(?:{_THANKS_AND_APOLOGIES}|{_INTRODUCTIONS}|{_HOLDING}|{_FAREWELLS})",
    re.I,
)
_CLAUSE_END = re.compile(r"(?:[,;:]| [–—-])(?: but| and)? | but ")
_CONTENT_STARTS = re.compile(r"(?:yes|no|we|it|you|your|our|the|there|all|unfortunately|sadly)\b", re.I)


def without_addressees(reply: str) -> str:
    """Take off the @handles that open a reply. They are senders' ids, which are never stored in clear."""
    return _LEADING_HANDLES.sub("", reply).strip()


def substance(reply: str, is_canned: Callable[[str], bool]) -> str:
    """Return what is left of a reply without its courtesies and canned sentences, which may be nothing."""
    text = _HANDLE.sub("", without_addressees(reply)).strip()
    if greeting := _GREETING.match(text):
        text = text[greeting.end() :]
    text = _SIGN_OFF.sub("", _SIGN_OFF.sub("", text))
    kept = (_after_courtesies(sentence) for sentence in _SENTENCE_END.split(text) if not is_canned(sentence))
    return _capitalised(re.sub(r"\n{3,}", "\n\n", "".join(kept)).strip())


def _after_courtesies(sentence: str) -> str:
    """Keep a sentence from its first clause with content, as in "Thanks for waiting, it costs £2"."""
    if not _is_courtesy(sentence):
        return sentence
    for end in _CLAUSE_END.finditer(sentence):
        rest = sentence[end.end() :]
        if not _is_courtesy(rest) and (_CONTENT_STARTS.match(rest) or len(rest.split()) > 3):
            return " " + _capitalised(rest)
    return ""


def _is_courtesy(clause: str) -> bool:
    return bool(_COURTESY.match(clause[:100].replace("’", "'")))


def _capitalised(text: str) -> str:
    first = text.partition(" ")[0]
    return text[0].upper() + text[1:] if first.islower() and not re.search(r"[./]\w", first) else text
