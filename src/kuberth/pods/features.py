"""What each release of kube-scheduler does by default, and the feature gates that change it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from kuberth.objects.errors import Warn
from kuberth.objects.release import Release

DEFAULT_RELEASE = Release(1, 34)
NEWEST_VERIFIED = Release(1, 36)
"""Later rows of the table are read from upstream's plans, and match no recorded decisions."""


@dataclass(frozen=True, slots=True)
class Features:
    """The behaviour that differs between releases or by a gate. The defaults are 1.34's."""

    release: Release = DEFAULT_RELEASE
    """For messages. A rule asks for the feature that it needs, and never compares releases."""
    pod_level_resources: bool = True
    in_place_resize: bool = True
    spread_match_label_keys: bool = True
    pod_level_resize: bool = False
    comparing_tolerations: bool = False
    """Tolerations may have the operators Lt and Gt."""
    node_declared_features: bool = False
    declared_host_network: bool = False
    """A user namespace beside the host's network is a feature that a node must declare."""
    balance_change: bool = False
    """BalancedAllocation scores how a pod changes a node's balance, not the balance after it."""
    image_volume_scores: bool = False
    """ImageLocality adds up the images of volumes too."""
    image_volume_ceiling: bool = False
    """An image volume also raises the size that earns the top score, as a container does."""
    nominates_before_binding: bool = False
    """A pod whose binding has to wait shows its node in `status.nominatedNodeName`."""
    stateful_set_max_unavailable: bool = False
    dra_admin_access: bool = True
    dra_prioritized_list: bool = True
    dra_scores: bool = False
    """DynamicResources scores the choice among `firstAvailable`, if `dra_prioritized_list`."""
    dra_complete_pools: bool = False
    """An incomplete or invalid pool is passed over. It is judged by its slices on all nodes."""
    dra_device_taints: bool = False
    dra_partitionable_devices: bool = False
    dra_consumable_capacity: bool = False
    dra_binding_conditions: bool = False
    dra_extended_resource: bool = False


@dataclass(frozen=True)
class _Changes:
    """How a release differs from the one before it."""

    turns_on: tuple[str, ...] = ()
    """The fields of `Features` that become true by default."""
    gates: tuple[tuple[str, str], ...] = ()
    """The gates that it adds, each with the field that it sets."""


_RELEASES = {
    Release(1, 34): _Changes(
        gates=(
            ("PodLevelResources", "pod_level_resources"),
            ("InPlacePodVerticalScaling", "in_place_resize"),
            ("MatchLabelKeysInPodTopologySpread", "spread_match_label_keys"),
            ("NominatedNodeNameForExpectation", "nominates_before_binding"),
            ("MaxUnavailableStatefulSet", "stateful_set_max_unavailable"),
            ("DRAAdminAccess", "dra_admin_access"),
            ("DRAPrioritizedList", "dra_prioritized_list"),
            ("DRADeviceTaints", "dra_device_taints"),
            ("DRAPartitionableDevices", "dra_partitionable_devices"),
            ("DRAConsumableCapacity", "dra_consumable_capacity"),
            ("DRADeviceBindingConditions", "dra_binding_conditions"),
            ("DRAExtendedResource", "dra_extended_resource"),
        ),
    ),
    Release(1, 35): _Changes(
        turns_on=("nominates_before_binding", "dra_scores", "dra_complete_pools"),
        gates=(
            ("InPlacePodLevelResourcesVerticalScaling", "pod_level_resize"),
            ("NodeDeclaredFeatures", "node_declared_features"),
            ("TaintTolerationComparisonOperators", "comparing_tolerations"),
        ),
    ),
    Release(1, 36): _Changes(
        turns_on=(
            "pod_level_resize",
            "node_declared_features",
            "declared_host_network",
            "balance_change",
            "image_volume_scores",
            "dra_device_taints",
            "dra_partitionable_devices",
            "dra_consumable_capacity",
            "dra_binding_conditions",
            "dra_extended_resource",
        ),
    ),
    Release(1, 37): _Changes(turns_on=("image_volume_ceiling", "stateful_set_max_unavailable")),
}

# Modelled at this setting only, in every release.
_FIXED = {
    "CSIMigrationPortworx": True,
    "DynamicResourceAllocation": True,
    "GangScheduling": False,
    "GenericWorkload": False,
    "MatchLabelKeysInPodAffinity": True,
    "MatchLabelKeysInPodTopologySpreadSelectorMerge": True,
    "NodeInclusionPolicyInPodTopologySpread": True,
    "SidecarContainers": True,
    "StorageCapacityScoring": False,
    "TopologyAwareWorkloadScheduling": False,
    "VolumeAttributesClass": True,
    "VolumeLimitScaling": False,
    "WorkloadAwarePreemption": False,
}
_ADDED_IN = {gate: release for release, row in _RELEASES.items() for gate, _ in row.gates}


def warn_of_unmodelled_gates(gates: Mapping[str, bool], warn: Warn) -> None:
    """Warn of each setting that is modelled in no release."""
    for gate, value in gates.items():
        if gate not in _ADDED_IN and _FIXED.get(gate) != value:
            warn(f"feature gate {gate}={str(value).lower()} is not modelled, and changes nothing")


def nearest_modelled(release: Release) -> Release:
    """Return the release whose rules stand in for this one's: itself, if the table has it."""
    return min(max(release, min(_RELEASES)), max(_RELEASES))


def features_of(
    gates: Mapping[str, bool], warn: Warn, release: Release = DEFAULT_RELEASE
) -> Features:
    """Return a release's defaults with the gates laid over them.

    A release that the table lacks gets the nearest one in it. That, a release that is not
    verified, and a gate that came with a later release each get one warning.
    """
    used = nearest_modelled(release)
    if used != release or used > NEWEST_VERIFIED:
        unverified = ", as far as upstream's plans show it" if used > NEWEST_VERIFIED else ""
        warn(
            f"Kubernetes {release} is outside the verified releases, {min(_RELEASES)} to "
            f"{NEWEST_VERIFIED}: deciding as {used}{unverified}"
        )
    rows = [changes for each, changes in _RELEASES.items() if each <= used]
    values: dict[str, Any] = {name: True for row in rows for name in row.turns_on}
    switches = {gate: name for row in rows for gate, name in row.gates}
    for gate, value in gates.items():
        if gate in switches:
            values[switches[gate]] = value
        elif value and gate in _ADDED_IN:
            warn(f"feature gate {gate} came with {_ADDED_IN[gate]}, and changes nothing in {used}")
    return replace(Features(used), **values)
