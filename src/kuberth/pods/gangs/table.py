"""How many pods each gang needs, and which of them are on nodes."""

import math
from collections import Counter
from collections.abc import Sequence

from kuberth.objects.errors import InputError
from kuberth.objects.gangs import (
    GROUP_KINDS,
    POD_SET,
    PREFERRED_TOPOLOGY,
    REQUIRED_TOPOLOGY,
    Gang,
    GangSpec,
    gang_specs,
    task_of,
)
from kuberth.objects.meta import Object
from kuberth.pods.cache.labels import NodeLabels
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.matchers import Lookups, PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.pools.table import Fault


class InGang(PodMatcher, frozen=True):
    """The pods of a gang that are not terminating."""

    gang: Gang
    key: str = ""
    """If given, only the pods whose own annotation requires this topology key count."""
    task: str = ""
    """If given, only the pods of this task count."""

    def count(self, pod: PodSignature) -> int:
        if self.key and pod.metadata.annotations.get(REQUIRED_TOPOLOGY) != self.key:
            return 0
        if self.task and task_of(pod.metadata) != self.task:
            return 0
        return pod.gang == self.gang and not pod.terminating

    def lookups(self) -> Lookups:
        return [[self.gang]]


class Gangs(Index):
    """The PodGroups. A gang is short until `minMember` of its pods are on nodes, and then whole."""

    KINDS = GROUP_KINDS
    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self._counts = lister.counts
        self._specs: dict[Gang, dict[str, GangSpec]] = {}
        self.faults: dict[Gang, Fault] = {}
        """The objects that cannot be read, by `Gang.whole_object`."""
        for kind in GROUP_KINDS:
            for group in lister.of_kind(kind):
                self.absorb(None, group)

    def __bool__(self) -> bool:
        return bool(self._specs)

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        if old:
            gang = Gang(old.namespace, old.name, old.group_kind)
            self._specs.pop(gang, None)
            self.faults.pop(gang, None)
        if new:
            gang = Gang(new.namespace, new.name, new.group_kind)
            try:
                self._specs[gang] = gang_specs(new)
            except InputError as error:
                self.faults[gang] = Fault(new, "InvalidPodGroup", str(error), is_fatal=True)
        return True

    def min_member(self, gang: Gang | None) -> int | None:
        """How many pods the gang needs, or None if no valid object says so."""
        spec = self._spec(gang)
        return spec.min_member if spec else None

    def needed(self, gang: Gang, pending: int) -> int | None:
        """How many pods the gang has once it is whole, or None if no valid object says so.

        That is `min_member`, unless a task is short beyond it. A pod set, which has no object,
        needs all the pods that it has.
        """
        if gang.kind != POD_SET:
            least, owed = self.min_member(gang), self.owed(gang).total()
            return max(least, self.running(gang) + owed) if least and owed else least
        running = self.running(gang)
        return running + pending if running else max(pending, gang.size)

    def owed(self, gang: Gang) -> Counter[str]:
        """How many more pods each of the gang's tasks needs on nodes, if it needs any."""
        return -self._surplus(gang)

    def required_keys(self, pod: PodSignature) -> tuple[str, ...]:
        """The node labels in which the pod's node must agree with those of its gang."""
        spec, own = self._spec(pod.gang), pod.metadata.annotations.get(REQUIRED_TOPOLOGY)
        return (*(spec.topology_keys if spec else ()), *([own] if own else ()))

    def unknown_key(self, pod: PodSignature, labels: NodeLabels) -> str | None:
        """A message, if the pod's gang requires or prefers a topology key that no node has."""
        for key in (*self.required_keys(pod), pod.metadata.annotations.get(PREFERRED_TOPOLOGY)):
            if key and not labels[key].values:
                return f"the gang {pod.gang} has the topology key {key!r}, which no node has"
        return None

    def running(self, gang: Gang) -> int:
        """How many of the gang's pods are on nodes and not terminating."""
        return self._counts[InGang(gang)].total

    def placed(self, gang: Gang) -> list[PodInfo]:
        """The pods that `running` counts."""
        return [pod for each in self._signatures(gang) for pod in self._counts.bound(each)]

    def is_short(self, gang: Gang | None) -> bool:
        """Whether the gang's pending pods have to be placed together."""
        if gang is None:
            return False
        least = self.min_member(gang)
        return least is None or self.running(gang) < least or bool(self.owed(gang))

    def is_half_placed(self, gang: Gang) -> bool:
        """Whether the gang holds room, but has too few pods to use it."""
        return bool(self._spec(gang) and self.running(gang) and self.is_short(gang))

    def half_placed(self) -> list[Gang]:
        known = {each.gang for each in self._counts.signatures() if each.gang}
        return sorted(filter(self.is_half_placed, known))

    def top_priority(self, gang: Gang) -> float:
        """A gang ranks as its highest running pod, since evicting one pod can take all with it."""
        running = self._signatures(gang) if self._spec(gang) else ()
        return max((each.priority for each in running), default=-math.inf)

    def may_evict_fellow(self, pod: PodSignature) -> bool:
        """Whether the pod could evict one of its own gang, if that were a stranger."""
        fellows = self._signatures(pod.gang) if pod.gang else ()
        return any(each.priority < pod.priority or each.pool != pod.pool for each in fellows)

    def spare(self, gang: Gang) -> int:
        """How many pods a whole gang can lose and stay whole. It is -1 if it cannot be broken."""
        least = self.min_member(gang) or 0
        return max(self.running(gang) - least, -1) if least > 1 and not self.owed(gang) else -1

    def breakers(self, victims: Sequence[PodInfo]) -> list[bool]:
        """For each victim: whether its going, after those before it, leaves a whole gang short."""
        gone, answers = Counter[Gang | tuple[Gang, str]](), []
        for pod in victims:
            gang, breaks = pod.signature.gang, False
            if gang and not pod.signature.terminating:
                task = task_of(pod.signature.metadata)
                gone.update([gang, (gang, task)])
                spare, of_task = self.spare(gang), self._surplus(gang).get(task, math.inf)
                breaks = spare >= 0 and (spare < gone[gang] or of_task < gone[gang, task])
            answers.append(breaks)
        return answers

    def with_their_gangs(self, victims: list[PodInfo]) -> list[PodInfo]:
        """The victims, and the rest of each gang that they break, which would only hold room."""
        pairs = zip(victims, self.breakers(victims), strict=True)
        broken = [pod.signature.gang for pod, breaks in pairs if breaks and pod.signature.gang]
        rest = (pod for gang in dict.fromkeys(broken) for pod in self.placed(gang))
        return list(dict.fromkeys([*victims, *sorted(rest, key=lambda pod: pod.pod.key)]))

    def _surplus(self, gang: Gang) -> Counter[str]:
        """For each task with a minimum, how far its pods on nodes are above that, or below."""
        tasks = spec.tasks if (spec := self._spec(gang)) else ()
        return Counter({task: self._counts[InGang(gang, task=task)].total - n for task, n in tasks})

    def _spec(self, gang: Gang | None) -> GangSpec | None:
        return self._specs.get(gang.whole_object, {}).get(gang.part) if gang else None

    def _signatures(self, gang: Gang) -> list[PodSignature]:
        counts = self._counts
        return [each for each in counts[InGang(gang)].signatures if counts.bound(each)]
