"""`compare`, for a person and as data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from kuberth.planning.comparison import Compared, ConfigResult
from kuberth.reports.data import decision_entries
from kuberth.reports.nodes import node_map, share
from kuberth.reports.page import Page, Table
from kuberth.reports.text import counted

Results = Mapping[str, ConfigResult]


def comparison_data(compared: Compared) -> dict[str, Any]:
    """Return the comparison as data. Scripts rely on these keys: add more, and change none."""
    return {
        "configs": [
            {
                "config": name,
                "placed": each.placed,
                "unplaced": each.unplaced,
                "evicted": each.evicted,
                "nodesUsed": each.nodes_used,
                "resources": each.resources,
                "decisions": decision_entries(each.decisions),
            }
            for name, each in compared.results.items()
        ]
    }


def comparison_page(compared: Compared, afresh: bool, every_pod: bool) -> Page:
    names = _short(list(compared.results))
    results = dict(zip(names, compared.results.values(), strict=True))
    (first, base), *others = zip(names, compared.usage.values(), strict=True)
    measures = Table("Side by side", ["MEASURE", *names], list(_measures(results)), "measure")
    return Page(
        "Compare",
        list(_sentences(results, afresh)),
        is_good=not any(each.unplaced for each in results.values()),
        tables=[measures, _pods(results, every_pod)],
        maps=[
            replace(node_map(base, usage), stages=(first, name), is_comparison=True)
            for name, usage in others
        ],
    )


def _short(paths: Sequence[str]) -> Sequence[str]:
    stems = [PurePath(path).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _measures(results: Results) -> Iterator[list[str]]:
    sides = results.values()
    for label, counts in {
        "pods placed": [each.placed for each in sides],
        "pods not placed": [each.unplaced for each in sides],
        "pods evicted": [each.evicted for each in sides],
        "nodes in use": [each.nodes_used for each in sides],
    }.items():
        yield [label, *(f"{count:,}" for count in counts)]
    for name in dict.fromkeys(name for each in sides for name in each.resources):
        uses, unit = [each.resources.get(name) for each in sides], 1000 if name == "cpu" else 1
        yield [f"{name} utilisation", *(f"{u.utilisation:.0%}" if u else "-" for u in uses)]
        for label in "fragmented", "stranded":
            cells = (
                share(name, getattr(u, label) * unit, u.free * unit) if u else "-" for u in uses
            )
            yield [f"{name} {label}", *cells]


def _pods(results: Results, every_pod: bool) -> Table:
    """Tabulate each pod's node under each configuration.

    Without `every_pod`, only the pods that some configuration leaves unplaced are listed.
    """
    sides = [{f"{d.namespace}/{d.name}": d for d in each.decisions} for each in results.values()]
    rows = []
    for pod in sorted(sides[0]):
        decisions = [side[pod] for side in sides]
        if not all(each.node for each in decisions):
            why = next(each.message for each in decisions if not each.node) or ""
            rows.append(
                [pod, *(each.node or "-" for each in decisions), why.partition(" preemption: ")[0]]
            )
        elif every_pod:
            rows.append([pod, *(each.node or "-" for each in decisions), ""])
    rows.sort(key=lambda row: not row[-1])
    return Table("Pods", ["POD", *results, "WHY NOT"], rows, "pod")


def _sentences(results: Results, afresh: bool) -> Iterator[str]:
    def merit(name: str) -> tuple[int, int, int]:
        return results[name].unplaced, results[name].evicted, results[name].nodes_used

    ranked = sorted(results, key=merit)
    best = results[ranked[0]]
    if not best.decisions:
        yield "No pod is waiting for a node, so the configurations cannot differ."
        if not afresh:
            yield "To place the running pods again, add --afresh."
        return
    winners = [name for name in ranked if merit(name) == merit(ranked[0])]
    if len(winners) == len(results):
        yield f"Every configuration {_outcome(best)}."
        return
    each = "does best: it" if len(winners) == 1 else "do best: each"
    yield f"{' and '.join(winners)} {each} {_outcome(best)}."
    yield from (f"{name} {_outcome(results[name])}." for name in ranked[len(winners) :])


def _outcome(result: ConfigResult) -> str:
    evicts = f", evicting {result.evicted:,}," if result.evicted else ""
    pods, nodes = counted(len(result.decisions), "pod"), counted(result.nodes_used, "node")
    return f"places {result.placed:,} of {pods}{evicts} and leaves {nodes} in use"
