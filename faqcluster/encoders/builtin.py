"""The built-in encoders, English and multilingual, on ONNX Runtime."""

import ctypes
import json
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import onnxruntime

from faqcluster.concurrency import SpareCore, on_fork, usable_cores
from faqcluster.encoders.builtin_files import Precision, prepared
from faqcluster.encoders.builtin_models import Model
from faqcluster.encoders.sbert import Sbert
from faqcluster.errors import Unavailable
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors

log = logging.getLogger(__name__)

_BATCH_TOKENS = 512
"""Larger batches fall out of a core's cache, and are no quicker."""
_MOST_THREADS = 16
_CALL_TOKENS = 8
"""A call takes as long as this many more tokens would."""
_THREAD_TOKENS = 40
"""The least work that repays waking a thread."""


class Builtin(Sbert[list[int]]):
    """A built-in model, in 8 bits where the processor computes that rightly. A chunk is a list of token ids."""

    def __init__(self, model: Model, *, truncate: bool = False) -> None:
        identity = f"{model.repository}@{model.weights}:{model.pooling}"
        super().__init__(identity, dimensions=384, max_tokens=model.max_tokens, truncate=truncate)
        self._model = model
        self.english_only = model.english_only
        # Truncating is for the textbook's figures, and rounding alone moves Ward's cut by points.
        self.precision: Precision = "float32" if truncate else "int8"
        if self.precision == "int8" and not self._open(prepared(model, "int8")):
            log.warning("This processor gets the 8-bit model wrong, so the slower 32-bit one is used.")
            self.precision = "float32"
        if self.precision == "float32" and not self._open(folder := prepared(model, "float32")):
            raise _damaged(model, folder)
        self._spare_core = SpareCore()
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        if inherited := self._sessions.pop(2, None):  # Freeing it would wait for a thread that stayed in the parent.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
        self._helper_count = min(usable_cores(), _MOST_THREADS) - 1
        self._helpers = ThreadPoolExecutor(max(1, self._helper_count), "faqcluster-encoder")

    def _open(self, folder: Path) -> bool:
        """Load the model, and say whether it gives a known text the right vector."""
        try:
            self._new_session = partial(_session, folder / "model.onnx")
            self._sessions = {1: self._new_session(1)}
            self._tokens = _TOKENIZERS[self._model.tokenizer](folder / "tokenizer")
            known = np.load(folder / "known.npy")
        except Exception as error:  # These libraries have no narrower class.
            raise _damaged(self._model, folder) from error
        return bool(self._run([self._model.known_tokens], 1)[0] @ known > 0.995)

    def _chunks(self, text: str) -> list[list[int]]:
        tokens, first, last = self._tokens(text), self._model.known_tokens[0], self._model.known_tokens[-1]
        return [[first, *tokens[start:end], last] for start, end in self._spans(len(tokens))]

    def _encode_chunks(self, chunks: list[list[int]]) -> Vectors:
        if len(chunks) == 1:
            return self._spare_core.run(partial(self._run, chunks), len(chunks[0]) + _CALL_TOKENS)
        vectors = np.empty((len(chunks), self._dimensions), np.float32)

        batches = iter(_batches(chunks))

        def work() -> None:
            for rows in batches:
                vectors[rows] = self._run([chunks[row] for row in rows], 1)

        wanted = min(self._helper_count, len(chunks) - 1, sum(map(len, chunks)) // _THREAD_TOKENS)
        helpers = []
        with suppress(RuntimeError):  # Python starts no more jobs once the main thread has ended.
            helpers = [self._helpers.submit(work) for _ in range(wanted)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return vectors

    def _run(self, batch: list[list[int]], threads: int) -> Vectors:
        session = self._sessions.get(threads) or self._sessions.setdefault(threads, self._new_session(threads))
        return session.run(["vectors"], {"tokens": np.array(batch, np.int64)})[0]


def _wordpiece(path: Path) -> Callable[[str], list[int]]:
    """Uncased BERT's tokenizer. It splits at spaces first, so the tokens of each word can be remembered."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(json.dumps(json.loads(path.read_bytes()) | {"padding": None, "truncation": None}))
    if hasattr(tokenizer, "compile"):  # Needed from 1.0 on.
        tokenizer = tokenizer.compile()

    def of_word(word: str) -> list[int]:
        if word.isascii() and word.isalnum() and (whole := tokenizer.token_to_id(word)) is not None:
            return [whole]
        return list(tokenizer.encode(word, add_special_tokens=False).ids)

    remembered = lru_cache(8_000)(of_word)

    def of_text(text: str) -> list[int]:
        tokens: list[int] = []
        for word in normalise(text).split():
            tokens += remembered(word) if len(word) < 30 else of_word(word)
        return tokens

    return of_text


def _sentencepiece(path: Path) -> Callable[[str], list[int]]:
    """XLM-RoBERTa's tokenizer. Its ids are SentencePiece's plus one, except that the unknown piece has 3, not 0."""
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=path.read_bytes())
    return lambda text: [id + 1 if id else 3 for id in pieces.encode(text)]


_TOKENIZERS = {"tokenizer.json": _wordpiece, "sentencepiece.bpe.model": _sentencepiece}


def _session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between calls, the threads sleep.
    options.enable_mem_pattern = False  # It would keep a plan for each shape of batch, and gain nothing.
    slower = ["SkipLayerNormFusion"]  # The fused operator takes several times as long as its parts.
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


def _batches(chunks: list[list[int]]) -> list[list[int]]:
    """Rows of one length go together, so that nothing is padded. The longest come first, so that threads end evenly."""
    by_length = defaultdict(list)
    for row, chunk in enumerate(chunks):
        by_length[len(chunk)].append(row)
    batches = []
    for length, rows in sorted(by_length.items(), reverse=True):
        size = _BATCH_TOKENS // length
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches


def _damaged(model: Model, folder: Path) -> Unavailable:
    hint = f"Delete that folder and run `faqcluster model download {model.name}`."
    return Unavailable(f"The model in {folder} cannot be used.", hint=hint)
