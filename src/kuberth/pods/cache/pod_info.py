"""Splits a pod into its signature and its requests, which pods that look alike then share."""

from collections.abc import Callable, Collection
from functools import partial
from hashlib import sha256
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from kuberth.objects.affinity import Affinity
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Metadata, fingerprint
from kuberth.objects.pod import DEFAULT_SCHEDULER, Container, Pod, PodSpec, Resources, Volume
from kuberth.objects.roles import STATIC_ANNOTATIONS, is_daemon, is_static
from kuberth.objects.teams import POOL_ANNOTATION
from kuberth.pods.cache.requests import PodRequests, requests_of, share_of
from kuberth.pods.cache.shares import FRACTION, SHARE_ANNOTATIONS
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.features import Features

K = TypeVar("K")
V = TypeVar("V")

_POOL_SCHEDULERS = ("kuberth", "ai-scheduler")
_REMEMBERED = 1 << 12
_UNREAD_VOLUME = len(Volume.__struct_fields__) - 1

# A signature has every field of the spec but these, so a field that is added cannot be forgotten.
_AMOUNTS = "containers", "init_containers", "resources", "overhead"
_amounts = attrgetter(*_AMOUNTS)
_constraints = attrgetter(
    *(
        f
        for f in PodSpec.__struct_fields__
        if f not in (*_AMOUNTS, "affinity", "node_name", "volumes")
    )
)
_unsized = attrgetter(*(f for f in Container.__struct_fields__ if f != "resources"))
_no_resources = partial(replace, resources=Resources())


class PodInfo(Struct, frozen=True, eq=False, gc=False):
    """One version of a pod, as the scheduler holds it. It is compared by identity."""

    pod: Pod
    signature: PodSignature
    requests: PodRequests


class _Containers(Struct, frozen=True, gc=False):
    """A pod's containers, split into what they request and all else about them."""

    written: tuple[object, ...]
    requests: PodRequests
    key: bytes
    extended: tuple[str, ...]


class _Spec(Struct, frozen=True, gc=False):
    """A spec as a signature has it."""

    key: bytes
    requests: PodRequests
    affinity: Affinity
    volumes: list[Volume]
    reads_pod_name: bool
    extended: tuple[str, ...]


