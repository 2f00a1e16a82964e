"""One member cluster's nodes, as the replicas that a fleet scheduler sends come and go."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from kuberth.admission.binding import Binder
from kuberth.admission.creation import PodCreator
from kuberth.admission.quotas import release_from_statuses
from kuberth.admission.resource_claims import ClaimMaker, release_claims
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.lineage import identity, lineage
from kuberth.objects.node import Node
from kuberth.objects.world import World
from kuberth.planning.allowances import allowances
from kuberth.planning.copies import count_copies, place_copies
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.members import Member
from kuberth.planning.templates import Copyable, templates_of
from kuberth.pods.batch import Batch
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ALL_FALLBACKS
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.plugins.devices.claims import claims_of
from kuberth.pods.settings import Settings


class Part(NamedTuple):
    """One kind of pod in a set."""

    origin: Copyable
    replicas: int


class MemberCluster:
    """Schedules replicas on one member's nodes. Its own pending pods are placed first."""

    def __init__(self, name: str, world: World, settings: Settings, warn: Warn) -> None:
        if not world.all(Node):
            raise InputError(f"member {name}: its input has no nodes")
        self._warn: Warn = lambda message: warn(f"member {name}: {message}")
        self._scheduler = planning_scheduler(world, settings, self._warn)
        self._cache = self._scheduler.cache
        self._creator = PodCreator(world, self._warn)
        self._numbers = count()
        Batch(self._scheduler).run()  # The pods that wait there already come first.

    def count(self, parts: Sequence[Part]) -> int:
        """How many more sets the nodes and the quotas take."""
        if not (members := self._members(parts)):
            return 0
        most = min((line.sets for line in allowances(self._cache.world, members)), default=None)
        return 0 if most == 0 else count_copies(self._scheduler, members, most)

    def limit(self, parts: Sequence[Part]) -> str:
        """Word what keeps one more set out, once `count` of them are placed."""
        if not (members := self._members(parts)):
            return "admission"
        most = min((line.sets for line in allowances(self._cache.world, members)), default=None)
        if most == 0 or not (stop := place_copies(self._scheduler, members, most).stop):
            return "quota"
        reasons = sorted(stop.reasons, key=lambda reason: -int(stop.reasons[reason].sum()))
        return ", ".join(each.removeprefix("Insufficient ") for each in reasons) or stop.message

    def start(self, parts: Sequence[Part], sets: int) -> None:
        """Place up to `sets` sets. The first that fits only in part is kept, and is the last."""
        members = self._members(parts)
        for _ in range(sets if members else 0):
            pods = [self._new_pod(each) for each in members for _ in range(each.replicas)]
            found = place_together(self._scheduler, pods, len(pods), ALL_FALLBACKS)
            # Quotas count the pods that the world has.
            self._cache.apply(each.pod for each in pods if each in self._cache.row_of)
            if isinstance(found, Incomplete):
                return

    def stop(self, kind: str, namespace: str, name: str, pods: int) -> None:
        """Take some of a workload's pods off their nodes, the last ones first."""
        cache = self._cache
        own = [
            info
            for info in cache.row_of
            if info.pod.namespace == namespace and (kind, name) in lineage(cache.world, info.pod)
        ]
        for info in own[-pods:]:
            cache.unbind(info)
            cache.world.remove(info.pod)
            cache.apply(*release_claims(info.pod, claims_of(info.pod, cache.world)))
        release_from_statuses(cache.world, (info.pod for info in own[-pods:]))

    def trial(self) -> AbstractContextManager[None]:
        """Undo all that is started and stopped inside the `with` block."""
        return self._cache.trial()

    def _members(self, parts: Sequence[Part]) -> list[Member]:
        """The admitted pods of the parts, or none if the cluster would refuse them."""
        world = self._cache.world
        try:
            templates = templates_of(self._creator, (part.origin for part in parts), self._warn)
        except InputError as error:
            self._warn(f"has room for none of {error}")
            return []
        if refusal := next((each.refusal for each in templates if each.refusal), None):
            self._warn(f"has room for none: {refusal.message}")
            return []
        for owner in (each.owner for each in templates):
            if owner and not world.find(*identity(owner)):  # The default spreading looks it up.
                world.add(owner)
        pairs = zip(templates, parts, strict=True)
        return [replace(each.member, replicas=part.replicas) for each, part in pairs]

    def _new_pod(self, member: Member) -> PodInfo:
        scheduler, world = self._scheduler, self._cache.world
        pod = ClaimMaker(world).serve(member.copy(next(self._numbers)))
        if claims := member.claims_of(pod):
            binder = Binder(world, scheduler.warn_once)
            for claim in claims:
                world.add(claim)
                binder.settle(claim)
        return self._cache.pod_info(pod)
