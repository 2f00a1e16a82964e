"""The plugins that a profile can name, and the extension points that each one serves."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kuberth.objects.decode import convert
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import Plugin
from kuberth.pods.plugins.default_preemption import DefaultPreemption
from kuberth.pods.plugins.devices.plugin import DynamicResources
from kuberth.pods.plugins.gpu.packing import GpuPacking
from kuberth.pods.plugins.image_locality import ImageLocality
from kuberth.pods.plugins.inter_pod_affinity import InterPodAffinity
from kuberth.pods.plugins.node_affinity import NodeAffinity
from kuberth.pods.plugins.node_declared_features import NodeDeclaredFeatures
from kuberth.pods.plugins.node_name import NodeName
from kuberth.pods.plugins.node_ports import NodePorts
from kuberth.pods.plugins.node_unschedulable import NodeUnschedulable
from kuberth.pods.plugins.resources.balanced_allocation import NodeResourcesBalancedAllocation
from kuberth.pods.plugins.resources.fit import NodeResourcesFit
from kuberth.pods.plugins.scheduling_gates import SchedulingGates
from kuberth.pods.plugins.spreading.plugin import PodTopologySpread
from kuberth.pods.plugins.taint_toleration import TaintToleration
from kuberth.pods.plugins.volumes.binding import VolumeBinding
from kuberth.pods.plugins.volumes.limits import NodeVolumeLimits
from kuberth.pods.plugins.volumes.restrictions import VolumeRestrictions
from kuberth.pods.plugins.volumes.zone import VolumeZone


class Entry(NamedTuple):
    """How to make a plugin, and where a profile may list it."""

    make: Callable[[dict[str, Any], Features, str], Plugin[Any] | None]
    """From the plugin's arguments, the features, and where the arguments stand for errors."""
    points: frozenset[str]
    weight: int = 1


def _built_in(plugin: type[Plugin[Any]], points: str, weight: int = 1) -> tuple[str, Entry]:
    def make(args: dict[str, Any], features: Features, where: str) -> Plugin[Any]:
        return plugin(convert(args, plugin.ARGS, where), features)

    return plugin.__name__, Entry(make, frozenset(points.split()), weight)


def _name_only(name: str, points: str) -> tuple[str, Entry]:
    return name, Entry(lambda *_: None, frozenset(points.split()))


def _only_if(is_on: Callable[[Features], bool], named: tuple[str, Entry]) -> tuple[str, Entry]:
    """Leave a plugin out of every profile where the release or a gate has it off."""
    name, entry = named

    def make(args: dict[str, Any], features: Features, where: str) -> Plugin[Any] | None:
        return entry.make(args, features, where) if is_on(features) else None

    return name, entry._replace(make=make)


_FILTER = "pre_filter filter"
_BOTH = "pre_filter filter pre_score score"

# In kube-scheduler's order, which decides the reason that a node is rejected for.
DEFAULT_PLUGINS = dict(
    [
        _built_in(SchedulingGates, "pre_enqueue"),
        # The queue always sorts this way.
        _name_only("PrioritySort", "queue_sort"),
        _built_in(NodeUnschedulable, "filter"),
        _built_in(NodeName, "filter"),
        _built_in(TaintToleration, "filter pre_score score", 3),
        _built_in(NodeAffinity, _BOTH, 2),
        _built_in(NodePorts, _FILTER),
        _built_in(NodeResourcesFit, _BOTH),
        _built_in(VolumeRestrictions, _FILTER),
        _built_in(NodeVolumeLimits, _FILTER),
        _built_in(VolumeBinding, f"{_BOTH} reserve pre_bind"),
        _built_in(VolumeZone, _FILTER),
        _built_in(PodTopologySpread, _BOTH, 2),
        _built_in(InterPodAffinity, _BOTH, 2),
        _built_in(DynamicResources, f"pre_enqueue {_FILTER} post_filter score reserve pre_bind", 2),
        _built_in(DefaultPreemption, "pre_enqueue post_filter"),
        _built_in(NodeResourcesBalancedAllocation, "pre_score score"),
        _built_in(ImageLocality, "score"),
        _name_only("DefaultBinder", "bind"),
        _only_if(lambda has: has.node_declared_features, _built_in(NodeDeclaredFeatures, _FILTER)),
    ]
)

OPTIONAL_PLUGINS = dict(
    [
        _built_in(GpuPacking, "score"),
        # Gangs are always placed whole, so a profile that asks for that needs nothing more.
        _name_only(
            "Coscheduling", "queue_sort pre_enqueue pre_filter post_filter reserve permit post_bind"
        ),
    ]
)
"""Ours, which run only in the profiles that enable them."""