class PodInfos:
    """Makes a PodInfo of each pod, and tells `signed` of each signature that it has not seen."""

    def __init__(
        self,
        features: Features,
        schedulers: Collection[str],
        annotations: Collection[str],
        live: bool,
        signed: Callable[[PodSignature], None],
        largest_card: Callable[[], int],
    ) -> None:
        """Pools govern the pods of these `schedulers`, and offline any pod that names a pool."""
        self._features = features
        self._schedulers = {*schedulers} if live else {*schedulers, *_POOL_SCHEDULERS}
        self._annotations = sorted({POOL_ANNOTATION, *STATIC_ANNOTATIONS, *annotations})
        self._is_live = live
        self._signed = signed
        self._largest_card = largest_card
        self._signatures: dict[bytes, PodSignature] = {}
        self._last: tuple[object, bytes] = None, b""
        # These three only save time, so they are emptied when they are full.
        self._specs: dict[PodSpec, _Spec] = {}
        self._containers: dict[int, _Containers] = {}
        self._requests: dict[bytes, PodRequests] = {}

    def __call__(self, pod: Pod) -> PodInfo:
        meta, written, status = pod.metadata, pod.spec, pod.status
        if written.node_name and not pod.source.generated:
            spec, pinned_to = self._split(written, is_bound_daemon=_is_tied_daemon(pod)), ""
        else:
            spec = self._specs.get(written) or _remember(self._specs, written, self._split(written))
            pinned_to = written.node_name
        notes = meta.annotations and {
            key: meta.annotations[key] for key in self._annotations if key in meta.annotations
        }
        name, uid = (meta.name, meta.uid) if spec.reads_pod_name else ("", "")
        terminating = meta.deletion_timestamp is not None
        read = meta.namespace, meta.labels, meta.owner_references, notes, name, uid
        refusal = pod.source.refusal
        # A workload's pods mostly come in a run, and comparing costs less than making a key.
        if (looks := (spec.key, read, terminating, refusal or pinned_to)) != self._last[0]:
            # Each pod of a StatefulSet has a signature of its own, so the key must be small.
            self._last = looks, sha256(fingerprint(looks)).digest()
        signature = self._signatures.get(key := self._last[1])
        if signature is None:
            signature = self._signatures[key] = PodSignature(
                Metadata(**dict(zip(_METADATA, read, strict=True))),  # type: ignore[arg-type]
                _stripped(written, spec, pinned_to),
                terminating,
                None if pinned_to or refusal else self._pool(pod),
                refusal,
                spec.extended,
            )
            self._signed(signature)
        requests = spec.requests
        if status.container_statuses or status.init_container_statuses or status.resources:
            requests = self._while_running(pod)
        if notes and not (self._is_live or SHARE_ANNOTATIONS.isdisjoint(notes)):
            requests = self._with_share(pod, requests)
        return PodInfo(pod, signature, requests)

    def keep_only(self, signatures: Collection[PodSignature]) -> None:
        """Forget the other signatures, whose pods have all left."""
        self._signatures = {k: each for k, each in self._signatures.items() if each in signatures}
        self._specs.clear()
        self._containers.clear()

    def _with_share(self, pod: Pod, requests: PodRequests) -> PodRequests:
        try:
            share = share_of(pod)
        except InputError:
            if pod.is_new or FRACTION in pod.metadata.annotations:
                raise
            # Another system may use these keys, and a dump must open. GpuSharing refuses the pod.
            return requests
        held = requests.held | {FRACTION: share.total(self._largest_card() if share.memory else 0)}
        key = fingerprint(requests := replace(requests, held=held, share=share))
        return self._requests.get(key) or _remember(self._requests, key, requests)

    def _pool(self, pod: Pod) -> str | None:
        if is_daemon(pod) or is_static(pod):
            return None
        named = pod.metadata.annotations.get(POOL_ANNOTATION)
        if (pod.spec.scheduler_name or DEFAULT_SCHEDULER) in self._schedulers:
            return named or ""
        return None if self._is_live else named

    def _split(self, spec: PodSpec, is_bound_daemon: bool = False) -> _Spec:
        # The pods of one workload are decoded with the same tuple of containers.
        amounts, containers = _amounts(spec), self._containers.get(id(spec.containers))
        if containers is None or containers.written != amounts:
            containers = _remember(self._containers, id(spec.containers), self._sum(spec, amounts))
        # Every pod has a token volume with a name of its own, which must not set it apart.
        volumes = [*filter(_is_read, spec.volumes)]
        affinity = spec.affinity
        if is_bound_daemon:
            affinity = replace(affinity, node_affinity=_NO_NODE_AFFINITY)
        key = fingerprint((containers.key, affinity, volumes, _constraints(spec)))
        reads_pod_name = bool(volumes) and any(each.ephemeral for each in volumes)
        return _Spec(
            key, containers.requests, affinity, volumes, reads_pod_name, containers.extended
        )

    def _sum(self, spec: PodSpec, amounts: tuple[object, ...]) -> _Containers:
        running = [each.resources.requests for each in spec.containers]
        key = fingerprint((running, spec.init_containers, spec.resources, spec.overhead))
        requests = self._requests.get(key) or _remember(
            self._requests, key, requests_of(spec, self._features)
        )
        rest = [*map(_unsized, spec.containers)], [*map(_unsized, spec.init_containers)]
        extended: tuple[str, ...] = ()
        if self._features.dra_extended_resource:
            extended = tuple([name for name in requests.amounts if "/" in name])
        return _Containers(amounts, requests, fingerprint((rest, extended)), extended)

    def _while_running(self, pod: Pod) -> PodRequests:
        """The requests of a pod whose status may show a resize."""
        status = pod.status
        reports = status.container_statuses, status.init_container_statuses, status.conditions
        whole = pod.spec.resources and (status.resources, status.allocated_resources)
        key = fingerprint((_amounts(pod.spec), reports, whole))
        if (found := self._requests.get(key)) is None:
            found = requests_of(pod.spec, self._features, status)
            at_rest = self._split(pod.spec).requests
            found = _remember(self._requests, key, at_rest if found.held == at_rest.held else found)
        return found


_METADATA = "namespace", "labels", "owner_references", "annotations", "name", "uid"
_NO_NODE_AFFINITY = PodSpec().affinity.node_affinity


def _is_read(volume: Volume) -> bool:
    return astuple(volume).count(None) < _UNREAD_VOLUME


def _stripped(written: PodSpec, spec: _Spec, pinned_to: str) -> PodSpec:
    return replace(
        written,
        containers=tuple(map(_no_resources, written.containers)),
        init_containers=tuple(map(_no_resources, written.init_containers)),
        resources=None,
        overhead={},
        affinity=spec.affinity,
        node_name=pinned_to,
        volumes=tuple(spec.volumes),
    )


def _is_tied_daemon(pod: Pod) -> bool:
    """A DaemonSet's pods each name their own node, which no longer matters once they run there."""
    owner = pod.metadata.controller if pod.spec.affinity.node_affinity.required else None
    return owner is not None and owner.kind == "DaemonSet"


def _remember(known: dict[K, V], key: K, value: V) -> V:
    if len(known) >= _REMEMBERED:
        known.clear()
    known[key] = value
    return value
