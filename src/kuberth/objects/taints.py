"""Recognises the taints that tell of a node's state, and not of whom it is kept for."""

import re
from typing import Literal

from kuberth.objects.node import CORDON, Taint

NodeState = Literal["starting", "sick", "leaving"]

# By the start of the key. The first that matches counts.
_KNOWN: dict[str, NodeState] = {
    CORDON.key: "leaving",
    "ToBeDeletedByClusterAutoscaler": "leaving",
    "DeletionCandidateOfClusterAutoscaler": "leaving",
    "node.kubernetes.io/out-of-service": "leaving",  # Only a person removes it.
    "karpenter.sh/disrupt": "leaving",
    "aws-node-termination-handler/": "leaving",
    "cloud.google.com/impending-node-termination": "leaving",
    "node.cloudprovider.kubernetes.io/shutdown": "leaving",
    "node.cloudprovider.kubernetes.io/": "starting",
    "node.cluster.x-k8s.io/uninitialized": "starting",
    "karpenter.sh/unregistered": "starting",
    "startup-taint.cluster-autoscaler.kubernetes.io/": "starting",
    "ignore-taint.cluster-autoscaler.kubernetes.io/": "starting",
    "readiness.k8s.io/": "starting",
    "status-taint.cluster-autoscaler.kubernetes.io/": "sick",
    "node.kubernetes.io/": "sick",
}
_TELLING: dict[NodeState, re.Pattern[str]] = {
    "starting": re.compile(r"not-?ready|uninitiali[sz]ed|initiali[sz]ing|start-?up\b|bootstrap"),
    "sick": re.compile(r"unhealthy|unreachable|degraded|faulty|out-of-service|quarantine"),
    "leaving": re.compile(
        r"drain|terminat|shut-?down|reboot|maintenance|decommission|unschedulable|to-?be-?deleted"
    ),
}


def known_state(taint: Taint) -> NodeState | None:
    """Return the state that Kubernetes, an autoscaler or a node agent sets this taint for."""
    if taint.key.endswith("/agent-not-ready"):  # Cilium and several CSI drivers.
        return "starting"
    return next((state for start, state in _KNOWN.items() if taint.key.startswith(start)), None)


def likely_state(taint: Taint) -> NodeState | None:
    """Return `known_state`, or else a guess from the taint's words. Use it only for advice."""
    words = f"{taint.key}={taint.value}".lower()
    guesses = (state for state, pattern in _TELLING.items() if pattern.search(words))
    return known_state(taint) or next(guesses, None)
