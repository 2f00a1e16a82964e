"""Models `kubectl apply` of a manifest over an object that exists already."""

import msgspec
from msgspec.structs import replace

from kuberth.admission.essentials import OUTLINE
from kuberth.admission.plain import Plain, items, part, written
from kuberth.admission.restarts import restarts, with_stamp_removed
from kuberth.admission.templates import covers, digest, mark_of, template_path
from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.storage import PersistentVolume, PersistentVolumeClaim
from kuberth.objects.workloads import Job, Workload

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# These mappings merge key by key. Anything else that a manifest has replaces the stored value.
MERGED: Plain = {"metadata": {"labels": {}, "annotations": {}}, "spec": {}, "status": {}}


def is_edit(earlier: Object, later: Object) -> bool:
    """Return whether `later` is a manifest or an edited copy, and not from a newer dump."""
    if later.is_new:
        return True
    acted_on = written(later, "status").get("observedGeneration")
    known = written(earlier, "metadata").get("generation")
    return not (isinstance(acted_on, int) and isinstance(known, int) and acted_on > known)


def apply(earlier: Object, later: Object, warn: Warn) -> Object:
    """Return the object that results from applying `later` over `earlier`.

    A `later` that is stored, or has no view, simply replaces the other. So does a pod or Job whose
    immutable fields differ.
    """
    if not later.is_new or type(later) is Object or (earlier.is_new and _is_pending(earlier)):
        return later
    stored, manifest, last = written(earlier), written(later), last_applied(earlier)
    merged = _merge(stored, manifest, last, MERGED)
    if isinstance(later, Pod):
        merged["spec"] = _update_pod(stored, manifest)
        if merged["spec"] is None:
            if not _is_pending(earlier):
                warn(f"{later.describe()}: its spec cannot change in place, so it is placed anew")
            return later
    elif isinstance(later, PodDisruptionBudget) and "spec" in manifest:
        merged["spec"] = manifest["spec"]  # Its two ways to give a size exclude each other.
    elif isinstance(later, Workload):
        *parent, _ = path = template_path(later)
        old, new, applied = (part(each, *path) for each in (stored, manifest, last))
        if not new or _leaves_alone(old, new := with_stamp_removed(new, applied), applied):
            part(merged, *parent)["template"] = old
        elif isinstance(later, Job):
            return later  # A Job's template is immutable, so the Job starts again.
        else:
            part(merged, *parent)["template"] = new
    if not earlier.is_new:
        record = {LAST_APPLIED: msgspec.json.encode(manifest).decode()}
        merged["metadata"]["annotations"] = part(merged, "metadata", "annotations") | record
    obj = from_manifest(merged, later.source.where)
    return replace(obj, metadata=replace(obj.metadata, name=later.name, namespace=later.namespace))


def _is_pending(obj: Object) -> bool:
    return isinstance(obj, Pod) and not obj.spec.node_name


def last_applied(obj: Object) -> Plain:
    """Return the manifest that was last applied. Its fields go if the next one omits them."""
    if not obj.is_new:
        notes = obj.metadata.annotations
        try:
            return part(msgspec.json.decode(notes.get(LAST_APPLIED) or notes.get(OUTLINE, "{}")))
        except (msgspec.MsgspecError, RecursionError):
            return {}
    bound = (
        isinstance(obj, Pod)
        or (isinstance(obj, PersistentVolumeClaim) and obj.spec.volume_name)
        or (isinstance(obj, PersistentVolume) and obj.spec.claim_ref)
    )
    return {} if bound else written(obj)


def _merge(stored: Plain, manifest: Plain, last: Plain, nested: Plain) -> Plain:
    kept = {key: value for key, value in stored.items() if last.get(key) is None}
    merged = kept | {key: value for key, value in manifest.items() if value is not None}
    for key in nested.keys() & stored.keys():
        # No manifest owns the status.
        owned = {} if key == "status" else part(last, key)
        merged[key] = _merge(part(stored, key), part(manifest, key), owned, nested[key])
    return merged


def _leaves_alone(stored: Plain, manifest: Plain, last: Plain) -> bool:
    """Return whether the template is as before, so that what others added to it stays."""
    if restarts(stored, manifest, last):
        return False
    new = digest(manifest)
    return new == digest(stored) or (new == digest(last) and covers(stored, manifest))


def pod_digest(pod: Plain) -> str:
    """Return a digest of the parts of a pod's spec that cannot change in place."""
    spec = part(pod, "spec") | {"tolerations": None, "schedulingGates": None}
    for field in ("containers", "initContainers"):
        spec[field] = [part(each) | {"image": None} for each in items(spec, field)]
    return mark_of(pod) or digest({"spec": spec})


def _update_pod(pod: Plain, manifest: Plain) -> Plain | None:
    """Return the stored spec with the changes that a pod allows, or None if there are others."""
    if mark_of(pod) and mark_of(pod) != pod_digest(manifest):
        return None
    stored, spec = part(pod, "spec"), part(manifest, "spec")
    for field in ("containers", "initContainers"):
        images = {each.get("name"): each.get("image") for each in items(spec, field)}
        for container in items(stored, field):
            if image := images.get(container.get("name")):
                container["image"] = image
    tolerations = items(stored, "tolerations")
    if added := [each for each in items(spec, "tolerations") if each not in tolerations]:
        stored["tolerations"] = tolerations + added
    if "schedulingGates" in stored:
        stored["schedulingGates"] = items(spec, "schedulingGates")
    return stored if covers(pod, {"spec": spec}) else None
