"""Reading a message with typing errors as it was meant. Subword encoders make little of "cancle my ordr"."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

from faqcluster.text.normalising import bare

_SHORTEST = 3
_LEAST_KNOWN = 0.75


def respelt(text: str, wordings: Sequence[str]) -> str | None:
    """The text in the spelling of an FAQ's wordings, if that changes it and accounts for nearly all its words."""
    known = _by_initial(tuple(wordings))
    words = bare(text).split()
    spare = (1 - _LEAST_KNOWN) * len([word for word in words if len(word) >= _SHORTEST])
    meant = []
    for word in words:
        if len(word) >= _SHORTEST and word not in (alike := known.get(word[0], ())):
            similar = [each for each in alike if _one_slip_apart(word, each)]
            spare -= not similar
            if spare < 0:
                return None
            word = min(similar, default=word)
        meant.append(word)
    return " ".join(meant) if meant != words else None


@lru_cache(maxsize=1024)
def _by_initial(wordings: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    words = sorted(set(bare(" ".join(wordings)).split()))
    return {initial: tuple(group) for initial, group in groupby(words, key=lambda word: word[0])}


def is_slip(word: str, known: Iterable[str]) -> bool:
    """Whether a word is a known one with a letter left out, added or moved. A wrong letter often makes another word."""
    alike = (other for other in known if other[0] == word[0] and len(other) > _SHORTEST + 1)
    return any(_one_slip_apart(word, other) and (len(word) != len(other) or set(word) == set(other)) for other in alike)


def _one_slip_apart(word: str, other: str) -> bool:
    """A letter is missing, extra, wrong or out of place. Codes are never slips."""
    return abs(len(word) - len(other)) < 2 and word.isalpha() and not _shortenings(word).isdisjoint(_shortenings(other))


@lru_cache(maxsize=4096)
def _shortenings(word: str) -> frozenset[str]:
    return frozenset([word[:place] + word[place + 1 :] for place in range(len(word) + 1)])
