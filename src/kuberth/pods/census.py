"""Live counts of the bound pods that answer to a description."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.objects.selectors import Selector
from kuberth.pods.nodes import Topology
from kuberth.pods.traits import ANY_POD, Mark, Traits


class Measure(Struct, frozen=True, cache_hash=True, gc=False):
    """A number that each pod adds to its node's count. Equal measures share one tally."""

    def of(self, traits: Traits) -> int:
        raise NotImplementedError

    def leads(self) -> Sequence[Sequence[Mark]]:
        """Ways to find the pods that count. Each such pod bears a mark from every way."""
        raise NotImplementedError


def label_leads(selector: Selector) -> list[list[Mark]]:
    return [
        [("label", requirement.key, value) for value in requirement.values]
        for requirement in selector.requirements
        if requirement.operator == "In"
    ]


class Selected(Measure, frozen=True):
    """The pods that match a selector, in some namespaces or (None) in any."""

    selector: Selector
    namespaces: frozenset[str] | None

    def of(self, traits: Traits) -> int:
        inside = self.namespaces is None or traits.namespace in self.namespaces
        return inside and self.selector.matches(traits.labels)

    def leads(self) -> Sequence[Sequence[Mark]]:
        if self.namespaces is None:
            return [*label_leads(self.selector), [ANY_POD]]
        return [*label_leads(self.selector), [("namespace", name) for name in self.namespaces]]

    def __and__(self, other: "Selected") -> "Selected":
        lists = [names for names in (self.namespaces, other.namespaces) if names is not None]
        return Selected(self.selector & other.selector, lists[0] & lists[-1] if lists else None)


class Tally:
    """One measure, summed for each node and for the domains of the topologies asked about."""

    def __init__(self, measure: Measure, marks: Sequence[Mark], size: int) -> None:
        self.measure = measure
        self.marks = marks
        self.total = 0
        self.on_node: Column = np.zeros(size)
        self._domains = Recent[Topology, tuple[Column, Column]](4)

    def add(self, row: int, amount: int) -> None:
        self.total += amount
        self.on_node[row] += amount
        for topology, (by_domain, around) in self._domains.items():
            if topology.members[row]:
                domain = topology.domain[row]
                by_domain[domain] += amount
                topology.add_to(around, domain, amount)

    def by_domain(self, topology: Topology) -> Column:
        return self.on_node if topology.is_per_node else self._sums(topology)[0]

    def around(self, topology: Topology) -> Column:
        """For each node, the count of its domain."""
        return self.on_node if topology.is_per_node else self._sums(topology)[1]

    def _sums(self, topology: Topology) -> tuple[Column, Column]:
        sums = self._domains.get(topology)
        if sums is None:
            counts = np.bincount(topology.domain, self.on_node * topology.members, topology.slots)
            sums = self._domains.put(topology, (counts, counts[topology.domain]))
        return sums


class Census:
    """Binding a pod touches only the tallies that it counts in, and a new tally only its pods."""

    def __init__(self, size: int, tallies: int) -> None:
        self._size = size
        self._rows: dict[Traits, dict[int, int]] = {}
        self._bearers: defaultdict[Mark, set[Traits]] = defaultdict(set)
        self._watchers: defaultdict[Mark, set[Tally]] = defaultdict(set)
        self._tallies = Recent[Measure, Tally](tallies, self._unwatch)
        self._counts_in: dict[Traits, list[tuple[Tally, int]]] = {}

    def add(self, traits: Traits, row: int, pods: int) -> None:
        """Count `pods` more on a node, or fewer if negative."""
        rows = self._rows.get(traits)
        if rows is None:
            rows = self._rows[traits] = {}
            for mark in traits.marks:
                self._bearers[mark].add(traits)
        counts_in = self._counts_in.get(traits)
        if counts_in is None:
            counts_in = self._counts_in[traits] = self._tallies_of(traits)
        for tally, amount in counts_in:
            tally.add(row, amount * pods)
        rows[row] = left = rows.get(row, 0) + pods
        if not left:
            del rows[row]
            if not rows:
                self._forget(traits)

    def tally(self, measure: Measure) -> Tally:
        """Valid until the next binding: an unused tally is dropped, so ask for it each time."""
        return self._tallies.get(measure) or self._tallies.put(measure, self._count(measure))

    def everyone(self) -> Iterable[Traits]:
        return self._rows.keys()

    def renumber(self, new_row: Sequence[int], size: int) -> None:
        """Follow the nodes to other rows."""
        self.drop_tallies()
        self._size = size
        for traits, rows in self._rows.items():
            self._rows[traits] = {new_row[row]: pods for row, pods in rows.items()}

    def drop_tallies(self) -> None:
        self._tallies.clear()
        self._watchers.clear()
        self._counts_in.clear()

    def _count(self, measure: Measure) -> Tally:
        marks = min(measure.leads(), key=self._crowd)
        tally = Tally(measure, marks, self._size)
        for traits in set[Traits]().union(*(self._bearers.get(mark, ()) for mark in marks)):
            if amount := measure.of(traits):
                self._counts_in.pop(traits, None)
                for row, pods in self._rows[traits].items():
                    tally.add(row, amount * pods)
        for mark in marks:
            self._watchers[mark].add(tally)
        return tally

    def _crowd(self, marks: Sequence[Mark]) -> int:
        return sum(len(self._bearers.get(m, ())) + len(self._watchers.get(m, ())) for m in marks)

    def _tallies_of(self, traits: Traits) -> list[tuple[Tally, int]]:
        watching = set[Tally]().union(*(self._watchers.get(mark, ()) for mark in traits.marks))
        return [(tally, amount) for tally in watching if (amount := tally.measure.of(traits))]

    def _forget(self, traits: Traits) -> None:
        del self._rows[traits], self._counts_in[traits]
        for mark in traits.marks:
            self._bearers[mark].remove(traits)
            if not self._bearers[mark]:
                del self._bearers[mark]

    def _unwatch(self, tally: Tally) -> None:
        self._counts_in.clear()
        for mark in set(tally.marks):
            self._watchers[mark].remove(tally)
            if not self._watchers[mark]:
                del self._watchers[mark]
