"""The nodes' labels: which nodes a selector matches, and how a label groups them into domains."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from kuberth.framework.columns import Column, LabelColumn, LabelTable, Mask, Rows, frozen
from kuberth.framework.recent import Recent
from kuberth.objects.meta import Labels
from kuberth.objects.selectors import NodeSelector, NodeSelectorTerm, Selector
from kuberth.pods.cache.rows import NodeRows

FEW_DOMAINS = 16
"""Up to this many, it is quicker to go through a topology's domains than through its nodes."""


class Topology:
    """The nodes grouped into domains by the value of one label, such as their zone.

    Every labelled node is in a domain, but only the pods on `members` count towards it.
    """

    def __init__(self, label: LabelColumn, members: Mask) -> None:
        self.domain: Rows = label.codes
        """Each node's domain, as a number. The last number stands for the nodes without one."""
        self.slots = len(label.values) + 1
        self.labelled: Mask = label.present
        self.labels_all = bool(label.present.all())
        self.members: Mask = frozen(members & label.present)
        self.is_per_node = len(label.values) == len(members) and bool(members.all())
        """Whether each node is a domain of its own, whose number is then the node's row."""
        self._columns = Recent[tuple[float, ...], Column](64)

    @cached_property
    def domain_of(self) -> list[int]:
        """`domain` as a list, from which single rows are read faster."""
        return list(self.domain.tolist())

    @cached_property
    def counts_towards(self) -> list[int]:
        """For each node, the domain that its pods count towards, or -1 if it is no member."""
        return list(np.where(self.members, self.domain, -1).tolist())

    @cached_property
    def domains(self) -> Rows:
        """The domains that have a member."""
        return np.flatnonzero(np.bincount(self.domain[self.members], minlength=self.slots))

    @cached_property
    def size(self) -> int:
        """How many domains have a node, taking the unlabelled nodes for one more."""
        return len(set(self.domain_of))

    @cached_property
    def nodes_in(self) -> Mapping[int, Mask]:
        """The nodes of each domain that has any, members or not. Use it for few domains only."""
        return {domain: self.domain == domain for domain in sorted(set(self.domain_of))}

    def nodes_of(self, domains: list[int]) -> Mask:
        """The nodes of these domains."""
        if self.slots <= FEW_DOMAINS:
            return reduce(np.logical_or, [self.nodes_in[domain] for domain in domains])
        chosen = np.zeros(self.slots, bool)
        chosen[domains] = True
        return chosen.take(self.domain)

    def column(self, by_domain: tuple[float, ...]) -> Column:
        """For each node, the whole number that is given for its domain. The array is shared."""
        column = self._columns.get(by_domain)
        if column is None:
            column = frozen(np.array(by_domain, np.float32).take(self.domain))
            self._columns.put(by_domain, column)
        return column


class NodeLabels(LabelTable):
    """The labels of all nodes. The masks that it returns are shared, so never write to one."""

    def __init__(self, rows: NodeRows, labels: Sequence[Labels]) -> None:
        super().__init__(labels)
        self._rows = rows
        self._written = labels
        self._matching = Recent[NodeSelector, Mask](256)
        self._topologies = Recent[tuple[str, bool, bytes | None], Topology](128)

    def matching_term(self, term: NodeSelectorTerm) -> Mask:
        if not term.match_expressions and not term.match_fields:
            return self._rows.none
        mask = self.passing(term.match_expressions)
        for field in term.match_fields:
            named = self._rows.named(field.values)
            mask &= named if field.operator == "In" else ~named
        return mask

    def matching(self, selector: NodeSelector | None) -> Mask:
        """The nodes that match any of the selector's terms. No selector matches all."""
        if selector is None:
            return self._rows.all
        terms = map(self.matching_term, selector.node_selector_terms)
        return self._matching.recall(selector, lambda: frozen(np.any(list(terms), axis=0)))

    def selected_by(self, node_selector: Labels, required: NodeSelector | None) -> Mask:
        """The nodes that pass a pod's node selector and its required node affinity."""
        mask = self.matching(required)
        if node_selector:
            return mask & self.passing(Selector.of(node_selector).requirements)
        return mask

    def topology(self, key: str, members: Mask | None = None, fill: bool = False) -> Topology:
        """With `fill`, the nodes that lack the label are in the domain of the empty value."""
        members = self._rows.all if members is None else members
        known = key, fill, None if members is self._rows.all else members.tobytes()
        topology = self._topologies.get(known)
        if topology is None:
            label = self[key]
            if fill and not label.present.all():
                label = LabelColumn([labels.get(key, "") for labels in self._written])
            topology = self._topologies.put(known, Topology(label, members))
        return topology
