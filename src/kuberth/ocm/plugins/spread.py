"""Spreads the selection over the values of labels and claims, one cluster at a time."""

import numpy as np

from kuberth.framework.columns import LabelColumn, Rows
from kuberth.ocm.attempt import PlacementAttempt, PlacementError
from kuberth.ocm.placement import SpreadConstraintsTerm

NAME = "Spread"
_HARD, _SOFT = "DoNotSchedule", "ScheduleAnyway"


def spread(attempt: PlacementAttempt, ranked: Rows, wanted: int) -> Rows:
    """Pick up to `wanted` of the `ranked` rows under the placement's spread constraints.

    Each pick is the best-ranked of those that exceed `maxSkew` least, with the hard constraints
    applied first and then the soft ones in order. It picks fewer rather than break a hard one.
    """
    constraints = attempt.placement.spec.spread_policy.spread_constraints
    columns = [_column(attempt, index, each) for index, each in enumerate(constraints)]
    is_hard = [each.when_unsatisfiable == _HARD for each in constraints]
    for column, hard in zip(columns, is_hard, strict=True):
        ranked = ranked[column.present.take(ranked)] if hard else ranked
    if not len(ranked) or (wanted >= len(ranked) and not any(is_hard)):
        return ranked

    # Clusters that share every value are one cell, and only a cell's best is ever in question.
    codes = np.array([column.codes.take(ranked) for column in columns])
    cells: dict[tuple[int, ...], list[int]] = {}
    for rank, cell in reversed(list(enumerate(zip(*codes.tolist(), strict=True)))):
        cells.setdefault(cell, []).append(rank)
    waiting, domains = list(cells.values()), np.array(list(cells)).T
    best = np.array([ranks[-1] for ranks in waiting])
    counts = [np.zeros(len(column.values) + 1, np.int64) for column in columns]
    known = [np.unique(d[d < len(c.values)]) for d, c in zip(domains, columns, strict=True)]

    picked: list[int] = []
    while len(picked) < wanted:
        open_cells = np.flatnonzero(best >= 0)
        for n in sorted(range(len(constraints)), key=lambda n: not is_hard[n]):
            counts[n][-1] = 2 * len(ranked)  # Having no value is worse than any skew.
            skews = counts[n].take(domains[n].take(open_cells)) + 1
            least = counts[n].take(known[n]).min(initial=len(ranked))
            excess = np.maximum(skews - least - constraints[n].max_skew, 0)
            open_cells = open_cells[excess == (0 if is_hard[n] else excess.min(initial=2**62))]
        if not len(open_cells):
            break
        chosen = open_cells[best.take(open_cells).argmin()]
        picked.append(waiting[chosen].pop())
        best[chosen] = waiting[chosen][-1] if waiting[chosen] else -1
        for count, domain in zip(counts, domains, strict=True):
            count[domain[chosen]] += 1
    return ranked.take(np.array(picked, np.intp))


def _column(
    attempt: PlacementAttempt, index: int, constraint: SpreadConstraintsTerm
) -> LabelColumn:
    key, kind = constraint.topology_key, constraint.topology_key_type
    rules = {
        "topologyKey must not be empty": key,
        "topologyKeyType must be Label or Claim": kind in ("Label", "Claim"),
        "maxSkew must be at least 1": constraint.max_skew >= 1,
        f"whenUnsatisfiable must be {_HARD} or {_SOFT}": constraint.when_unsatisfiable
        in (_HARD, _SOFT),
    }
    for rule, holds in rules.items():
        if not holds:
            raise PlacementError(NAME, f"spreadConstraints[{index}].{rule}")
    attempt.reads.add((kind.lower(), key))
    return (attempt.hub.columns.labels if kind == "Label" else attempt.hub.claims)[key]
