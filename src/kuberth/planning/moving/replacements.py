"""The pod that a controller makes in place of an evicted one, and whether it is let in."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from kuberth.admission.controllers.context import REVISION
from kuberth.admission.controllers.statefulsets import ordinal_of
from kuberth.admission.creation import Creation, PodCreator
from kuberth.admission.pods import PodAdmission
from kuberth.admission.quotas import QuotaLedger
from kuberth.objects.errors import InputError
from kuberth.objects.lineage import Identity, ancestors, identity
from kuberth.objects.pod import Container, Pod, PodSpec, Resources
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.quantity import ResourceList, milli
from kuberth.objects.workloads import CronJob, DaemonSet, StatefulSet, Workload
from kuberth.objects.world import World
from kuberth.pods.cache.pod_info import PodInfo, PodInfos
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import PodSignature

_NONE = PodSpec()


class _Difference(NamedTuple):
    """How the replacements of some like pods differ from them."""

    fields: dict[str, Any]
    """The fields of the spec that change."""
    is_resized: bool = False
    refusal: str = ""


_SAME = _Difference({})


class Replacements:
    """Gives each running pod's replacement: its owner's template, through admission.

    A replacement keeps the name, labels and volumes of the pod. Of each request it has the larger,
    since whatever resized the pod may do so again. Like pods are compared with their template once.
    """

    def __init__(self, world: World, pod_info: PodInfos) -> None:
        self._world = world
        self._pod_info = pod_info
        self._guarded = PodAdmission(world, lambda _: None).refusing_namespaces
        self._limited = {each.namespace for each in world.all(ResourceQuota)}
        self._differences: dict[tuple[PodSignature, PodRequests], _Difference] = {}
        self._created: dict[Identity, Creation | None] = {}
        self._made: dict[PodInfo, PodInfo] = {}
        self._over_quota: dict[tuple[PodSignature, PodRequests], str] = {}

    def of(self, pod: PodInfo) -> PodInfo:
        """The pod's replacement, which is the pod itself if the scheduler sees no difference."""
        if not (fields := self._difference(pod).fields):
            return pod
        if pod not in self._made:
            old = pod.pod
            status = replace(
                old.status, container_statuses=(), init_container_statuses=(), resources=None
            )
            new = self._pod_info(replace(old, spec=replace(old.spec, **fields), status=status))
            self._made[pod] = new
            # Its signature may be new, and then it must still count as resized.
            resized = self._difference(pod)._replace(fields={})
            self._differences.setdefault((new.signature, new.requests), resized)
        return self._made[pod]

    def is_resized(self, pod: PodInfo) -> bool:
        """Whether the pod's requests differ from those that its template gives."""
        return self._difference(pod).is_resized

    def refusals(self, pods: Iterable[PodInfo]) -> Iterator[tuple[PodInfo, str]]:
        """Yield each pod whose replacement, after those before it, is not admitted, and why."""
        ruled, quotas = self._guarded | self._limited, None
        for pod in pods if ruled else ():
            if (namespace := pod.signature.namespace) not in ruled:
                continue
            why = self._difference(pod).refusal
            if not why and namespace in self._limited:
                if (new := self.of(pod)) is not pod:
                    quotas = quotas or self._quotas.copy()
                    why = _exchange(quotas, pod.pod, new.pod)
                else:
                    if (key := (pod.signature, pod.requests)) not in self._over_quota:
                        self._over_quota[key] = _exchange(self._quotas, pod.pod, pod.pod)
                    why = self._over_quota[key]
            if why:
                yield pod, f"its replacement would be refused: {why}"

    @cached_property
    def _quotas(self) -> QuotaLedger:
        return QuotaLedger(self._world)

    @cached_property
    def _creator(self) -> PodCreator:
        return PodCreator(self._world, lambda _: None)

    def _difference(self, pod: PodInfo) -> _Difference:
        if (found := self._differences.get(key := (pod.signature, pod.requests))) is None:
            found = self._differences[key] = self._compare(pod.pod)
        return found

    def _compare(self, pod: Pod) -> _Difference:
        owners = (self._world.find(*each) for each in ancestors(self._world, pod))
        owner = next(filter(None, owners), None)
        if not isinstance(owner, Workload) or isinstance(owner, CronJob | DaemonSet):
            return _SAME
        may_differ = pod.namespace in self._guarded
        if isinstance(owner, StatefulSet):
            partition = owner.spec.update_strategy.rolling_update.partition
            if partition and (ordinal_of(owner, pod) or 0) < owner.spec.ordinals.start + partition:
                return _SAME  # It comes back at the revision that it has.
            latest = owner.status.update_revision
            may_differ |= bool(latest) and pod.metadata.labels.get(REVISION, latest) != latest
        if not may_differ and _follows(pod.spec, owner.spec.template.spec):
            return _SAME
        if (made := self._create(owner)) is None:
            return _SAME
        has, wanted = pod.spec, made.pod.spec
        is_resized = any(
            _amounts(old.resources.requests) != _amounts(new.resources.requests)
            for old in has.containers + has.init_containers
            for new in wanted.containers + wanted.init_containers
            if old.name == new.name
        )
        fields = {k: value for k, value in _merged(has, wanted).items() if value != getattr(has, k)}
        return _Difference(fields, is_resized, made.refusal.message if made.refusal else "")

    def _create(self, owner: Workload) -> Creation | None:
        """A pod of the template, apart from quotas. None if the input cannot tell what it gets."""
        if (key := identity(owner)) not in self._created:
            ordinal = 0 if isinstance(owner, StatefulSet) else None
            try:
                self._created[key] = self._creator.create(owner, QuotaLedger(World([])), ordinal)
            except InputError:
                self._created[key] = None
        return self._created[key]


