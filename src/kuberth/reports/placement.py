"""`schedule`, for a person: as text, and as a page."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from kuberth.framework.answers import Decision, RootCause
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.pods.cache.usage import Usage, usage_of
from kuberth.pods.scheduler import Scheduler
from kuberth.reports.causes import cause_paragraphs, cause_tables, explain_hint, messages_of
from kuberth.reports.nodes import node_map, usage_table
from kuberth.reports.page import Page, Table, table_lines
from kuberth.reports.text import counted, paragraphs, some

_ROWS_SHOWN = 60


class PlacementReport:
    """Where the pods went, who was evicted, and why the other pods have no node."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        causes: Sequence[RootCause],
        scheduler: Scheduler,
        wide: bool,
        before: Usage | None,
    ) -> None:
        """`before` is the nodes' usage before the run, which only `page` needs."""
        self._before = before
        self._causes, self._messages = causes, messages_of(decisions)
        self._cache = scheduler.cache
        self._wide = wide
        self._placed = [decision for decision in decisions if decision.node]
        self._refused = [decision for decision in decisions if not decision.node]

    def text(self) -> str:
        """Lay the report out for a terminal. The answer comes last, where it stays in sight."""
        few = self._wide or len(self._placed) <= _ROWS_SHOWN
        usage = usage_of(self._cache)
        each_node = self._wide or len(usage.nodes) <= _ROWS_SHOWN
        answer = self._answer()
        return paragraphs(
            [
                table_lines(self._by_pod() if few else self._by_workload(), self._wide),
                table_lines(usage_table(usage, each_node), wide=True),
                table_lines(self._evictions(), self._wide),
                *cause_paragraphs(self._causes, self._messages, self._wide),
                [" ".join(answer[:2]), *answer[2:]],
            ]
        )

    def page(self) -> Page:
        after = usage_of(self._cache)
        by_workload = [self._by_workload()] if len(self._placed) > _ROWS_SHOWN else []
        refusals = cause_tables(self._causes, self._messages)
        tables = [*refusals, self._evictions(), *by_workload, self._by_pod()]
        return Page(
            "Schedule",
            self._answer(),
            is_good=not self._refused,
            tables=[*tables, usage_table(after, each_node=True)],
            maps=[node_map(self._before or after, after, None, self._arrivals(), self._victims)],
        )

    def _pod(self, decision: Decision) -> Pod:
        pod = self._cache.world.get(Pod, decision.name, decision.namespace)
        assert pod is not None
        return pod

    def _workload(self, decision: Decision) -> tuple[str, str, str]:
        return decision.namespace, *lineage(self._cache.world, self._pod(decision))[-1]

    def _by_pod(self) -> Table:
        pods = sorted(self._placed, key=lambda each: (each.namespace, each.name))
        columns: dict[str, Sequence[str | None]] = {
            "NAMESPACE": [each.namespace for each in pods],
            "POD": [each.name for each in pods],
            "NODE": [each.node for each in pods],
            "GPU INDEXES": [",".join(f"#{index}" for index in each.gpus) for each in pods],
            "DEVICES": [",".join(d.device for d in each.devices) for each in pods],
            "BORROWS FROM": [each.lender for each in pods],
        }
        shown = {name: [c or "-" for c in cells] for name, cells in columns.items() if any(cells)}
        return Table("Placed pods", list(shown), list(zip(*shown.values(), strict=True)), "pod")

    def _by_workload(self) -> Table:
        nodes: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for decision in self._placed:
            nodes[self._workload(decision)][decision.node or ""] += 1
        rows = [
            (namespace, f"{kind}/{name}", pods.total(), some(sorted(pods), False, 2))
            for (namespace, kind, name), pods in sorted(nodes.items())
        ]
        return Table("Workloads", ["NAMESPACE", "WORKLOAD", "PLACED", "NODES"], rows, "workload")

    def _evictions(self) -> Table:
        decisions = *self._placed, *self._refused
        rows = [(v, self._node_of(v), _key(each)) for each in decisions for v in each.victims]
        return Table("Evictions", ["EVICTED", "FROM", "FOR"], rows, "victim", leads=True)

    def _victims(self) -> dict[str, str]:
        decisions = *self._placed, *self._refused
        return {v: f"evicted for {_key(each)}" for each in decisions for v in each.victims}

    def _node_of(self, key: str) -> str:
        """Where a victim ran. One that this run had only just placed ran nowhere."""
        namespace, _, name = key.partition("/")
        pod = self._cache.world.get(Pod, name, namespace)
        return (pod and pod.spec.node_name) or "-"

    def _arrivals(self) -> dict[str, str]:
        pods: defaultdict[str, list[str]] = defaultdict(list)
        for decision in self._placed:
            pods[decision.node or ""].append(_key(decision))
        return {node: f"Receives {some(names, False)}" for node, names in pods.items()}

    def _answer(self) -> list[str]:
        placed, refused = len(self._placed), len(self._refused)
        if not placed and not refused:
            return ["No pod is waiting for a node."]
        total = f"Placed {placed:,} of {counted(placed + refused, 'pending pod')}"
        if nodes := {decision.node for decision in self._placed}:
            total += f" on {counted(len(nodes), 'node')}"
        if victims := sum(len(each.victims) for each in (*self._placed, *self._refused)):
            total += f", evicting {victims:,}"
        if not refused:
            return [f"{total}."]
        return [f"{total}.", *explain_hint(self._causes)]


def _key(decision: Decision) -> str:
    return f"{decision.namespace}/{decision.name}"
