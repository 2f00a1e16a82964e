"""Recognises the pods that belong to their node and never move, and nodes that are no machine."""

from kuberth.objects.lineage import owner_of
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod

_MIRROR = "kubernetes.io/config.mirror"
_SOURCE = "kubernetes.io/config.source"
STATIC_ANNOTATIONS = _MIRROR, _SOURCE
_DAEMON = "cluster-autoscaler.kubernetes.io/daemonset-pod"
_VIRTUAL = {"type": "virtual-kubelet", "eks.amazonaws.com/compute-type": "fargate"}


def is_daemon(pod: Pod) -> bool:
    """Return whether a DaemonSet owns the pod, or another project's kind of that name."""
    owner = owner_of(pod)
    return owner is not None and owner[0].kind == "DaemonSet"


def is_per_node(pod: Pod) -> bool:
    """Return whether the pod is a DaemonSet's, or is annotated as one for cluster-autoscaler."""
    return is_daemon(pod) or pod.metadata.annotations.get(_DAEMON) == "true"


def is_virtual(node: Node) -> bool:
    """Return whether the node is a virtual kubelet or one of Fargate's."""
    return not _VIRTUAL.items().isdisjoint(node.metadata.labels.items()) or any(
        taint.key == "virtual-kubelet.io/provider" for taint in node.spec.taints
    )


def is_static(pod: Pod) -> bool:
    """Return whether this is a static pod, which a kubelet runs from a file, or its mirror."""
    annotations, owner = pod.metadata.annotations, owner_of(pod)
    return (
        _MIRROR in annotations
        or annotations.get(_SOURCE, "api") != "api"
        or (owner is not None and owner[0].kind == "Node")
    )
