"""What the rules are given, and what they give back."""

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
"""Entered around each named `filter` and `prioritizer`, and each step to `prepare` or run `cel`.

It may raise, to give up for now. The steps of CEL that have ended are kept for the next attempt.
"""


def untimed(stage: str, name: str) -> AbstractContextManager[object]:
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
        """Whether upstream would take its clusters away."""


@dataclass
class PlacementAttempt:
    """One pass over one placement."""

    placement: Placement
    hub: Hub
    now: float
    stopwatch: Stopwatch = untimed
    reads: set[Hashable] = field(default_factory=set)
    """Each rule adds the parts of a cluster that its answer depends on."""
    valid_until: float = math.inf
    """When the answer may change by itself."""
    warning: str = ""
    cut_short: list[str] = field(default_factory=list)
    """Expressions that did not get their full limit on some cluster, and needed more."""

    @property
    def key(self) -> Key:
        return self.placement.namespace, self.placement.name

    @cached_property
    def held(self) -> Mask:
        """The clusters that are in its decisions already."""
        return self.hub.decision_counts.holds(self.key, self.hub.ids)

    def expires(self, times: Column) -> None:
        if len(times):
            self.valid_until = min(self.valid_until, float(times[times.argmin()]))


class FilterResult(NamedTuple):
    passing: Mask
    rejections: Callable[[], Iterable[ClusterRejection]] = tuple
    """Put into words only for an explanation."""


class PrioritizerResult(NamedTuple):
    values: Column
    """Not weighted, and one for each feasible cluster."""
    given: Mask | None = None
    """Where the rule has an opinion, if not everywhere."""
