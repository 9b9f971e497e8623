"""The default model on disk: downloaded and prepared once, and only read after that."""

import atexit
import json
import logging
import os
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from faqcluster.encoders.sbert import downloading
from faqcluster.errors import Unavailable

log = logging.getLogger(__name__)

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FORMAT = 3
"""The version of the prepared files, which must rise whenever their content changes."""

KNOWN_TOKENS = [101, 2129, 2079, 1045, 25141, 2026, 20786, 1029, 102]
"""The text "how do i reset my password?", whose float32 vector is kept beside the model."""

Precision = Literal["int8", "float32"]


def prepared(precision: Precision) -> Path:
    """The folder with the model and its tokenizer. It suits any processor, and is whole if it exists."""
    folder = _hugging_face_home() / "assets" / "faqcluster" / f"minilm-{REVISION[:8]}-{precision}-v{_FORMAT}"
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where a parent cannot be read)
        return folder
    model, tokenizer = _download("onnx/model.onnx", "tokenizer.json")
    try:
        _prepare(folder, model, tokenizer, precision)
    except OSError as error:
        log.warning("Cannot write to %s (%s), so each start prepares the model again.", folder.parent, error.strerror)
        try:
            folder = Path(tempfile.mkdtemp(prefix="faqcluster-")) / folder.name
            atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
            _prepare(folder, model, tokenizer, precision)
        except OSError:
            raise Unavailable("There is no room to prepare the model. Point HF_HOME at a writable folder.") from error
    return folder


def _hugging_face_home() -> Path:
    """As huggingface_hub defines it. Importing that would double the time that loading takes."""
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return Path(os.path.expandvars(os.environ.get("HF_HOME", f"{caches}/huggingface"))).expanduser()


def _download(*names: str) -> list[Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = [try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in names]
    if len(cached := [Path(path) for path in found if isinstance(path, str)]) == len(names):
        return cached
    with downloading(REPOSITORY, REVISION):
        return [Path(hf_hub_download(REPOSITORY, name, revision=REVISION)) for name in names]


def _prepare(folder: Path, model: Path, tokenizer: Path, precision: Precision) -> None:
    from filelock import FileLock

    from faqcluster.encoders.minilm_graph import write_model

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.is_dir():
            return
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        unpadded = json.loads(tokenizer.read_bytes()) | {"padding": None, "truncation": None}
        (draft / "tokenizer.json").write_text(json.dumps(unpadded))
        write_model(model, draft, KNOWN_TOKENS, quantized=precision == "int8")
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.rename(folder)
