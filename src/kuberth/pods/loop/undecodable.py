"""A pod that cannot be decoded still takes room, and its owner still wants to hear why it waits."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from kuberth.objects.decode import from_manifest, plain
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.resource_claims import ResourceClaim

_IDENTITY = ("nodeName", "schedulerName")
_REQUESTS = ("containers", "initContainers", "resources", "overhead", "priority")
# More than any node has. Rather close one node than overcommit it.
_EVERYTHING = [{"resources": {"requests": {"cpu": "1M", "memory": "32Ti", "pods": "1M"}}}]


def decode_partial(obj: Object, problem: str) -> Pod:
    """Decode as much of a pod as can be read. `problem` marks it, so that it is never placed."""
    written: Any = {}
    with suppress(InputError):
        written = plain(obj.source.raw, "")
    spec = written["spec"] if isinstance(written.get("spec"), dict) else {}
    identity = {key: spec[key] for key in _IDENTITY if isinstance(spec.get(key), str)}
    requests = {key: spec[key] for key in _REQUESTS if key in spec}
    read = _pod({"spec": identity | requests}) or _pod(
        {"spec": identity | {"containers": _EVERYTHING}}
    )
    return Pod(
        "v1",
        "Pod",
        (_pod({"metadata": written.get("metadata")}) or obj).metadata,
        replace(obj.source, problem=problem),
        read.spec if read else PodSpec(),
        (_pod({"status": written.get("status")}) or Pod()).status,
    )


def decode_allocation(obj: Object) -> Object | None:
    """Decode only the status of a ResourceClaim, so that its devices stay taken, if it has any."""
    with suppress(InputError):
        claim = from_manifest(plain(obj.source.raw, "") | {"spec": {}})
        if isinstance(claim, ResourceClaim) and claim.status.allocation:
            return claim
    return None


def _pod(fields: dict[str, Any]) -> Pod | None:
    with suppress(InputError):
        pod = from_manifest({"apiVersion": "v1", "kind": "Pod"} | fields)
        return pod if isinstance(pod, Pod) else None
    return None
