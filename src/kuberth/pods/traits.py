"""Everything about a pod that the rules read, other than its amounts."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec import Struct

from kuberth.objects.affinity import PodAffinity, PodAffinityTerm
from kuberth.objects.disks import Disk
from kuberth.objects.pod import DEFAULT_SCHEDULER, Pod
from kuberth.objects.selectors import EVERYTHING, Selector, selector_of
from kuberth.objects.teams import POD_GROUP_LABEL
from kuberth.pods.demand import FRACTION

Mark = tuple[Hashable, ...]
"""Something that a pod bears, such as a label or a host port. The census indexes pods by these."""

ANY_POD: Mark = ("pod",)
ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    protocol: str
    number: int
    address: str


class Gang(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Term(Struct, frozen=True, cache_hash=True, gc=False):
    """A pod affinity or anti-affinity term."""

    attracts: bool
    weight: int
    """Zero for a required term."""
    key: str
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector

    def __str__(self) -> str:
        pods = "any pod" if self.selector == EVERYTHING else f"pods with {self.selector}"
        return f"{pods} by {self.key}"


class Traits:
    """Pods that differ only in name, node and amounts share one instance."""

    __slots__ = (
        "claims",
        "controller",
        "disks",
        "gang",
        "gpu_fraction",
        "host_ports",
        "labels",
        "marks",
        "namespace",
        "pinned_to",
        "pool",
        "priority",
        "scheduler_name",
        "spec",
        "terminating",
        "terms",
    )

    def __init__(self, pod: Pod, pool: str | None) -> None:
        # One pod's spec stands for all, so its resources and node name mean nothing here.
        self.spec = spec = pod.spec
        self.namespace = pod.namespace
        self.labels = pod.metadata.labels
        self.controller = pod.metadata.controller
        self.terminating = pod.terminating
        self.priority = spec.priority or 0
        self.scheduler_name = spec.scheduler_name or DEFAULT_SCHEDULER
        self.pinned_to = pinned_to(pod)
        self.pool = pool
        """The name that it gives, which may be empty. None if pools do not govern it."""
        group = self.labels.get(POD_GROUP_LABEL)
        self.gang = Gang(pod.namespace, group) if group and not self.pinned_to else None
        self.gpu_fraction = pod.metadata.annotations.get(FRACTION)
        """As written. Offline, the demand has the amount."""
        self.host_ports = tuple(
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for container in (*(c for c in spec.init_containers if c.is_sidecar), *spec.containers)
            for port in container.ports
            if port.host_port
        )
        self.claims = {name: v for v in spec.volumes if (name := v.claim_name(pod.name))}
        self.disks: tuple[tuple[str, Disk], ...] = tuple(
            filter(None, (volume.disk() for volume in spec.volumes))
        )
        self.terms = (
            *_terms(spec.affinity.pod_affinity, True, pod.namespace),
            *_terms(spec.affinity.pod_anti_affinity, False, pod.namespace),
        )
        self.marks: frozenset[Mark] = frozenset(
            (
                ANY_POD,
                ("namespace", self.namespace),
                *(("label", *label) for label in self.labels.items()),
                *(("port", port.protocol, port.number) for port in self.host_ports),
                *(("claim", self.namespace, name) for name in self.claims),
                *(("disk", source) for source, _ in self.disks),
                *(("term", term) for term in self.terms),
            )
        )


def pinned_to(pod: Pod) -> str:
    """The node that a workload's template names. Only the kubelet there will judge the pod."""
    return pod.spec.node_name if pod.source.generated else ""


def _terms(affinity: PodAffinity, attracts: bool, namespace: str) -> Iterator[Term]:
    def compiled(term: PodAffinityTerm, weight: int) -> Term:
        elsewhere = term.namespaces or term.namespace_selector
        return Term(
            attracts,
            weight,
            term.topology_key,
            selector_of(term.label_selector),
            frozenset(term.namespaces if elsewhere else [namespace]),
            selector_of(term.namespace_selector),
        )

    for term in affinity.required:
        yield compiled(term, 0)
    for preference in affinity.preferred:
        yield compiled(preference.pod_affinity_term, preference.weight)
