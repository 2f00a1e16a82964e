"""What OCM's filters and prioritizers are given, and what they give back."""

import math
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kuberth.framework.columns import Column, Mask
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import Key
from kuberth.ocm.placement import Placement

MAX_SCORE = 100
_UNTIMED = nullcontext()

Stopwatch = Callable[[str, str], AbstractContextManager[object]]
"""Takes a stage and a plugin's name, and gives the context manager that the stage runs in.

The stages are `filter` and `prioritizer`, and for CEL, `prepare` and `cel`. It may raise, to
abandon the attempt. The CEL work that is already done is kept for the next one.
"""


def untimed(stage: str, name: str) -> AbstractContextManager[object]:
    """The Stopwatch that measures nothing, and never abandons an attempt."""
    return _UNTIMED


class PlacementError(Exception):
    """Something that keeps one placement from being decided, and stops no other."""

    def __init__(
        self, plugin: str, problem: object, *, misconfigured: bool = True, empties: bool = True
    ) -> None:
        super().__init__(f"{plugin}:{problem}" if misconfigured else str(problem))
        self.misconfigured = misconfigured
        """Whether the fault is in the placement itself."""
        self.empties = empties and misconfigured
        """Whether upstream would empty the placement's decisions because of it."""


@dataclass
class PlacementAttempt:
    """One pass over one placement: its inputs, and what the plugins note about their answers."""

    placement: Placement
    hub: Hub
    now: float
    stopwatch: Stopwatch = untimed
    reads: set[Hashable] = field(default_factory=set)
    """The parts of a cluster that the answer depends on. Each plugin adds its own, such as
    `("label", key)`, and `live.triggers` matches changes against them.
    """
    valid_until: float = math.inf
    """When the answer may change with time alone, in seconds since the epoch like `now`."""
    warning: str = ""
    cut_short: list[str] = field(default_factory=list)
    """Expressions that did not get their full limit on some cluster, and needed more."""

    @property
    def key(self) -> Key:
        return self.placement.namespace, self.placement.name

    @cached_property
    def held(self) -> Mask:
        """The clusters that are in the placement's decisions already."""
        return self.hub.decision_counts.holds(self.key, self.hub.ids)

    def expires(self, times: Column) -> None:
        """Bring `valid_until` forward to the earliest of these times."""
        if len(times):
            self.valid_until = min(self.valid_until, float(times[times.argmin()]))


class FilterResult(NamedTuple):
    """The clusters that have passed a filter and all those before it."""

    passing: Mask
    rejections: Callable[[], Iterable[ClusterRejection]] = tuple
    """Says why the others failed. Only an explanation calls it."""


class PrioritizerResult(NamedTuple):
    """One prioritizer's scores."""

    values: Column
    """Not weighted, and one for each feasible cluster."""
    given: Mask | None = None
    """The clusters that it scored, or None for all. The others have 0."""
