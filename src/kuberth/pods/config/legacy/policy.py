"""A Policy, as written, and the two that had names."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from kuberth.objects.decode import convert
from kuberth.objects.meta import Name, Positive
from kuberth.pods.config.legacy.v1alpha1 import Provider
from kuberth.pods.config.v1 import ExtenderConfig, ManagedResource, TlsConfig
from kuberth.pods.framework.plugin import Args
from kuberth.pods.plugins.resources.fit import Curve


class Choice(Args, frozen=True):
    def __post_init__(self) -> None:
        if sum(field is not None for field in astuple(self)) != 1:
            raise ValueError(f"needs exactly one of {', '.join(self.__struct_encode_fields__)}")


class LabelsPresence(Args, frozen=True):
    labels: tuple[Name, ...] = ()
    presence: bool = False


class PredicateArgument(Choice, frozen=True):
    labels_presence: LabelsPresence | None = None
    service_affinity: dict[str, Any] | None = None


class Predicate(Args, frozen=True):
    name: Name
    argument: PredicateArgument | None = None


class LabelPreference(Args, frozen=True):
    label: Name
    presence: bool = False


class PriorityArgument(Choice, frozen=True):
    label_preference: LabelPreference | None = None
    requested_to_capacity_ratio_arguments: Curve | None = None
    service_anti_affinity: dict[str, Any] | None = None


class Priority(Args, frozen=True):
    name: Name
    weight: Positive
    argument: PriorityArgument | None = None


_DEFAULT_PREDICATES = (
    "GeneralPredicates",
    "MatchInterPodAffinity",
    "NoDiskConflict",
    "NoVolumeZoneConflict",
    "CheckVolumeBinding",
    "MaxCSIVolumeCountPred",
)


def _default_priorities(resources: str) -> tuple[Priority, ...]:
    names = (
        resources,
        "BalancedResourceAllocation",
        "SelectorSpreadPriority",
        "InterPodAffinityPriority",
        "NodeAffinityPriority",
        "TaintTolerationPriority",
        "ImageLocalityPriority",
    )
    return tuple(Priority(name, 1) for name in names)


class Policy(Args, frozen=True):
    """A list that is left out is DefaultProvider's. An empty one is empty."""

    api_version: Literal["v1", "kubescheduler.config.k8s.io/v1"] = "v1"
    kind: Literal["Policy"] = "Policy"
    predicates: tuple[Predicate, ...] = tuple(map(Predicate, _DEFAULT_PREDICATES))
    priorities: tuple[Priority, ...] = _default_priorities("LeastRequestedPriority")
    extenders: tuple[ExtenderConfig, ...] = ()
    hard_pod_affinity_symmetric_weight: Annotated[int, Meta(ge=0, le=100)] = 0
    always_check_all_predicates: bool = False


PROVIDERS: Mapping[Provider, Policy] = {
    "DefaultProvider": Policy(),
    "ClusterAutoscalerProvider": replace(
        Policy(), priorities=_default_priorities("MostRequestedPriority")
    ),
}

_EXTENDER_PARTS: tuple[type[Struct], ...] = (ExtenderConfig, TlsConfig, ManagedResource)
_SPELLING = {
    name.lower(): name for part in _EXTENDER_PARTS for name in part.__struct_encode_fields__
}


def policy_of(document: Mapping[str, Any], where: str) -> Policy:
    written = dict(document)
    if isinstance(extenders := written.get("extenders"), list):
        written["extenders"] = [_as_today(each) for each in extenders]
    return convert(written, Policy, where)


def _as_today(value: Any, depth: int = 3) -> Any:
    """An extender's keys were read whatever their case, and its timeout was in nanoseconds."""
    if depth and isinstance(value, list):
        return [_as_today(item, depth - 1) for item in value]
    if not depth or not isinstance(value, dict):
        return value
    fields = {_SPELLING.get(str(k).lower(), k): _as_today(v, depth - 1) for k, v in value.items()}
    if type(timeout := fields.get("httpTimeout")) is int:
        fields["httpTimeout"] = f"{timeout}ns" if timeout % 10**6 else f"{timeout // 10**6}ms"
    return fields
