"""Who gets what on each cluster of a fleet, as a map and as a table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kuberth.framework.fleet.scheduler import ClusterLoad, Placements
from kuberth.reports.page import Lines, Map, Mark, Table, Tile
from kuberth.reports.text import counted, some

_SUBJECTS_LISTED = 20
_SUBJECTS_ON_A_TILE = 4
_SHARE = "share of"

_Held = Mapping[str, int | None]
"""The replicas on one cluster, by subject."""


def by_kind(subjects: Iterable[str]) -> str:
    """Count the subjects by kind, as in `2 ResourceBindings and 1 Placement`."""
    kinds = Counter(map(_kind, subjects))
    return " and ".join(counted(number, kind) for kind, number in sorted(kinds.items()))


class Holdings:
    """What each cluster holds at the start and at the end."""

    def __init__(self, start: Placements, end: Placements) -> None:
        self._start, self._end = _by_cluster(start), _by_cluster(end)
        self._totals = Counter(map(_kind, start.keys() | end.keys()))

    def table(self) -> Table:
        names = sorted(self._start.keys() | self._end.keys())
        width = 2 if self._start == self._end else 4
        rows = [(name, *map(_listed, self._changes(name)))[:width] for name in names]
        header = ["CLUSTER", "HOLDS", "GAINS", "LOSES"][:width]
        return Table("On each cluster", header, rows, "cluster")

    def map(self, before: Sequence[ClusterLoad], after: Sequence[ClusterLoad]) -> Map:
        """Map the clusters by region, and mark those that only one side has."""
        first = {each.name: self._loads(each, self._start) for each in before}
        last = {each.name: self._loads(each, self._end) for each in after}
        regions = {c.name: c.topology.get("region", "No region") for c in (*before, *after)}
        tiles, stages = [], (self._start, self._end)
        for name, region in sorted(regions.items()):
            mark: Mark = "removed" if name not in last else "" if name in first else "added"
            note = " ".join(self._sentences(name))
            start, end = (_listed(s.get(name, {}), _SUBJECTS_ON_A_TILE) for s in stages)
            loads = first.get(name), last.get(name)
            tiles.append(Tile(name, region, *loads, mark, note, (start, end)))
        # Unless the title says so, a share of the subjects would pass for how full a cluster is.
        shares = sorted({r for loads in last.values() for r in loads if r.startswith(_SHARE)})
        return Map(tiles, "cluster", ", with their ".join(("region", *shares)))

    def _loads(self, cluster: ClusterLoad, stage: Mapping[str, _Held]) -> dict[str, float]:
        """Return the requested share of each resource, or else the share of all the subjects.

        OCM does not know what is requested on a cluster.
        """
        sizes = cluster.allocatable
        if shares := {r: used / sizes[r] for r, used in cluster.requested.items() if sizes.get(r)}:
            return shares
        held = Counter(map(_kind, stage.get(cluster.name, ())))
        return {f"{_SHARE} {kind}s": held[kind] / n for kind, n in sorted(self._totals.items())}

    def _changes(self, cluster: str) -> tuple[_Held, _Held, _Held]:
        """Return what the cluster holds at the end, what it gains, and what it loses."""
        start, end = self._start.get(cluster, {}), self._end.get(cluster, {})
        return end, _more(end, start), _more(start, end)

    def _sentences(self, cluster: str) -> Iterator[str]:
        holds, gains, loses = self._changes(cluster)
        yield f"Holds {some(_named(holds), False, 6) or 'nothing'}."
        for verb, held in ("Gains", gains), ("Loses", loses):
            if held:
                yield f"{verb} {some(_named(held), False, 6)}."


def _kind(subject: str) -> str:
    return subject.partition("/")[0].removeprefix("Cluster")


def _by_cluster(placements: Placements) -> dict[str, _Held]:
    found = defaultdict[str, dict[str, int | None]](dict)
    for subject in sorted(placements):
        for cluster, replicas in placements[subject].items():
            found[cluster][subject] = replicas
    return dict(found)


def _more(first: _Held, second: _Held) -> _Held:
    return {
        subject: n and n - (second.get(subject) or 0)
        for subject, n in first.items()
        if subject not in second or (n or 0) > (second[subject] or 0)
    }


def _named(held: _Held) -> list[str]:
    return [s.partition("/")[2] + ("" if n is None else f"={n}") for s, n in held.items()]


def _listed(held: _Held, most: int = _SUBJECTS_LISTED) -> Lines:
    names, rest = _named(held), len(held) - most
    return Lines([*names[:most], f"and {rest:,} more"] if rest > 0 else names or ["-"])
