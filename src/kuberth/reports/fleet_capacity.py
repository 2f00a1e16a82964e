"""`capacity` for a fleet, for a person and as data."""

from collections.abc import Sequence
from typing import Any

import msgspec

from kuberth.planning.fleets.answers import FleetCapacity
from kuberth.planning.fleets.baseline import Baseline
from kuberth.reports.fleet_plans import starting_point
from kuberth.reports.kluster import stop_reason
from kuberth.reports.page import Page, Table
from kuberth.reports.text import counted


def capacity_data(found: FleetCapacity) -> dict[str, Any]:
    """Return the keys of a count on nodes that still apply, and the clusters."""
    return {
        "spec": {"subject": found.subject},
        "status": {
            "replicas": found.count,
            "stopReason": stop_reason(found.stop, found.message),
            "clusters": msgspec.to_builtins(found.clusters),
        },
    }


def capacity_page(now: Baseline, found: Sequence[FleetCapacity], is_good: bool, wide: bool) -> Page:
    answer = []
    for each in found:
        answer.append(f"{each.subject} has room for {counted(each.count, 'more replica')}.")
        opening = "There may be room for more" if each.stop == "LimitReached" else "With one more"
        answer.append(f"{opening}: {each.message.removesuffix('.')}.")
    skip = 0 if found[1:] else 1
    header = ["SUBJECT", "CLUSTER", "ROOM", "STARTS WITH", "ENDS WITH", "LIMITED BY"]
    rows = [
        (each.subject, name, "-" if c.room is None else c.room, c.start, c.end, c.limited_by)[skip:]
        for each in found
        for name, c in sorted(each.clusters.items(), key=lambda pair: pair[1].room is None)
    ]
    tables = [Table("Room on each cluster", header[skip:], rows, "cluster")]
    return Page("Capacity", [*answer, *starting_point(now, wide)], is_good, tables)
