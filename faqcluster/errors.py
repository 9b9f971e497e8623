"""Failures that a user can act on. Each message names the cause and the fix, and holds no customer's text."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any


class Hinted(str):
    """A message or note that ends in advice for the command line, which the pages leave out."""

    plain: str

    def __new__(cls, text: str, hint: str = "") -> "Hinted":
        whole = super().__new__(cls, f"{text} {hint}" if hint else text)
        whole.plain = without_hint(text)
        return whole


def without_hint(said: object) -> str:
    """The words of a note or an error for someone who has no command line."""
    text = said.args[0] if isinstance(said, FaqClusterError) else said
    return text.plain if isinstance(text, Hinted) else str(text)


def prefixed(prefix: str, said: object) -> Hinted:
    """Put words before a note or an error, and keep its advice for the command line apart."""
    return Hinted(prefix + without_hint(said), str(said).removeprefix(without_hint(said)).strip())


class FaqClusterError(Exception):
    """The base of every expected failure. Doors show its message without a traceback.

    Advice that names a command or an option goes into `hint`. The message has to make sense without it.
    """

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(Hinted(message, hint))


class InvalidInput(FaqClusterError, ValueError):
    """A file, setting or argument cannot be used as it is."""


class TooLarge(InvalidInput):
    """Input is past one of the limits in `faqcluster.limits`."""


class NotFound(FaqClusterError, LookupError):
    """There is no such FAQ, message, proposal or database."""


class Conflict(FaqClusterError):
    """Someone else got there first, or the change contradicts what is stored."""


class Stale(Conflict):
    """A change was made on a version that is no longer the current one."""

    def __init__(self, message: str, changes: Sequence[Any] = (), version: int | None = None) -> None:
        super().__init__(message)
        self.changes = list(changes)
        """How the current version differs, as `records.Change`s. Unlike the message, they can hold customers' words."""
        self.version = version
        """The current version."""


class Unavailable(FaqClusterError):
    """The database, the model or an extra cannot be reached now."""


def require(module: str, extra: str) -> Any:
    """Import a module that an extra provides."""
    try:
        return import_module(module)
    except ImportError as error:
        if extra == "words" and sys.version_info >= (3, 14):  # the extra is empty there
            raise Unavailable("This needs gensim, which has no build for this Python. Use 3.13 or earlier.") from error
        raise Unavailable(
            f"This needs {module}, from the extra '{extra}'. In faqcluster's folder, run: pip install \".[{extra}]\""
        ) from error
