"""Validates new pods and gives them the API server's defaults."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.classes import Classes
from kuberth.admission.label_keys import label_keys, with_label_keys
from kuberth.admission.resources import violations, with_default_resources
from kuberth.admission.spelling import check_spelling
from kuberth.admission.templates import NODE_FAILURES
from kuberth.admission.validation import validate_pod_spec
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import identity, owner_of
from kuberth.objects.node import Toleration
from kuberth.objects.pod import Container, Pod, PodSpec
from kuberth.objects.policy import LimitRange
from kuberth.objects.world import World

_PLAIN = PodSpec().affinity
_DEFAULT_TOLERATIONS = tuple(
    Toleration(key, "Exists", "", "NoExecute", 300) for key in NODE_FAILURES
)


class PodAdmission:
    """Admits pods under one world's LimitRanges, PriorityClasses and RuntimeClasses.

    The work is done once for each distinct `PodSpec`, so pods that shared a spec still share one.
    """

    def __init__(self, world: World, warn: Warn) -> None:
        self._warn = warn
        self._classes = Classes(world, warn)
        self._ranges: dict[str, list[LimitRange]] = defaultdict(list)
        for limit_range in world.all(LimitRange):
            self._ranges[limit_range.namespace].append(limit_range)
        self._label_keys: dict[PodSpec, list[str]] = {}
        self._labelled: dict[object, PodSpec] = {}
        self._tolerations: dict[tuple[Toleration, ...], tuple[Toleration, ...]] = {}
        self._refused: set[object] = set()

    def admit(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        """Yield each pod: a new one with its defaults, and a stored one as it is."""
        admitted: dict[object, PodSpec] = {}
        ranges, by_labels = self._ranges, self._label_keys
        for pod in pods:
            meta = pod.metadata
            if meta.uid:
                yield pod
                continue
            key = (pod.spec, meta.namespace) if meta.namespace in ranges else pod.spec
            spec = admitted.get(key)
            if spec is None:
                spec = admitted[key] = self._admit_spec(pod)
            if spec in by_labels:
                spec = self._for_labels(spec, pod)
            yield Pod(pod.api_version, pod.kind, meta, pod.source, spec, pod.status)

    def _admit_spec(self, pod: Pod) -> PodSpec:
        spec = pod.spec
        if not pod.source.generated:  # The template has been checked in its place.
            check_spelling(pod, self._warn)
            validate_pod_spec(pod, spec, "spec", self._warn)
        if pod.metadata.namespace in self._ranges:
            spec = self._within_ranges(pod)
        elif spec.resources or _lacks_requests(spec):
            spec = with_default_resources(spec, [])
        if spec.host_network:
            spec = _with_host_ports(spec)
        spec = self._with_priority_and_tolerations(pod, spec)
        if spec.runtime_class_name:
            spec = self._classes.with_runtime(pod, spec)
        has_selectors = spec.topology_spread_constraints or spec.affinity is not _PLAIN
        if has_selectors and (keys := label_keys(spec)):
            self._label_keys[spec] = keys
        return spec

    def _within_ranges(self, pod: Pod) -> PodSpec:
        ranges = self._ranges[pod.namespace]
        spec = with_default_resources(pod.spec, ranges)
        for limit_range in ranges:
            why = next(violations(spec, limit_range), None)
            if why and (refusal := (owner_of(pod) or identity(pod), why)) not in self._refused:
                self._refused.add(refusal)
                self._warn(
                    f"{pod.describe()}: LimitRange {limit_range.name} would refuse it: {why}"
                )
        return spec

    def _with_priority_and_tolerations(self, pod: Pod, spec: PodSpec) -> PodSpec:
        priority = self._classes.priority(pod)
        tolerations = self._tolerations.get(spec.tolerations)
        if tolerations is None:
            tolerations = self._tolerations[spec.tolerations] = _with_defaults(spec.tolerations)
        return replace(
            spec,
            priority=priority.value,
            priority_class_name=priority.metadata.name,
            preemption_policy=spec.preemption_policy or priority.preemption_policy,
            tolerations=tolerations,
        )

    def _for_labels(self, spec: PodSpec, pod: Pod) -> PodSpec:
        labels = pod.metadata.labels
        key = spec, *map(labels.get, self._label_keys[spec])
        if key not in self._labelled:
            self._labelled[key] = with_label_keys(spec, labels)
        return self._labelled[key]


def _lacks_requests(spec: PodSpec) -> bool:
    for container in spec.containers + spec.init_containers:
        resources = container.resources
        if resources.limits and not resources.limits.keys() <= resources.requests.keys():
            return True
    return False


def _with_host_ports(spec: PodSpec) -> PodSpec:
    def expose(container: Container) -> Container:
        ports = (replace(p, host_port=p.host_port or p.container_port) for p in container.ports)
        return replace(container, ports=tuple(ports))

    return replace(
        spec,
        containers=tuple(map(expose, spec.containers)),
        init_containers=tuple(map(expose, spec.init_containers)),
    )


def _with_defaults(own: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    return own + tuple(
        default
        for default in _DEFAULT_TOLERATIONS
        if not any(t.key in ("", default.key) and t.effect in ("", default.effect) for t in own)
    )
