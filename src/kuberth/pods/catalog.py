"""Finds the pods that look alike to the scheduler, so that they can share their work."""

from typing import TypeVar

from msgspec import Struct

from kuberth.objects.meta import fingerprint
from kuberth.objects.pod import Pod, PodSpec
from kuberth.pods.demand import Demand, demand_of
from kuberth.pods.features import Features
from kuberth.pods.traits import Traits, pinned_to

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 1 << 14


class PodInfo(Struct, frozen=True, eq=False, gc=False):
    """A pod as the scheduler sees it."""

    pod: Pod
    traits: Traits
    demand: Demand


class _Summary(Struct, frozen=True, gc=False):
    constraints: bytes
    demand: Demand
    claims_by_pod_name: bool


class Catalog:
    def __init__(self, features: Features) -> None:
        self._features = features
        self._specs: dict[PodSpec, _Summary] = {}
        self._demands: dict[bytes, Demand] = {}
        self._traits: dict[tuple[bytes, bytes], Traits] = {}

    def __call__(self, pod: Pod) -> PodInfo:
        meta = pod.metadata
        summary = self._specs.get(pod.spec) or self._summarise(pod)
        identity = (
            meta.namespace,
            meta.labels,
            meta.owner_references,
            meta.deletion_timestamp is None,
            summary.claims_by_pod_name and meta.name,
            pinned_to(pod),
        )
        key = summary.constraints, fingerprint(identity)
        traits = self._traits.get(key) or _remember(self._traits, key, Traits(pod))
        return PodInfo(pod, traits, self._demand(pod) if _has_run(pod) else summary.demand)

    def _summarise(self, pod: Pod) -> _Summary:
        spec = pod.spec
        # Every pod has a token volume with a name of its own, which must not set it apart.
        volumes = [v for v in spec.volumes if v.claim_name("") or v.disk()]
        constraints = (
            [(c.image, c.ports) for c in spec.containers],
            spec.init_containers
            and [(c.image, c.ports, c.is_sidecar) for c in spec.init_containers],
            spec.node_selector,
            spec.affinity,
            spec.tolerations,
            spec.topology_spread_constraints,
            volumes,
            spec.priority,
            spec.preemption_policy,
            spec.scheduler_name,
            spec.scheduling_gates,
            spec.resource_claims,
        )
        demand = self._demand(Pod(spec=spec) if _has_run(pod) else pod)
        ephemeral = bool(volumes) and any(volume.ephemeral for volume in volumes)
        return _remember(self._specs, spec, _Summary(fingerprint(constraints), demand, ephemeral))

    def _demand(self, pod: Pod) -> Demand:
        demand = demand_of(pod, self._features)
        key = fingerprint(demand)
        return self._demands.get(key) or _remember(self._demands, key, demand)


def _has_run(pod: Pod) -> bool:
    """Only then can its status change what it holds."""
    return bool(pod.status.container_statuses or pod.status.init_container_statuses)


def _remember(known: dict[K, V], key: K, value: V) -> V:
    # Forgetting costs only sharing, so the cheapest bound will do.
    if len(known) >= _REMEMBERED:
        known.clear()
    known[key] = value
    return value
