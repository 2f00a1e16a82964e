"""Pods that belong to their node, and so never move."""

from kuberth.objects.lineage import owner_of
from kuberth.objects.pod import Pod

_MIRROR = "kubernetes.io/config.mirror"
_SOURCE = "kubernetes.io/config.source"
STATIC_ANNOTATIONS = _MIRROR, _SOURCE


def is_daemon(pod: Pod) -> bool:
    """Of a DaemonSet, or of another project's kind of that name."""
    owner = owner_of(pod)
    return owner is not None and owner[0].kind == "DaemonSet"


def is_static(pod: Pod) -> bool:
    """A kubelet runs it from a file, and the API server has only its mirror."""
    annotations, owner = pod.metadata.annotations, owner_of(pod)
    return (
        _MIRROR in annotations
        or annotations.get(_SOURCE, "api") != "api"
        or (owner is not None and owner[0].kind == "Node")
    )
