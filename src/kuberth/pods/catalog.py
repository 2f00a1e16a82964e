"""Finds the pods that look alike to the scheduler, so that they can share their work."""

from collections.abc import Collection
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from kuberth.objects.meta import fingerprint
from kuberth.objects.pod import DEFAULT_SCHEDULER, Pod, PodSpec
from kuberth.objects.roles import STATIC_ANNOTATIONS, is_daemon, is_static
from kuberth.objects.teams import POOL_ANNOTATION
from kuberth.pods.demand import FRACTION, Demand, demand_of, fraction_of
from kuberth.pods.features import Features
from kuberth.pods.traits import Traits, pinned_to

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 1 << 14
_ANNOTATIONS = (POOL_ANNOTATION, FRACTION, *STATIC_ANNOTATIONS)
_POOL_SCHEDULERS = ("kuberth", "ai-scheduler")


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
    def __init__(
        self, features: Features, schedulers: Collection[str] = (), live: bool = False
    ) -> None:
        """Pools govern the pods of these `schedulers`, and offline any pod that names a pool."""
        self._features = features
        self._schedulers = {*schedulers} if live else {*schedulers, *_POOL_SCHEDULERS}
        self._is_live = live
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
            meta.annotations and [meta.annotations.get(key) for key in _ANNOTATIONS],
        )
        key = summary.constraints, fingerprint(identity)
        traits = self._traits.get(key) or _remember(self._traits, key, Traits(pod, self._pool(pod)))
        demand = self._demand(pod) if _has_run(pod) else summary.demand
        if traits.gpu_fraction is not None and not self._is_live:
            demand = self._shared(replace(demand, held=demand.held | {FRACTION: fraction_of(pod)}))
        return PodInfo(pod, traits, demand)

    def keep_only(self, pods: Collection[PodInfo]) -> None:
        """Let go of what was kept about pods that have left."""
        traits, demands = {pod.traits for pod in pods}, {pod.demand for pod in pods}
        self._specs.clear()
        self._traits = {key: each for key, each in self._traits.items() if each in traits}
        self._demands = {key: each for key, each in self._demands.items() if each in demands}

    def _pool(self, pod: Pod) -> str | None:
        if is_daemon(pod) or is_static(pod) or pinned_to(pod):
            return None
        named = pod.metadata.annotations.get(POOL_ANNOTATION)
        if (pod.spec.scheduler_name or DEFAULT_SCHEDULER) in self._schedulers:
            return named or ""
        return None if self._is_live else named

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
        return self._shared(demand_of(pod, self._features))

    def _shared(self, demand: Demand) -> Demand:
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
