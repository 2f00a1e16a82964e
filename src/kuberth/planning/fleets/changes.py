"""What the fleet schedulers do when policies, placements or clusters are changed."""

from typing import NamedTuple

from kuberth.framework.fleet.scheduler import Aftermath, Placements
from kuberth.objects.errors import Warn
from kuberth.objects.world import World
from kuberth.planning.fleets.answers import FleetPlan
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Differences, overloaded
from kuberth.planning.fleets.table import fleet_schedulers


class Alternative(NamedTuple):
    """What one change leads to: its moves, where everything ends up, and the decisions."""

    plan: FleetPlan
    placements: Placements
    after: Aftermath


def try_change(now: Baseline, changed: World, warn: Warn) -> Alternative:
    """Compare the baseline with `changed`, which is `now.world` with some manifests applied."""
    with now.trial():
        then = Baseline(changed, now.settings, warn, fleet_schedulers)
    refusals = {each.subject: each for each in then.decisions if not each.placed}
    found, unplaced = Differences(), set(now.unplaced)
    for subject in sorted(now.placements | then.placements):
        old, new = now.placements.get(subject, {}), then.placements.get(subject, {})
        if old != new or subject in refusals:
            found.add(subject, old, new, refusals.get(subject), is_news=subject not in unplaced)
    after = Aftermath(then.decisions, then.loads)
    plan = found.plan(overloaded(now.loads, after), now.unplaced)
    return Alternative(plan, then.placements, after)
