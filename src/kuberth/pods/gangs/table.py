"""How many pods each gang needs, and which of them are on nodes."""

import math
from collections import Counter
from collections.abc import Sequence

from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.teams import POD_GROUP, POD_GROUP_LABEL, PodGroup, viewed
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.matchers import Lookups, PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import Gang, PodSignature
from kuberth.pods.pools.table import Fault


class InGang(PodMatcher, frozen=True):
    """The pods of a gang that are not terminating."""

    gang: Gang

    def count(self, pod: PodSignature) -> int:
        return pod.gang == self.gang and not pod.terminating

    def lookups(self) -> Lookups:
        return [[(POD_GROUP_LABEL, self.gang.name)]]


class Gangs(Index):
    """The PodGroups. A gang is short until `minMember` of its pods are on nodes, and then whole."""

    KINDS = (POD_GROUP,)
    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self._counts = lister.counts
        self._min_member: dict[Gang, int] = {}
        self.faults: dict[Gang, Fault] = {}
        """The PodGroups that cannot be read."""
        for group in lister.of_kind(POD_GROUP):
            self.absorb(None, group)

    def __bool__(self) -> bool:
        return bool(self._min_member)

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        if old:
            self._min_member.pop(Gang(old.namespace, old.name), None)
            self.faults.pop(Gang(old.namespace, old.name), None)
        if new:
            gang = Gang(new.namespace, new.name)
            try:
                self._min_member[gang] = viewed(new, PodGroup).spec.min_member
            except InputError as error:
                self.faults[gang] = Fault(new, "InvalidPodGroup", str(error), is_fatal=True)
        return True

    def min_member(self, gang: Gang | None) -> int | None:
        """How many pods the gang needs, or None if it has no valid PodGroup."""
        return self._min_member.get(gang) if gang else None

    def running(self, gang: Gang) -> int:
        """How many of the gang's pods are on nodes and not terminating."""
        return self._counts[InGang(gang)].total

    def placed(self, gang: Gang) -> list[PodInfo]:
        """The pods that `running` counts."""
        return [pod for each in self._signatures(gang) for pod in self._counts.bound(each)]

    def is_short(self, gang: Gang | None) -> bool:
        """Whether the gang's pending pods have to be placed together."""
        return gang is not None and self.running(gang) < self._min_member.get(gang, 2**31)

    def is_half_placed(self, gang: Gang) -> bool:
        """Whether the gang holds room, but has too few pods to use it."""
        return 0 < self.running(gang) < self._min_member.get(gang, 0)

    def half_placed(self) -> list[Gang]:
        return sorted(filter(self.is_half_placed, self._min_member))

    def top_priority(self, gang: Gang) -> float:
        """A gang ranks as its highest running pod, since evicting one pod can take all with it."""
        running = self._signatures(gang) if gang in self._min_member else ()
        return max((each.priority for each in running), default=-math.inf)

    def may_evict_fellow(self, pod: PodSignature) -> bool:
        """Whether the pod could evict one of its own gang, if that were a stranger."""
        fellows = self._signatures(pod.gang) if pod.gang else ()
        return any(each.priority < pod.priority or each.pool != pod.pool for each in fellows)

    def spare(self, gang: Gang) -> int:
        """How many pods a whole gang can lose and stay whole. It is -1 if it cannot be broken."""
        least = self._min_member.get(gang, 0)
        return max(self.running(gang) - least, -1) if least > 1 else -1

    def breakers(self, victims: Sequence[PodInfo]) -> list[bool]:
        """For each victim: whether its going, after those before it, leaves a whole gang short."""
        gone, answers = Counter[Gang](), []
        for pod in victims:
            gang, breaks = pod.signature.gang, False
            if gang and not pod.signature.terminating:
                gone[gang] += 1
                breaks = 0 <= self.spare(gang) < gone[gang]
            answers.append(breaks)
        return answers

    def with_their_gangs(self, victims: list[PodInfo]) -> list[PodInfo]:
        """The victims, and the rest of each gang that they break, which would only hold room."""
        pairs = zip(victims, self.breakers(victims), strict=True)
        broken = [pod.signature.gang for pod, breaks in pairs if breaks and pod.signature.gang]
        rest = (pod for gang in dict.fromkeys(broken) for pod in self.placed(gang))
        return list(dict.fromkeys([*victims, *sorted(rest, key=lambda pod: pod.pod.key)]))

    def _signatures(self, gang: Gang) -> list[PodSignature]:
        counts = self._counts
        return [each for each in counts[InGang(gang)].signatures if counts.bound(each)]
