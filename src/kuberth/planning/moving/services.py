"""What a failure leaves of each workload, and what would mend it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column, Mask
from kuberth.objects.lineage import Identity, ancestors, identity
from kuberth.objects.node import HOSTNAME
from kuberth.planning.moving.answers import Blocker, Shortfall
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.waves import DisruptionBudgets
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import AtMostOne
from kuberth.pods.framework.status import DecisionError

_VOLUME_ELSEWHERE = "PersistentVolume's node affinity", "volume zone"

Down = Sequence[tuple[PodInfo, Blocker]]
"""The pods that a failure leaves without a node, each with the reason."""


class Services:
    """Judges the pods that are down by their workloads. Ask while the lost nodes are closed."""

    def __init__(self, mover: Mover) -> None:
        self._mover = mover
        self._cache = mover.cache
        self._tops: dict[PodSignature, Identity | None] = {}

    def is_tied(self, pod: PodInfo) -> bool:
        """Whether the pod's volumes can be reached from none of the nodes that are left."""
        if not pod.signature.claims:
            return False
        try:
            findings = self._mover.scheduler.run_filters(pod).findings
        except DecisionError:
            return False
        barred = self._cache.closed
        for _, _, each in findings:
            if any(words in each.reason for words in _VOLUME_ELSEWHERE):
                barred = barred | each.where
        return bool(barred.all()) and not self._cache.closed.all()

    def unbearable(self, down: Down) -> dict[PodInfo, str]:
        """Those of the waiting pods that their workloads cannot do without, each with why."""
        if not (waiting := [pod for pod, why in down if why.cause == "Volume"]):
            return {}
        missing = Counter(self._top(pod) for pod, why in down)
        missing_ready = Counter(self._top(pod) for pod, _ in down if pod.pod.is_healthy)
        drawn = Counter(
            each.key for pod, _ in down if pod.pod.is_healthy for each in self._budgets.of(pod)
        )
        found = {}
        for pod in waiting:
            top = self._top(pod)
            ready, replicas = self._replicas[True][top], self._count(top)
            if missing[top] >= replicas or 0 < ready <= missing_ready[top]:
                found[pod] = "no replica is left"
            for budget in self._budgets.of(pod):
                if drawn[budget.key] > budget.status.disruptions_allowed:
                    found.setdefault(pod, f"it falls below the disruption budget {budget.key}")
        return found

    def shortfalls(self, down: Down, stranded: set[str]) -> Iterator[Shortfall]:
        """One row for each workload that has pods down."""
        groups = defaultdict[Identity, list[tuple[PodInfo, Blocker]]](list)
        for pod, why in down:
            groups[self._top(pod)].append((pod, why))
        for top, group in groups.items():
            failing = [each for each in group if each[1].pod in stranded]
            pod, why = (failing or group)[0]
            reason, needed = why.reason, None
            if why.cause == "NoRoom" and (key := self._counted_though_lost(pod, reason)):
                noun = key.rpartition("/")[2].replace("hostname", "node")
                reason = f"its {noun} spread counts the lost {noun}; set nodeTaintsPolicy: Honor"
            elif roomless := [p for p, b in failing if b.cause in ("NoRoom", "Preempted")]:
                needed = self._nodes_for(roomless)
            yield Shortfall(
                kind=top[0].kind,
                namespace=top[2],
                name=top[1],
                running=max(self._count(top) - len(group), 0),
                replicas=self._count(top),
                stranded=len(failing),
                reason=reason,
                nodes_needed=needed,
            )

    def _top(self, pod: PodInfo) -> Identity:
        if pod.signature not in self._tops:
            line = ancestors(self._cache.world, pod.pod)
            self._tops[pod.signature] = line[-1] if line else None
        return self._tops[pod.signature] or identity(pod.pod)

    def _count(self, top: Identity) -> int:
        return self._replicas[True][top] + self._replicas[False][top]

    @cached_property
    def _replicas(self) -> dict[bool, Counter[Identity]]:
        """How many pods each workload had on nodes, by whether they were healthy."""
        counts = {True: Counter[Identity](), False: Counter[Identity]()}
        for pod in self._mover.running:
            if not pod.signature.terminating:
                counts[pod.pod.is_healthy][self._top(pod)] += 1
        return counts

    @cached_property
    def _budgets(self) -> DisruptionBudgets:
        return DisruptionBudgets(self._mover.world)

    def _counted_though_lost(self, pod: PodInfo, message: str) -> str:
        """The key of a spread constraint that refuses the pod over a lost domain, or ""."""
        cache = self._cache
        spreads = pod.signature.spec.topology_spread_constraints
        for each in spreads if "topology spread" in message else ():
            if each.when_unsatisfiable != "ScheduleAnyway" and each.node_taints_policy != "Honor":
                codes = cache.nodes.labels[each.topology_key].codes
                if not np.isin(codes[cache.closed], codes[~cache.closed]).all():
                    return each.topology_key
        return ""

    def _nodes_for(self, pods: Sequence[PodInfo]) -> int | None:
        """The fewest empty copies of a surviving node that hold the pods. None if none helps."""
        pod = pods[0]
        try:
            rules = self._mover.scheduler.rules(pod)
        except DecisionError:
            return None
        suited: Mask = rules.allowed & ~self._cache.closed
        apart = {each.key or HOSTNAME for each in rules.limits() if isinstance(each, AtMostOne)}
        if not suited.any() or apart - {HOSTNAME}:
            return None
        asks = pod.requests.amounts | {"pods": 1}
        copies = np.min([self._empty(name)[suited] // n for name, n in asks.items()], axis=0).max()
        if copies < 1:
            return None
        return len(pods) if apart else -(-len(pods) // int(copies))

    def _empty(self, resource: str) -> Column:
        """What each node has for workloads, beside its own DaemonSet and static pods."""
        room: Column = self._cache.nodes.allocatable(resource) - self._overheads[resource]
        return room

    @cached_property
    def _overheads(self) -> defaultdict[str, Column]:
        taken = defaultdict[str, Column](lambda: np.zeros(len(self._cache.nodes)))
        for pod, row in self._mover.running.items():
            if goes_with_node(pod.pod) and not pod.signature.terminating:
                for resource, amount in pod.requests.held.items():
                    taken[resource][row] += amount
        return taken
