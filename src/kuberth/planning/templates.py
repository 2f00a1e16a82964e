"""From a pod or a workload to the new pod that one more copy of it would be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from kuberth.admission.claims import model_claims
from kuberth.admission.controllers.context import REVISION, model_pod, newest_label
from kuberth.admission.controllers.jobs import job_pod
from kuberth.admission.controllers.replicas import replica_set_of
from kuberth.admission.plain import generate, written
from kuberth.admission.pods import PodAdmission
from kuberth.admission.templates import passed_on, same_template, template_hash
from kuberth.admission.validation import validate_workload
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.lineage import identity, owner_of
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.pod import Pod, PodStatus
from kuberth.objects.workloads import (
    TEMPLATE_HASH,
    CronJob,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from kuberth.objects.world import World
from kuberth.planning.members import Member

T = TypeVar("T", bound=Object)

Replicated = Deployment | StatefulSet | ReplicaSet | ReplicationController | Job | CronJob
Copyable = Pod | Replicated


@dataclass(frozen=True)
class Template:
    """The pod to copy, with the pod or workload that it came from."""

    origin: Copyable
    member: Member
    owner: Replicated | None = None
    """Its pods' controller, which the default spreading looks up."""


def templates_of(world: World, origins: Iterable[Copyable], warn: Warn) -> list[Template]:
    """Make and admit the pod that each origin would create next. A refusal is an InputError."""
    admission, templates = PodAdmission(world, warn), []
    for origin in map(_named, origins):
        if isinstance(origin, Pod):
            owner, model = None, _unbound(origin)
        else:
            owner = _controller(world, origin, warn)
            model = _model(world, origin, owner)
        [pod] = admission.admit([replace(model, metadata=_as_new(model.metadata, origin.name))])
        claims = model_claims(origin) if isinstance(origin, StatefulSet) else ()
        templates.append(Template(origin, Member(pod, _replicas(origin), claims), owner))
    return templates


def with_owners(world: World, templates: Sequence[Template]) -> World:
    """The world, or a copy of it that has the templates' controllers if it lacks any."""
    owners = (each.owner for each in templates if each.owner)
    missing = [owner for owner in owners if not world.find(*identity(owner))]
    if missing:
        world = world.copy()
        for owner in missing:
            world.add(owner)
    return world


def one_set(templates: Sequence[Template], warn: Warn) -> list[Template]:
    """The templates that have replicas. It warns of the others, and raises if none has any."""
    for each in templates:
        if not each.member.replicas:
            warn(f"{each.origin.describe()}: has no replicas, so it is no part of a set")
    if wanted := [each for each in templates if each.member.replicas]:
        return wanted
    raise InputError("a set would have no pod in it, as every workload has 0 replicas")


def _named(obj: T) -> T:
    name, namespace = obj.name or obj.metadata.generate_name.rstrip("-"), obj.namespace or "default"
    return replace(obj, metadata=replace(obj.metadata, name=name, namespace=namespace))


def _as_new(meta: Metadata, name: str) -> Metadata:
    return Metadata(
        name=name,
        namespace=meta.namespace,
        labels=meta.labels,
        annotations=meta.annotations,
        owner_references=meta.owner_references,
    )


def _unbound(pod: Pod) -> Pod:
    # What an API server has stored needs no checking, like a pod from a checked template.
    source = replace(pod.source, generated=pod.source.generated or not pod.is_new)
    return replace(pod, source=source, spec=replace(pod.spec, node_name=""), status=PodStatus())


def _controller(world: World, workload: Replicated, warn: Warn) -> Replicated:
    if workload.is_new:
        validate_workload(workload, warn)
    if isinstance(workload, CronJob):
        return generate(Job, workload, written(workload, "spec", "jobTemplate"), name=workload.name)
    if not isinstance(workload, Deployment):
        return workload
    for each in world.all(ReplicaSet):
        if owner_of(each) == identity(workload) and same_template(each, workload):
            return each
    return replica_set_of(workload, template_hash(workload))


def _model(world: World, workload: Replicated, owner: Replicated) -> Pod:
    if isinstance(owner, Job):
        return job_pod(owner)
    labels = {}
    if isinstance(workload, StatefulSet):
        stored = world.get(StatefulSet, workload.name, workload.namespace)
        is_same = stored is not None and same_template(stored, workload)
        pods = [p for p in world.all(Pod) if owner_of(p) == identity(workload)] if is_same else []
        labels[REVISION] = newest_label(pods, REVISION) or template_hash(workload)
    elif revision := owner.spec.template.metadata.labels.get(TEMPLATE_HASH):
        labels[TEMPLATE_HASH] = revision
    return model_pod(owner, passed_on(workload), labels)


def _replicas(origin: Copyable) -> int:
    if isinstance(origin, Pod):
        return 1
    if isinstance(origin, Job | CronJob):
        spec = origin.spec if isinstance(origin, Job) else origin.spec.job_template.spec
        return min(n for n in (spec.parallelism, spec.completions) if n is not None)
    return origin.spec.replicas
