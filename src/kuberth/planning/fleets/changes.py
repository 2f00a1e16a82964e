"""What the fleet schedulers do when policies, placements or clusters are changed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from kuberth.admission.plain import written
from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import Aftermath
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.policy import PriorityClass
from kuberth.objects.world import World
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Ending, overloaded, shortfall, surplus
from kuberth.planning.fleets.hub import templates_of_fleets
from kuberth.planning.fleets.table import FLEET_OF, fleet_schedulers, fleets_in


def react(
    now: Baseline, changed: World, manifests: Sequence[Object], afresh: bool, warn: Warn
) -> None:
    """Let the hub's controllers act on `changed`, which is `now.world` with the manifests applied.

    Raises InputError if no fleet reads any of them, since "nothing moves" would mislead.
    """
    _name_unread(now, changed, manifests, warn)
    for fleet in fleets_in(changed):
        fleet.load().react(now.world, changed, manifests, warn)
        if afresh:
            fleet.load().start_afresh(changed, now.settings.pods.now)


@contextmanager
def at_rest(now: Baseline, changed: World | None, warn: Warn) -> Iterator[Baseline]:
    """Give the baseline that a change leads to. The members' nodes show it until the block ends."""
    with now.trial():
        yield now if changed is None else Baseline(changed, now.settings, warn, fleet_schedulers)


def ending_of(now: Baseline, then: Baseline) -> Ending:
    """Return where a change leaves the fleet, given the baselines before and after it."""
    unplaced, blocking = set(now.unplaced), dict(_sent_in_vain(now, then))
    blocking |= _left_behind(now, then)
    for each in (each for each in then.decisions if not each.placed):
        old, new = now.placements.get(each.subject, {}), then.placements[each.subject]
        if each.subject not in unplaced or shortfall(old, new):
            blocking[each.subject] = each
    after = Aftermath(then.decisions, then.loads)
    return Ending(then.placements, blocking, after, overloaded(now.loads, after))


def _sent_in_vain(now: Baseline, then: Baseline) -> Iterator[tuple[str, FleetDecision]]:
    """Refuse the subjects that the change makes depend on a cluster that is not ready.

    One more copy there does no harm, as long as it replaces none and is not the only one.
    """
    decisions = {each.subject: each for each in then.decisions}
    for subject, lost in then.lost_already():
        old, new = now.placements.get(subject, {}), then.placements[subject]
        if old == new or not (decision := decisions.get(subject)):
            continue
        is_sent = any(name in lost for name, _ in surplus(new, old))
        is_needed = decision.replicas is not None or bool(surplus(old, new))
        if (is_sent and is_needed) or lost.issuperset(new):
            yield subject, _not_ready(decision, lost.intersection(new))


def _left_behind(now: Baseline, then: Baseline) -> Iterator[tuple[str, FleetDecision]]:
    """Refuse the subjects that stay on a cluster that the change makes unready, and need it."""
    for kind, clusters in then.clusters.items():
        healthy = {each.name for each in now.clusters.get(kind, ()) if not each.is_lost}
        lost = {each.name for each in clusters if each.is_lost and each.name in healthy}
        holders = then.holders({kind: lost})
        for each in then.lose({kind: lost}).decisions if holders else ():
            held = then.placements[each.subject]
            if each.subject in holders and (not each.placed or surplus(each.clusters, held)):
                yield each.subject, _not_ready(each, lost.intersection(held))


def _not_ready(decision: FleetDecision, clusters: Iterable[str]) -> FleetDecision:
    message = f"it would depend on a cluster that is not ready: {', '.join(sorted(clusters))}"
    return replace(decision, placed=False, reason="NotReady", message=message)


def _name_unread(now: Baseline, changed: World, manifests: Sequence[Object], warn: Warn) -> None:
    problems = list(_unread(now, changed, manifests))
    if problems and len(problems) == len(manifests):
        raise InputError(f"{problems[0]}, so the change holds nothing to try")
    for problem in problems:
        warn(f"{problem}, so it is skipped")
    for obj in manifests:
        fleet, kind = FLEET_OF.get(obj.group_kind), obj.group_kind
        is_cluster = fleet is not None and fleet.cluster_kind == kind
        if is_cluster and not now.world.find(kind, obj.name) and not written(obj, "status"):
            warn(f"{obj.describe()}: a new cluster without a status reports no room and no APIs")


def _unread(now: Baseline, changed: World, manifests: Sequence[Object]) -> Iterator[str]:
    """Yield a sentence for each manifest that no fleet of the input reads."""
    fleets = fleets_in(now.world)
    kinds = {kind for rule in now.settings.custom for kind in rule.kinds}
    if any(fleet.counts_replicas for fleet in fleets):
        kinds.add(PriorityClass.GROUP_KIND)  # A policy may take its bindings' priority from one.
    # Relabelling may take an object out of a policy, which is a change too.
    sent = {_named(obj) for world in (now.world, changed) for obj in templates_of_fleets(world)}
    for obj in manifests:
        if fleet := FLEET_OF.get(obj.group_kind):
            if fleet not in fleets and not changed.of_kind(fleet.cluster_kind):
                yield f"{obj.describe()}: is for {fleet.name}, of which the input has no clusters"
        elif obj.group_kind not in kinds and _named(obj) not in sent:
            yield f"{obj.describe()}: no fleet scheduler reads this kind, and no policy selects it"


def _named(obj: Object) -> tuple[GroupKind, str, str]:
    return obj.group_kind, obj.namespace or "default", obj.name
