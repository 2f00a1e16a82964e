"""Helpers for objects as plain dicts and lists, to reach the fields that views leave out."""

from typing import Any, cast

from msgspec.structs import replace

from kuberth.objects.decode import api_version_of, from_manifest, plain
from kuberth.objects.meta import Object
from kuberth.objects.world import View

Plain = dict[str, Any]


def written(obj: Object, *path: str) -> Plain:
    """Return a fresh copy of the mapping at `path` in the object's source, or an empty one.

    Changes made to the view since it was read are not in it; `objects.manifest` includes those.
    """
    return part(plain(obj.source.raw, obj.describe()), *path)


def part(data: Any, *path: str) -> Plain:
    """Return the mapping at a path, or an empty one if anything else or nothing is there."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def items(data: Plain, key: str) -> list[Plain]:
    """Return the list under a key without its nulls, or an empty list if there is none."""
    return [item for item in data.get(key) or () if item is not None]


def generate(view: type[View], origin: Object, template: Plain, **metadata: Any) -> View:
    """Return the object that a controller would create from a template of `origin`.

    The keywords are metadata fields, in camelCase. `labels` adds to the template's labels.
    """
    metadata["labels"] = part(template, "metadata", "labels") | metadata.get("labels", {})
    metadata["annotations"] = part(template, "metadata", "annotations")
    metadata["namespace"] = origin.namespace if view.NAMESPACED else ""
    manifest = {
        "apiVersion": api_version_of(view),
        "kind": view.GROUP_KIND.kind,
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": part(template, "spec"),
    }
    made = from_manifest(manifest, origin.source.where)
    return cast("View", replace(made, source=replace(made.source, generated=True)))


def controlled_by(owner: Object) -> list[Plain]:
    """Return the `ownerReferences` of an object that `owner` controls."""
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name}
    uid = {"uid": owner.metadata.uid} if owner.metadata.uid else {}
    return [reference | uid | {"controller": True}]
