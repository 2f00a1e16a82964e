"""Tells when a controller has replaced its evicted pods.

Nothing links a replacement to the pod that it replaces, so this compares counts: a controller has
recovered when it is no further from the size that it wants than it was before the eviction.
"""

from collections import Counter
from collections.abc import Iterable

from kuberth.admission.plain import part, written
from kuberth.objects.meta import Count, Fields, GroupKind, Name, Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Job, ReplicaSet, ReplicationController, StatefulSet
from kuberth.objects.world import World

SIZED: dict[GroupKind, type[Object]] = {
    view.GROUP_KIND: view for view in (ReplicaSet, StatefulSet, ReplicationController, Job)
}
"""The controllers of which we can tell how many pods they want."""


class Owner(Fields, frozen=True):
    """A controller, and how many of its pods were bound and ready before any eviction."""

    kind: str
    """As `Kind.group`."""
    namespace: Name
    name: str
    uid: str
    bound: Count
    ready: Count
    wanted: Count | None = None

    def __str__(self) -> str:
        return f"{GroupKind.parse(self.kind).kind} {self.namespace}/{self.name}"


def owners_of(pods: Iterable[Pod], world: World) -> list[Owner]:
    """Return the controllers of these pods, as they are in `world`."""
    found = {ref.uid: (ref, pod.namespace) for pod in pods if (ref := pod.metadata.controller)}
    bound, ready = _counts(world)
    owners = []
    for uid, (ref, namespace) in found.items():
        obj = world.find(ref.group_kind, ref.name, namespace)
        wanted = _wanted(obj) if obj and ref.group_kind in SIZED else None
        kind = str(ref.group_kind)
        owners.append(Owner(kind, namespace, ref.name, uid, bound[uid], ready[uid], wanted))
    return owners


def unrecovered(owners: Iterable[Owner], world: World) -> list[str]:
    """Say what each controller still lacks in `world`, if anything."""
    bound, ready = _counts(world)
    lacks = []
    for owner in owners:
        if (short := _needed(owner, owner.bound, world) - bound[owner.uid]) > 0:
            lacks.append(f"{owner} has {short} replacement(s) pending{_why(owner, world)}")
        elif (short := _needed(owner, owner.ready, world) - ready[owner.uid]) > 0:
            lacks.append(f"{owner} has {short} replacement(s) not ready")
    return lacks


def has_failed(owner: Owner, world: World) -> bool:
    """Return whether the controller is a Job that has failed for good."""
    obj = _current(owner, world)
    return isinstance(obj, Job) and bool(_conditions(obj) & {"Failed", "FailureTarget"})


def _current(owner: Owner, world: World) -> Object | None:
    obj = world.find(GroupKind.parse(owner.kind), owner.name, owner.namespace)
    return obj if obj and obj.metadata.uid == owner.uid else None


def _needed(owner: Owner, before: int, world: World) -> int:
    if GroupKind.parse(owner.kind) not in SIZED:
        return before
    obj = _current(owner, world)
    wanted = _wanted(obj) if obj else 0
    if owner.wanted is None:
        return min(before, wanted)
    return wanted - max(owner.wanted - before, 0)


def _wanted(obj: Object) -> int:
    whole = written(obj)
    spec = part(whole, "spec")
    if obj.metadata.deletion_timestamp:
        return 0
    if not isinstance(obj, Job):
        return _number(spec.get("replicas"), 1)
    if spec.get("suspend") or _conditions(obj) & {"Complete", "SuccessCriteriaMet"}:
        return 0
    most = _number(spec.get("parallelism"), 1)
    succeeded = _number(part(whole, "status").get("succeeded"), 0)
    if spec.get("completions") is None:  # A work queue starts no pod once one has succeeded.
        return 0 if succeeded else most
    return max(min(most, _number(spec["completions"], 1) - succeeded), 0)


def _number(value: object, default: int) -> int:
    return value if isinstance(value, int) else default


def _conditions(job: Job) -> set[str]:
    return {each.type for each in job.status.conditions if each.status == "True"}


def _counts(world: World) -> tuple[Counter[str], Counter[str]]:
    """Count the bound pods and the ready ones, by the uid of their controller."""
    bound, ready = Counter[str](), Counter[str]()
    for pod in world.all(Pod):
        owner = pod.metadata.controller
        if owner and pod.is_bound and not (pod.terminating or pod.finished):
            bound[owner.uid] += 1
            ready[owner.uid] += pod.is_healthy
    return bound, ready


def _why(owner: Owner, world: World) -> str:
    for pod in world.all(Pod):
        ref = pod.metadata.controller
        if ref and ref.uid == owner.uid and not pod.is_bound:
            for each in part(written(pod), "status").get("conditions") or ():
                if each.get("type") == "PodScheduled" and each.get("message"):
                    return f" ({each['message']})"
    return ""
