"""Cutting a long message into the pieces in which its question may be."""

import re

MOST = 48
"""The most passages that one text is cut into, since each has to be encoded."""

_WINDOW_WORDS = 16
_LONG_CHARS = 160
_SENTENCE_END = re.compile(r"(?<=[.!?؟।]) +|(?<=[。！？])")
_UNSPACED_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}| ?[^ \u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+"
)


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
    return [pieces[i] for i in sorted(order[:MOST])]


def _windows(sentence: str) -> list[str]:
    words = _UNSPACED_WORD.findall(sentence)
    if len(words) <= 1.5 * _WINDOW_WORDS:
        return [sentence]
    step = _WINDOW_WORDS // 2
    ends = range(len(words), 0, -step)  # counted from the end, so that the last words fill a window
    spans = [(max(0, end - _WINDOW_WORDS), end) for end in reversed(ends)] + [(len(words) - step, len(words))]
    return ["".join(words[start:end]).strip() for start, end in spans if end - start > 2]
