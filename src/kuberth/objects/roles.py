"""Recognises DaemonSet pods and static pods, which belong to their node and never move."""

from kuberth.objects.lineage import owner_of
from kuberth.objects.pod import Pod

_MIRROR = "kubernetes.io/config.mirror"
_SOURCE = "kubernetes.io/config.source"
STATIC_ANNOTATIONS = _MIRROR, _SOURCE


def is_daemon(pod: Pod) -> bool:
    """Return whether a DaemonSet owns the pod, or another project's kind of that name."""
    owner = owner_of(pod)
    return owner is not None and owner[0].kind == "DaemonSet"


def is_static(pod: Pod) -> bool:
    """Return whether this is a static pod, which a kubelet runs from a file, or its mirror."""
    annotations, owner = pod.metadata.annotations, owner_of(pod)
    return (
        _MIRROR in annotations
        or annotations.get(_SOURCE, "api") != "api"
        or (owner is not None and owner[0].kind == "Node")
    )
