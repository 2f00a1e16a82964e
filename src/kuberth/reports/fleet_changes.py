"""`compare` for fleets, for a person and as data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from kuberth.planning.fleets.answers import FleetPlan
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Outlook
from kuberth.reports.fleet import spread_text
from kuberth.reports.fleet_map import by_kind
from kuberth.reports.fleet_plans import (
    GROUPS_HEADER,
    amount,
    end_text,
    group_rows,
    holdings_of,
    plan_data,
    plan_map,
    starting_point,
)
from kuberth.reports.page import Page, Table
from kuberth.reports.text import some

Alternatives = Mapping[str, Outlook]
"""By the name of the change."""


def changes_data(alternatives: Alternatives) -> dict[str, Any]:
    return {"changes": [{"name": n, **plan_data(each.plan)} for n, each in alternatives.items()]}


def changes_page(now: Baseline, alternatives: Alternatives, is_good: bool, wide: bool) -> Page:
    plans = {name: each.plan for name, each in alternatives.items()}
    answer = [f"{name} {'; it '.join(_effects(plan, wide))}." for name, plan in plans.items()]
    bad = sum(not plan.feasible for plan in plans.values())
    if len(plans) > 1:
        verdict = f"{bad} of {len(plans)} changes would leave something unplaced."
        answer.insert(0, verdict if bad else "No change would leave anything unplaced.")
    blockers = [(name, b.subject, b.reason) for name, plan in plans.items() for b in plan.blockers]
    groups = [(name, *row) for name, plan in plans.items() for row in group_rows(plan, wide)]
    tables = [
        _side_by_side(plans, wide),
        Table("Not placed", ["CHANGE", "NOT PLACED", "REASON"], blockers, "row", leads=True),
        Table("Decision groups", ["CHANGE", *GROUPS_HEADER], groups, "group"),
    ]
    holdings = {name: holdings_of(plan) for name, plan in plans.items()}
    for name, held in holdings.items() if wide else ():
        table = held.table()
        header = [f"CLUSTER AFTER {name}", *table.header[1:]]
        tables.append(replace(table, title=f"{table.title} after {name}", header=header))
    maps = [
        replace(plan_map(now, each, holdings[name]), stages=("Now", name))
        for name, each in alternatives.items()
    ]
    return Page("Compare", [*answer, *starting_point(now, wide)], is_good, tables, maps)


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
    if plan.regrouped:
        yield f"regroups {by_kind(each.subject for each in plan.regrouped)}"
    if plan.overloaded:
        yield f"sends more replicas than fit to {some(plan.overloaded, wide)}"


def _side_by_side(plans: Mapping[str, FleetPlan], wide: bool) -> Table:
    blocked = [{each.subject for each in plan.blockers} for plan in plans.values()]
    subjects = [{each.subject: each for each in plan.subjects} for plan in plans.values()]
    shown = {name for own in subjects for name, s in own.items() if wide or s.start != s.end}

    def row(subject: str) -> Iterator[str]:
        yield subject
        yield spread_text(next(own[subject].start for own in subjects if subject in own), wide)
        for own, refused in zip(subjects, blocked, strict=True):
            yield end_text(own[subject], subject in refused, wide) if subject in own else "-"

    rows = [list(row(subject)) for subject in sorted(shown.union(*blocked))]
    return Table("Where things go", ["SUBJECT", "NOW", *plans], rows, "subject")
