"""Warns of placement fields that are misspelt or misplaced, and so would have no effect."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

import msgspec

from kuberth.admission.plain import written
from kuberth.admission.schema import Schema, schema_of
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.objects.pod import PodSpec

_HOMES = {
    name: home
    for home, names in {
        "the pod's spec": "affinity containers hostNetwork initContainers nodeName nodeSelector "
        "priorityClassName runtimeClassName schedulerName schedulingGates tolerations "
        "topologySpreadConstraints volumes",
        "the pod's affinity": "nodeAffinity podAffinity podAntiAffinity",
        "a container": "resources ports",
        "a container's resources": "requests limits",
        "resources.requests": "cpu memory",
        "a container's ports": "hostPort",
        "the spec of a Deployment, StatefulSet or ReplicaSet": "replicas",
        "the spec of a Job": "parallelism completions",
        "the spec of a StatefulSet": "volumeClaimTemplates",
        "the spec of a node": "taints unschedulable",
        "the spec of a claim or volume": "storageClassName",
        "metadata": "labels namespace",
    }.items()
    for name in names.split()
}
_ALIKE = 0.8
_FAINTLY_ALIKE = 0.6


def check_spelling(obj: Object, warn: Warn) -> None:
    """Warn of each unknown field that looks like a mistake, with the likely correction."""
    view = type(obj)
    try:
        _strict_decoder(view)(obj.source.raw)
    except msgspec.ValidationError:
        for path, advice in _faults(written(obj), schema_of(view), ""):
            warn(f"{obj.describe()}: {path.lstrip('.')}: unknown field, {advice}")


@cache
def _strict_decoder(view: type) -> Callable[[msgspec.Raw], object]:
    schema = schema_of(view)
    return msgspec.json.Decoder(schema.strict if schema else msgspec.Raw).decode


def _faults(value: Any, schema: Schema | None, path: str) -> Iterator[tuple[str, str]]:
    if schema and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, schema, f"{path}[{index}]")
    elif schema and isinstance(value, dict):
        for key, item in value.items():
            if key in schema.read:
                yield from _faults(item, schema.read[key], f"{path}.{key}")
            elif key not in schema.unread:
                advice = _advice(key, tuple(schema.read), schema.unread)
                if advice is not None:
                    fate = "not modelled" if schema is schema_of(PodSpec) else "ignored"
                    yield f"{path}.{key}", fate + advice


@lru_cache(maxsize=1024)
def _advice(key: str, read: tuple[str, ...], unread: frozenset[str]) -> str | None:
    """Return the advice for an unknown key, or None if it may be newer or does not matter."""
    if key in _HOMES:
        return f"; it belongs in {_HOMES[key]}"
    # Where every valid field bears on placement, any other is a mistake.
    closed = unread <= {"claims"}
    meant = _closest(key, (*read, *sorted(unread)), _FAINTLY_ALIKE if closed else _ALIKE)
    if meant:
        return f"; did you mean {meant}?" if meant in read or closed else None
    if meant := _closest(key, tuple(_HOMES), _ALIKE):
        return f"; did you mean {meant}, in {_HOMES[meant]}?"
    return "" if closed else None


def _closest(key: str, names: tuple[str, ...], cutoff: float) -> str | None:
    from difflib import get_close_matches

    folded = {name.lower(): name for name in names}
    matches = get_close_matches(key[:100].lower(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None
