"""Any SBERT model, by name or folder, through sentence-transformers. It runs on a GPU when there is one."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from faqcluster.encoders.sbert import MINILM, MINILM_WEIGHTS, Sbert, downloading
from faqcluster.errors import InvalidInput, require
from faqcluster.vectors import Vectors


class Pretrained(Sbert[str]):
    """A model that sentence-transformers runs. A chunk is a piece of the text."""

    def __init__(self, source: str | Path, *, truncate: bool = False) -> None:
        self._model, folder = _open_folder(source) if isinstance(source, Path) else _open_named(source)
        self._tokenizer = self._model.tokenizer
        if not getattr(self._tokenizer, "is_fast", False):
            raise InvalidInput(f"The model {source} has no fast tokenizer. Choose a transformer model that has one.")
        self._vocabulary = self._tokenizer.get_vocab()
        # BERT's English vocabulary, which MiniLM, MPNet, E5, BGE and GTE share. Multilingual ones are far larger.
        self.english_only = len(self._vocabulary) < 40_000 and all(map(self.has_word, ["##ing", "nevertheless"]))
        self._lock = threading.Lock()  # Each call changes the tokenizer's settings.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)
        super().__init__(
            _identity("folder" if isinstance(source, Path) else source, folder, self._model),
            dimensions=self._encode_chunks(["hello"]).shape[1],
            max_tokens=self._model.max_seq_length - self._tokenizer.num_special_tokens_to_add(),
            truncate=truncate,
        )

    def has_word(self, word: str) -> bool:
        return word in self._vocabulary

    def _chunks(self, text: str) -> list[str]:
        with self._lock:
            tokens = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        offsets = tokens["offset_mapping"]
        return [text[offsets[start][0] : offsets[end - 1][1]] for start, end in self._spans(len(offsets))]

    def _encode_chunks(self, chunks: list[str]) -> Vectors:
        with self._lock:
            vectors = self._model.encode(chunks, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()
        require("torch", "sbert").set_num_threads(1)  # OpenMP would wait for ever for the parent's threads.


def _open_folder(folder: Path) -> tuple[Any, Path]:
    library = require("sentence_transformers", "sbert")
    progress = require("transformers.utils.logging", "sbert")
    was_shown = progress.is_progress_bar_enabled()
    progress.disable_progress_bar()  # It would draw one for reading the weights, at every start.
    try:
        return library.SentenceTransformer(str(folder), local_files_only=True), folder
    except Exception as error:  # Each missing or damaged file has an error class of its own.
        raise InvalidInput(
            f"{folder} does not hold a model that sentence-transformers can load ({type(error).__name__}). "
            "Name the folder that has config.json and the weights."
        ) from error
    finally:
        if was_shown:
            progress.enable_progress_bar()


def _open_named(name: str) -> tuple[Any, Path]:
    """A cached model is opened by its folder: given a name, the hub's client goes online even if told not to."""
    library = require("sentence_transformers", "sbert")
    config, modules = (try_to_load_from_cache(name, file) for file in ("config.json", "modules.json"))
    if isinstance(config, str) and modules is not None:  # The cache also records that a model has no such file.
        with suppress(InvalidInput):  # The download was cut short.
            return _open_folder(Path(config).parent)
    with downloading(name):
        return library.SentenceTransformer(name), Path(hf_hub_download(name, "config.json")).parent


def _identity(name: str, folder: Path, model: Any) -> str:
    """The weights' hash stands for the revision. It outlasts edits to a model's card, and a folder being moved."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.safetensors")) or sorted(folder.rglob("pytorch_model*.bin")):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    weights = digest.hexdigest()[: len(MINILM_WEIGHTS)]
    return f"{MINILM if weights == MINILM_WEIGHTS else name}@{weights}:{_pooling(model)}"


def _pooling(model: Any) -> str:
    for module in model:
        if type(module).__name__ == "Pooling":
            mode = getattr(module, "pooling_mode", None) or module.get_pooling_mode_str()  # In older releases.
            return mode if isinstance(mode, str) else "+".join(mode)
    return "own"
