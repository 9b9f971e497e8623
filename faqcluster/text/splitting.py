"""Finding the separate questions of a message that asks more than one."""

import re

from faqcluster.text.normalising import words

MOST_QUESTIONS = 3
"""A message with more is a letter, and is routed as a whole."""

_LONGEST_CHARS = 400
_ASKING = (
    r"(?:how|what|where|when|why|which|who)(?:'?s)?\b|"
    r"(?:can|could|do|does|did|is|are|will|would|may|should) (?:i|you|u|we|there|my|the|your)\b"
)
_REQUESTING = (
    r"i (?:also )?(?:want|need|would like|forgot|lost|can't|cannot)\b|i'd (?:also )?like\b|(?:please )?tell me\b"
)
_LINK = r"(?:and|also|plus|oh|btw|by the way|secondly|second|(?:one more|another) (?:thing|question))"
_BOUNDARY = re.compile(
    rf"(?<=[?؟]) +|(?<=[?？。])(?=[^\W\d])|(?<=[.!;]) +|,? (?=(?:{_LINK}[,:]? )+(?:{_ASKING}|{_REQUESTING}))|"
    r", (?=(?:how|what|where|when) (?:do|can|is|are|will|much|long)\b)"
)
_LEAD_IN = re.compile(
    rf"^(?:(?:{_LINK}|hi|hello|hey|first(?:ly)?|(?:two|2) (?:questions|things)|\d[.)]|[-*•])[,:!]? )*"
)
_ADDS_A_TOPIC = re.compile(
    r"(?:and |oh,? )*(?:also|plus|btw|by the way|secondly|(?:one more|another) (?:thing|question))\b"
)
_OPENING = re.compile(f"{_ASKING}|{_REQUESTING}")
_REFERS_BACK = re.compile(
    r"\b(?:it|that|this|they|them|one|these|those|help)\b|^what (?:should|can|do) i do|^how are you|"
    r"^what(?:'s| is)? (?:going on|wrong|happen)"
)
_WORDS_TO_STAND_ALONE = 7
"""A shorter question that refers back, as "how much is it?" does, makes no sense alone."""


def separate_questions(form: str) -> list[str]:
    """Return the questions and requests of a normalised text, if it has several that each make sense alone.

    Plain statements count too where the text marks a change of topic: "the item is broken. also, where is my refund?".
    """
    if len(form) > _LONGEST_CHARS or len(pieces := _BOUNDARY.split(form)) < 2:
        return []
    changes_topic = any(map(_ADDS_A_TOPIC.match, pieces[1:]))
    found: dict[str, None] = {}
    for piece in pieces:
        question = _LEAD_IN.sub("", piece).rstrip(",; ")
        count = len(words(question))
        asks = question.endswith(("?", "؟")) or _OPENING.match(question)
        stands_alone = count >= _WORDS_TO_STAND_ALONE or (count >= 2 and not _REFERS_BACK.search(question))
        if (asks or changes_topic) and stands_alone:
            found[question] = None
    return list(found) if 2 <= len(found) <= MOST_QUESTIONS else []
