"""`compare` for fleets, for a person and as data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from kuberth.framework.fleet.scheduler import Placements
from kuberth.planning.fleets.answers import FleetPlan
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.changes import Alternative
from kuberth.reports.fleet import spread_text
from kuberth.reports.fleet_plans import amount, by_kind, plan_data, plan_map, starting_point
from kuberth.reports.page import Page, Table
from kuberth.reports.text import some

Alternatives = Mapping[str, Alternative]
"""By the name of the change."""


def changes_data(alternatives: Alternatives) -> dict[str, Any]:
    return {"changes": [{"name": n, **plan_data(each.plan)} for n, each in alternatives.items()]}


def changes_page(now: Baseline, alternatives: Alternatives, wide: bool) -> Page:
    plans = {name: each.plan for name, each in alternatives.items()}
    answer = [f"{name} {'; it '.join(_effects(plan, wide))}." for name, plan in plans.items()]
    bad = sum(not plan.feasible for plan in plans.values())
    if len(plans) > 1:
        verdict = f"{bad} of {len(plans)} changes would leave something unplaced."
        answer.insert(0, verdict if bad else "No change would leave anything unplaced.")
    blockers = [(name, b.subject, b.reason) for name, plan in plans.items() for b in plan.blockers]
    tables = [
        _side_by_side(now.placements, alternatives, wide),
        Table("Not placed", ["CHANGE", "NOT PLACED", "REASON"], blockers, "row"),
    ]
    maps = [
        replace(plan_map(each.plan, now.loads, each.after), stages=("Now", name))
        for name, each in alternatives.items()
        if each.after.clusters != now.loads
    ]
    return Page("Compare", [*answer, *starting_point(now, wide)], not bad, tables, maps)


def _effects(plan: FleetPlan, wide: bool) -> Iterator[str]:
    shifts = {
        "moves": [each for each in plan.moves if each.source],
        "grows": [each for each in plan.moves if not each.source],
        "shrinks": plan.dropped,
    }
    yield from (f"{verb} {amount(moves)}" for verb, moves in shifts.items() if moves)
    if plan.blockers:
        yield f"leaves {by_kind(each.subject for each in plan.blockers)} unplaced"
    elif not any(shifts.values()):
        yield "moves nothing"
    if plan.overloaded:
        yield f"sends more replicas than fit to {some(plan.overloaded, wide)}"


def _side_by_side(now: Placements, alternatives: Alternatives, wide: bool) -> Table:
    plans = [each.plan for each in alternatives.values()]
    blocked = [{each.subject for each in plan.blockers} for plan in plans]
    moved = {each.subject for plan in plans for each in (*plan.moves, *plan.dropped)}

    def row(subject: str) -> Iterator[str]:
        before = now.get(subject, {})
        yield from (subject, spread_text(before, wide))
        for each, refused in zip(alternatives.values(), blocked, strict=True):
            after = each.placements.get(subject, {})
            text = "the same" if after == before else spread_text(after, wide)
            yield text + " (not placed)" * (subject in refused)

    rows = [list(row(subject)) for subject in sorted(moved.union(*blocked))]
    return Table("Where things go", ["SUBJECT", "NOW", *alternatives], rows, "subject")
