"""The feature gates of kube-scheduler 1.34 that bear on a decision."""

from collections.abc import Mapping
from dataclasses import dataclass

from kuberth.objects.errors import Warn


@dataclass(frozen=True, slots=True)
class Features:
    pod_level_resources: bool = True
    in_place_resize: bool = True
    spread_match_label_keys: bool = True


_SWITCHES = {
    "PodLevelResources": "pod_level_resources",
    "InPlacePodVerticalScaling": "in_place_resize",
    "MatchLabelKeysInPodTopologySpread": "spread_match_label_keys",
}

# Modelled at this setting only.
_FIXED = {
    "CSIMigrationPortworx": True,
    "DRAExtendedResource": False,
    "DynamicResourceAllocation": True,
    "MatchLabelKeysInPodAffinity": True,
    "MatchLabelKeysInPodTopologySpreadSelectorMerge": True,
    "NodeInclusionPolicyInPodTopologySpread": True,
    "SidecarContainers": True,
    "StorageCapacityScoring": False,
    "VolumeAttributesClass": True,
}


def features_of(gates: Mapping[str, bool], warn: Warn) -> Features:
    for name, value in gates.items():
        if name not in _SWITCHES and _FIXED.get(name) != value:
            warn(f"feature gate {name}={str(value).lower()} is not modelled, and changes nothing")
    return Features(**{field: gates[name] for name, field in _SWITCHES.items() if name in gates})
