"""Which refused pods a change could help. A needless try costs little; a missed one, minutes.

A refusal lists the events that it waits for, from the declarations of the plugins that made it.
"""

from kuberth.objects.gangs import GROUP_KINDS, Gang
from kuberth.objects.meta import Object, fingerprint
from kuberth.objects.node import Node
from kuberth.objects.teams import POOL
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import PodEvent
from kuberth.pods.loop.lines import QueuedPod
from kuberth.pods.loop.queue import SchedulingQueue


def helped_by(change: ObjectChange, queue: SchedulingQueue) -> list[QueuedPod]:
    """The unschedulable pods that a change to a node, or to any object but a pod, could help."""
    old, new = change
    obj, kind = change.either, change.either.group_kind
    if kind in GROUP_KINDS:
        return queue.waiting_for(Gang(obj.namespace, obj.name, kind)) + queue.waiting_for(kind)
    if isinstance(obj, Node) and new is None:
        return queue.waiting_for(PodEvent.LEFT)
    if kind == POOL or (isinstance(new, Node) and _offer(old) != _offer(new)):
        return queue.unschedulable()
    return queue.waiting_for(kind) + queue.waiting_for((kind, obj.key))


def event_name(change: ObjectChange) -> str:
    """What kube-scheduler's metrics call the change, such as `NodeAdd`."""
    old, new = change
    return change.either.kind + ("Update" if old and new else "Add" if new else "Delete")


def footprint(pod: PodInfo) -> object:
    """All that can change about a bound pod and bear on the decision for another."""
    its = pod.signature
    return pod.requests.held, its.labels, its.terminating, its.pool


def wishes(pod: PodInfo) -> bytes:
    """All that can change about a pending pod and bear on its own decision."""
    meta, claims = pod.pod.metadata, pod.pod.status.resource_claim_statuses
    return fingerprint(
        (pod.pod.spec, meta.labels, meta.annotations, claims, pod.pod.source.problem)
    )


def _offer(node: Object | None) -> object:
    """What any filter can read of a node without declaring the kind."""
    if not isinstance(node, Node):
        return None
    return node.metadata.labels, node.spec, node.allocatable, node.status.declared_features
