"""Which changes could help a refused pod. A needless try costs little; a missed one, minutes."""

from collections.abc import Callable, Iterable

from kuberth.objects import policy, storage, workloads
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node
from kuberth.objects.teams import POD_GROUP, POOL
from kuberth.pods.catalog import PodInfo
from kuberth.pods.custom import CustomPlugin
from kuberth.pods.gangs.placing import RULE
from kuberth.pods.live.mirror import Change
from kuberth.pods.outcome import Outcome
from kuberth.pods.profile import Profile
from kuberth.pods.registry import DEFAULT_PLUGINS

Hint = Callable[[Outcome], bool]

_CLAIMS = (storage.PersistentVolumeClaim, storage.PersistentVolume, storage.StorageClass)
_READS: dict[str, tuple[type[Object], ...]] = {
    "InterPodAffinity": (policy.Namespace,),
    "NodeVolumeLimits": (*_CLAIMS, storage.CSINode, storage.VolumeAttachment),
    "PodTopologySpread": (
        policy.Service,
        workloads.ReplicaSet,
        workloads.ReplicationController,
        workloads.StatefulSet,
    ),
    "VolumeBinding": (*_CLAIMS, storage.CSIDriver, storage.CSIStorageCapacity),
    "VolumeRestrictions": (storage.PersistentVolumeClaim,),
    "VolumeZone": _CLAIMS,
}
# A node that goes takes its domains and its pods with it.
_COUNT_PODS = frozenset(("InterPodAffinity", "PodTopologySpread", "VolumeRestrictions"))
_OURS = frozenset((*DEFAULT_PLUGINS, RULE, "GpuSharing", "ResourcePools"))


class Hints:
    def __init__(self, profiles: Iterable[Profile]) -> None:
        reads = {name: [view.GROUP_KIND for view in views] for name, views in _READS.items()}
        for profile in profiles:
            for plugin in (*profile.filters, *(scorer for scorer, _ in profile.scorers)):
                if isinstance(plugin, CustomPlugin):
                    reads[plugin.name] = list(map(GroupKind.parse, plugin.plugin.kinds))
        always = (Node.GROUP_KIND, POOL, POD_GROUP, policy.PodDisruptionBudget.GROUP_KIND)
        self._readers = {
            kind: frozenset(name for name in reads if kind in reads[name])
            for kinds in (always, *reads.values())
            for kind in kinds
        }

    @property
    def kinds(self) -> list[GroupKind]:
        """All that a decision reads, pods apart."""
        return list(self._readers)

    def for_object(self, change: Change) -> Hint:
        old, new = change
        if change.either.group_kind == POOL:
            return lambda refusal: True
        if not isinstance(change.either, Node):
            readers = self._readers[change.either.group_kind]
            return lambda refusal: not readers.isdisjoint(refusal.rejected_by)
        if not isinstance(new, Node):
            return lambda refusal: _is_foreign(refusal) or bool(_COUNT_PODS & refusal.rejected_by)
        if isinstance(old, Node) and _what_filters_read(old) == _what_filters_read(new):
            return _is_foreign
        return lambda refusal: True


def for_arrival(pod: PodInfo) -> Hint:
    """A pod has come to a node."""
    return lambda refusal: _is_foreign(refusal) or any(m.of(pod.traits) for m in refusal.awaits)


def for_departure(refusal: Outcome) -> bool:
    """A pod has left a node, or holds less there."""
    return refusal.awaits_room or _is_foreign(refusal) or bool(_COUNT_PODS & refusal.rejected_by)


def _is_foreign(refusal: Outcome) -> bool:
    """A user's plugin or an extender may have read anything about nodes and their pods."""
    return not refusal.rejected_by <= _OURS


def _what_filters_read(node: Node) -> object:
    return node.metadata.labels, node.spec, node.allocatable
