"""`schedule` for bindings and placements, for a person: as text, and as a page."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import ClusterLoad, Placements
from kuberth.reports.fleet_map import Holdings
from kuberth.reports.nodes import share
from kuberth.reports.page import Lines, Page, Table, table_lines
from kuberth.reports.text import counted, left_out, paragraphs, some

_CLUSTERS_SHOWN = 6
_REFUSALS_SHOWN = 10
_FIRST_RESOURCES = "cpu", "memory", "pods"


class FleetReport:
    def __init__(
        self,
        decisions: Sequence[FleetDecision],
        before: Sequence[ClusterLoad],
        after: Sequence[ClusterLoad],
        ends: Placements,
        wide: bool,
    ) -> None:
        self._ends = ends
        self._decisions = decisions
        self._refused = [each for each in decisions if not each.placed]
        self._before, self._after, self._wide = before, after, wide

    def text(self) -> str:
        tables = (
            self._placed(self._wide),
            load_table(self._after),
            node_count_table(self._decisions),
        )
        lines = [table_lines(each, self._wide) for each in tables]
        return paragraphs([*lines, *self._refusal_paragraphs(), self._answer()])

    def page(self) -> Page:
        rows = [(each.subject, Lines([each.why])) for each in self._refused]
        refusals = Table("Not placed on clusters", ["SUBJECT", "WHY"], rows, "subject", leads=True)
        counts, loads = node_count_table(self._decisions), load_table(self._after)
        start = self._ends | {each.subject: each.previous for each in self._decisions}
        holdings = Holdings(start, self._ends)
        return Page(
            "Schedule",
            self._answer(),
            is_good=not self._refused,
            tables=[refusals, self._placed(wide=True), holdings.table(), counts, loads],
            maps=[holdings.map(self._before, self._after)] if self._after else [],
        )

    def _placed(self, wide: bool) -> Table:
        placed = sorted(
            (each for each in self._decisions if each.placed),
            key=lambda each: (each.namespace, each.name),
        )
        header = ["NAMESPACE", "NAME", "CLUSTERS", *["BEFORE"] * any(d.previous for d in placed)]
        rows = [
            (
                each.namespace or "-",
                each.name,
                spread_text(each.clusters, wide),
                "the same" if each.previous == each.clusters else spread_text(each.previous, wide),
            )[: len(header)]
            for each in placed
        ]
        return Table("Placed on clusters", header, rows, "subject")

    def _refusal_paragraphs(self) -> Iterator[list[str]]:
        alike = defaultdict[str, list[str]](list)
        for each in self._refused:
            alike[each.why].append(each.subject)
        shown = list(alike.items())[: None if self._wide else _REFUSALS_SHOWN]
        for message, subjects in shown:
            yield [f"Not placed: {some(subjects, self._wide, 2)}", f"  {message}"]
        if rest := len(self._refused) - sum(len(subjects) for _, subjects in shown):
            yield [left_out(rest, "unplaced subject")]

    def _answer(self) -> list[str]:
        if not self._decisions:
            return ["Nothing is waiting for a cluster."]
        kinds = Counter(each.kind.removeprefix("Cluster") for each in self._decisions)
        waiting = " and ".join(counted(number, kind) for kind, number in kinds.items())
        total = f"Placed {len(self._decisions) - len(self._refused):,} of {waiting}"
        if used := {name for each in self._decisions if each.placed for name in each.clusters}:
            total += f" on {counted(len(used), 'cluster')}"
        if not self._refused:
            return [f"{total}."]
        return [
            f"{total}.",
            "To see every obstacle, run this on the same input:",
            f"  kuberth explain --after-schedule {shlex.quote(self._refused[0].subject)}",
        ]


def spread_text(clusters: Mapping[str, int | None], wide: bool) -> str:
    """Word the replicas on each cluster, as in `east=2, west=1`."""
    parts = [name if n is None else f"{name}={n}" for name, n in sorted(clusters.items())]
    return some(parts, wide, _CLUSTERS_SHOWN) or "-"


def node_count_table(decisions: Sequence[FleetDecision]) -> Table:
    """Where nodes hold another number of replicas than the totals say, or fewer than they get."""
    rows = []
    for each in decisions:
        for name, count in sorted(each.node_counts.items()):
            added = (each.clusters.get(name) or 0) - (each.previous.get(name) or 0)
            if count.counted != count.estimated or added > count.counted:
                short = f" ({added - count.counted} would not fit)" * (added > count.counted)
                subject = f"{each.namespace}/{each.name}".lstrip("/")
                rows.append((subject, name, count.estimated, count.counted, f"{added:+}{short}"))
    header = ["ROOM FOR", "ON", "BY TOTALS", "BY NODES", "REPLICAS"]
    return Table("Room by totals and by nodes", header, rows, "count")


def load_table(clusters: Sequence[ClusterLoad]) -> Table:
    """Tabulate how much of each cluster's allocatable resources is requested."""
    used = {name for each in clusters for name, amount in each.requested.items() if amount}
    resources = [name for name in _FIRST_RESOURCES if name in used]
    resources += sorted(used - set(resources))
    rows = [
        [
            each.name,
            *(share(r, each.requested.get(r, 0), each.allocatable.get(r, 0)) for r in resources),
        ]
        for each in (clusters if resources else ())
    ]
    return Table(
        "Requests on clusters", ["REQUESTED ON", *map(str.upper, resources)], rows, "cluster"
    )
