"""The part of a pod that plugins can read, which the replicas of a workload have in common."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec import Struct

from kuberth.objects.affinity import PodAffinity, PodAffinityTerm
from kuberth.objects.disks import Disk
from kuberth.objects.gangs import gang_of
from kuberth.objects.meta import Metadata
from kuberth.objects.pod import DEFAULT_SCHEDULER, PodSpec, Volume
from kuberth.objects.selectors import EVERYTHING, Selector, selector_of

IndexKey = Hashable
"""A key under which pods are indexed: a label as `(key, value)`, a namespace, a host port...

An index only narrows a search, so it does no harm if two keys happen to be equal.
"""

ANY_POD: IndexKey = ()
ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    protocol: str
    number: int
    address: str


class Term(Struct, frozen=True, cache_hash=True, gc=False):
    """A pod affinity or anti-affinity term, with its default namespace filled in."""

    attracts: bool
    weight: int
    """Zero for a required term."""
    key: str
    """The topology key."""
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector

    def __str__(self) -> str:
        pods = "any pod" if self.selector == EVERYTHING else f"pods with {self.selector}"
        return f"{pods} by {self.key}"


class PodSignature:
    """A pod without its name, node, status and resource amounts.

    Pods with equal signatures share one instance, so it is compared by identity. It is built from
    the very fields that make its key, so no plugin can read one in which those pods differ.
    """

    __slots__ = (
        "claims",
        "disks",
        "extended",
        "gang",
        "host_ports",
        "labels",
        "metadata",
        "namespace",
        "pinned_to",
        "pool",
        "priority",
        "refusal",
        "scheduler_name",
        "spec",
        "terminating",
        "terms",
        "unmodelled",
    )

    def __init__(
        self,
        metadata: Metadata,
        spec: PodSpec,
        terminating: bool,
        pool: str | None,
        refusal: str = "",
        extended: tuple[str, ...] = (),
    ) -> None:
        self.metadata = metadata
        """It has a name and a uid only if the pod's claims are named after the pod, and only the
        annotations that some plugin declares."""
        self.spec = spec
        self.namespace = namespace = metadata.namespace
        self.labels = metadata.labels
        self.terminating = terminating
        self.priority = spec.priority or 0
        self.scheduler_name = spec.scheduler_name or DEFAULT_SCHEDULER
        self.pinned_to = spec.node_name
        """The node that the pod's template names. Only the kubelet there judges such a pod."""
        self.pool = pool
        """The pool that the pod names, which may be empty. None if pools do not govern the pod."""
        self.refusal = refusal
        """Why the API server would not create the pod, which then no scheduler sees."""
        self.extended = extended
        """The resources that it requests and that a DeviceClass could serve in this release."""
        gang, self.unmodelled = gang_of(metadata, spec)
        self.gang = None if self.pinned_to or refusal else gang
        self.host_ports = _host_ports(spec)
        self.claims: dict[str, Volume] = {}
        """The volumes that have a PersistentVolumeClaim, by the claim's name."""
        self.disks: tuple[tuple[str, Disk], ...] = ()
        self.terms: tuple[Term, ...] = ()
        if spec.volumes:
            self.claims = {name: v for v in spec.volumes if (name := v.claim_name(metadata.name))}
            self.disks = tuple(filter(None, (volume.disk() for volume in spec.volumes)))
        if (affinity := spec.affinity) != _NO_AFFINITY:
            self.terms = (
                *_terms(affinity.pod_affinity, True, namespace),
                *_terms(affinity.pod_anti_affinity, False, namespace),
            )

    def index_keys(self) -> list[IndexKey]:
        """The keys under which a matcher can find this signature."""
        keys: list[IndexKey] = [ANY_POD, self.namespace, *self.labels.items(), *self.terms]
        if self.gang:
            keys.append(self.gang)
        if self.host_ports:
            keys += [("port", port.protocol, port.number) for port in self.host_ports]
        if self.spec.volumes:
            keys += [("claim", self.namespace, name) for name in self.claims]
            keys += [("disk", source) for source, _ in self.disks]
        return keys


_NO_AFFINITY = PodSpec().affinity


def _host_ports(spec: PodSpec) -> tuple[HostPort, ...]:
    return tuple(
        [
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for container in [c for c in spec.init_containers if c.is_sidecar] + [*spec.containers]
            for port in container.ports
            if port.host_port
        ]
    )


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
