"""Any SBERT model, by name or folder, through sentence-transformers. It runs on a GPU when there is one."""

import copy
import hashlib
import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from faqcluster.encoders.builtin_models import MODELS, WEIGHTS_DIGITS
from faqcluster.encoders.sbert import Sbert, downloading
from faqcluster.errors import InvalidInput, require
from faqcluster.vectors import Vectors

_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
_PREFIX = ":prefix="

_lock = threading.Lock()  # Each call changes a tokenizer's settings.


class Pretrained(Sbert[str]):
    """A model that sentence-transformers runs. A chunk is a piece of the text."""

    def __init__(self, source: str | Path, *, truncate: bool = False) -> None:
        self._model, folder = _open_folder(source) if isinstance(source, Path) else _open_named(source)
        self._tokenizer = self._model.tokenizer
        if not getattr(self._tokenizer, "is_fast", False):
            raise InvalidInput(f"The model {source} has no fast tokenizer. Choose a transformer model that has one.")
        vocabulary = self._tokenizer.get_vocab()
        # BERT's English vocabulary, which MiniLM, MPNet, E5, BGE and GTE share. Multilingual ones are far larger.
        self.english_only = len(vocabulary) < 40_000 and {"##ing", "nevertheless"} <= vocabulary.keys()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_after_fork)
        self._unprefixed = _identity("folder" if isinstance(source, Path) else source, folder, self._model)
        self._set_up(_prefix(source, self._model), truncate)

    def as_stored(self, identity: str) -> "Pretrained":
        """This model with the prefix that the identity has, or with none. Another model's identity changes nothing."""
        model, _, prefix = identity.partition(_PREFIX)
        if model != self._unprefixed or prefix == self._prefix:
            return self
        other = copy.copy(self)
        other._set_up(prefix, self._truncate)
        return other

    def _set_up(self, prefix: str, truncate: bool) -> None:
        self._prefix = prefix
        with _lock:
            taken = len(self._tokenizer(prefix)["input_ids"])  # by the prefix and the special tokens
        super().__init__(
            self._unprefixed + (_PREFIX + prefix if prefix else ""),
            dimensions=self._encode_chunks(["hello"]).shape[1],
            max_tokens=self._model.max_seq_length - taken,
            truncate=truncate,
        )

    def _chunks(self, text: str) -> list[str]:
        with _lock:
            tokens = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        offsets = tokens["offset_mapping"]
        return [text[offsets[start][0] : offsets[end - 1][1]] for start, end in self._spans(len(offsets))]

    def _encode_chunks(self, chunks: list[str]) -> Vectors:
        with _lock:
            vectors = self._model.encode(
                chunks, prompt=self._prefix or None, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, np.float32)


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    require("torch", "sbert").set_num_threads(1)  # OpenMP would wait for ever for the parent's threads.


def _prefix(source: str | Path, model: Any) -> str:
    """What the model was trained to see before every text. FAQs and messages are both questions, so both are queries.

    E5 says so only in its card. Other models declare prompts, and sentence-transformers applies a default one itself.
    """
    if model.default_prompt_name:
        return ""
    if model.prompts.get("query") and (model.prompts.get("document") or model.prompts.get("passage")):
        return model.prompts["query"]
    return "query: " if _E5.search(str(source)) else ""


def _refuse_remote_code(source: str | Path, folder: Path) -> None:
    """Without its own code a model fails to load or, worse, loads as a plain BERT with some random weights."""
    config, modules = {}, []
    with suppress(OSError, ValueError):  # Loading reports a file that is missing or damaged.
        config = json.loads((folder / "config.json").read_bytes())
        modules = json.loads((folder / "modules.json").read_bytes())
    needed = [each["type"] for each in modules if not each["type"].startswith("sentence_transformers.")]
    own = config.get("auto_map", {}).get("AutoModel")
    if own and not hasattr(require("transformers", "sbert"), own.rpartition(".")[2]):
        needed.append(own)
    if needed:
        raise InvalidInput(
            f"The model {source} needs remote code ({needed[0]}), and faqcluster never runs code that comes with a "
            "model. Choose one that loads without trust_remote_code."
        )


def _open_folder(folder: Path) -> tuple[Any, Path]:
    library = require("sentence_transformers", "sbert")
    _refuse_remote_code(folder, folder)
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
        _refuse_remote_code(name, Path(config).parent)
        with suppress(InvalidInput):  # The download was cut short.
            return _open_folder(Path(config).parent)
    with downloading(name):
        folder = Path(hf_hub_download(name, "config.json")).parent
        with suppress(EntryNotFoundError):
            hf_hub_download(name, "modules.json")
        _refuse_remote_code(name, folder)
        return library.SentenceTransformer(name), folder


def _identity(name: str, folder: Path, model: Any) -> str:
    """The weights' hash stands for the revision. It outlasts edits to a model's card, and a folder being moved."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.safetensors")) or sorted(folder.rglob("pytorch_model*.bin")):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    weights = digest.hexdigest()[:WEIGHTS_DIGITS]
    built_in = {each.weights: each.repository for each in MODELS.values()}
    return f"{built_in.get(weights, name)}@{weights}:{_pooling(model)}"


def _pooling(model: Any) -> str:
    for module in model:
        if type(module).__name__ == "Pooling":
            mode = getattr(module, "pooling_mode", None) or module.get_pooling_mode_str()  # In older releases.
            return mode if isinstance(mode, str) else "+".join(mode)
    return "own"
