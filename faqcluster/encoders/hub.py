"""The Hugging Face hub, which is reached only for a model that is not on this machine yet."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from faqcluster.errors import NotFound, Unavailable

log = logging.getLogger(__name__)


@contextmanager
def downloading(model: str, revision: str | None = None) -> Iterator[None]:
    """Wrap a download, so that it fails quickly and says what to do."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        # One request with no retries. With no network, a download retries each file for half a minute.
        get_hf_file_metadata(hf_hub_url(model, "config.json", revision=revision), timeout=10)
        log.warning("Downloading the model %s. This happens once.", model)  # Only terminals get a progress bar.
        yield
    except RepositoryNotFoundError as error:
        raise NotFound(f"There is no folder or public model '{model}'. Check the name, or set HF_TOKEN.") from error
    except Exception as error:  # The hub's releases use different HTTP libraries, each with its own errors.
        raise Unavailable(
            f"The model {model} is not on this machine, and fetching it failed ({type(error).__name__}). "
            "Run `faqcluster model download` where huggingface.co can be reached, copy ~/.cache/huggingface here and "
            'point HF_HOME at it. Or set encoder to a local model folder, or to "ngrams", which needs no model.'
        ) from error
