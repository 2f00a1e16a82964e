"""Splits a pod into its signature and its requests, which pods that look alike then share."""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from kuberth.objects.meta import Metadata, fingerprint
from kuberth.objects.pod import DEFAULT_SCHEDULER, Container, Pod, PodSpec, Resources, Volume
from kuberth.objects.roles import STATIC_ANNOTATIONS, is_daemon, is_static
from kuberth.objects.teams import POOL_ANNOTATION
from kuberth.pods.cache.requests import FRACTION, PodRequests, fraction_of, requests_of
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.features import Features

K = TypeVar("K")
V = TypeVar("V")

_POOL_SCHEDULERS = ("kuberth", "ai-scheduler")
_REMEMBERED = 1 << 14
_NO_RESOURCES = Resources()
_UNREAD_VOLUME = len(Volume.__struct_fields__) - 1

# A signature has every field of the spec but these, so a field that is added cannot be forgotten.
_AMOUNTS = "containers", "init_containers", "resources", "overhead"
_amounts = attrgetter(*_AMOUNTS)
_constraints = attrgetter(
    *(f for f in PodSpec.__struct_fields__ if f not in (*_AMOUNTS, "node_name", "volumes"))
)


class PodInfo(Struct, frozen=True, eq=False, gc=False):
    """One version of a pod, as the scheduler holds it. It is compared by identity."""

    pod: Pod
    signature: PodSignature
    requests: PodRequests


class _Containers(Struct, frozen=True, gc=False):
    """A pod's containers, split into what they request and all else about them."""

    requests: PodRequests
    key: bytes
    plain: tuple[Container, ...]
    init: tuple[Container, ...]


class _Spec(Struct, frozen=True, gc=False):
    key: bytes
    containers: _Containers
    volumes: list[Volume]
    reads_pod_name: bool


class PodInfos:
    """Makes a PodInfo of each pod, and tells `signed` of each signature that it has not seen."""

    def __init__(
        self,
        features: Features,
        schedulers: Collection[str],
        annotations: Collection[str],
        live: bool,
        signed: Callable[[PodSignature], None],
    ) -> None:
        """Pools govern the pods of these `schedulers`, and offline any pod that names a pool."""
        self._features = features
        self._schedulers = {*schedulers} if live else {*schedulers, *_POOL_SCHEDULERS}
        self._annotations = sorted({POOL_ANNOTATION, *STATIC_ANNOTATIONS, *annotations})
        self._is_live = live
        self._signed = signed
        self._signatures: dict[tuple[bytes, bytes], PodSignature] = {}
        # These three only save time, so they are emptied when they are full.
        self._specs: dict[PodSpec, _Spec] = {}
        self._containers: dict[bytes, _Containers] = {}
        self._requests: dict[bytes, PodRequests] = {}

    def __call__(self, pod: Pod) -> PodInfo:
        meta, written, status = pod.metadata, pod.spec, pod.status
        if written.node_name and written.affinity.node_affinity.required and _runs_as_daemon(pod):
            written = _without_node_affinity(written)
        spec = self._specs.get(written) or _remember(self._specs, written, self._split(written))
        notes = meta.annotations and {
            key: meta.annotations[key] for key in self._annotations if key in meta.annotations
        }
        pinned_to = written.node_name if pod.source.generated else ""
        name, uid = (meta.name, meta.uid) if spec.reads_pod_name else ("", "")
        terminating = meta.deletion_timestamp is not None
        read = meta.namespace, meta.labels, meta.owner_references, notes, name, uid
        key = spec.key, fingerprint((read, terminating, pinned_to))
        signature = self._signatures.get(key)
        if signature is None:
            signature = self._signatures[key] = PodSignature(
                Metadata(**dict(zip(_METADATA, read, strict=True))),  # type: ignore[arg-type]
                _stripped(written, spec, pinned_to),
                terminating,
                None if pinned_to else self._pool(pod),
            )
            self._signed(signature)
        requests = spec.containers.requests
        if status.container_statuses or status.init_container_statuses:
            requests = self._while_running(pod)
        if meta.annotations and FRACTION in meta.annotations and not self._is_live:
            held = requests.held | {FRACTION: fraction_of(pod)}
            requests = self._shared(replace(requests, held=held))
        return PodInfo(pod, signature, requests)

    def keep_only(self, signatures: Collection[PodSignature]) -> None:
        """Forget the other signatures, whose pods have all left."""
        self._signatures = {k: each for k, each in self._signatures.items() if each in signatures}
        self._specs.clear()

    def _pool(self, pod: Pod) -> str | None:
        if is_daemon(pod) or is_static(pod):
            return None
        named = pod.metadata.annotations.get(POOL_ANNOTATION)
        if (pod.spec.scheduler_name or DEFAULT_SCHEDULER) in self._schedulers:
            return named or ""
        return None if self._is_live else named

    def _split(self, spec: PodSpec) -> _Spec:
        key = fingerprint(_amounts(spec))
        containers = self._containers.get(key) or _remember(
            self._containers, key, self._split_containers(spec)
        )
        # Every pod has a token volume with a name of its own, which must not set it apart.
        volumes = [each for each in spec.volumes if astuple(each).count(None) < _UNREAD_VOLUME]
        key = fingerprint((containers.key, volumes, _constraints(spec)))
        return _Spec(key, containers, volumes, bool(volumes) and any(v.ephemeral for v in volumes))

    def _split_containers(self, spec: PodSpec) -> _Containers:
        plain = tuple([replace(each, resources=_NO_RESOURCES) for each in spec.containers])
        init = spec.init_containers and tuple(
            [replace(each, resources=_NO_RESOURCES) for each in spec.init_containers]
        )
        requests = self._shared(requests_of(spec, self._features))
        return _Containers(requests, fingerprint((plain, init)), plain, init)

    def _while_running(self, pod: Pod) -> PodRequests:
        """The requests of a pod whose status may show a resize."""
        status = pod.status
        reports = status.container_statuses, status.init_container_statuses, status.conditions
        key = fingerprint((_amounts(pod.spec), reports))
        return self._requests.get(key) or _remember(
            self._requests, key, self._shared(requests_of(pod.spec, self._features, status))
        )

    def _shared(self, requests: PodRequests) -> PodRequests:
        key = fingerprint(requests)
        return self._requests.get(key) or _remember(self._requests, key, requests)


_METADATA = "namespace", "labels", "owner_references", "annotations", "name", "uid"


def _stripped(written: PodSpec, spec: _Spec, pinned_to: str) -> PodSpec:
    return replace(
        written,
        containers=spec.containers.plain,
        init_containers=spec.containers.init,
        resources=None,
        overhead={},
        node_name=pinned_to,
        volumes=tuple(spec.volumes),
    )


def _runs_as_daemon(pod: Pod) -> bool:
    return pod.is_bound and is_daemon(pod)


def _without_node_affinity(spec: PodSpec) -> PodSpec:
    """A DaemonSet's pods each name their own node, which no longer matters once they run there."""
    return replace(spec, affinity=replace(spec.affinity, node_affinity=_NO_NODE_AFFINITY))


_NO_NODE_AFFINITY = PodSpec().affinity.node_affinity


def _remember(known: dict[K, V], key: K, value: V) -> V:
    if len(known) >= _REMEMBERED:
        known.clear()
    known[key] = value
    return value
