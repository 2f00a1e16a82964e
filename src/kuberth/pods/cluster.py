"""The state that decisions read and change."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.world import World
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Census
from kuberth.pods.demand import FRACTION, GPU, WHOLE, Demand
from kuberth.pods.devices import Devices, Indexes
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.nodes import NodeTable
from kuberth.pods.pools.table import Pools
from kuberth.pods.terms import TermIndex

T = TypeVar("T")


_GONE = -1


class Update(NamedTuple):
    before: Object
    after: Object


class Free(dict[str, Column]):
    """What is left of each resource on each node."""

    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes

    def __missing__(self, resource: str) -> Column:
        self[resource] = self._nodes.allocatable(resource).copy()
        return self[resource]

    def carried_to(self, nodes: NodeTable, new_row: Rows) -> "Free":
        """What the same pods leave free on other nodes."""
        free, kept = Free(nodes), new_row != _GONE
        for resource, left in self.items():
            held = (self._nodes.allocatable(resource) - left)[kept]
            if held.any():
                free[resource][new_row[kept]] -= held.astype(free[resource].dtype)
        return free


class Cluster:
    """Which pod is on which node, with the sums and counts that follow from it.

    `world` holds every other object. Its pods are as they were read: `row_of` says where they are.
    """

    def __init__(self, world: World, nodes: Sequence[Node], tallies: int = 512) -> None:
        self.world = world
        self.nodes = NodeTable(nodes)
        self.free = Free(self.nodes)
        self.census = Census(len(nodes), tallies)
        self.terms = TermIndex(world)
        self.pods_on: list[list[PodInfo]] = [[] for _ in nodes]
        self.row_of: dict[PodInfo, int] = {}
        self.nominated: dict[PodInfo, int] = {}
        self.closed: Mask = self.nodes.none
        """Nodes that a plan has cordoned. Replace the mask, and never write to it."""
        self.priorities = Counter[int]()
        self.mix = Counter[Demand]()
        """How many pods, bound or pending, ask for each demand."""
        self.devices = Devices(len(nodes))
        self.pools = Pools(world, self.nodes, self.row_of)
        self.gangs = Gangs()
        self.gangs.read(world)
        self.clock = 0
        """Advances with every change."""
        self.changed_at = np.zeros(len(nodes), np.int64)
        """For each node, the clock when its pods last changed."""
        self._undo: list[Callable[[], object]] | None = None
        self._updates: list[Update] | None = None
        self._derived: dict[Callable[[Cluster], Any], Any] = {}

    def bind(self, pod: PodInfo, row: int, devices: Indexes | None = None) -> None:
        self.row_of[pod] = row
        if GPU in pod.demand.held or FRACTION in pod.demand.held:
            self.devices.take(pod, row, devices)
        self.pods_on[row].append(pod)
        self._account(pod, row, 1)
        if self._undo is not None:
            self._undo.append(partial(self.unbind, pod))

    def unbind(self, pod: PodInfo) -> None:
        row = self.row_of.pop(pod)
        pods = self.pods_on[row]
        del pods[-1 if pods[-1] is pod else pods.index(pod)]  # Trials undo from the end.
        self._account(pod, row, -1)
        devices = self.devices.release(pod, row) if pod in self.devices.of else None
        if self._undo is not None:
            self._undo.append(partial(self.bind, pod, row, devices))

    def left(self, resource: str) -> Column:
        """What is free, with fractions counted against the GPUs."""
        free = self.free[resource]
        is_shared = resource == GPU and self.devices.is_sharing
        return free + self.free[FRACTION] / WHOLE if is_shared else free

    def nominate(self, pod: PodInfo, row: int | None) -> None:
        """Keep room for a pending pod against those of no higher priority. None gives it up."""
        before = self.nominated.pop(pod, None)
        if row is not None:
            self.nominated[pod] = row
            self.terms.add(pod.traits.terms)
        self.clock += before != row
        if self._undo is not None:
            self._undo.append(partial(self.nominate, pod, before))

    def close(self, nodes: Mask) -> None:
        before, self.closed = self.closed, nodes
        self.clock += 1
        if self._undo is not None:
            self._undo.append(partial(self.close, before))

    def update(self, obj: Object) -> None:
        """Replace a claim, volume or budget that a decision has used."""
        before = self.world.add(obj)
        assert before is not None
        self.clock += 1
        if self._undo is not None:
            self._undo.append(partial(self.update, before))
        if self._updates is not None:
            self._updates.append(Update(before, obj))

    @contextmanager
    def recording(self) -> Iterator[list[Update]]:
        """Collect the updates that are made inside, which a live scheduler has to write."""
        self._updates = []
        try:
            yield self._updates
        finally:
            self._updates = None

    def set_nodes(self, nodes: Sequence[Node]) -> None:
        """Pods follow their node by name, and are unbound if it is gone. No trial undoes this."""
        before, table = self.nodes, NodeTable(nodes)
        new_row = [table.row.get(name, _GONE) for name in before.names]
        for row in (row for row, new in enumerate(new_row) if new == _GONE):
            for pod in list(self.pods_on[row]):
                self.unbind(pod)
        self.nodes, self.free = table, self.free.carried_to(table, np.array(new_row, np.intp))
        self.changed_at = np.zeros(len(nodes), np.int64)
        self.closed = table.named(before.names[row] for row in np.flatnonzero(self.closed))
        if table.names != before.names:
            pods_on = dict(zip(before.names, self.pods_on, strict=True))
            self.pods_on = [pods_on.get(name, []) for name in table.names]
            self.row_of = {pod: new_row[row] for pod, row in self.row_of.items()}
            nominated = ((pod, new_row[row]) for pod, row in self.nominated.items())
            self.nominated = {pod: row for pod, row in nominated if row != _GONE}
            self.census.renumber(new_row, len(nodes))
            held, self.devices = self.devices.of, Devices(len(nodes))
            for pod, devices in held.items():
                self.devices.take(pod, self.row_of[pod], devices)
        self.drop_indexes()

    def drop_indexes(self) -> None:
        """Forget all that was worked out from `world`, and from pods that have left."""
        self._derived.clear()
        self.census.drop_tallies()
        self.priorities = +self.priorities
        self.terms = TermIndex(self.world)
        self.pools = Pools(self.world, self.nodes, self.row_of)
        self.gangs.read(self.world)
        for traits in (*self.census.everyone(), *(pod.traits for pod in self.nominated)):
            self.terms.add(traits.terms)
        self.clock += 1

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo every change that is made inside. Trials nest."""
        outer, steps = self._undo, list[Callable[[], object]]()
        self._undo = steps
        try:
            yield
        finally:
            self._undo = None
            for step in reversed(steps):
                step()
            self._undo = outer

    def on_undo(self, step: Callable[..., object], *arguments: object) -> None:
        """Have a trial also undo something that is kept elsewhere."""
        if self._undo is not None:
            self._undo.append(partial(step, *arguments))

    def changed_since(self, clock: int) -> Rows:
        """The nodes whose pods have changed, for caches that redo only those rows."""
        return (self.changed_at > clock).nonzero()[0]

    def derived(self, make: Callable[["Cluster"], T]) -> T:
        """An index that a plugin keeps about this cluster, made when first asked for."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast("T", self._derived[make])

    def _account(self, pod: PodInfo, row: int, sign: int) -> None:
        free, traits = self.free, pod.traits
        for resource, amount in pod.demand.held.items():
            free[resource][row] -= sign * amount
        self.census.add(traits, row, sign)
        self.priorities[traits.priority] += sign
        if traits.terms:
            self.terms.add(traits.terms)
        if traits.gang and not traits.terminating:
            self.gangs.count(traits.gang, pod, sign)
        if self.pools.objects:
            self.pools.count(traits, row, sign)
        self.clock += 1
        self.changed_at[row] = self.clock
