"""Follows owner references from an object up to its top owner."""

from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import selector_of
from kuberth.objects.workloads import TEMPLATE_HASH, CronJob, Deployment, Job, ReplicaSet
from kuberth.objects.world import World

Identity = tuple[GroupKind, str, str]
"""Kind, name and namespace. No uid: an object inherits what its namesake owned."""


def identity(obj: Object) -> Identity:
    """Return the key under which a World stores the object, as `World.find` takes it."""
    meta = obj.metadata
    return obj.group_kind, meta.name, meta.namespace


def owner_of(obj: Object) -> Identity | None:
    """Return the identity of the object's controller, or None if it has no owner.

    Hand-written references often lack `controller: true`, so the first one then counts.
    """
    meta = obj.metadata
    if not meta.owner_references:
        return None
    owner = meta.controller or meta.owner_references[0]
    kind = owner.group_kind
    if kind.group == "extensions":
        kind = GroupKind("apps", kind.kind)
    return kind, owner.name, meta.namespace


def ancestors(world: World, pod: Pod) -> list[Identity]:
    """Return the pod's owner, that owner's owner, and so on. They need not be in the world."""
    line: list[Identity] = []
    owner = owner_of(pod)
    while owner and owner not in line:
        line.append(owner)
        obj = world.find(*owner)
        owner = owner_of(obj) if obj else presumed_owner(world, owner, pod)
    return line


def lineage(world: World, pod: Pod) -> list[tuple[str, str]]:
    """Return the kind and name of the pod, and then of each of its ancestors."""
    return [("Pod", pod.name), *((kind.kind, name) for kind, name, _ in ancestors(world, pod))]


def presumed_owner(world: World, absent: Identity, pod: Pod) -> Identity | None:
    """Return the Deployment or CronJob that owns a pod's absent ReplicaSet or Job, or None.

    Dumps often leave those two kinds out, but their names start with their owner's.
    """
    kind, name, namespace = absent
    stem, _, suffix = name.rpartition("-")
    labels = pod.metadata.labels
    if kind == Job.GROUP_KIND and suffix.isdigit() and world.get(CronJob, stem, namespace):
        return CronJob.GROUP_KIND, stem, namespace
    if kind == ReplicaSet.GROUP_KIND and (
        labels.get(TEMPLATE_HASH) == suffix or _selects(world.get(Deployment, stem, namespace), pod)
    ):
        return Deployment.GROUP_KIND, stem, namespace
    return None


def _selects(deployment: Deployment | None, pod: Pod) -> bool:
    selector = deployment.spec.selector if deployment else None
    return selector_of(selector).matches(pod.metadata.labels)
