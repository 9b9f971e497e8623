"""Which FAQs a message may see."""

from collections.abc import Sequence

import numpy as np

from faqcluster.records import Tags
from faqcluster.vectors import Mask

Scope = list[list[str]]
"""An FAQ's tags as sorted pairs, which is the form that survives JSON."""


def scope_of(tags: Tags) -> Scope:
    return sorted([name, value] for name, value in tags.items())


def serving(scopes: Sequence[Scope], tags: Tags) -> Mask:
    """The scopes that serve a message with these tags."""
    return np.array([all(tags.get(name) == value for name, value in scope) for scope in scopes], bool)


def compatible(scopes: Sequence[Scope], other: Scope) -> Mask:
    """The scopes that one message can see together with `other`."""
    tags = {pair[0]: pair[1] for pair in other}
    return np.array([all(tags.get(name, value) == value for name, value in scope) for scope in scopes], bool)


def narrower(scope: Scope, other: Scope) -> bool:
    return len(scope) > len(other) and all(pair in scope for pair in other)
