"""`schedule`, for a person. The terminal shows the end of the output, so the answer comes last."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from kuberth.framework.answers import Decision
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.pods.explain import explain
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.usage import usage_of
from kuberth.reports.explanation import message_lines, suggestion_line
from kuberth.reports.nodes import usage_table
from kuberth.reports.page import table_lines
from kuberth.reports.text import counted, left_out, paragraphs, some, table

_ROWS_SHOWN = 60
_REFUSALS_SHOWN = 10
_SUGGESTIONS_SHOWN = 2


class PlacementReport:
    def __init__(self, decisions: Sequence[Decision], scheduler: Scheduler, wide: bool) -> None:
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._wide = wide
        self._placed = [decision for decision in decisions if decision.node]
        self._refused = [decision for decision in decisions if not decision.node]

    def text(self) -> str:
        if not self._placed and not self._refused:
            return paragraphs([self._usage(), ["No pod is waiting for a node."]])
        few = self._wide or len(self._placed) <= _ROWS_SHOWN
        placed = self._by_pod() if few else self._by_workload()
        return paragraphs(
            [placed, self._usage(), self._evictions(), *self._refusals(), self._total()]
        )

    def _pod(self, decision: Decision) -> Pod:
        pod = self._cluster.world.get(Pod, decision.name, decision.namespace)
        assert pod is not None
        return pod

    def _workload(self, decision: Decision) -> tuple[str, str, str]:
        return decision.namespace, *lineage(self._cluster.world, self._pod(decision))[-1]

    def _clip(self, lines: list[str], noun: str) -> list[str]:
        """A header and as many rows as a person will read."""
        rest = len(lines) - 1 - _ROWS_SHOWN
        if self._wide or rest <= 0:
            return lines
        return [*lines[: _ROWS_SHOWN + 1], left_out(rest, noun)]

    def _by_pod(self) -> list[str]:
        rows = sorted((each.namespace, each.name, each.node) for each in self._placed)
        return table(["NAMESPACE", "POD", "NODE"], rows) if rows else []

    def _by_workload(self) -> list[str]:
        nodes: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for decision in self._placed:
            nodes[self._workload(decision)][decision.node or ""] += 1
        rows = [
            (namespace, f"{kind}/{name}", pods.total(), some(sorted(pods), False, 2))
            for (namespace, kind, name), pods in sorted(nodes.items())
        ]
        return self._clip(table(["NAMESPACE", "WORKLOAD", "PLACED", "NODES"], rows), "workload")

    def _usage(self) -> list[str]:
        usage = usage_of(self._cluster)
        return table_lines(usage_table(usage, self._wide or len(usage.nodes) <= _ROWS_SHOWN), True)

    def _evictions(self) -> list[str]:
        rows = [
            (victim, each.node, f"{each.namespace}/{each.name}")
            for each in self._placed
            for victim in each.victims
        ]
        return self._clip(table(["EVICTED", "FROM", "FOR"], rows), "victim") if rows else []

    def _refusals(self) -> Iterator[list[str]]:
        groups: defaultdict[tuple[object, ...], list[Decision]] = defaultdict(list)
        for decision in self._refused:
            namespace, kind, name = self._workload(decision)
            workload = None if kind == "Pod" else name
            groups[namespace, kind, workload, decision.message].append(decision)
        shown = list(groups.values())[: None if self._wide else _REFUSALS_SHOWN]
        for number, group in enumerate(shown):
            names = [f"{each.namespace}/{each.name}" for each in group]
            lines = [f"Not placed: {some(names, self._wide, 2)}"]
            lines += message_lines(group[0].message or "")
            if number < _REFUSALS_SHOWN:
                lines += self._advice(group[0], "it" if len(group) == 1 else group[0].name)
            yield lines
        if rest := len(self._refused) - sum(map(len, shown)):
            yield [left_out(rest, "unplaced pod")]

    def _advice(self, decision: Decision, subject: str) -> list[str]:
        explanation = explain(self._scheduler, self._pod(decision))
        if suggestions := explanation.suggestions[:_SUGGESTIONS_SHOWN]:
            return [f"  To fit {subject}: {suggestion_line(s, self._wide)}" for s in suggestions]
        return [
            f"  On {some(nearest.nodes, self._wide, 1)}: {obstacle.detail}"
            for nearest in explanation.rejected[:1]
            for obstacle in nearest.obstacles
            if obstacle.detail != obstacle.reason
        ]

    def _total(self) -> list[str]:
        placed, refused = len(self._placed), len(self._refused)
        total = f"Placed {placed:,} of {counted(placed + refused, 'pending pod')}"
        if nodes := {decision.node for decision in self._placed}:
            total += f" on {counted(len(nodes), 'node')}"
        if victims := sum(len(decision.victims) for decision in self._placed):
            total += f", evicting {victims:,}"
        if not refused:
            return [f"{total}."]
        subject = shlex.quote(f"Pod/{self._refused[0].namespace}/{self._refused[0].name}")
        return [
            f"{total}. For every reason, run this on the same input:",
            f"  kuberth explain --after-schedule {subject}",
        ]
