"""The nodes that may not go, however much room the others have."""

from collections.abc import Iterator
from dataclasses import dataclass

from kuberth.objects.lineage import owner_of
from kuberth.objects.node import CONTROL_PLANE_ROLES, CORDON, Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon, is_static, is_virtual
from kuberth.objects.selectors import Selector
from kuberth.planning.moving.eviction import (
    SAFE_TO_EVICT,
    Overrides,
    annotated,
    has_local_data,
    objections,
    why_marked,
)
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets

Reason = tuple[str, str]
"""A cause, and its details."""

_DISABLED_LABEL = "kc.k-cloud-labs.io/scale-down-disabled"
_DISABLED = {
    "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
    "karpenter.sh/do-not-disrupt": "true",
    "karpenter.sh/do-not-consolidate": "true",
}


@dataclass(frozen=True)
class Protections:
    """The kinds of node that the user wants kept, beside those that are always kept."""

    tainted: bool = False
    not_ready: bool = True
    static_pods: bool = False
    volume_pods: bool = False
    clone_sets: bool = False
    bare_pods: bool = True
    selector: Selector | None = None
    """Only the nodes that it selects may go."""


def protected(mover: Mover, budgets: DisruptionBudgets, keep: Protections) -> dict[int, Reason]:
    """The row of each node that may not be removed, with the first reason that applies."""
    found = (next(_reasons(mover, row, budgets, keep), None) for row in range(len(mover.names)))
    reasons = {row: reason for row, reason in enumerate(found) if reason}
    # A Job's retries and a quota's room are given to the emptiest nodes, which are likeliest to go.
    rows = sorted(range(len(mover.names)), key=lambda row: len(mover.residents[row]))
    pods = [pod for row in rows if row not in reasons for pod in mover.residents[row]]
    for pod, (cause, reason) in mover.irreplaceable(pods).items():
        reasons.setdefault(mover.cache.row_of[pod], (cause, f"{pod.pod.key}: {reason}"))
    return reasons


def _reasons(
    mover: Mover, row: int, budgets: DisruptionBudgets, keep: Protections
) -> Iterator[Reason]:
    cache = mover.cache
    yield from _of_node(cache.nodes.objects[row], keep)
    if keep.static_pods or keep.volume_pods or keep.clone_sets:
        for pod in (each.pod for each in cache.pods_on[row] if not is_daemon(each.pod)):
            yield from _of_pod(pod, keep)
    now = cache.settings.now
    for info in cache.pods_on[row]:
        if mark := why_marked(info.pod, now):
            yield "Annotation", f"{info.pod.key} {mark}"
    unready = [info for info in mover.residents[row] if not info.pod.is_healthy]
    strict = Overrides(uncontrolled=not keep.bare_pods, empty_dirs=True, annotated=True)
    for info in mover.residents[row]:
        pod = info.pod
        for cause, reason in objections(pod, cache.world, strict, now):
            if cause != "NoController" or not annotated(pod, {SAFE_TO_EVICT: "true"}):
                yield cause, f"{pod.key} {reason}"
        # Only its like are sure to be in the same series of waves.
        alike = unready and [each for each in unready if each.signature is info.signature]
        if refusal := budgets.refusal(info, alike):
            yield "DisruptionBudget", f"{pod.key}: {refusal}"


def _of_node(node: Node, keep: Protections) -> Iterator[Reason]:
    labels = node.metadata.labels
    if keep.selector and not keep.selector.matches(labels):
        yield "NotSelected", f"does not have the labels {keep.selector}"
    for role in (role for role in CONTROL_PLANE_ROLES if role in labels):
        yield "ControlPlane", f"has the label {role}"
    if is_virtual(node):
        yield "Virtual", "is a virtual node, which is billed by the pod"
    if labels.get(_DISABLED_LABEL) == "true":
        yield "ScaleDownDisabled", f"has the label {_DISABLED_LABEL}=true"
    if annotation := annotated(node, _DISABLED):
        yield "ScaleDownDisabled", f"has the annotation {annotation}"
    if keep.tainted and (node.spec.taints or node.spec.unschedulable):
        yield "Tainted", f"has the taint {(*node.spec.taints, CORDON)[0]}"
    if keep.not_ready and not node.is_ready:
        yield "NotReady", "is not ready"


def _of_pod(pod: Pod, keep: Protections) -> Iterator[Reason]:
    if keep.static_pods and is_static(pod):
        yield "StaticPod", f"{pod.key} is a static pod"
    if keep.volume_pods and has_local_data(pod):
        yield "LocalStorage", f"{pod.key} has an emptyDir or hostPath volume"
    if keep.clone_sets and (owner := owner_of(pod)) and owner[0].kind == "CloneSet":
        yield "CloneSet", f"{pod.key} belongs to a CloneSet"
