"""One placement engine for Kubernetes.

The names in `__all__` are the whole public interface. Every module of the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kuberth.version import __version__ as __version__

if TYPE_CHECKING:
    from kuberth.api.options import InputWarning
    from kuberth.api.public import (
        Schedule,
        World,
        explain,
        load,
        load_cluster,
        schedule,
    )
    from kuberth.framework.answers import (
        Candidate,
        Decision,
        Explanation,
        Obstacle,
        RejectedGroup,
        Suggestion,
    )
    from kuberth.objects.errors import InputError
    from kuberth.pods.sdk import Nodes, Pod, PodPlugin, Reject

__all__ = [
    "Candidate",
    "Decision",
    "Explanation",
    "InputError",
    "InputWarning",
    "Nodes",
    "Obstacle",
    "Pod",
    "PodPlugin",
    "Reject",
    "RejectedGroup",
    "Schedule",
    "Suggestion",
    "World",
    "explain",
    "drain",
    "compress",
    "load",
    "load_cluster",
    "schedule",
]

_HOMES = ("objects.errors", "framework.answers", "pods.sdk", "api.options", "api.public", "api.moving")


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"kuberth.{home}"), name, None):
                return found
    raise AttributeError(f"module 'kuberth' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
