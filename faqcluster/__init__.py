"""FAQ routing for chatbots that finds the questions your bot is missing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faqcluster.bot import FaqBot
    from faqcluster.clustering.ward import ward_linkage
    from faqcluster.errors import FaqClusterError
    from faqcluster.records import Message
    from faqcluster.results import Reply
    from faqcluster.workflows.workbench import cluster
    from faqcluster.workflows.workbench_comparing import compare, similarity

__all__ = ["FaqBot", "FaqClusterError", "Message", "Reply", "cluster", "compare", "similarity", "ward_linkage"]

_HOMES = {
    "FaqBot": "bot",
    "FaqClusterError": "errors",
    "Message": "records",
    "Reply": "results",
    "ward_linkage": "clustering.ward",
    "cluster": "workflows.workbench",
    "compare": "workflows.workbench_comparing",
    "similarity": "workflows.workbench_comparing",
}


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that `faqcluster --help` loads no numeric library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'faqcluster' has no attribute '{name}'")
    return getattr(import_module(f"faqcluster.{_HOMES[name]}"), name)
