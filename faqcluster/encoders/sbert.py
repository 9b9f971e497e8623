"""What SBERT models have in common, whichever library runs them: downloads, long texts and foreign scripts."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from faqcluster.errors import InvalidInput, NotFound, Unavailable
from faqcluster.text.languages import in_latin_script
from faqcluster.text.normalising import storable
from faqcluster.vectors import Vectors

log = logging.getLogger(__name__)

Chunk = TypeVar("Chunk")


class Sbert(ABC, Generic[Chunk]):
    """A text too long for the model is cut into equal chunks, and its vector is the mean of theirs."""

    english_only: bool

    def __init__(self, identity: str, dimensions: int, max_tokens: int, truncate: bool) -> None:
        self.identity = f"{identity}:truncated" if truncate else identity
        self._dimensions = dimensions
        self._max_tokens = max_tokens
        self._truncate = truncate

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self._dimensions), np.float32)
        for start in range(0, len(texts), 4096):  # Bounds the memory that tokens take.
            chunks: list[Chunk] = []
            rows: list[int] = []
            for row, text in enumerate(map(storable, texts[start : start + 4096]), start):
                if self._can_read(text):
                    chunks += self._chunks(text)
                    rows += [row] * (len(chunks) - len(rows))
            if chunks:
                for row, vector in zip(rows, self._encode_chunks(chunks), strict=True):
                    vectors[row] += vector
        vectors /= np.sqrt(np.vecdot(vectors, vectors) + 1e-20)[:, None]  # In place, as it may be large.
        return vectors

    @abstractmethod
    def _chunks(self, text: str) -> list[Chunk]:
        """Cut a text into the chunks that `_spans` gives for its number of tokens."""

    @abstractmethod
    def _encode_chunks(self, chunks: list[Chunk]) -> Vectors:
        """A unit vector for each chunk, of shape (chunks, dimensions)."""

    def _can_read(self, text: str) -> bool:
        # To an English model all Russian texts look alike, so they would match each other with great confidence.
        return any(map(str.isalnum, text)) and (not self.english_only or in_latin_script(text))

    def _spans(self, tokens: int) -> list[tuple[int, int]]:
        """Where each chunk of a text with this many tokens starts and ends."""
        if not tokens:
            return []
        if self._truncate or tokens <= self._max_tokens:
            return [(0, min(tokens, self._max_tokens))]
        count = -(-tokens // self._max_tokens)
        return list(pairwise(tokens * i // count for i in range(count + 1)))


@contextmanager
def downloading(model: str, revision: str | None = None, *, known_as: str | None = None) -> Iterator[None]:
    """Wrap a download from the Hugging Face hub, so that it fails quickly and says what to do."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        # One request with no retries. With no network, a download retries each file for half a minute.
        get_hf_file_metadata(hf_hub_url(model, "config.json", revision=revision), timeout=10)
        log.warning("Downloading the model %s. This happens once.", model)  # Only terminals get a progress bar.
        yield
    except InvalidInput:
        raise
    except RepositoryNotFoundError as error:
        raise NotFound(f"There is no folder or public model '{model}'. Check the name, or set HF_TOKEN.") from error
    except Exception as error:  # The hub's releases use different HTTP libraries, each with its own errors.
        raise Unavailable(
            f"The model {model} is not on this machine, and fetching it failed ({type(error).__name__}).",
            hint=f"Run `faqcluster model download {known_as or model}` where huggingface.co can be reached, copy "
            "~/.cache/huggingface here and point HF_HOME at it. "
            'Or set encoder to a local model folder, or to "ngrams", which needs no model.',
        ) from error
