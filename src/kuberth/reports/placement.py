"""`schedule`, for a person. The terminal shows the end of the output, so the answer comes last."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kuberth.framework.answers import Decision
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.objects.quantity import is_bytes
from kuberth.pods.explain import explain
from kuberth.pods.scheduler import Scheduler
from kuberth.reports.explanation import message_lines, suggestion_line
from kuberth.reports.text import counted, paragraphs, some, table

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
        return [
            *lines[: _ROWS_SHOWN + 1],
            f"and {counted(rest, f'more {noun}')} (-o wide lists all)",
        ]

    def _by_pod(self) -> list[str]:
        rows = sorted((each.namespace, each.name, each.node) for each in self._placed)
        return table(["NAMESPACE", "POD", "NODE"], rows) if rows else []

    def _by_workload(self) -> list[str]:
        nodes: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for decision in self._placed:
            nodes[self._workload(decision)][decision.node or ""] += 1
        rows = [
            (namespace, f"{kind}/{name}", pods.total(), some(sorted(pods), 2))
            for (namespace, kind, name), pods in sorted(nodes.items())
        ]
        return self._clip(table(["NAMESPACE", "WORKLOAD", "PLACED", "NODES"], rows), "workload")

    def _usage(self) -> list[str]:
        """What is requested of what is allocatable, afterwards."""
        cluster, nodes = self._cluster, self._cluster.nodes
        scarce = [r for r in cluster.free if "/" in r and nodes.allocatable(r).any()]
        resources = ["cpu", "memory", *sorted(scarce), "pods"]
        sizes = [nodes.allocatable(resource).astype(float) for resource in resources]
        free = [cluster.free[resource] for resource in resources]

        def line(name: str, rows: slice | list[int]) -> list[str]:
            totals = (
                (size[rows].sum(), (size - left)[rows].sum())
                for size, left in zip(sizes, free, strict=True)
            )
            return [name, *(_share(r, *each) for r, each in zip(resources, totals, strict=True))]

        each = sorted(nodes.row.items()) if self._wide or len(nodes) <= _ROWS_SHOWN else []
        rows = [line(name, [row]) for name, row in each]
        if len(nodes) > 1:
            rows.append(line(f"all {len(nodes):,}", slice(None)))
        return table(["NODE", *(r.upper() for r in resources)], rows) if rows else []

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
            groups[namespace, kind, None if kind == "Pod" else name, decision.message].append(
                decision
            )
        shown = list(groups.values())[: None if self._wide else _REFUSALS_SHOWN]
        for number, group in enumerate(shown):
            names = [f"{each.namespace}/{each.name}" for each in group]
            lines = [f"Does not fit: {', '.join(names) if self._wide else some(names, 2)}"]
            lines += message_lines(group[0].message or "")
            if number < _REFUSALS_SHOWN:
                lines += self._advice(group[0])
            yield lines
        if rest := len(self._refused) - sum(map(len, shown)):
            yield [f"and {counted(rest, 'more pod')} that do not fit (-o wide lists all)"]

    def _advice(self, decision: Decision) -> list[str]:
        explanation = explain(self._scheduler, self._pod(decision))
        if suggestions := explanation.suggestions[:_SUGGESTIONS_SHOWN]:
            return [f"  To fit it: {suggestion_line(each)}" for each in suggestions]
        nearest = explanation.rejected[0].obstacles if explanation.rejected else ()
        return [f"  {each.plugin}: {each.detail}" for each in nearest if each.detail != each.reason]

    def _total(self) -> list[str]:
        placed, refused = len(self._placed), len(self._refused)
        nodes = counted(len({decision.node for decision in self._placed}), "node")
        lines = [f"Placed {placed:,} of {counted(placed + refused, 'pending pod')} on {nodes}."]
        if self._refused:
            first = self._refused[0]
            command = f"kuberth explain --after-schedule Pod/{first.namespace}/{first.name}"
            lines.append(f"For every reason, run this with the same input: {command}")
        return lines


def _share(resource: str, size: float, used: float) -> str:
    if not size:
        return "-"
    unit, suffix = (
        (1000, "") if resource == "cpu" else (2**30, "Gi") if is_bytes(resource) else (1, "")
    )
    amounts = (np.format_float_positional(n / unit, 1, trim="-") for n in (used, size))
    return f"{'/'.join(amounts)}{suffix} ({used / size:.0%})"
