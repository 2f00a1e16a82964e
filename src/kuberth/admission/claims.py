"""New claims and volumes: default classes, and the binding that needs no scheduler."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from kuberth.admission.controllers.cluster import created
from kuberth.admission.names import generated_names
from kuberth.admission.owners import identity, owner_of
from kuberth.admission.plain import Plain, generate, metadata_under, part
from kuberth.objects.decode import convert
from kuberth.objects.errors import Warn
from kuberth.objects.pod import Pod
from kuberth.objects.storage import (
    BIND_COMPLETED,
    ClaimReference,
    ClaimSpec,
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


def add_ephemeral_claims(world: World) -> None:
    for pod in world.all(Pod):
        for volume in pod.spec.volumes if pod.is_new and not pod.finished else ():
            if volume.ephemeral:
                name = f"{pod.name}-{volume.name}"
                existing = world.get(PersistentVolumeClaim, name, pod.namespace)
                if existing is None or _belonged_to_predecessor(existing, pod):
                    world.add(_ephemeral_claim(pod, name, volume.ephemeral.volume_claim_template))


def _belonged_to_predecessor(claim: PersistentVolumeClaim, pod: Pod) -> bool:
    """A stored pod of the same name has been replaced, and its claim goes with it."""
    return owner_of(claim) == identity(pod) and bool(claim.metadata.owner_references[0].uid)


def _ephemeral_claim(pod: Pod, name: str, template: Plain) -> PersistentVolumeClaim:
    spec = part(template, "spec")
    convert(spec, ClaimSpec, f"{pod.describe()}: ephemeral.volumeClaimTemplate.spec")
    marks = {field: part(template, "metadata", field) for field in ("labels", "annotations")}
    metadata = metadata_under(pod, name=name, **marks)
    manifest = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
    claim: PersistentVolumeClaim = generate(pod, manifest | {"spec": spec})
    return claim


def bind_claims(world: World, warn: Warn) -> None:
    for volume in list(world.all(PersistentVolume)):
        if volume.is_new and volume.status.phase in ("", "Pending"):
            world.add(replace(volume, status=Phase("Available")))
    unbound = [
        claim
        for claim in world.all(PersistentVolumeClaim)
        if not (claim.is_bound or claim.metadata.deletion_timestamp)
    ]
    if unbound:
        binder = _Binder(world, warn)
        # A claim that names its volume must not lose it to one that could take any.
        for claim in sorted(unbound, key=lambda claim: not claim.spec.volume_name):
            binder.settle(claim)


class _Binder:
    def __init__(self, world: World, warn: Warn) -> None:
        self._world = world
        self._warn = warn
        self._warned: set[str] = set()
        self._default_class = _default_class(world)
        self._reserved: dict[tuple[str, str], list[PersistentVolume]] = defaultdict(list)
        self._free: dict[str, list[PersistentVolume]] = defaultdict(list)
        for volume in sorted(world.all(PersistentVolume), key=_size):
            if ref := volume.spec.claim_ref:
                self._reserved[ref.namespace, ref.name].append(volume)
            elif volume.status.phase == "Available":
                self._free[volume.class_name].append(volume)

    def settle(self, claim: PersistentVolumeClaim) -> None:
        if claim.is_new and claim.class_name is None and self._default_class:
            claim = replace(claim, spec=replace(claim.spec, storage_class_name=self._default_class))
            self._world.add(claim)
        storage_class = self._world.get(StorageClass, claim.class_name or "")
        late = storage_class is not None and storage_class.binds_late
        for volume in self._candidates(claim, late):
            # A stored claim has been refused by the stored volumes already.
            if (claim.is_new or volume.is_new) and volume.can_serve(claim):
                self._bind(claim, volume)
                return
        if claim.is_new and not (claim.spec.volume_name or late):
            self._provide(claim, storage_class)

    def _provide(self, claim: PersistentVolumeClaim, storage_class: StorageClass | None) -> None:
        if storage_class and storage_class.provisions and not claim.spec.selector:
            self._warn_once(
                claim,
                f"StorageClass {storage_class.name} provisions at once, in a zone that cannot be"
                " known; assuming that its volumes reach every node that the class allows",
            )
            self._bind(claim, self._new_volume(claim, storage_class))
        elif storage_class is None and claim.class_name != "":
            missing = (
                f"StorageClass {claim.class_name}" if claim.class_name else "default StorageClass"
            )
            self._warn_once(claim, f"stays unbound, as the input has no {missing}")

    def _candidates(self, claim: PersistentVolumeClaim, late: bool) -> Iterator[PersistentVolume]:
        """Best first."""
        if name := claim.spec.volume_name:
            yield from filter(None, [self._world.get(PersistentVolume, name)])
            return
        yield from self._reserved[claim.namespace, claim.name]
        if not late:
            free = self._free[claim.class_name or ""]
            smallest = bisect_left(free, (claim.size, ""), key=_size)
            yield from (free[index] for index in range(smallest, len(free)))

    def _bind(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        if not volume.spec.claim_ref:
            free = self._free[volume.class_name]
            del free[bisect_left(free, _size(volume), key=_size)]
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
            "claimRef": {"namespace": claim.namespace, "name": claim.name},
            "csi": {"driver": storage.provisioner, "volumeHandle": name},
        }
        if terms := _allowed_nodes(storage):
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        manifest = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}}
        volume: PersistentVolume = generate(claim, manifest | {"spec": spec})
        return volume

    def _warn_once(self, claim: PersistentVolumeClaim, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(f"{claim.describe()}: {message}")


def _size(volume: PersistentVolume) -> tuple[int, str]:
    return volume.size, volume.name


def _default_class(world: World) -> str | None:
    """Of several, the newest."""
    defaults = [
        each
        for each in world.all(StorageClass)
        if "true" in map(each.metadata.annotations.get, _DEFAULT_CLASS)
    ]
    return min(defaults, key=lambda each: (-created(each), each.name)).name if defaults else None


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
