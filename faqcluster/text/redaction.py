"""Replacing personal details in a message with placeholders."""

import re
from collections.abc import Sequence

PLACEHOLDER = re.compile(r"\[(?:email|phone|card|iban|redacted)\]")


class Redactor:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]

    def __call__(self, text: str) -> str:
        text = re.sub(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", "[email]", text)
        text = re.sub(r"\+\d[\d ()-]{6,20}\d", "[phone]", text)
        for pattern in self._patterns:
            text = pattern.sub("[redacted]", text)
        return text
