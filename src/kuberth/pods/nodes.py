"""The nodes as columns: all that no placement changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from kuberth.framework.columns import Column, LabelColumn, LabelTable, Mask, Rows, frozen
from kuberth.framework.recent import Recent
from kuberth.objects.node import Node, Taint, Toleration
from kuberth.objects.pod import PodSpec
from kuberth.objects.quantity import milli, scheduler_units
from kuberth.objects.selectors import NodeSelector, NodeSelectorTerm, Selector
from kuberth.pods.demand import LARGEST, PADDED

# Below this, float64 holds a hundred times an amount exactly, and so divides as integers do.
_EXACT_AS_FLOAT = 2**46
# With so few, adding a whole column is quicker than finding the rows.
_FEW_DOMAINS = 8
_UNPADDED = {padded: resource for resource, padded in PADDED.items()}


class Topology:
    """Nodes grouped into domains by a label. Only the pods on its `members` count."""

    def __init__(self, label: LabelColumn, members: Mask) -> None:
        self.domain: Rows = label.codes
        self.slots = len(label.values) + 1
        self.labelled: Mask = label.present
        self.members: Mask = frozen(members & label.present)
        self.is_per_node = len(label.values) == len(members) and bool(members.all())

    def add_to(self, column: Column, domain: int, amount: int) -> None:
        """Add to the row of every node in one domain."""
        if self.slots <= _FEW_DOMAINS and amount == 1:
            column += self._indicators[domain]
        else:
            column[self.domain == domain] += amount

    @cached_property
    def _indicators(self) -> Column:
        return np.eye(self.slots).take(self.domain, axis=1)

    @cached_property
    def domains(self) -> Rows:
        """Those that have a member."""
        return np.flatnonzero(np.bincount(self.domain[self.members], minlength=self.slots))


class NodeTable:
    """Row order is the order in which ties are broken."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.objects = nodes
        self.names = [node.metadata.name for node in nodes]
        self.row = {name: row for row, name in enumerate(self.names)}
        self.labels = LabelTable([node.metadata.labels for node in nodes])
        self.all: Mask = frozen(np.ones(len(nodes), bool))
        self.none: Mask = frozen(~self.all)
        self._offered = frozenset(PADDED.values()).union(*(node.allocatable for node in nodes))
        self._nothing = frozen(np.zeros(len(nodes)))
        self._allocatable: dict[str, Column] = {}
        self._everywhere: set[str] = set()
        self._topologies = Recent[tuple[str, bool, bytes], Topology](128)
        self._untolerated = Recent[tuple[Toleration, ...], list[Taint]](256)

    def __len__(self) -> int:
        return len(self.names)

    def mask(self, rows: Iterable[int]) -> Mask:
        mask = self.none.copy()
        mask[list(rows)] = True
        return mask

    def named(self, names: Iterable[str]) -> Mask:
        return self.mask(self.row[name] for name in names if name in self.row)

    def allocatable(self, resource: str) -> Column:
        if resource not in self._offered:
            return self._nothing
        if resource not in self._allocatable:
            name = _UNPADDED.get(resource, resource)
            written = [node.allocatable.get(name, 0) for node in self.objects]
            amounts = {q: min(scheduler_units(name, milli(q)), LARGEST) for q in set(written)}
            exact = np.float64 if max(amounts.values(), default=0) < _EXACT_AS_FLOAT else np.int64
            self._allocatable[resource] = frozen(np.array([amounts[q] for q in written], exact))
            if all(amounts.values()):
                self._everywhere.add(resource)
        return self._allocatable[resource]

    def all_offer(self, resource: str) -> bool:
        if resource not in self._allocatable:
            self.allocatable(resource)
        return resource in self._everywhere

    def matching_term(self, term: NodeSelectorTerm) -> Mask:
        if not term.match_expressions and not term.match_fields:
            return self.none
        mask = self.labels.passing(term.match_expressions)
        for field in term.match_fields:
            named = self.named(field.values)
            mask &= named if field.operator == "In" else ~named
        return mask

    def matching(self, selector: NodeSelector | None) -> Mask:
        if selector is None:
            return self.all
        mask = self.none.copy()
        for term in selector.node_selector_terms:
            mask |= self.matching_term(term)
        return mask

    def selected_by(self, spec: PodSpec) -> Mask:
        """The nodes that pass the pod's node selector and its required node affinity."""
        selected = self.labels.passing(Selector.of(spec.node_selector).requirements)
        return selected & self.matching(spec.affinity.node_affinity.required)

    def topology(self, key: str, members: Mask | None = None, fill: bool = False) -> Topology:
        """With `fill`, the nodes that lack the label are in the domain of the empty value."""
        members = self.all if members is None else members

        def make() -> Topology:
            label = self.labels[key]
            if fill and not label.present.all():
                label = LabelColumn([node.metadata.labels.get(key, "") for node in self.objects])
            return Topology(label, members)

        return self._topologies.recall((key, fill, members.tobytes()), make)

    @cached_property
    def cordoned(self) -> Mask:
        return frozen(np.array([node.spec.unschedulable for node in self.objects], bool))

    @cached_property
    def taints(self) -> dict[Taint, Mask]:
        rows = defaultdict(list)
        for row, node in enumerate(self.objects):
            for taint in node.spec.taints:
                rows[taint].append(row)
        return {taint: frozen(self.mask(tainted)) for taint, tainted in rows.items()}

    def untolerated(self, tolerations: tuple[Toleration, ...]) -> list[Taint]:
        return self._untolerated.recall(
            tolerations,
            lambda: [t for t in self.taints if not any(each.tolerates(t) for each in tolerations)],
        )

    @cached_property
    def images(self) -> dict[str, tuple[int, list[int]]]:
        """For each name: the size that the first node reports, and the rows that have it."""
        images: dict[str, tuple[int, list[int]]] = {}
        for row, node in enumerate(self.objects):
            for image in node.status.images:
                for name in image.names:
                    _, rows = images.setdefault(name, (image.size_bytes, []))
                    if rows[-1:] != [row]:
                        rows.append(row)
        return images
