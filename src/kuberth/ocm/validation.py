"""What a hub would refuse in a manifest, and the fields that it would drop."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from types import GenericAlias
from typing import Any

from msgspec import Raw, Struct, ValidationError, defstruct, inspect, json

from kuberth.objects.decode import plain
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.ocm.kinds import ManagedClusterSet
from kuberth.ocm.placement import Placement, PlacementSpec

_GROUP_NAME = "[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]"
_NAME_RULE = "a label's value, of at least two characters"
_GROUP_SIZE = "(100|[1-9][0-9]?)%|[1-9][0-9]*"
_EFFECTS = "NoSelect", "PreferNoSelect", "NoSelectIfNew"


def check_manifest(view: Object, warn: Warn) -> None:
    """Warn of unknown fields, and raise InputError for the first value that the CRD refuses."""
    if isinstance(view, Placement | ManagedClusterSet) and not _is_spelt_right(view):
        written = plain(view.source.raw, view.describe()).get("spec")
        for path, meant in unknown_fields(written, view.spec, "spec."):
            if path != "spec.managedNamespaces":
                advice = f"; did you mean {meant}?" if meant else ""
                warn(f"{view.describe()}: {path}: unknown field, ignored{advice}")
    for path, holds, rule in _rules(view.spec) if isinstance(view, Placement) else ():
        if not holds:
            raise view.error(f"spec.{path}", f"must be {rule}")


def _is_spelt_right(view: Placement | ManagedClusterSet) -> bool:
    """Whether the spec has only known fields. This is far quicker than listing unknown ones."""
    try:
        _strict_decoder(type(view.spec)).decode(view.source.raw)
    except (ValidationError, RecursionError):
        return False
    return True


@cache
def _strict_decoder(spec: type) -> json.Decoder[Any]:
    return json.Decoder(defstruct("Strict", [("spec", _strict(inspect.type_info(spec)), None)]))


def _strict(info: inspect.Type) -> Any:
    """A type that takes any values, but only the known keys."""
    match info:
        case inspect.StructType(fields=fields):
            keys = [(each.encode_name, _strict(each.type), None) for each in fields]
            return defstruct("Strict", keys, forbid_unknown_fields=True)
        case inspect.CollectionType(item_type=item):
            return GenericAlias(list, _strict(item))
        case inspect.UnionType(types=options):
            return _strict(options[0])
    return Raw


def unknown_fields(written: object, read: object, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the path of each key of `written` that `read` lacks, with a similar known key or ""."""
    if isinstance(written, list) and isinstance(read, tuple):
        for index, pair in enumerate(zip(written, read, strict=True)):
            yield from unknown_fields(*pair, f"{prefix[:-1]}[{index}].")
    elif isinstance(written, dict) and isinstance(read, Struct):
        known = read.__struct_encode_fields__
        for key, value in written.items():
            if key not in known:
                yield f"{prefix}{key}", "".join(get_close_matches(str(key)[:100], known, 1))
            elif type(value) is dict or (type(value) is list and dict in map(type, value[:1])):
                inner = getattr(read, read.__struct_fields__[known.index(key)])
                yield from unknown_fields(value, inner, f"{prefix}{key}.")


def _rules(spec: PlacementSpec) -> Iterator[tuple[str, object, str]]:
    for index, each in enumerate(spec.prioritizer_policy.configurations):
        path, coordinate = f"prioritizerPolicy.configurations[{index}]", each.score_coordinate
        yield f"{path}.weight", -10 <= each.weight <= 10, "from -10 to 10"
        yield f"{path}.scoreCoordinate", coordinate, "given"
        if coordinate:
            path = f"{path}.scoreCoordinate"
            yield f"{path}.type", coordinate.type in ("BuiltIn", "AddOn"), "BuiltIn or AddOn"
            if source := coordinate.add_on:
                yield f"{path}.addOn.resourceName", source.resource_name, "given"
                yield f"{path}.addOn.scoreName", source.score_name, "given"
    for index, toleration in enumerate(spec.tolerations):
        is_known = toleration.effect in ("", *_EFFECTS)
        yield f"tolerations[{index}].effect", is_known, f"one of {', '.join(_EFFECTS)}"
    path, strategy = "decisionStrategy.groupStrategy", spec.decision_strategy.group_strategy
    size = strategy.clusters_per_decision_group
    is_size = isinstance(size, int) or re.fullmatch(_GROUP_SIZE, size)
    yield f"{path}.clustersPerDecisionGroup", is_size, "a number, or from 1% to 100%"
    for index, group in enumerate(strategy.decision_groups):
        is_name = re.fullmatch(_GROUP_NAME, group.group_name)
        yield f"{path}.decisionGroups[{index}].groupName", is_name, _NAME_RULE
    yield "sortBy", spec.sort_by in ("", "ClusterName", "Score"), "ClusterName or Score"
    is_time = re.fullmatch("([0-9]+[hms])?", spec.score_rate_limit)
    yield "scoreRateLimit", is_time, "a time such as 30s, 5m or 1h"
