"""Models the PersistentVolume controller: default classes, and binding that needs no pod."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from kuberth.admission.labels import LabelIndex
from kuberth.admission.names import generated_names
from kuberth.admission.owners import created
from kuberth.admission.plain import Plain, generate
from kuberth.objects.errors import Warn
from kuberth.objects.meta import fingerprint
from kuberth.objects.selectors import EVERYTHING, selector_of
from kuberth.objects.storage import (
    BIND_COMPLETED,
    ClaimReference,
    PersistentVolume,
    PersistentVolumeClaim,
    Phase,
    StorageClass,
)
from kuberth.objects.world import World

_DEFAULT_CLASS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_BOUND = Phase("Bound")


def bind_claims(world: World, warn: Warn) -> None:
    """Make new volumes available, and bind each claim that need not wait for the scheduler."""
    for volume in list(world.all(PersistentVolume)):
        if volume.is_new and volume.status.phase in ("", "Pending"):
            world.add(replace(volume, status=Phase("Available")))
    unbound = [
        claim
        for claim in world.all(PersistentVolumeClaim)
        if not (claim.is_bound or claim.metadata.deletion_timestamp)
    ]
    if unbound:
        binder = Binder(world, warn)
        # A claim that names its volume must not lose it to one that could take any.
        for claim in sorted(unbound, key=lambda claim: not claim.spec.volume_name):
            binder.settle(claim)


class Binder:
    """Binds claims to volumes in a world, as the PersistentVolume controller would.

    A stored claim is never bound to a stored volume, since the real controller has had its chance.
    """

    def __init__(self, world: World, warn: Warn) -> None:
        self._world = world
        self._warn = warn
        self._warned: set[str] = set()
        self._default_class = default_class(world)
        volumes = world.all(PersistentVolume)
        self._free = LabelIndex(each for each in volumes if not each.spec.claim_ref)
        self._untried: dict[bytes, Iterator[PersistentVolume]] = {}
        self._reserved: dict[tuple[str, str], list[PersistentVolume]] = defaultdict(list)
        for volume in sorted(volumes, key=_excess):
            if ref := volume.spec.claim_ref:
                self._reserved[ref.namespace, ref.name].append(volume)

    def settle(self, claim: PersistentVolumeClaim) -> None:
        """Give an unbound claim its default class, then bind or provision a volume if it can.

        A claim that waits for its first consumer binds only to a volume that it names or that names
        it.
        """
        default = self._default_class
        if claim.class_name is None and default and (claim.is_new or default.is_new):
            claim = replace(claim, spec=replace(claim.spec, storage_class_name=default.name))
            self._world.add(claim)
        storage_class = self._world.get(StorageClass, claim.class_name or "")
        late = storage_class is not None and storage_class.binds_late
        for volume in self._candidates(claim, late):
            if (claim.is_new or volume.is_new) and volume.can_serve(claim):
                self._bind(claim, volume)
                return
        if not (claim.spec.volume_name or late):
            self._provide(claim, storage_class)

    def _candidates(self, claim: PersistentVolumeClaim, late: bool) -> Iterator[PersistentVolume]:
        """Yield the volumes that the claim might bind to, the best first."""
        if name := claim.spec.volume_name:
            yield from filter(None, [self._world.get(PersistentVolume, name)])
            return
        yield from self._reserved[claim.namespace, claim.name]
        if not late:
            for volume in self._untried_for(claim):
                if self._world.get(PersistentVolume, volume.name) is volume:  # Not bound since.
                    yield volume

    def _untried_for(self, claim: PersistentVolumeClaim) -> Iterator[PersistentVolume]:
        """Return the fitting free volumes, in one iterator that all equal claims share."""
        key = fingerprint((claim.spec, claim.class_name, claim.is_new))
        if key not in self._untried:
            selector = selector_of(claim.spec.selector) if claim.spec.selector else EVERYTHING
            fitting = (each for each in self._free.select("", selector) if each.can_serve(claim))
            self._untried[key] = iter(sorted(fitting, key=_excess))
        return self._untried[key]

    def _provide(self, claim: PersistentVolumeClaim, storage: StorageClass | None) -> None:
        if storage is None:
            if claim.is_new and claim.class_name != "":
                name = claim.class_name
                missing = f"StorageClass {name}" if name else "default StorageClass"
                self._warn_once(claim, f"stays unbound, as the input has no {missing}")
        elif (claim.is_new or storage.is_new) and storage.provisions and not claim.spec.selector:
            self._warn_once(
                claim,
                f"StorageClass {storage.name} provisions at once, in a zone that cannot be"
                " known; assuming that its volumes reach every node that the class allows",
            )
            self._bind(claim, self._new_volume(claim, storage))

    def _bind(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        ref = ClaimReference(claim.namespace, claim.name, claim.metadata.uid)
        self._world.add(replace(volume, spec=replace(volume.spec, claim_ref=ref), status=_BOUND))
        annotations = claim.metadata.annotations | {BIND_COMPLETED: "yes"}
        metadata = replace(claim.metadata, annotations=annotations)
        spec = replace(claim.spec, volume_name=volume.name)
        self._world.add(replace(claim, metadata=metadata, spec=spec, status=_BOUND))

    def _new_volume(self, claim: PersistentVolumeClaim, storage: StorageClass) -> PersistentVolume:
        names = generated_names(f"pvc-{claim.namespace}-{claim.name}-")
        name = next(name for name in names if not self._world.get(PersistentVolume, name))
        spec: Plain = {
            "capacity": {"storage": claim.spec.resources.requests.get("storage", "0")},
            "accessModes": claim.spec.access_modes,
            "volumeMode": claim.spec.volume_mode,
            "storageClassName": storage.name,
            "csi": {"driver": storage.provisioner, "volumeHandle": name},
        }
        if terms := _allowed_nodes(storage):
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        return generate(PersistentVolume, claim, {"spec": spec}, name=name)

    def _warn_once(self, claim: PersistentVolumeClaim, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(f"{claim.describe()}: {message}")


def _excess(volume: PersistentVolume) -> tuple[int, int, str]:
    """Order volumes by what they offer, since a claim gets the least that will do."""
    return len(volume.spec.access_modes), volume.size, volume.name


def default_class(world: World) -> StorageClass | None:
    """Return the default StorageClass, the newest if there are several, or None."""
    defaults = (
        each
        for each in world.all(StorageClass)
        if "true" in map(each.metadata.annotations.get, _DEFAULT_CLASS)
    )
    return min(defaults, key=lambda each: (-created(each), each.name), default=None)


def _allowed_nodes(storage_class: StorageClass) -> list[Plain]:
    return [
        {
            "matchExpressions": [
                {"key": each.key, "operator": "In", "values": each.values}
                for each in term.match_label_expressions
            ]
        }
        for term in storage_class.allowed_topologies
    ]
