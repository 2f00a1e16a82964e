"""From a pod or a workload to the new pod that one more copy of it would be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from kuberth.admission.claims import model_claims
from kuberth.admission.creation import PodCreator
from kuberth.admission.refusals import Refusal
from kuberth.admission.validation import validate_workload
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.lineage import identity
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.pod import Pod, PodStatus
from kuberth.objects.workloads import (
    CronJob,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
    Workload,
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
    owner: Workload | None = None
    """Its pods' controller, which the default spreading looks up."""
    refusal: Refusal | None = None
    """Why the API server would create no copy, whatever the quotas."""


def templates_of(creator: PodCreator, origins: Iterable[Copyable], warn: Warn) -> list[Template]:
    """Make and admit the pod that each origin would create next. An invalid one raises."""
    admission, templates = creator.admission, []
    for origin in map(_named, origins):
        if isinstance(origin, Pod):
            owner, model = None, _unbound(origin)
        else:
            if origin.is_new:
                validate_workload(origin, warn)
            owner, model = creator.controller(origin), creator.model(origin)
        [pod] = admission.admit([replace(model, metadata=_as_new(model.metadata, origin.name))])
        claims = model_claims(origin) if isinstance(origin, StatefulSet) else ()
        member = Member(pod, _replicas(origin), claims)
        refusals = admission.refusal(pod), *map(admission.claim_refusal, member.claims_of(pod))
        templates.append(Template(origin, member, owner, next(filter(None, refusals), None)))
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
    source = replace(pod.source, generated=pod.source.generated or not pod.is_new, refusal="")
    return replace(pod, source=source, spec=replace(pod.spec, node_name=""), status=PodStatus())


def _replicas(origin: Copyable) -> int:
    if isinstance(origin, Pod):
        return 1
    if isinstance(origin, Job | CronJob):
        spec = origin.spec if isinstance(origin, Job) else origin.spec.job_template.spec
        return min(n for n in (spec.parallelism, spec.completions) if n is not None)
    return origin.spec.replicas
