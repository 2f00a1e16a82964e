"""What the fleet schedulers do when clusters go."""

from collections.abc import Callable, Mapping

from kuberth.framework.fleet.scheduler import Aftermath
from kuberth.planning.fleets.answers import FleetBlocker, FleetLoss, FleetPlan, FleetResilience
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Differences, overloaded
from kuberth.planning.fleets.domains import Lost, names_of


def drain(baseline: Baseline, lost: Lost) -> tuple[FleetPlan, Aftermath]:
    """Return the plan for losing these clusters, and the decisions that it comes from."""
    holders, gone = baseline.holders(lost), names_of(lost)
    # Scores are relative, so a loss can also move what it does not hold.
    after = baseline.lose(lost, baseline.placements.keys())
    decided, found = {each.subject: each for each in after.decisions}, Differences()
    for subject in sorted(holders | decided.keys()):
        before = baseline.placements[subject]
        if decision := decided.get(subject):
            found.add(subject, before, decision.clusters, None if decision.placed else decision)
        else:
            found.add(subject, before, {name: before[name] for name in before.keys() - gone})
    return found.plan(overloaded(baseline.loads, after), baseline.unplaced), after


def resilience(
    baseline: Baseline,
    by: str,
    domains: Mapping[str, Lost],
    progress: Callable[[int], None] | None = None,
) -> FleetResilience:
    """Try the loss of each domain alone, and list the worst first."""
    losses = []
    for name, lost in domains.items():
        losses.append(_lose(baseline, name, lost))
        if progress:
            progress(len(losses))
    losses.sort(key=_rank)
    return FleetResilience(by=by, losses=tuple(losses), already_unplaced=baseline.unplaced)


def _lose(baseline: Baseline, name: str, lost: Lost) -> FleetLoss:
    """Try one loss, deciding again only the subjects that it could strand."""
    holders, found = baseline.holders(lost), Differences()
    after = baseline.lose(lost, holders | baseline.unplaced_but_running)
    for each in sorted((d for d in after.decisions if not d.placed), key=lambda d: d.subject):
        found.add(each.subject, baseline.placements[each.subject], each.clusters, each)
    return FleetLoss(
        name=name,
        clusters=names_of(lost),
        displaced=len(holders),
        stranded=tuple(found.blockers),
        overloaded=overloaded(baseline.loads, after),
    )


def _rank(loss: FleetLoss) -> tuple[int, int, int, int, str]:
    replicas = sum(map(replicas_of, loss.stranded))
    return -len(loss.stranded), -replicas, -len(loss.overloaded), -loss.displaced, loss.name


def replicas_of(blocker: FleetBlocker) -> int:
    """Return how many replicas a blocker loses in all."""
    return sum(filter(None, blocker.clusters.values()))
