"""What a matcher learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from faqcluster.records import Tags
from faqcluster.vectors import Ints, Vectors

PADDING = -1
"""Pads a list of candidates."""


@dataclass
class Wordings:
    """Normalised texts, each with its vector and the id of its FAQ."""

    texts: list[str]
    vectors: Vectors
    faqs: Ints
    tags: Mapping[int, Tags] = field(default_factory=dict)
    """For scoped FAQs only."""

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Ints) -> "Wordings":
        return Wordings([self.texts[row] for row in rows.tolist()], self.vectors[rows], self.faqs[rows], self.tags)

    def tags_by_row(self) -> list[Tags]:
        return [self.tags.get(faq, {}) for faq in self.faqs.tolist()]
