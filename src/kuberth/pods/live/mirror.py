"""Keeps the engine equal to what the watches show, with our unconfirmed decisions laid on top."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.objects.meta import GroupKind, Object, Source, fingerprint
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import PodDisruptionBudget
from kuberth.objects.teams import TEAM_VIEWS, written_spec
from kuberth.pods.catalog import PodInfo
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.traits import Gang

PodKey = tuple[str, str]

# After this many pods have left, or as many as remain, what was kept about them is let go.
_TIDY_AFTER = 2000


class Change(NamedTuple):
    """One of the two may be missing."""

    old: Object | None
    new: Object | None

    @property
    def either(self) -> Object:
        obj = self.new or self.old
        assert obj is not None
        return obj


def key_of(pod: Object) -> PodKey:
    return pod.metadata.namespace, pod.metadata.name


class Mirror:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._residents: defaultdict[str, set[PodKey]] = defaultdict(set)
        """By the node's name, whether or not we know such a node."""
        self._departures = 0
        self.unbound: defaultdict[Gang, dict[PodKey, None]] = defaultdict(dict)
        """The pods of each gang that the watch shows on no node."""
        self.pods: dict[PodKey, PodInfo] = {}
        self.assumed: dict[PodKey, str] = {}
        """Pods that hold room on a node that the watch does not yet show them on."""

    def node_of(self, key: PodKey) -> str:
        return self.pods[key].pod.spec.node_name or self.assumed.get(key, "")

    def nomination(self, pod: PodInfo) -> str:
        row = self._cluster.nominated.get(pod)
        return "" if row is None else self._cluster.nodes.names[row]

    def set_objects(self, changes: Iterable[Change]) -> list[Change]:
        """For all kinds but pods. Returns the changes that a rule can see."""
        cluster, visible = self._cluster, []
        for change in changes:
            obj, new = change.either, change.new
            old = cluster.world.find(obj.group_kind, obj.name, obj.namespace)
            if isinstance(old, PodDisruptionBudget) and _has_spec_of(new, old):
                cluster.update(obj)  # Its status changes all the time, and no index holds that.
                continue
            if new:
                cluster.world.add(new)
            elif old:
                cluster.world.remove(old)
            if _substance(old) != _substance(new):
                visible.append(Change(old, new))
        kinds: set[GroupKind] = {change.either.group_kind for change in visible}
        if self._departures > max(_TIDY_AFTER, len(self.pods)):
            kinds.add(Node.GROUP_KIND)
            self._departures = 0
            self._scheduler.catalog.keep_only(self.pods.values())
        if kinds:
            self._scheduler.revise(kinds)
        for old, new in visible:
            if old is None and isinstance(new, Node):
                for key in self._residents.get(new.name, ()):
                    cluster.bind(self.pods[key], cluster.nodes.row[new.name])
        return visible

    def add(self, pod: Pod, assumed: str = "", nominated: str = "") -> PodInfo:
        key, row_of = key_of(pod), self._cluster.nodes.row
        info = self.pods[key] = self._scheduler.catalog(pod)
        self._cluster.mix[info.demand] += 1
        if info.traits.gang and not pod.spec.node_name:
            self.unbound[info.traits.gang][key] = None
        if node := pod.spec.node_name or assumed:
            self._residents[node].add(key)
            if not pod.spec.node_name:
                self.assumed[key] = node
            if node in row_of:
                self._cluster.bind(info, row_of[node])
        elif nominated in row_of:
            self._cluster.nominate(info, row_of[nominated])
        return info

    def remove(self, key: PodKey) -> None:
        self.vacate(key)
        pod, mix = self.pods.pop(key), self._cluster.mix
        mix[pod.demand] -= 1
        if not mix[pod.demand]:
            del mix[pod.demand]
        if (gang := pod.traits.gang) and not pod.pod.spec.node_name:
            del self.unbound[gang][key]
            if not self.unbound[gang]:
                del self.unbound[gang]
        self._departures += 1

    def assume(self, pod: PodInfo, row: int) -> None:
        self._scheduler.place(pod, row)
        key, node = key_of(pod.pod), self._cluster.nodes.names[row]
        self.assumed[key] = node
        self._residents[node].add(key)

    def vacate(self, key: PodKey) -> None:
        """Give up whatever room the pod holds."""
        pod = self.pods[key]
        if node := self.node_of(key):
            self.assumed.pop(key, None)
            self._residents[node].remove(key)
            if not self._residents[node]:
                del self._residents[node]
        if pod in self._cluster.row_of:
            self._cluster.unbind(pod)
        self._cluster.nominate(pod, None)


def _has_spec_of(new: Object | None, old: PodDisruptionBudget) -> bool:
    return isinstance(new, PodDisruptionBudget) and new.spec == old.spec


def _substance(obj: Object | None) -> object:
    """Of a kind with a view, only that counts: most updates are heartbeats and counters."""
    if obj and obj.group_kind in TEAM_VIEWS:
        return obj.metadata.uid, written_spec(obj)
    if obj is None or type(obj) is Object:
        return obj and obj.metadata
    meta = replace(obj.metadata, resource_version="")
    return fingerprint(replace(obj, metadata=meta, source=Source()))
