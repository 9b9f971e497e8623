"""The default model on disk: downloaded and prepared once, and only read after that."""

import atexit
import hashlib
import json
import logging
import os
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Literal

from faqcluster.errors import Unavailable

log = logging.getLogger(__name__)

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_PUBLISHED = {
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
"""The files of that revision that are needed, with the SHA-256 of each."""
_CHECKED = ("model.onnx", "weights", "product.onnx", "tokenizer.json")
"""The prepared files whose damage would change vectors."""
_FORMAT = 4
"""The version of the prepared files, which must rise whenever their content changes."""

KNOWN_TOKENS = [101, 2129, 2079, 1045, 25141, 2026, 20786, 1029, 102]
"""The text "how do i reset my password?", whose float32 vector is kept beside the model."""

Precision = Literal["int8", "float32"]


def prepared(precision: Precision) -> Path:
    """Return the folder with the model and its tokenizer, which suits any processor. A damaged one is made anew."""
    folder = _folder(precision)
    if _is_whole(folder):
        return folder
    if damaged := damaged_folder(precision):
        log.warning("The model in %s is damaged, so it is prepared again.", damaged)
    model, tokenizer = _download()
    try:
        _prepare(folder, model, tokenizer, precision)
    except OSError as error:
        log.warning("Cannot write to %s (%s), so each start prepares the model again.", folder.parent, error.strerror)
        try:
            folder = Path(tempfile.mkdtemp(prefix="faqcluster-")) / folder.name
            atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
            _prepare(folder, model, tokenizer, precision)
        except OSError:
            raise Unavailable(f"Cannot prepare the model: {error}. Point HF_HOME at a writable folder.") from error
    return folder


def damaged_folder(precision: Precision = "int8") -> Path | None:
    """Return the prepared model's folder if it is there, but not as it was written."""
    folder = _folder(precision)
    return folder if os.path.isdir(folder) and not _is_whole(folder) else None  # noqa: PTH112 (Path.is_dir can raise)


def _folder(precision: Precision) -> Path:
    return _hugging_face_home() / "assets" / "faqcluster" / f"minilm-{REVISION[:8]}-{precision}-v{_FORMAT}"


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / "checksum").read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    """Return a CRC of the model. It is taken at every start, and has to guard against accidents only."""
    crc = 0
    for name in _CHECKED:
        with (folder / name).open("rb") as file:
            while block := file.read(2**18):
                crc = zlib.crc32(block, crc)
    return b"%08x" % crc


def _hugging_face_home() -> Path:
    """As huggingface_hub defines it. Importing that would double the time that loading takes."""
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return Path(os.path.expandvars(os.environ.get("HF_HOME", f"{caches}/huggingface"))).expanduser()


def _download() -> list[Path]:
    """Return the published files, and fetch those that the hub's cache lacks or holds damaged."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    from faqcluster.encoders.sbert import downloading

    cached = {name: try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in _PUBLISHED}
    paths = {name: Path(path) for name, path in cached.items() if isinstance(path, str)}
    if wanted := [name for name in _PUBLISHED if name not in paths or not _is_published(name, paths[name])]:
        for name in paths.keys() & wanted:
            log.warning("The download %s is damaged, so it is fetched again.", paths[name])
        with downloading(REPOSITORY, REVISION):
            for name in wanted:
                paths[name] = Path(hf_hub_download(REPOSITORY, name, revision=REVISION, force_download=name in paths))
        if not all(_is_published(name, paths[name]) for name in wanted):
            raise Unavailable("The model was damaged on its way here. Check any proxy, and try again.")
    return [paths[name] for name in _PUBLISHED]


def _is_published(name: str, path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == _PUBLISHED[name]


def _prepare(folder: Path, model: Path, tokenizer: Path, precision: Precision) -> None:
    from filelock import FileLock

    from faqcluster.encoders.minilm_graph import write_model

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        unpadded = json.loads(tokenizer.read_bytes()) | {"padding": None, "truncation": None}
        (draft / "tokenizer.json").write_text(json.dumps(unpadded))
        write_model(model, draft, KNOWN_TOKENS, quantized=precision == "int8")
        (draft / "checksum").write_bytes(_checksum(draft))
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
