"""What the fleet schedulers do when policies, placements or clusters are changed."""

from collections.abc import Sequence
from typing import NamedTuple

from kuberth.admission.plain import written
from kuberth.framework.fleet.scheduler import Aftermath, Placements
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object
from kuberth.objects.world import World
from kuberth.planning.fleets.answers import FleetPlan
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Differences, overloaded
from kuberth.planning.fleets.hub import templates_of_fleets
from kuberth.planning.fleets.table import FLEET_OF, fleet_schedulers, fleets_in


class Alternative(NamedTuple):
    """What one change leads to: its moves, where everything ends up, and the decisions."""

    plan: FleetPlan
    placements: Placements
    after: Aftermath


def try_change(
    now: Baseline, changed: World, manifests: Sequence[Object], warn: Warn
) -> Alternative:
    """Compare the baseline with `changed`, which is `now.world` with the manifests applied.

    Raises InputError if no fleet reads any of them, since "nothing moves" would mislead.
    """
    _name_unread(now, changed, manifests, warn)
    for fleet in fleets_in(changed):
        fleet.load().react(now.world, changed)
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


def _name_unread(now: Baseline, changed: World, manifests: Sequence[Object], warn: Warn) -> None:
    kinds = {*FLEET_OF, *(kind for rule in now.settings.custom for kind in rule.kinds)}
    # Relabelling may take an object out of a policy, which is a change too.
    sent = {(o.group_kind, o.name) for w in (now.world, changed) for o in templates_of_fleets(w)}
    unread = [
        obj
        for obj in manifests
        if type(obj) is Object
        and obj.group_kind not in kinds
        and (obj.group_kind, obj.name) not in sent
    ]
    problems = [
        f"{obj.describe()}: no fleet scheduler reads this kind, and no policy selects it"
        for obj in unread
    ]
    if unread and len(unread) == len(manifests):
        raise InputError(f"{problems[0]}, so the change holds nothing to try")
    for problem in problems:
        warn(f"{problem}, so it is skipped")
    for obj in manifests:
        fleet, kind = FLEET_OF.get(obj.group_kind), obj.group_kind
        is_cluster = fleet is not None and fleet.cluster_kind == kind
        if is_cluster and not now.world.find(kind, obj.name) and not written(obj, "status"):
            warn(f"{obj.describe()}: a new cluster without a status reports no room and no APIs")
