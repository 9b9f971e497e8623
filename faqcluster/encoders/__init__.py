"""Texts to vectors. An encoder's libraries are imported only when it is loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from faqcluster.errors import InvalidInput
from faqcluster.text.languages import many_are_foreign

if TYPE_CHECKING:
    from faqcluster.vectors import Vectors

# From the moment it is imported, ONNX Runtime reports its use to Microsoft unless it is told not to.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

DEFAULT = "sbert"
MULTILINGUAL = "multilingual"
NAMES = (DEFAULT, MULTILINGUAL, "ngrams")
_FORMER_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""What "multilingual" meant in release 0.1.0, and still means in the databases that were made with it."""
SWITCH = f"Run: faqcluster reencode {MULTILINGUAL}"

_HUB_NAME = re.compile(r"\w[\w.-]*[/-][\w.-]+")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".zip", ".kv", ".model", ".onnx")


class Encoder(Protocol):
    identity: str
    """The model, its revision and its pooling. Vectors can be compared only within one identity."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each whole text, or zeros where it cannot be read. Any thread may call this.

        A text's row does not depend on the other texts.
        """


def load_encoder(name: str, *, truncate: bool = False, stored: str | None = None) -> Encoder:
    """Load "sbert", "multilingual", "ngrams", a word-vector file, or a model by name or folder, once a process.

    With `truncate`, an SBERT model reads only as much of a long text as sentence-transformers would.
    `stored` is the identity of a database's vectors. If the name meant that encoder once, it is the one loaded.
    """
    if name == MULTILINGUAL and stored and stored.startswith(f"{_FORMER_MULTILINGUAL}@"):
        name = _FORMER_MULTILINGUAL
    encoder = _load(_source(name), truncate)
    return encoder.as_stored(stored) if stored and hasattr(encoder, "as_stored") else encoder


def _source(name: str) -> str | Path:
    if name in NAMES:
        return name
    path = Path(name).expanduser()
    if name and path.exists():
        return path.resolve()
    if _HUB_NAME.fullmatch(name) and not name.endswith(_FILE_SUFFIXES):
        return name if "/" in name else f"sentence-transformers/{name}"
    raise InvalidInput(
        f"There is no encoder, file or folder '{name}'. Use sbert, multilingual, ngrams, a word-vector file, "
        "a model's folder, or a model's name such as sentence-transformers/all-mpnet-base-v2."
    )


def language_advice(encoder: Encoder, texts: Sequence[str]) -> str | None:
    """What to tell the owner of these FAQ texts, if the encoder knows only English and they are not in it."""
    if not getattr(encoder, "english_only", False) or not many_are_foreign(texts):
        return None
    return f"Many of these FAQs do not seem to be in English, the only language that this encoder reads. {SWITCH}"


@cache
def _load(source: str | Path, truncate: bool) -> Encoder:
    if source in (DEFAULT, MULTILINGUAL):
        from faqcluster.encoders.builtin import Builtin
        from faqcluster.encoders.builtin_models import MODELS

        return Builtin(MODELS[str(source)], truncate=truncate)
    if source == "ngrams":
        from faqcluster.encoders.ngrams import Ngrams

        return Ngrams()
    if isinstance(source, Path) and source.is_file():
        from faqcluster.encoders.words import load_word_vectors

        return load_word_vectors(source)
    from faqcluster.encoders.pretrained import Pretrained

    return Pretrained(source, truncate=truncate)
