"""A built-in model on disk: downloaded and prepared once, and only read after that."""

import atexit
import hashlib
import logging
import os
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Literal

from faqcluster.encoders.builtin_models import Model
from faqcluster.errors import Unavailable

log = logging.getLogger(__name__)

_CHECKED = ("model.onnx", "weights", "embeddings", "tokenizer")
"""The prepared files whose damage would change vectors."""
_FORMAT = 7
"""The version of the prepared files, which must rise whenever their content changes."""

Precision = Literal["int8", "float32"]


def prepared(model: Model, precision: Precision) -> Path:
    """Return the folder with the model and its tokenizer, which suits any processor. A damaged one is made anew."""
    folder = _folder(model, precision)
    if _is_whole(folder):
        return folder
    if damaged := damaged_folder(model, precision):
        log.warning("The model in %s is damaged, so it is prepared again.", damaged)
    published = _download(model)
    try:
        _prepare(folder, model, published, precision)
    except OSError as error:
        log.warning("Cannot write to %s (%s), so each start prepares the model again.", folder.parent, error.strerror)
        try:
            folder = Path(tempfile.mkdtemp(prefix="faqcluster-")) / folder.name
            atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
            _prepare(folder, model, published, precision)
        except OSError:
            raise Unavailable(f"Cannot prepare the model: {error}. Point HF_HOME at a writable folder.") from error
    return folder


def damaged_folder(model: Model, precision: Precision = "int8") -> Path | None:
    """Return the prepared model's folder if it is there, but not as it was written."""
    folder = _folder(model, precision)
    return folder if os.path.isdir(folder) and not _is_whole(folder) else None  # noqa: PTH112 (Path.is_dir can raise)


def _folder(model: Model, precision: Precision) -> Path:
    return _hugging_face_home() / "assets" / "faqcluster" / f"{model.name}-{model.revision[:8]}-{precision}-v{_FORMAT}"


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


def _download(model: Model) -> dict[str, Path]:
    """Return the published files, and fetch those that the hub's cache lacks or holds damaged."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    from faqcluster.encoders.sbert import downloading

    repository, revision = model.repository, model.revision
    cached = {name: try_to_load_from_cache(repository, name, revision=revision) for name in model.files}
    paths = {name: Path(path) for name, path in cached.items() if isinstance(path, str)}
    if wanted := [name for name, digest in model.files.items() if name not in paths or _sha256(paths[name]) != digest]:
        for name in paths.keys() & wanted:
            log.warning("The download %s is damaged, so it is fetched again.", paths[name])
        with downloading(repository, revision, known_as=model.name):
            for name in wanted:
                paths[name] = Path(hf_hub_download(repository, name, revision=revision, force_download=name in paths))
        if any(_sha256(paths[name]) != model.files[name] for name in wanted):
            raise Unavailable("The model was damaged on its way here. Check any proxy, and try again.")
    return paths


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _prepare(folder: Path, model: Model, published: dict[str, Path], precision: Precision) -> None:
    from filelock import FileLock

    from faqcluster.encoders.builtin_graph import write_model

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        shutil.copyfile(published[model.tokenizer], draft / "tokenizer")
        write_model(model, published, draft, quantized=precision == "int8")
        (draft / "checksum").write_bytes(_checksum(draft))
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
