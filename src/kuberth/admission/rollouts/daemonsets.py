"""The DaemonSet controller, which replaces the pods of a few nodes at a time."""

from collections.abc import Iterable, Sequence
from itertools import islice

from kuberth.admission.controllers.daemonsets import is_eligible, node_of
from kuberth.admission.rollouts.rollout import NewPod, Replica, Rollout, Step, by_template, scaled
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.workloads import DaemonSet


class DaemonSetRollout(Rollout):
    """Takes the nodes in the order given, where the real controller takes them at random."""

    def __init__(
        self,
        workload: DaemonSet,
        original: DaemonSet | None,
        pods: Sequence[Pod],
        nodes: Iterable[Node],
        spec: PodSpec,
    ) -> None:
        """`spec` is the one by which the controller chooses among the `nodes`."""
        super().__init__(workload, by_template(workload, original, pods)[1])
        strategy = workload.spec.update_strategy
        allowed = [node for node in nodes if is_eligible(node, spec, is_running=True)]
        self._wanted = {node.name for node in allowed if is_eligible(node, spec)}
        self._allowed = {node.name for node in allowed}
        self.desired = len(self._wanted)
        self._on_delete = strategy.type == "OnDelete"
        bounds = strategy.rolling_update
        self._surge = scaled(bounds.max_surge, self.desired, round_up=True)
        self._unavailable = max(scaled(bounds.max_unavailable, self.desired, round_up=True), 1)
        self._on: dict[str, list[Replica]] = {node.name: [] for node in allowed}
        self._known: set[Replica] = set()
        # So that a step costs little on many nodes, each node is in at most one of these.
        self._waiting: dict[str, None] = {}
        """The nodes that have just one pod, which is old and ready."""
        self._busy = dict.fromkeys(self._on)
        """The other nodes that have something left to do."""

    def sync(self) -> Step:
        self._sort_nodes()
        create, delete, in_progress = list[str](), list[Replica](), 0
        for node in self._busy:
            pods = [pod for pod in self._on[node] if not pod.terminating]
            new = [pod for pod in pods if pod.revision is self.revision]
            old = [pod for pod in pods if pod.revision is not self.revision]
            if node not in self._allowed:
                delete += pods
            elif not self._on[node]:
                create.append(node)
            elif new[1:] or old[1:]:
                delete += new[1:] + old[1:]
            elif self._on_delete:
                continue
            elif not self._surge or (new and new[0].ready) or node not in self._wanted:
                delete += old
            elif old and not new:  # It is not ready, so its successor does not wait for a turn.
                create.append(node)
            if node in self._allowed:
                in_progress += bool(old and new) if self._surge else not any(p.ready for p in new)
        scope = 0 if self._on_delete else (self._surge or self._unavailable) - in_progress
        for node in list(islice(self._waiting, max(scope, 0))):
            self._busy[node] = self._waiting.pop(node)
            if self._surge and node in self._wanted:
                create.append(node)
            else:
                delete += self._on[node]
        return Step([NewPod(self.revision, node=node) for node in create], delete)

    @property
    def updated(self) -> int:
        new = (each for each in self.replicas if each.ready and each.revision is self.revision)
        return len({each.node for each in new} & self._wanted)

    @property
    def is_complete(self) -> bool:
        if self._on_delete:
            return self._wanted <= {each.node for each in self.replicas if each.ready}
        return self.updated == self.desired

    @property
    def held_back(self) -> str:
        return "OnDelete"

    def _sort_nodes(self) -> None:
        """Follow the pods that have come and gone, and set aside the nodes that are at rest."""
        changed = self._known.symmetric_difference(self.replicas)
        for pod in sorted(changed, key=lambda each: (node_of(each.pod), each.pod.name)):
            pods = self._on.setdefault(node := node_of(pod.pod), [])
            (pods.remove if pod in self._known else pods.append)(pod)
            self._waiting.pop(node, None)
            self._busy[node] = None
        self._known ^= changed
        returned: dict[str, None] = {}
        for node in list(self._busy):
            pods = self._on[node]
            if len(pods) == 1 and pods[0].ready and node in self._allowed:
                del self._busy[node]
                if pods[0].revision is not self.revision:
                    returned[node] = None
            elif not pods and node not in self._wanted:
                del self._busy[node]
        if returned:  # A node whose surge pod was refused keeps its turn.
            self._waiting = returned | self._waiting
