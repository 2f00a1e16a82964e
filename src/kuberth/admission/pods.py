"""Validates new pods and gives them the API server's defaults."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from kuberth.admission.classes import Classes
from kuberth.admission.label_keys import label_keys, with_label_keys
from kuberth.admission.limit_ranges import LIMIT_RANGER, claim_out_of_range, pod_out_of_range
from kuberth.admission.namespaces import POLICY_ANNOTATIONS, TOLERATION_RESTRICTION, policy_of
from kuberth.admission.refusals import Refusal, forbidden
from kuberth.admission.resources import with_default_resources, with_extended_requests
from kuberth.admission.spelling import check_spelling
from kuberth.admission.tolerations import (
    EXTENDED_RESOURCE_TOLERATION,
    resource_tolerations,
    sign_of_resource_tolerations,
    with_default_tolerations,
)
from kuberth.admission.validation import validate_pod_spec
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity
from kuberth.objects.meta import Object
from kuberth.objects.node import Toleration
from kuberth.objects.pod import Container, Pod, PodSpec
from kuberth.objects.policy import LimitRange, Namespace
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.world import World

_PLAIN = PodSpec().affinity


class PodAdmission:
    """Admits pods under one world's Namespaces, LimitRanges, PriorityClasses and RuntimeClasses.

    The work is done once for each distinct `PodSpec`, so pods that shared a spec still share one.
    """

    def __init__(
        self,
        world: World,
        warn: Warn,
        history: Iterable[Object] | None = None,
        originals: Mapping[Identity, Object] | None = None,
    ) -> None:
        """`history` and `originals` have the pods and workloads from before the world changed."""
        self._world = world
        self._warn = warn
        self._history = world.all(Pod) if history is None else history
        self._originals = originals or {}
        self._classes = Classes(world, warn)
        self._ranges: dict[str, list[LimitRange]] = defaultdict(list)
        for limit_range in world.all(LimitRange) if world.admits_by(LIMIT_RANGER) else ():
            self._ranges[limit_range.namespace].append(limit_range)
        self.refusing_namespaces = set(self._ranges) | {
            each.name
            for each in world.all(Namespace)
            if not POLICY_ANNOTATIONS.isdisjoint(each.metadata.annotations)
        }
        """Those that have rules of their own, which may refuse a pod or a claim."""
        self._tolerates_resources = world.admission_plugins.get(EXTENDED_RESOURCE_TOLERATION)
        """None until a pod needs to know."""
        self._admitted: dict[object, PodSpec] = {}
        self._label_keys: dict[PodSpec, list[str]] = {}
        self._labelled: dict[object, PodSpec] = {}
        self._tolerations: dict[tuple[Toleration, ...], tuple[Toleration, ...]] = {}
        self._objections: dict[PodSpec, tuple[str, str]] = {}
        self._in_range: set[PodSpec] = set()

    def admit(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        """Yield each pod: a new one with its defaults, and a stored one as it is."""
        admitted, by_labels, particular = self._admitted, self._label_keys, self.refusing_namespaces
        for pod in pods:
            meta = pod.metadata
            if meta.uid:
                stored = with_extended_requests(pod.spec)
                yield pod if stored is pod.spec else replace(pod, spec=stored)
                continue
            key = (pod.spec, meta.namespace) if meta.namespace in particular else pod.spec
            spec = admitted.get(key)
            if spec is None:
                spec = admitted[key] = self._admit_spec(pod)
            if spec in by_labels:
                spec = self._for_labels(spec, pod)
            yield Pod(pod.api_version, pod.kind, meta, pod.source, spec, pod.status)

    def refusal(self, pod: Pod) -> Refusal | None:
        """Return why its Namespace or a LimitRange refuses a pod from `admit`, or None."""
        if objection := self._objections.get(pod.spec):
            # PodTolerationRestriction alone does not name the pod.
            is_bare = objection[0] == TOLERATION_RESTRICTION
            return Refusal(*objection) if is_bare else forbidden(pod, *objection)
        if pod.namespace not in self._ranges or pod.spec in self._in_range:
            return None
        refusal = pod_out_of_range(pod, self._ranges[pod.namespace])
        if refusal is None:
            self._in_range.add(pod.spec)
        return refusal

    def claim_refusal(self, claim: PersistentVolumeClaim) -> Refusal | None:
        """Return why a LimitRange refuses a new claim, or None."""
        return claim_out_of_range(claim, self._ranges.get(claim.namespace, ()))

    def _admit_spec(self, pod: Pod) -> PodSpec:
        spec, namespace, objection = pod.spec, pod.metadata.namespace, None
        if not pod.source.generated:  # The template has been checked in its place.
            check_spelling(pod, self._warn)
            validate_pod_spec(pod, spec, "spec", self._warn)
        if namespace in self._ranges or spec.resources or _lacks_requests(spec):
            spec = with_default_resources(spec, self._ranges.get(namespace, []))
        if spec.host_network:
            spec = _with_host_ports(spec)
        spec = self._with_priority_and_tolerations(pod, spec)
        if namespace in self.refusing_namespaces and (
            policy := policy_of(self._world.get(Namespace, namespace), self._world)
        ):
            spec = policy.apply(spec)
            objection = policy.objection(spec)
        if self._tolerates_resources is not False:
            spec = self._with_resource_tolerations(spec)
        if spec.runtime_class_name:
            spec = self._classes.with_runtime(pod, spec)
        has_selectors = spec.topology_spread_constraints or spec.affinity is not _PLAIN
        if has_selectors and (keys := label_keys(spec)):
            self._label_keys[spec] = keys
        if objection:
            self._objections[spec] = objection
        return spec

    def _with_resource_tolerations(self, spec: PodSpec) -> PodSpec:
        added = [each for each in resource_tolerations(spec) if each not in spec.tolerations]
        if added and self._tolerates_resources is None:
            sign = sign_of_resource_tolerations(self._history, self._world, self._originals)
            self._tolerates_resources = sign is not None
            if sign:
                self._warn(
                    f"{sign.describe()}: tolerates the resources that it requests, unlike its"
                    f" template, so {EXTENDED_RESOURCE_TOLERATION} is taken to be on"
                )
        if added and self._tolerates_resources:
            return replace(spec, tolerations=(*spec.tolerations, *added))
        return spec

    def _with_priority_and_tolerations(self, pod: Pod, spec: PodSpec) -> PodSpec:
        priority = self._classes.priority(pod)
        tolerations = self._tolerations.get(spec.tolerations)
        if tolerations is None:
            tolerations = with_default_tolerations(spec.tolerations)
            self._tolerations[spec.tolerations] = tolerations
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
            if spec in self._objections:
                self._objections[self._labelled[key]] = self._objections[spec]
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
