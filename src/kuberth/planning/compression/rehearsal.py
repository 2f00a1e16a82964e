"""Plays a plan through: cordon the nodes, then evict their pods wave by wave."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from kuberth.framework.columns import Mask, count
from kuberth.planning.compression.workload import Workload
from kuberth.planning.moving.mover import Mover, Step
from kuberth.planning.moving.waves import Allowances, Waves
from kuberth.pods.cache.pod_info import PodInfo

_NARROW = 0.75
"""A pod is picky if it may use less than this share of the nodes that the least picky may."""


@dataclass
class Rehearsal:
    mover: Mover
    workload: Workload
    allowances: Allowances
    decisions: int = 0
    """A measure of the work done."""

    def steps(
        self, closed: Mask, rescue: Callable[[Step], None] | None = None
    ) -> Iterator[tuple[int, Step]]:
        """Each with its wave. `rescue` may open nodes for a stranded pod: their pods then stay."""
        cache = self.mover.cache
        cache.close(closed)
        waves = (wave for tier in self._tiers(closed) for wave in Waves(tier, self.allowances))
        for number, wave in enumerate(waves, 1):
            for step in self.mover.relocate([p for p in wave if cache.closed[cache.row_of[p]]]):
                self.decisions += 1
                if rescue and step.result.row is None:
                    rescue(step)
                yield number, step

    def _tiers(self, closed: Mask) -> Iterator[list[PodInfo]]:
        """Picky pods move first, while there is room. Only a new wave can hold the others back."""
        mover, workload = self.mover, self.workload
        pods = [pod for row in closed.nonzero()[0].tolist() for pod in mover.residents[row]]
        examples = {pod.signature: pod for pod in pods}
        choices = {each: count(workload.allowed[each] & ~closed) for each in examples}
        narrow = _NARROW * max(choices.values(), default=0)
        rank = {
            signature: (
                0 if choices[signature] < narrow else 1 if workload.is_constrained(pod) else 2,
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
