"""Parts of a text: the separate questions of a message, the passages that may hold one, or an answer's opening."""

import re

from faqcluster.text.normalising import normalise, words

MOST_QUESTIONS = 3
"""A message with more is a letter, and is routed as a whole."""

_LONGEST_CHARS = 400
_OPENING_CHARS = 400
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

MOST_PASSAGES = 48
"""The most passages that one text is cut into, since each has to be encoded."""

_WINDOW_WORDS = 16
_LONG_CHARS = 160
_SENTENCE_END = re.compile(r"(?<=[.!?؟।]) +|(?<=[。！？])")
_UNSPACED_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}| ?[^ \u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+"
)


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


def passages(text: str) -> list[str]:
    """Return the sentences of a normalised text, and overlapping windows of those that run on.

    A short text of one or two sentences has none. Of too many, questions are kept first, then those nearest to
    either end, which is where people put what they want.
    """
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence]
    if len(sentences) < 3 and len(text) < _LONG_CHARS:
        return []
    pieces = list(dict.fromkeys(piece for sentence in sentences for piece in _windows(sentence) if piece != text))
    order = sorted(range(len(pieces)), key=lambda i: (pieces[i][-1] not in "?？؟", min(2 * i, len(pieces) - 1 - i)))
    return [pieces[i] for i in sorted(order[:MOST_PASSAGES])]


def _windows(sentence: str) -> list[str]:
    words = _UNSPACED_WORD.findall(sentence)
    if len(words) <= 1.5 * _WINDOW_WORDS:
        return [sentence]
    step = _WINDOW_WORDS // 2
    ends = range(len(words), 0, -step)  # counted from the end, so that the last words fill a window
    spans = [(max(0, end - _WINDOW_WORDS), end) for end in reversed(ends)] + [(len(words) - step, len(words))]
    return ["".join(words[start:end]).strip() for start, end in spans if end - start > 2]


def opening(answer: str) -> str:
    """The start of an answer, normalised and without its links. It tells the topic, and is quick to encode."""
    return normalise(" ".join(word for word in answer[:_OPENING_CHARS].split() if "://" not in word))
