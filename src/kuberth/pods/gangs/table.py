"""How many pods each gang needs, and which of them are on nodes."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.teams import POD_GROUP, PodGroup, viewed
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.pools.table import Fault
from kuberth.pods.traits import Gang, Traits


class Gangs:
    def __init__(self) -> None:
        self._placed: dict[Gang, dict[PodInfo, None]] = {}
        self._ranks: dict[Gang, Counter[tuple[int, str | None]]] = {}
        """How many of the placed pods have each priority and pool."""
        self._groups: dict[Gang, Object] = {}
        self._least: dict[Gang, int] = {}
        self.faults: dict[Gang, Fault] = {}
        """The PodGroups that cannot be read."""

    def read(self, world: World) -> None:
        groups, known = self._groups, self._least
        self._groups, self._least, self.faults = {}, {}, {}
        for group in world.of_kind(POD_GROUP):
            gang = Gang(group.namespace, group.name)
            try:
                is_known = groups.get(gang) is group
                self._least[gang] = (
                    known[gang] if is_known else viewed(group, PodGroup).spec.min_member
                )
                self._groups[gang] = group
            except InputError as error:
                self.faults[gang] = Fault(group, "InvalidPodGroup", str(error), is_fatal=True)

    def count(self, gang: Gang, pod: PodInfo, sign: int) -> None:
        if gang not in self._placed:
            self._placed[gang], self._ranks[gang] = {}, Counter()
        members, ranks = self._placed[gang], self._ranks[gang]
        ranks[rank := (pod.traits.priority, pod.traits.pool)] += sign
        if not ranks[rank]:
            del ranks[rank]
        if sign > 0:
            members[pod] = None
        else:
            del members[pod]
            if not members:
                del self._placed[gang], self._ranks[gang]

    def placed(self, gang: Gang) -> Collection[PodInfo]:
        """Without those that are terminating."""
        return self._placed.get(gang, ())

    def any_placed(self) -> bool:
        return bool(self._placed)

    def least(self, gang: Gang) -> int | None:
        """None without a PodGroup."""
        return self._least.get(gang)

    def is_short(self, gang: Gang | None) -> bool:
        """Whether its pending pods have to be placed together."""
        return gang is not None and len(self.placed(gang)) < self._least.get(gang, 2**31)

    def is_half_placed(self, gang: Gang | None) -> bool:
        return gang is not None and 0 < len(self.placed(gang)) < self._least.get(gang, 0)

    def half_placed(self) -> list[Gang]:
        return sorted(filter(self.is_half_placed, self._placed))

    def top_priority(self, gang: Gang) -> float:
        """Evicting one pod can take its gang with it, so it ranks as the gang's highest."""
        ranks = self._ranks.get(gang) if gang in self._least else None
        return max(priority for priority, _ in ranks) if ranks else -math.inf

    def may_evict_fellow(self, traits: Traits) -> bool:
        """False if a pod could not evict those of its own gang even if they were strangers."""
        ranks = self._ranks.get(traits.gang, ()) if traits.gang else ()
        return any(level < traits.priority or pool != traits.pool for level, pool in ranks)

    def size(self, pod: PodInfo) -> int:
        """The least that its gang needs."""
        return self._least.get(pod.traits.gang, 0) if pod.traits.gang else 0

    def spare(self, gang: Gang) -> int:
        """How many pods a whole gang can lose. It is -1 for one that cannot be broken."""
        least = self._least.get(gang, 0)
        return max(len(self.placed(gang)) - least, -1) if least > 1 else -1

    def breakers(self, victims: Sequence[PodInfo]) -> list[bool]:
        """For each: whether its going, after those before it, leaves a whole gang too few."""
        gone, verdicts = Counter[Gang](), []
        for pod in victims:
            gang, breaks = pod.traits.gang, False
            if gang and not pod.traits.terminating:
                gone[gang] += 1
                breaks = 0 <= self.spare(gang) < gone[gang]
            verdicts.append(breaks)
        return verdicts

    def with_their_gangs(self, victims: list[PodInfo]) -> list[PodInfo]:
        """What is left of a broken gang would only hold room, so it goes too."""
        pairs = zip(victims, self.breakers(victims), strict=True)
        broken = [pod.traits.gang for pod, breaks in pairs if breaks and pod.traits.gang]
        rest = (pod for gang in dict.fromkeys(broken) for pod in self.placed(gang))
        return list(dict.fromkeys([*victims, *sorted(rest, key=lambda pod: pod.pod.key)]))