def _exchange(quotas: QuotaLedger, old: Pod, new: Pod) -> str:
    """Charge the new pod in place of the old one, or say why the quotas refuse it."""
    quotas.release(old)
    if refusal := quotas.admit(new):
        quotas.charge(old)
    return refusal.message if refusal else ""


def _follows(has: PodSpec, template: PodSpec) -> bool:
    """Whether the pod plainly has all that its template asks for, as nearly every pod does."""
    own = {each.name: each.resources.requests for each in has.containers + has.init_containers}
    return (
        all(
            own.get(each.name) == each.resources.limits | each.resources.requests
            for each in template.containers + template.init_containers
        )
        and template.node_selector.items() <= has.node_selector.items()
        and template.affinity in (has.affinity, _NONE.affinity)
        and template.topology_spread_constraints in (has.topology_spread_constraints, ())
        and template.resources in (has.resources, None)
        and template.priority_class_name in (has.priority_class_name, "")
        and all(each in has.tolerations for each in template.tolerations)
    )


def _merged(has: PodSpec, wanted: PodSpec) -> dict[str, Any]:
    """The replacement's fields. A rule that only the pod has may be a webhook's, and so stays."""
    fields: dict[str, Any] = {
        "containers": _larger_containers(has.containers, wanted.containers),
        "init_containers": _larger_containers(has.init_containers, wanted.init_containers),
        "node_selector": wanted.node_selector,
    }
    if wanted.resources:
        fields["resources"] = _larger(has.resources or Resources(), wanted.resources)
    if _own_tolerations(wanted) != _own_tolerations(has):
        fields["tolerations"] = wanted.tolerations
    for name in "affinity", "topology_spread_constraints", "overhead":
        if getattr(wanted, name) != getattr(_NONE, name):
            fields[name] = getattr(wanted, name)
    if wanted.priority_class_name not in (has.priority_class_name, ""):
        for name in "priority_class_name", "priority", "preemption_policy":
            fields[name] = getattr(wanted, name)
    return fields


def _own_tolerations(spec: PodSpec) -> set[object]:
    """Those for a limited time are left out, as the API server gives them to every pod."""
    return {each for each in spec.tolerations if each.toleration_seconds is None}


def _larger_containers(
    has: tuple[Container, ...], wanted: tuple[Container, ...]
) -> tuple[Container, ...]:
    new = {each.name: each for each in wanted}
    kept = [
        replace(each, resources=_larger(each.resources, twin.resources), ports=twin.ports)
        if (twin := new.pop(each.name, None))
        else each
        for each in has
    ]
    return (*kept, *new.values())


def _larger(has: Resources, wanted: Resources) -> Resources:
    def most(old: ResourceList, new: ResourceList) -> ResourceList:
        return old | {name: n for name, n in new.items() if milli(n) > milli(old.get(name, 0))}

    return Resources(most(has.requests, wanted.requests), most(has.limits, wanted.limits))


def _amounts(requests: ResourceList) -> dict[str, int]:
    return {name: milli(amount) for name, amount in requests.items()}
