"""From a Policy's predicates to filters."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.selectors import NodeRequirement
from kuberth.pods.config.legacy.policy import Predicate

_GENERAL = ("NodeResourcesFit", "NodeName", "NodePorts", "NodeAffinity")
_FILTERS: dict[str, Sequence[str]] = {
    "GeneralPredicates": _GENERAL,
    "PodFitsResources": ["NodeResourcesFit"],
    "HostName": ["NodeName"],
    "PodFitsHostPorts": ["NodePorts"],
    "PodFitsPorts": ["NodePorts"],
    "MatchNodeSelector": ["NodeAffinity"],
    "MatchInterPodAffinity": ["InterPodAffinity"],
    "NoDiskConflict": ["VolumeRestrictions"],
    "NoVolumeZoneConflict": ["VolumeZone"],
    "CheckVolumeBinding": ["VolumeBinding"],
    "MaxCSIVolumeCountPred": ["NodeVolumeLimits"],
    "MaxEBSVolumeCount": ["NodeVolumeLimits"],
    "MaxGCEPDVolumeCount": ["NodeVolumeLimits"],
    "MaxAzureDiskVolumeCount": ["NodeVolumeLimits"],
    "MaxCinderVolumeCount": ["NodeVolumeLimits"],
    # Taints and cordons count whether listed or not, and a node's conditions arrive as taints.
    "PodToleratesNodeTaints": [],
    "CheckNodeUnschedulable": [],
    "CheckNodeCondition": [],
    "CheckNodeMemoryPressure": [],
    "CheckNodeDiskPressure": [],
    "CheckNodePIDPressure": [],
}


class Filters(NamedTuple):
    off: list[str]
    """The default filters that the Policy leaves out."""
    labels: list[NodeRequirement]
    """What it asks of every node."""


def has_label(label: str, presence: bool) -> NodeRequirement:
    return NodeRequirement(label, "Exists" if presence else "DoesNotExist")


def filters_of(predicates: Sequence[Predicate], where: str, warn: Warn) -> Filters:
    on, labels = set[str](), list[NodeRequirement]()
    for index, predicate in enumerate(predicates):
        field = f"{where}: predicates[{index}]"
        if predicate.argument is None:
            if predicate.name not in _FILTERS:
                raise InputError(f"{field}.name: there is no predicate {predicate.name}")
            on.update(_FILTERS[predicate.name])
        elif rule := predicate.argument.labels_presence:
            labels += (has_label(label, rule.presence) for label in rule.labels)
        else:
            raise InputError(
                f"{field}: {predicate.name} uses serviceAffinity, which has no equivalent; "
                "give the pods a required podAffinity instead"
            )
    if labels and "NodeAffinity" not in on:
        warn(f"{where}: labelsPresence runs in NodeAffinity, so pods' node selectors count too")
        on.add("NodeAffinity")
    if "NodeResourcesFit" not in on:
        warn(f"{where}: without PodFitsResources or GeneralPredicates, nodes can be overfilled")
    return Filters(sorted({name for names in _FILTERS.values() for name in names} - on), labels)
