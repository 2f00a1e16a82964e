"""The room that a plan must leave for failure and growth, and the nodes that give that room."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.errors import InputError
from kuberth.objects.roles import is_virtual
from kuberth.planning.moving.eviction import goes_with_node
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.resilience import failure_domains
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.status import DecisionError


@dataclass(frozen=True)
class Margins:
    """What the user asks of the cluster after a plan. It is false if that is nothing."""

    survive: str | None = None
    """Any one of these may be lost: `node`, `zone`, `region` or the key of a label."""
    headroom: float = 0
    """The percentage of cpu and of memory that stays unrequested."""

    def __post_init__(self) -> None:
        if self.survive is not None and not (isinstance(self.survive, str) and self.survive):
            raise InputError("survive: expected node, zone, region or the key of a label")
        if type(self.headroom) not in (int, float) or not 0 <= self.headroom < 100:
            raise InputError(f"headroom: expected a percentage below 100, got {self.headroom!r}")

    def __bool__(self) -> bool:
        return bool(self.survive or self.headroom)

    def domains(self, nodes: NodeTable) -> dict[str, list[int]]:
        """The rows of the nodes that fail together, or nothing if no node has the label."""
        try:
            return failure_domains(nodes, self.survive, lambda _: None) if self.survive else {}
        except InputError:
            return {}


def allocations(cache: Cache) -> Iterator[tuple[str, Mask, Column, Column]]:
    """Yield each resource and set of nodes that headroom is for, with allocatable and requested.

    The sets are the untainted nodes, as most pods can use no others, and all that take pods.
    """
    nodes = cache.nodes.objects
    usable = np.array(
        [n.is_ready and not (n.spec.unschedulable or is_virtual(n)) for n in nodes], bool
    )
    untainted = [all(t.effect == "PreferNoSchedule" for t in node.spec.taints) for node in nodes]
    for pool in (usable & np.array(untainted, bool), usable):
        for resource in ("cpu", "memory"):
            size = cache.nodes.allocatable(resource).astype(float)
            yield resource, pool, size, size - cache.free[resource]


class Reserve:
    """Finds the closed nodes that a plan must open to keep its margins.

    `spare` has the rows that may be opened, the best first. `decisions` counts the pods tried.
    """

    def __init__(self, mover: Mover, margins: Margins, spare: Rows) -> None:
        self._mover, self._cache = mover, mover.cache
        self._spare = spare
        self._share = 1 - margins.headroom / 100
        self._domains = margins.domains(mover.cache.nodes)
        self.decisions = 0

    def needed(self, homeless: Sequence[PodInfo] = ()) -> Generator[int, None, None]:
        """Yield the nodes to open, also for pods that are `homeless`. The cache ends as it was.

        A pod that no spare node would take is passed over. Close the iterator if you stop early.
        """
        cache, mover = self._cache, self._mover
        with cache.trial():
            hopeless = set[object]()
            for pod in homeless:
                yield from self._open_for(pod, cache.nodes.none, hopeless)
            yield from self._for_headroom() if self._share < 1 else ()
            for rows in self._domains.values():
                pods = [p for row in rows for p in cache.pods_on[row] if not goes_with_node(p.pod)]
                lost, opened, hopeless = cache.nodes.mask(rows), list[int](), set()
                with cache.trial():
                    cache.close(cache.closed | lost)
                    for step in mover.relocate(mover.in_order(pods)) if pods else ():
                        self.decisions += 1
                        if step.result.row is None:
                            opened += (found := self._open_for(step.pod, lost, hopeless))
                            yield from found
                cache.close(cache.closed & ~cache.nodes.mask(opened))

    def _for_headroom(self) -> Iterator[int]:
        cache = self._cache
        for _, pool, size, requested in allocations(cache):
            slack = self._share * size - requested
            total = slack[pool & ~cache.closed].sum()
            for row in self._spare[(pool & cache.closed & (slack > 0))[self._spare]].tolist():
                if total > -1e-3:
                    break
                total += slack[row]
                cache.close(cache.closed & ~cache.nodes.mask([row]))
                yield row

    def _open_for(self, pod: PodInfo, lost: Mask, hopeless: set[object]) -> list[int]:
        """Place a pod, and return the spare node that this took, if any."""
        cache, mover, closed = self._cache, self._mover, self._cache.closed
        if (kind := (pod.signature, pod.requests)) in hopeless or mover.place(pod):
            return []
        spare = self._spare[(closed & ~lost)[self._spare]]
        cache.close(closed & ~cache.nodes.mask(spare.tolist()))
        try:
            found: list[int] = spare[mover.scheduler.run_filters(pod).feasible[spare]][:1].tolist()
        except DecisionError:
            found = []
        cache.close(closed & ~cache.nodes.mask(found))
        if not (found and mover.place(pod)):
            hopeless.add(kind)
        return found
