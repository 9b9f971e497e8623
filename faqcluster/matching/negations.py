"""Negation rules, for what sentence vectors cannot see: a negation, the opposite word, or another product code.

A message becomes a set of tokens. An FAQ has objections, each a pair of tokens: a message that has the first and lacks
the second contradicts the FAQ. The lists of words are English; codes work in any language.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from faqcluster.text.normalising import words

_STEM_LETTERS = 4
_SAMPLE = 40
_TRUST_TO_WITHDRAW = 0.6
"""An admin's label or two customers' clicks. One careless click must not make "do not cancel" a cancellation."""


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_NEGATORS = word_set("not never dont doesnt didnt isnt arent wasnt werent havent hasnt hadnt shouldnt")
_UNABLE = word_set("cant cannot couldnt wont unable")  # "I can't cancel" usually means "how do I cancel?"
_ADVERBS = word_set("to be been being really actually even yet ever")
_WANTING = word_set("want wants wanted wanna need needs needed wish like intend intended mean meant plan planning")
_WANTING |= word_set("going trying looking asking interested")
_WANTED = (
    _ADVERBS
    | _WANTING
    | word_set("a an the any my our your this that it i we you me have get in on at there for about")
)
_SWITCH_VERBS = word_set("turn turning switch switching toggle")
_DOOR_VERBS = word_set("log logging sign signing opt opting check checking clock zoom")
_PARTICLES = {
    "on": (_SWITCH_VERBS, "+enab"),
    "off": (_SWITCH_VERBS, "-enab"),
    "up": (_SWITCH_VERBS, "+incr"),
    "down": (_SWITCH_VERBS, "-incr"),
    "in": (_DOOR_VERBS, "+logi"),
    "into": (_DOOR_VERBS, "+logi"),
    "out": (_DOOR_VERBS, "-logi"),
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
    ("maximum", "minimum"),
    ("before", "after"),
]
_SIGNED = {
    word + ending: sign + sides[0].split()[0][:_STEM_LETTERS]
    for sides in _OPPOSITES
    for sign, side in zip("+-", sides, strict=True)
    for base in side.split()
    for word, ending in [(base, ""), (base, "s"), (base.removesuffix("e"), "ing")]
}
_SIDES = {token for _, token in _PARTICLES.values()}
_SPECIAL = _NEGATORS | _UNABLE | set(_PARTICLES)
_DIGIT = re.compile(r"\d")
_JOINED_CODE = re.compile(r"\b([a-z]{1,3})-(?=\d)")


def tokens(text: str) -> set[str]:
    """The tokens of a text: "+stem" for a word, "-stem" for its denial, "=code" and "#kind" for a code."""
    has_digits = _DIGIT.search(text)
    found = words((_JOINED_CODE.sub(r"\1", text) if has_digits else text).replace("'", "").replace("no longer", "not"))
    signed = list(map(_signed, found))
    if not _SPECIAL.isdisjoint(found):
        _read_in_context(found, signed)
    if has_digits:
        for before, word in zip(["", *found], found, strict=False):
            if _DIGIT.search(word):
                signed += [f"={word}", f"#{before}", *["#"] * (not word[0].isdigit())]
    return set(signed)


@lru_cache(maxsize=1 << 14)
def _signed(word: str) -> str:
    if word.startswith("un") and len(word) > 5 and not word.startswith(("under", "uni")):
        return _flipped(_signed(word[2:]))
    # A state is no request: "my card is locked" does not contradict "unlock my card".
    return _SIGNED.get(word) or "+" + word[:_STEM_LETTERS] + "-ed" * word.endswith("ed")


def _flipped(token: str) -> str:
    return ("-" if token[0] == "+" else "+") + token[1:]


def _read_in_context(found: list[str], signed: list[str]) -> None:
    negator, passed_over = "", _ADVERBS
    for place, word in enumerate(found):
        if word in _PARTICLES and not _PARTICLES[word][0].isdisjoint(found[max(0, place - 5) : place]):
            verbs, token = _PARTICLES[word]
            if verbs is _SWITCH_VERBS or found[place - 1] in verbs:
                signed[place] = token
        if word in _NEGATORS or word in _UNABLE:
            negator, passed_over = word, _ADVERBS
        elif word in _WANTING:
            passed_over = _WANTED  # "don't want a refund" denies the refund, but "isn't my card here" not the card
        elif negator and word not in passed_over:
            if negator in _UNABLE or word in _WANTED:
                signed.append(_flipped(signed[place]))  # both signs, which contradict nothing
            else:
                signed[place] = _flipped(signed[place])
            negator = ""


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


def upheld(objections: list[str], examples: Iterable[tuple[str, float]]) -> list[str]:
    """The objections, without those that the FAQ's learnt examples, each with its trust, have shown to be unfounded."""
    against: defaultdict[str | None, float] = defaultdict(float)
    for text, trust in examples if objections else ():
        against[contradiction(tokens(text), objections)] += trust
    pairs = zip(objections[::2], objections[1::2], strict=True)
    return [token for pair in pairs if against[pair[0]] < _TRUST_TO_WITHDRAW for token in pair]


def contradiction(message: set[str], objections: list[str]) -> str | None:
    """The token of the message that an FAQ objects to, if there is one."""
    if not message.isdisjoint(objections[::2]):
        for objection, excuse in zip(objections[::2], objections[1::2], strict=True):
            if objection in message and excuse not in message:
                return objection
    return None


def agrees(message: set[str], objections: list[str]) -> bool:
    """Whether a message takes an FAQ's own side of a listed opposite, as "disable" does for "turn off"."""
    return not _SIDES.isdisjoint(message.intersection(objections[1::2]))


def settles(message: set[str], objection: str, rival_objections: list[str]) -> bool:
    """Whether a rival is about the very thing that another FAQ objects to: "off" where the other says "on"."""
    said = message.intersection(rival_objections[1::2])
    return any(token[0] == "=" for token in said) if objection[0] == "#" else objection in said
