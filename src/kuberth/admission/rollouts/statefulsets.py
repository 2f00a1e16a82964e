"""The StatefulSet controller, which creates pods upwards by ordinal and replaces them downwards."""

from collections.abc import Sequence

from kuberth.admission.controllers.statefulsets import ordinal_of
from kuberth.admission.rollouts.rollout import NewPod, Replica, Rollout, Step, by_template, scaled
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import StatefulSet


class StatefulSetRollout(Rollout):
    """Fills the missing ordinals, removes the surplus ones, and only then replaces old pods."""

    def __init__(
        self,
        workload: StatefulSet,
        original: StatefulSet | None,
        pods: Sequence[Pod],
        heeds_max_unavailable: bool,
    ) -> None:
        spec, strategy = workload.spec, workload.spec.update_strategy
        own = [pod for pod in pods if ordinal_of(workload, pod) is not None]
        self._old, replicas = by_template(workload, original, own, workload.status.update_revision)
        super().__init__(workload, replicas)
        self._workload, self.desired = workload, spec.replicas
        self._ordinals = range(spec.ordinals.start, spec.ordinals.start + spec.replicas)
        self._is_ordered = spec.pod_management_policy == "OrderedReady"
        self._on_delete = strategy.type == "OnDelete"
        self._partition = 0 if self._on_delete else strategy.rolling_update.partition
        most = strategy.rolling_update.max_unavailable if heeds_max_unavailable else None
        self._most = None if most is None else max(scaled(most, spec.replicas, False), 1)
        self._numbers: dict[Replica, int] = {}

    def sync(self) -> Step:
        pods, missing = self._by_ordinal(), []
        for place, ordinal in enumerate(self._ordinals):
            pod = pods.get(ordinal)
            if pod is None:
                is_kept = place < self._partition and not self._workload.is_new
                missing.append(NewPod(self._old if is_kept else self.revision, ordinal))
            if self._is_ordered and not (pod and pod.ready):
                return Step(missing)
        if missing:
            return Step(missing)
        if len(pods) > self.desired:
            extra = [pods[n] for n in sorted(pods, reverse=True) if n not in self._ordinals]
            if self._is_ordered:
                return Step(delete=self._next_surplus(extra))
            if running := [pod for pod in extra if not pod.terminating]:
                return Step(delete=running)
        return Step(delete=self._outdated(pods))

    @property
    def is_complete(self) -> bool:
        pods = self._by_ordinal()
        return (
            len(pods) == self.desired
            and all(n in pods and pods[n].ready for n in self._ordinals)
            and all(pods[n].revision is self.revision for n in self._to_replace())
        )

    @property
    def held_back(self) -> str:
        return "OnDelete" if self._on_delete else f"partition: {self._partition}"

    def _by_ordinal(self) -> dict[int, Replica]:
        numbers = self._numbers
        for each in self.replicas.keys() - numbers.keys():
            numbers[each] = ordinal_of(self._workload, each.pod) or 0
        return {numbers[each]: each for each in self.replicas}

    def _to_replace(self) -> range:
        return range(0) if self._on_delete else self._ordinals[self._partition :][::-1]

    @staticmethod
    def _next_surplus(extra: Sequence[Replica]) -> list[Replica]:
        """Return the highest, unless it is going already, or it and a lower one are unready."""
        highest = extra[0]
        waits = highest.terminating or not (highest.ready or all(p.ready for p in extra[1:]))
        return [] if waits else [highest]

    def _outdated(self, pods: dict[int, Replica]) -> list[Replica]:
        """Return the old pods to delete now."""
        candidates = (pods[ordinal] for ordinal in self._to_replace())
        if self._most is not None:
            scope = self._most - sum(not pods[ordinal].ready for ordinal in self._ordinals)
            old = [p for p in candidates if p.revision is not self.revision and not p.terminating]
            return old[: max(scope, 0)]
        for pod in candidates:
            if pod.revision is not self.revision and not pod.terminating:
                return [pod]
            if not pod.ready:
                break
        return []
