"""Cross-validation over the wordings."""

import zlib
from collections.abc import Iterator

import numpy as np

from faqcluster.matching.wordings import Wordings
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Ints, Mask


def places(wordings: Wordings) -> tuple[Ints, Ints, Ints]:
    """For each wording: the place of its FAQ among the FAQs, its own among the FAQ's wordings, and their number.

    The order looks random, but depends on the texts alone.
    """
    lots = np.array([zlib.crc32(text.encode(errors="replace")) for text in wordings.texts], np.int64)
    order = np.lexsort((lots, wordings.faqs))
    _, starts, sizes = np.unique(wordings.faqs[order], return_index=True, return_counts=True)
    faq_places = lots[order][starts].argsort(kind="stable").argsort()
    back = order.argsort()
    within = np.arange(len(order)) - starts.repeat(sizes)
    return faq_places.repeat(sizes)[back], within[back], sizes.repeat(sizes)[back]


def folds(wordings: Wordings, count: int, whole_faqs: bool) -> Iterator[tuple[Mask, Mask]]:
    """Masks of the wordings that are held out, and of those among them that the rest cannot answer."""
    faq, within, size = places(wordings)
    counter_examples = wordings.faqs == NO_FAQ_ID
    for fold in range(count):
        missing = (faq % count == fold) & ~counter_examples & whole_faqs
        held = missing | (((within + faq) % count == fold) & (size > 1))
        if held.any() and not held.all():
            yield held, missing | (held & counter_examples)
