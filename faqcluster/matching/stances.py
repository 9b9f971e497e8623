"""What sentence vectors cannot see: a negation, the opposite word, or another product code.

A message becomes a set of tokens. An FAQ has objections, each a pair of tokens: a message that has the first and lacks
the second contradicts the FAQ. The lists of words are English; codes work in any language.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from faqcluster.text.normalising import words

_STEM_LETTERS = 5
_SAMPLE = 40

_NEGATORS = frozenset(
    "not no never without dont doesnt didnt isnt arent wasnt werent havent hasnt hadnt shouldnt".split()
)
_UNABLE = frozenset("cant cannot couldnt wont unable".split())  # "I can't cancel" usually means "how do I cancel?"
_PASSED_OVER = frozenset(
    "a an the my our your this that it i you we me any to be been being have had get got want wanna need wish like "
    "longer more really actually even yet ever going trying looking asking interested in for about".split()
)
_SWITCH_VERBS = frozenset("turn turning turned switch switching switched toggle".split())
_DOOR_VERBS = frozenset("log logging logged sign signing signed opt opting check checking clock zoom".split())
_PARTICLES = {
    "on": (_SWITCH_VERBS, "+enabl"),
    "off": (_SWITCH_VERBS, "-enabl"),
    "up": (_SWITCH_VERBS, "+incre"),
    "down": (_SWITCH_VERBS, "-incre"),
    "in": (_DOOR_VERBS, "+login"),
    "into": (_DOOR_VERBS, "+login"),
    "out": (_DOOR_VERBS, "-login"),
}
_OPPOSITES = [
    ("enable activate reactivate", "disable deactivate"),
    ("increase raise", "decrease reduce lower"),
    ("login signin", "logout signout"),
    ("add", "remove delete"),
    ("open", "close"),
    ("start", "stop"),
    ("connect", "disconnect"),
    ("upgrade", "downgrade"),
    ("upload", "download"),
    ("import", "export"),
    ("deposit", "withdraw"),
    ("buy", "sell"),
    ("maximum", "minimum"),
    ("before", "after"),
]
_SIGNED = {
    word + ending: sign + sides[0].split()[0][:_STEM_LETTERS]
    for sides in _OPPOSITES
    for sign, side in zip("+-", sides, strict=True)
    for base in side.split()
    for word, ending in [(base, ""), (base, "s"), (base.removesuffix("e"), "ed"), (base.removesuffix("e"), "ing")]
}
_SPECIAL = _NEGATORS | _UNABLE | set(_PARTICLES)
_DIGIT = re.compile(r"\d")
_JOINED_CODE = re.compile(r"\b([a-z]{1,3})-(?=\d)")


def tokens(text: str) -> set[str]:
    """ "+stem" for a word, "-stem" for its denial, "=code" for a code and "#kind" for the kind of that code."""
    has_digits = _DIGIT.search(text)
    found = words((_JOINED_CODE.sub(r"\1", text) if has_digits else text).replace("'", ""))
    signed = list(map(_signed, found))
    if not _SPECIAL.isdisjoint(found):
        _read_in_context(found, signed)
    if has_digits:
        for before, word in zip(["", *found], found, strict=False):
            if _DIGIT.search(word):
                signed += [f"={word}", f"#{before}" if word.isdigit() else "#"]
    return set(signed)


@lru_cache(maxsize=1 << 14)
def _signed(word: str) -> str:
    if word.startswith("un") and len(word) > 5 and not word.startswith(("under", "uni")):
        return _flipped(_signed(word[2:]))
    return _SIGNED.get(word) or "+" + word[:_STEM_LETTERS]


def _flipped(token: str) -> str:
    return ("-" if token[0] == "+" else "+") + token[1:]


def _read_in_context(found: list[str], signed: list[str]) -> None:
    pending = ""
    for place, word in enumerate(found):
        if word in _PARTICLES and not _PARTICLES[word][0].isdisjoint(found[max(0, place - 5) : place]):
            verbs, token = _PARTICLES[word]
            if verbs is _SWITCH_VERBS or found[place - 1] in verbs:
                signed[place] = token
        if word in _NEGATORS or word in _UNABLE:
            pending = word
        elif pending and word not in _PASSED_OVER:
            if pending in _UNABLE:
                signed.append(_flipped(signed[place]))
            else:
                signed[place] = _flipped(signed[place])
            pending = ""


def objections(wordings: Sequence[str]) -> list[str]:
    """An FAQ's objections, pair after pair: to the opposite of what half its wordings say and none denies."""
    each = [tokens(text) for text in wordings[:: 1 + len(wordings) // _SAMPLE]]
    counts = Counter(token for found in each for token in found)
    defining = sorted(token for token, count in counts.items() if 2 * count >= len(each))
    pairs = [(_flipped(token), token) for token in defining if token[0] in "+-" and _flipped(token) not in counts]
    codes = [token for token in counts if token[0] == "="]
    if len(codes) == 1 and codes[0] in defining:  # wordings with several numbers show that any number will do
        pairs += [(kind, codes[0]) for kind in defining if kind[0] == "#"]
    return [token for pair in pairs for token in pair]


def contradiction(message: set[str], objections: list[str]) -> str | None:
    """The token of the message that an FAQ objects to, if there is one."""
    if not message.isdisjoint(objections[::2]):
        for objection, excuse in zip(objections[::2], objections[1::2], strict=True):
            if objection in message and excuse not in message:
                return objection
    return None
