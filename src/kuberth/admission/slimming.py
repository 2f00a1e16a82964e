"""Strips objects for a snapshot, such that a manifest still applies to them as it would have."""

from collections.abc import Set

import msgspec

from kuberth.admission.apply import LAST_APPLIED, MERGED, last_applied, pod_digest
from kuberth.admission.essentials import ANNOTATIONS, DIGEST, OUTLINE, essentials
from kuberth.admission.plain import Plain, part, written
from kuberth.admission.restarts import state_pull_policies
from kuberth.admission.templates import covers, mark_of, sealed, template_path
from kuberth.objects.decode import from_manifest
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Workload


def slim(obj: Object, further_annotations: Set[str]) -> Object:
    """Return the object with only the allowed fields, and digests that stand for the rest.

    Of a kind without a view only the metadata is stripped, since some plugin has asked for it.
    """
    whole, annotations = written(obj), (ANNOTATIONS | further_annotations) - {LAST_APPLIED}
    if type(obj) is Object:
        kept = whole | {"metadata": essentials(whole.get("metadata"), Metadata, annotations)}
        return from_manifest(kept, obj.source.where)
    kept, last = essentials(whole, type(obj), annotations), last_applied(obj)
    outline = {} if obj.is_new else _outline(last, kept, MERGED)
    if isinstance(obj, Pod) and mark_of(whole) is None:
        # A stored pod has more than its manifest had, so only the manifest is worth a digest.
        manifest = whole if obj.is_new else last
        _annotate(kept, DIGEST, pod_digest(manifest) if manifest else "")
    elif isinstance(obj, Workload):
        path = template_path(obj)
        stored, applied = part(whole, *path), part(last, *path)
        if stored:
            state_pull_policies(template := part(kept, *path), stored)
            _annotate(template, DIGEST, sealed(stored, template))
        if outline and applied and covers(stored, applied):
            _annotate(_made(outline, *path), DIGEST, sealed(applied, {}))
    if outline:
        _annotate(kept, OUTLINE, msgspec.json.encode(outline).decode())
    return from_manifest(kept, obj.source.where)


def _outline(last: Plain, kept: Plain, nested: Plain) -> Plain:
    """Return the kept keys that would be removed if the next manifest left them out."""
    return {
        key: _outline(part(last, key), part(kept, key), nested[key]) if key in nested else {}
        for key in kept
        if last.get(key) is not None
    }


def _annotate(data: Plain, key: str, value: str) -> None:
    _made(data, "metadata", "annotations")[key] = value


def _made(data: Plain, *path: str) -> Plain:
    """Return the mapping at a path, creating it if need be."""
    for key in path:
        data[key] = inner = part(data, key)
        data = inner
    return data
