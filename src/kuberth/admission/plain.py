"""Objects as plain data, for the fields that their views leave out."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kuberth.objects.decode import from_manifest
from kuberth.objects.meta import Object

Plain = dict[str, Any]


def written(obj: Object, *path: str) -> Plain:
    """A fresh copy of one part of the object, as it was read."""
    return part(msgspec.json.decode(obj.source.raw), *path)


def part(data: Any, *path: str) -> Plain:
    """The mapping at a path. An empty one stands for anything else."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def generate(owner: Object, manifest: Plain) -> Any:
    """The view of an object that a controller would create for `owner`."""
    made = from_manifest(manifest, owner.source.where)
    return replace(made, source=replace(made.source, generated=True))


def metadata_under(owner: Object, **metadata: Any) -> Plain:
    """Metadata for an object that `owner` controls."""
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name}
    uid = {"uid": owner.metadata.uid} if owner.metadata.uid else {}
    return {key: value for key, value in metadata.items() if value} | {
        "namespace": owner.namespace,
        "ownerReferences": [reference | uid | {"controller": True}],
    }
