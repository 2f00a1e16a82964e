"""The value of the variable `managedCluster`, and the parts of it that an expression reads."""

from collections.abc import Iterable
from typing import Any

from kuberth.cel.environment import Path
from kuberth.cel.go_quantity import canonical
from kuberth.objects.decode import plain
from kuberth.ocm.kinds import ManagedCluster

Outline = dict[str, "Outline | None"]
"""A tree of the keys to keep. None keeps all that is below."""


def document(cluster: ManagedCluster) -> dict[str, Any]:
    """Return a cluster as upstream's Go types would serialize it, without its kind."""
    whole = plain(cluster.source.raw, cluster.describe())
    metadata, spec, status = (_filled(whole.get(key)) for key in ("metadata", "spec", "status"))
    metadata.pop("managedFields", None)
    spec.setdefault("hubAcceptsClient", False)
    status.setdefault("conditions", None)
    status["version"] = _filled(status.get("version"))
    if "taints" in spec:
        spec["taints"] = [{"timeAdded": None} | _filled(each) for each in spec["taints"]]
    if "clusterClaims" in status:
        status["clusterClaims"] = [_filled(each) for each in status["clusterClaims"]]
    for field in status.keys() & {"allocatable", "capacity"}:
        amounts = getattr(cluster.status, field)
        status[field] = {name: canonical(str(amount)) for name, amount in amounts.items()}
    return {"metadata": metadata, "spec": spec, "status": status}


def outline_of(paths: Iterable[Path]) -> Outline | None:
    """Merge paths into one outline. It is None if one of them is the whole value."""
    below: dict[str, list[Path]] = {}
    for path in sorted(paths):
        if not path:
            return None
        below.setdefault(path[0], []).append(path[1:])
    return {key: outline_of(rest) for key, rest in below.items()}


def pruned(value: Any, outline: Outline | None) -> Any:
    """Return only the parts of a value that the outline keeps."""
    if outline is None or not isinstance(value, dict):
        return value
    return {key: pruned(value[key], inner) for key, inner in outline.items() if key in value}


def _filled(fields: object) -> dict[str, Any]:
    """Drop the empty fields of a mapping, as Go's `omitempty` does."""
    return (
        {key: value for key, value in fields.items() if value} if isinstance(fields, dict) else {}
    )
