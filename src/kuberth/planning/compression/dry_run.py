"""Plays a removal through in the cache: cordons the nodes, then evicts their pods wave by wave."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from kuberth.framework.columns import Mask, count
from kuberth.planning.compression.movable import MovablePods
from kuberth.planning.moving.mover import Mover, Relocation
from kuberth.planning.moving.waves import DisruptionBudgets, Waves
from kuberth.pods.cache.pod_info import PodInfo

_NARROW = 0.75
"""A pod is picky if it may use less than this share of the nodes that the least picky may."""


@dataclass
class DryRun:
    """Plays removals through. `decisions` counts the pods tried, as a measure of work."""

    mover: Mover
    movable: MovablePods
    budgets: DisruptionBudgets
    decisions: int = 0

    def steps(
        self, closed: Mask, on_stranded: Callable[[Relocation], None] | None = None
    ) -> Iterator[tuple[int, Relocation]]:
        """Close the nodes and move their pods, yielding each move with the number of its wave.

        Call it inside a trial. `on_stranded` may reopen nodes, whose remaining pods then stay.
        """
        cache = self.mover.cache
        cache.close(closed)
        waves = (wave for tier in self._tiers(closed) for wave in Waves(tier, self.budgets))
        for number, wave in enumerate(waves, 1):
            for step in self.mover.relocate([p for p in wave if cache.closed[cache.row_of[p]]]):
                self.decisions += 1
                if on_stranded and step.result.row is None:
                    on_stranded(step)
                yield number, step

    def _tiers(self, closed: Mask) -> Iterator[list[PodInfo]]:
        """Group the pods so that those with few choices move first, while there is still room.

        Each group starts a new wave, as nothing else holds the later pods back on a real cluster.
        """
        mover, movable = self.mover, self.movable
        pods = [pod for row in closed.nonzero()[0].tolist() for pod in mover.residents[row]]
        examples = {pod.signature: pod for pod in pods}
        choices = {each: count(movable.allowed[each] & ~closed) for each in examples}
        narrow = _NARROW * max(choices.values(), default=0)
        rank = {
            signature: (
                0
                if choices[signature] < narrow or signature.gang
                else 1
                if movable.is_constrained(pod)
                else 2,
                -signature.priority,
                choices[signature],
                place,
            )
            for place, (signature, pod) in enumerate(examples.items())
        }
        pods.sort(
            key=lambda p: (rank[p.signature][:3], p.requests.largest_first, rank[p.signature][3])
        )
        return (list(tier) for _, tier in groupby(pods, lambda pod: rank[pod.signature][0]))
