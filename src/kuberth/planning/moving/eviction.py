"""What keeps a pod from being evicted at all."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from kuberth.objects.lineage import owner_of
from kuberth.objects.meta import Object
from kuberth.objects.node import CORDON
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_per_node, is_static
from kuberth.objects.workloads import Job, ReplicaSet, ReplicationController, StatefulSet
from kuberth.objects.world import World
from kuberth.planning.moving.answers import Cause
from kuberth.pods.config.v1 import seconds

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_KEEPING_NODE = {_DO_NOT_DISRUPT: "true", "karpenter.sh/do-not-evict": "true"}
_KEEPING = {SAFE_TO_EVICT: "false", **_KEEPING_NODE}


@dataclass(frozen=True)
class Overrides:
    """The objections to an eviction that the user has lifted."""

    uncontrolled: bool = False
    empty_dirs: bool = False
    annotated: bool = False


def goes_with_node(pod: Pod) -> bool:
    """Whether the pod ends with its node, and so needs no other."""
    return pod.terminating or is_per_node(pod) or is_static(pod)


def tolerates_cordon(pod: Pod) -> bool:
    """Whether the scheduler may put the pod on a cordoned node."""
    return any(each.tolerates(CORDON) for each in pod.spec.tolerations)


def has_local_data(pod: Pod) -> bool:
    """Whether the pod has an emptyDir or hostPath volume, whose content stays behind."""
    return any(each.empty_dir or each.host_path for each in pod.spec.volumes)


def is_uncontrolled(pod: Pod) -> bool:
    """Whether no controller would make the pod again.

    Unlike kubectl, it accepts a hand-written owner reference that does not set `controller`.
    """
    return owner_of(pod) is None or not (pod.metadata.controller or pod.is_new)


def objections(
    pod: Pod, world: World, overrides: Overrides, now: datetime
) -> Iterator[tuple[Cause, str]]:
    """Every reason not to evict the pod that is not overridden, apart from disruption budgets."""
    if not overrides.annotated and (mark := why_marked(pod, now)):
        yield "Annotation", mark
    if not overrides.uncontrolled and is_uncontrolled(pod):
        yield "NoController", "has no controller to make it again"
    if not overrides.empty_dirs and (names := [v.name for v in pod.spec.volumes if v.empty_dir]):
        yield "LocalStorage", f"has local storage (emptyDir {', '.join(names)})"
    if pinning := why_pinned(pod, world):
        yield "Pinned", pinning


def why_marked(pod: Pod, now: datetime) -> str:
    """Which autoscaler's annotation protects the pod at this time, or "" if none does.

    Karpenter heeds its marks on DaemonSet and static pods too, and cluster-autoscaler does not.
    """
    if not pod.metadata.annotations or pod.terminating:
        return ""
    if annotation := annotated(pod, _KEEPING_NODE if goes_with_node(pod) else _KEEPING):
        return f"has the annotation {annotation}"
    if not (value := pod.metadata.annotations.get(_DO_NOT_DISRUPT)):
        return ""
    try:
        length = seconds(value)
    except ValueError:
        return ""
    if length > 0 and (now - (pod.status.start_time or now)).total_seconds() < length:
        return f"has the annotation {_DO_NOT_DISRUPT}={value}, and has not run for that long"
    return ""


def annotated(obj: Object, marks: dict[str, str]) -> str:
    """The first of the `marks` that the object has as an annotation, as `key=value`, or ""."""
    annotations = obj.metadata.annotations
    found = (f"{key}={value}" for key, value in marks.items() if annotations.get(key) == value)
    return next(found, "") if annotations else ""


def why_pinned(pod: Pod, world: World) -> str:
    """Why the pod's replacement would return to the same node, or "" if it would not."""
    owner = owner_of(pod)
    match world.find(*owner) if owner else None:
        case ReplicaSet() | StatefulSet() | ReplicationController() | Job() as workload if (
            workload.spec.template.spec.node_name == pod.spec.node_name
        ):
            return f"would come back, as {workload.kind} {workload.name} sets nodeName"
    return ""
