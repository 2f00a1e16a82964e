"""The annotations that record what became of operators' workloads, so that saved worlds keep it."""

from typing import NamedTuple

from msgspec.structs import replace

from kuberth.objects.kinds import VIEWS
from kuberth.objects.lineage import owner_of
from kuberth.objects.meta import Object
from kuberth.objects.workloads import Job
from kuberth.objects.world import World

STANDS_FOR = "kuberth/stands-for"
"""On a built-in workload that was derived from a custom one: that one's kind."""
KEEPS_OLD_PODS = "kuberth/keeps-old-pods"
"""On such a Deployment: no old pod goes until all the new ones run."""
_UNKNOWN = "kuberth/unknown"


class UnknownWorkload(NamedTuple):
    """A new or changed object whose pods are not modelled, so that no answer can be a sure yes."""

    kind: str
    namespace: str
    name: str
    reason: str


def operator_of(world: World, workload: Object) -> Object | None:
    """Return the custom object that a built-in workload stands for, or None."""
    owner = owner_of(workload) if STANDS_FOR in workload.metadata.annotations else None
    return world.find(*owner) if owner else None


def unknown_workloads(world: World) -> list[UnknownWorkload]:
    """Return the objects that admission has marked as unknown, and new Jobs with `managedBy`."""
    jobs = [
        UnknownWorkload(job.kind, job.namespace, job.name, f"its pods are up to {manager}")
        for job in world.all(Job)
        if job.is_new and (manager := job.other_manager) and not job.finished
    ]
    return jobs + [
        UnknownWorkload(obj.kind, obj.namespace or "default", obj.name, reason)
        for kind in world.kinds()
        if kind not in VIEWS
        for obj in world.of_kind(kind)
        if (reason := obj.metadata.annotations.get(_UNKNOWN))
    ]


def marked(obj: Object, reason: str) -> Object:
    """Return the object as unknown for this reason, or as known if the reason is empty."""
    notes = {key: value for key, value in obj.metadata.annotations.items() if key != _UNKNOWN}
    notes |= {_UNKNOWN: reason} if reason else {}
    return replace(obj, metadata=replace(obj.metadata, annotations=notes))
