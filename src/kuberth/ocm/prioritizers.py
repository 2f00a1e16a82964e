"""Which prioritizers a placement asks for, and their weights."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from kuberth.framework.columns import Rows
from kuberth.framework.fleet.custom import CustomRule
from kuberth.objects.errors import InputError
from kuberth.ocm.attempt import PlacementAttempt, PlacementError, PrioritizerResult
from kuberth.ocm.placement import PrioritizerPolicy, ScoreCoordinate
from kuberth.ocm.plugins.add_on import add_on, name_of
from kuberth.ocm.plugins.balance import balance
from kuberth.ocm.plugins.custom import custom_scores
from kuberth.ocm.plugins.resource_allocatable import most_allocatable
from kuberth.ocm.plugins.steady import steady

_REMEMBERED = 1024

Scorer = Callable[[PlacementAttempt, Rows], PrioritizerResult]


class Prioritizer(NamedTuple):
    """A function that scores the feasible clusters, with its name and weight."""

    name: str
    weight: int
    score: Scorer


_BUILT_IN = (
    Prioritizer("Balance", 1, balance),
    Prioritizer("Steady", 1, steady),
    Prioritizer("ResourceAllocatableCPU", 0, partial(most_allocatable, "cpu")),
    Prioritizer("ResourceAllocatableMemory", 0, partial(most_allocatable, "memory")),
)


class Prioritizers:
    """The known prioritizers. `of(policy)` lists those that a policy gives a weight other than 0.

    It raises PlacementError for an invalid policy. A user's plugin counts as a built-in that
    Additive mode has by default.
    """

    def __init__(self, plugins: Sequence[CustomRule]) -> None:
        self._known = {each.name: each for each in _BUILT_IN}
        for rule in plugins:
            if rule.name in self._known:
                raise InputError(f"plugin {rule.name}: a built-in prioritizer has that name")
            if rule.scores:
                score = partial(custom_scores, rule)
                self._known[rule.name] = Prioritizer(rule.name, rule.weight, score)
        self.of = lru_cache(_REMEMBERED)(self._of)

    def _of(self, policy: PrioritizerPolicy) -> list[Prioritizer]:
        if policy.mode not in ("", "Additive", "Exact"):
            raise PlacementError("", f"incorrect prioritizer policy mode: {policy.mode}")
        defaults = () if policy.mode == "Exact" else self._known.values()
        weights = {(ScoreCoordinate(built_in=each.name), 0): each.weight for each in defaults}
        for number, each in enumerate(policy.configurations, 1):
            if (coordinate := each.score_coordinate) is None:
                raise PlacementError("", "scoreCoordinate field is required")
            # A repeat replaces the earlier weight, unless it names an add-on.
            weights[coordinate, number if coordinate.add_on else 0] = each.weight
        return [self._one(each, weight) for (each, _), weight in weights.items() if weight]

    def _one(self, coordinate: ScoreCoordinate, weight: int) -> Prioritizer:
        if coordinate.type != "BuiltIn":
            if coordinate.add_on is None:
                raise PlacementError("", "addOn should not be empty")
            return Prioritizer(
                name_of(coordinate.add_on), weight, partial(add_on, coordinate.add_on)
            )
        if coordinate.built_in not in self._known:
            raise PlacementError("", f"incorrect builtin prioritizer: {coordinate.built_in}")
        return self._known[coordinate.built_in]._replace(weight=weight)
