"""How many pods each gang needs, and which of them are on nodes."""

from collections import Counter
from collections.abc import Collection, Sequence

from kuberth.objects.errors import InputError
from kuberth.objects.teams import POD_GROUP, PodGroup, viewed
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.pools.table import Fault
from kuberth.pods.traits import Gang


class Gangs:
    def __init__(self) -> None:
        self._placed: dict[Gang, dict[PodInfo, None]] = {}
        self._least: dict[Gang, int] = {}
        self.faults: dict[Gang, Fault] = {}
        """The PodGroups that cannot be read."""

    def read(self, world: World) -> None:
        self._least, self.faults = {}, {}
        for group in world.of_kind(POD_GROUP):
            gang = Gang(group.namespace, group.name)
            try:
                self._least[gang] = viewed(group, PodGroup).spec.min_member
            except InputError as error:
                self.faults[gang] = Fault(group, "InvalidPodGroup", str(error), is_fatal=True)

    def count(self, gang: Gang, pod: PodInfo, sign: int) -> None:
        members = self._placed.setdefault(gang, {})
        if sign > 0:
            members[pod] = None
        else:
            del members[pod]
            if not members:
                del self._placed[gang]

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

    def top_priority(self, pod: PodInfo) -> int:
        """Evicting one pod can take its gang with it, so it ranks as the gang's highest."""
        gang = pod.traits.gang
        members = self.placed(gang) if gang in self._least and not pod.traits.terminating else ()
        return max(each.traits.priority for each in (pod, *members))

    def breakers(self, victims: Sequence[PodInfo]) -> list[bool]:
        """For each: whether its going, after those before it, leaves a whole gang too few."""
        gone, verdicts = Counter[Gang](), []
        for pod in victims:
            gang, breaks = pod.traits.gang, False
            if gang and not pod.traits.terminating:
                gone[gang] += 1
                placed, least = len(self.placed(gang)), self._least.get(gang, 0)
                breaks = least > 1 and placed >= least > placed - gone[gang]
            verdicts.append(breaks)
        return verdicts

    def with_their_gangs(self, victims: list[PodInfo]) -> list[PodInfo]:
        """What is left of a broken gang would only hold room, so it goes too."""
        pairs = zip(victims, self.breakers(victims), strict=True)
        broken = [pod.traits.gang for pod, breaks in pairs if breaks and pod.traits.gang]
        rest = (pod for gang in dict.fromkeys(broken) for pod in self.placed(gang))
        return list(dict.fromkeys([*victims, *sorted(rest, key=lambda pod: pod.pod.key)]))
