"""The Deployment controller, which resizes ReplicaSets, and the controller of those."""

from collections.abc import Sequence

from msgspec import Struct

from kuberth.admission.controllers.replicas import replica_set_of
from kuberth.admission.operators.marks import KEEPS_OLD_PODS
from kuberth.admission.owners import Owners, created
from kuberth.admission.rollouts.rollout import (
    NewPod,
    Replica,
    Rollout,
    Step,
    by_template,
    scaled,
    surplus,
)
from kuberth.admission.templates import same_template
from kuberth.objects.lineage import identity
from kuberth.objects.workloads import Deployment, ReplicaSet, Workload
from kuberth.objects.world import World


class _Set(Struct, eq=False):
    """A ReplicaSet, with the size that the Deployment has given it, and its active pods."""

    revision: Workload
    size: int = 0
    pods: list[Replica] = []

    @property
    def available(self) -> int:
        return min(sum(each.ready for each in self.pods), self.size)


class DeploymentRollout(Rollout):
    """Scales the ReplicaSets that are there, and then moves pods from the old ones to the new."""

    def __init__(
        self,
        deployment: Deployment,
        original: Deployment | None,
        current: Workload,
        world: World,
        owners: Owners,
    ) -> None:
        """`current` is the ReplicaSet of the Deployment's template, stored or not."""
        self._spec, self.desired = deployment.spec, deployment.spec.replicas
        self._surge, self._unavailable = _bounds(deployment)
        self._keeps_old = KEEPS_OLD_PODS in deployment.metadata.annotations
        self._new, self._old = _Set(current), list[_Set]()
        replicas = []
        children = owners.children[identity(deployment)]
        for child in sorted(children, key=lambda c: created(world.find(*c) or deployment)):
            pods = [pod for pod in owners.pods.get(child, ()) if not pod.finished]
            size, stored = sum(not pod.terminating for pod in pods), world.find(*child)
            if isinstance(stored, ReplicaSet):
                size = size if stored.source.generated else stored.spec.replicas
                if not (size or pods):
                    continue
                is_current = same_template(stored, deployment)
            else:  # The input leaves it out, so only its pods tell of it.
                stored = replica_set_of(original or deployment, child[1].rpartition("-")[2])
                judged = by_template(deployment, original, pods)[1]
                is_current = all(each.revision is deployment for each in judged)
            if not is_current:
                self._old.append(_Set(stored))
            own = self._new if is_current else self._old[-1]
            own.size += size
            replicas += [Replica.of(pod, own.revision) for pod in pods]
        super().__init__(current, replicas)
        self._is_rescaled = original is None or original.spec.replicas != self.desired
        self._limit_before = original.spec.replicas + _bounds(original)[0] if original else 0

    def sync(self) -> Step:
        sets, active = [*self._old, self._new], self.active()
        for each in sets:
            each.pods = [pod for pod in active if pod.revision is each.revision]
        if self._is_rescaled or self._spec.paused:
            self._is_rescaled = False
            self._scale([each for each in sets if each.size])
            if (step := self._resize(sets, active)).create or step.delete or self._spec.paused:
                return step
        if self._spec.strategy.type == "Recreate":
            self._recreate()
        else:
            self._roll()
        return self._resize(sets, active)

    def _resize(self, sets: Sequence[_Set], active: Sequence[Replica]) -> Step:
        """Return what the ReplicaSets do to reach their sizes."""
        return Step(
            [NewPod(each.revision) for each in sets for _ in range(each.size - len(each.pods))],
            [pod for each in sets for pod in surplus(each.pods, each.size, active)],
        )

    def _scale(self, sets: list[_Set]) -> None:
        """Follow a change of `replicas`. That comes first, so it adds pods of old templates."""
        if len(sets) == 1:
            sets[0].size = self.desired
        elif self._new.size == self._new.available == self.desired:
            for each in self._old:
                each.size = 0
        elif sets and self._spec.strategy.type == "RollingUpdate":
            self._scale_in_proportion(sets)

    def _scale_in_proportion(self, sets: list[_Set]) -> None:
        limit, total = self.desired and self.desired + self._surge, sum(s.size for s in sets)
        left, before = limit - total, self._limit_before or total
        # The largest goes first. Of equals, the newest grows first and the oldest shrinks first.
        sets = sorted(sets[::-1] if left > 0 else sets, key=lambda each: -each.size)
        for each in sets:
            share = (2 * each.size * limit + before) // (2 * before) - each.size
            share = min(share, left) if left > 0 else max(share, left) if left else 0
            each.size, left = each.size + share, left - share
        sets[0].size = max(sets[0].size + left, 0)

    def _recreate(self) -> None:
        for each in self._old:
            each.size = 0
        if all(each.revision is self.revision for each in self.replicas):
            self._new.size = self.desired

    def _roll(self) -> None:
        new, floor = self._new, self.desired - self._unavailable
        self._grow()
        if self._keeps_old and new.available < self.desired:
            return
        # Old pods that are not ready go first, as far as new ones that are not ready leave scope.
        scope = sum(each.size for each in self._old) + new.available - floor
        if scope <= 0:
            return
        for each in self._old:
            cut = min(scope, each.size - each.available)
            each.size, scope = each.size - cut, scope - cut
        spare = sum(each.available for each in (*self._old, new)) - floor
        for each in self._old:
            cut = max(min(spare, each.size), 0)
            each.size, spare = each.size - cut, spare - cut
        self._grow()

    def _grow(self) -> None:
        room = self.desired + self._surge - sum(each.size for each in self._old)
        room = self.desired if self._keeps_old else room
        self._new.size = min(max(self._new.size, room), self.desired)


def _bounds(deployment: Deployment) -> tuple[int, int]:
    """Return how many pods there may be above `replicas`, and how many fewer may be available."""
    strategy, replicas = deployment.spec.strategy, deployment.spec.replicas
    if strategy.type == "Recreate":
        return 0, 0
    surge = scaled(strategy.rolling_update.max_surge, replicas, round_up=True)
    unavailable = scaled(strategy.rolling_update.max_unavailable, replicas, round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, replicas)
