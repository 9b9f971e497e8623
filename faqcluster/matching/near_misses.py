"""Comparing a message with an FAQ word by word, for what sentence vectors cannot see.

"Are you open on Sunday?" is as close to "Are you open on Saturday?" as any paraphrase is, and no list of words could
cover all such pairs. So the rules here are structural, and work in any language with spaces.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from faqcluster.matching import negations
from faqcluster.matching.negations import word_set
from faqcluster.matching.routes import Finding
from faqcluster.matching.typos import is_slip
from faqcluster.text.normalising import normalise, words

_IGNORED = word_set(
    "a an the my our your this that some any me us please pls plz hi hello hey thanks thank guys just really still "
    "also so now der die das den dem ein eine einen mein meine meinen bitte le la les un une mon ma mes el los las una "
    "mi il lo het een mijn"
)
_AUXILIARIES = word_set("is are am was were do does did can could would will should may have has had")
_FILLERS = _AUXILIARIES | word_set(
    "i im ive id we you it its be been to of for about and there want wanna need cant cannot like know tell able "
    "possible way help get got give see find offer provide explain ich kann je peux puedo posso ik kan "
    "ihr sie habt haben ist sind vous avez est"
)
_OPENERS = word_set("why where when who warum wieso wo wann wer pourquoi où quand qui waarom waar wanneer")
"""A question that opens with one of these asks something else than one without."""
_ASKING = _OPENERS | word_set("how what which wie cómo hoe")
_DIRECTIONS = word_set("to into from for with by nach zu von in auf vers à de en a para por da naar van")
_FEW_EXAMPLES = 5
"""An FAQ with more has shown so many ways to ask it that only a message with the very same frame is suspect."""
_LONGEST_SPAN = 2
_LONGEST_WORDING = 14
_MOST_WORDINGS = 200
_ENDING = re.compile(r"(?<=\w{3})(ing|i?ed|en|er|i?e|y)?s?$")
_DOUBLED = re.compile(r"(\w)\1$")
_NAME = re.compile(r"(?<=[\w,;:] )[^\W\d_]\w{2,}")
_ANSWERS_WITH_A_RARE_WORD = 2


@lru_cache(maxsize=1 << 14)
def _stem(word: str) -> str:
    return word if word in _ASKING else _DOUBLED.sub(r"\1", _ENDING.sub("", word))


class Reading:
    """The words of a normalised text, in the forms that the rules compare."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = [word for word in words(text.replace("'s ", " ").replace("'", "")) if word not in _IGNORED]
        self.content = [_stem(word) for word in self.words if word not in _FILLERS]

    def frames(self, *, with_fillers: bool) -> Iterator[tuple[tuple[str, ...], list[str]]]:
        """Each way to cut a short span out of the words: what remains, and the content words of the span."""
        found = self.content
        if with_fillers:
            found = ["~" * (word in _FILLERS) + _stem(word) for word in self.words if word not in _AUXILIARIES]
        for start in range(len(found) if len(found) <= _LONGEST_WORDING else 0):
            for end in range(start + 1, min(start + _LONGEST_SPAN, len(found)) + 1):
                span = [word for word in found[start:end] if word[0] != "~"]
                if span and len(found) - (end - start) > with_fillers:
                    yield (*found[:start], "", *found[end:]), span

    def directions(self) -> Iterator[tuple[str, str, str]]:
        """Each word with a linking word and the word after that, as in "monthly to yearly"."""
        found = self.words[: 2 * _LONGEST_WORDING]
        for place, link in enumerate(found[1:-1], 1):
            if link in _DIRECTIONS and found[place + 1] not in _FILLERS:
                before = [word for word in found[max(0, place - 2) : place] if word not in _FILLERS]
                yield from ((_stem(word), link, _stem(found[place + 1])) for word in before)


class Phrasing:
    """How one FAQ is asked. Its answer and its learnt examples add to its words, so a synonym costs one click."""

    def __init__(self, wordings: Sequence[str], learnt: Sequence[tuple[str, float]], answer: str) -> None:
        """Each of the `learnt` texts comes with its trust."""
        own = [Reading(text) for text in wordings[:: 1 + len(wordings) // _MOST_WORDINGS]]
        sample = learnt[:: 1 + len(learnt) // _MOST_WORDINGS]
        asked = own + [Reading(text) for text, _ in sample]
        self._asked = {word for each in asked for word in each.content}
        self._words = {word for each in own for word in each.words}
        self._known = self._asked.union(Reading(normalise(answer)).content)
        self._strict = len(wordings) + len(learnt) > _FEW_EXAMPLES
        self._frames = {frame for each in own for frame, _ in each.frames(with_fillers=self._strict)}
        self._reversed = {(last, link, first) for each in own for first, link, last in each.directions()}
        self._directions = {direction for each in asked for direction in each.directions()}
        self._reversed -= self._directions
        self._objections = negations.upheld(negations.objections(wordings), sample)

    def objection(self, message: Reading, stance: set[str]) -> tuple[Finding, object]:
        """Why the message may not mean this FAQ, and the part of it that shows that. `stance` is its tokens."""
        if token := negations.contradiction(stance, self._objections):
            return Finding.OTHER_CODE if token[0] == "#" else Finding.OPPOSITE, token
        if self._reversed and (direction := next(filter(self._reversed.__contains__, message.directions()), None)):
            return Finding.NEAR_MISS, direction
        unknown = {word for word in message.content if word not in self._known and word not in _ASKING}
        if 0 < len(unknown) <= _LONGEST_SPAN and not negations.agrees(stance, self._objections):
            for frame, span in message.frames(with_fillers=self._strict):
                if frame in self._frames and unknown == set(span) - _ASKING:
                    if not all(is_slip(word, self._words) for word in message.words if _stem(word) in unknown):
                        return Finding.NEAR_MISS, unknown
                    break
        if message.content and message.content[0] in _OPENERS and message.content[0] not in self._asked:
            return Finding.NEAR_MISS, None
        return Finding.NOTHING, None

    def settles(self, stance: set[str], sign: object) -> bool:
        """Whether this FAQ is about the very thing that another objects to: "off" where the other says "on"."""
        if isinstance(sign, str):
            return negations.settles(stance, sign, self._objections)
        return sign <= self._asked if isinstance(sign, set) else sign in self._directions


class RareWords:
    """The words that few answers have, such as a brand that a list of payment methods names."""

    def __init__(self, answers: Mapping[int, str], wordings: Iterable[str]) -> None:
        self._faqs: defaultdict[str, list[int]] = defaultdict(list)
        self._names = set()
        for faq, answer in answers.items():
            for word in set(Reading(normalise(answer)).content) - _ASKING:
                self._faqs[word].append(faq)
            self._names |= {_stem(word.lower()) for word in _NAME.findall(answer) if word[0].isupper()}
        if self._names:
            self._names -= set(map(_stem, set(words(" ".join(wordings)))))

    def mentioned(self, message: Reading) -> list[int]:
        """The FAQs whose answer has a name that the message has, or has most of the message's words."""
        asked = [word for word in dict.fromkeys(message.content) if word not in _ASKING]
        votes: Counter[int] = Counter()
        for word in asked:
            if len(word) > 2 and len(faqs := self._faqs.get(word, ())) <= _ANSWERS_WITH_A_RARE_WORD:
                votes.update(dict.fromkeys(faqs, len(asked) if word in self._names else 1))
        return [faq for faq, count in votes.most_common(2) if 2 * count >= len(asked)]
