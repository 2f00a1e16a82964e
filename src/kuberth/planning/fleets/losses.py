"""What the fleet schedulers do when clusters go."""

from collections.abc import Callable, Mapping

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import Aftermath
from kuberth.planning.fleets.answers import FleetBlocker, FleetLoss, FleetResilience, FleetSubject
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Ending, blocker_of, overloaded, shortfall
from kuberth.planning.fleets.domains import Lost, names_of


def drain(baseline: Baseline, lost: Lost, changed: Ending | None = None) -> Ending:
    """Return where the loss of these clusters leaves the fleet.

    `changed` is the ending of a change that led to this baseline, and is carried on.
    """
    gone, placements = names_of(lost), dict(baseline.placements)
    for subject in baseline.holders(lost):
        placements[subject] = {c: n for c, n in placements[subject].items() if c not in gone}
    # Scores are relative, so a loss can also move what it does not hold.
    after = baseline.lose(lost)
    blocking, crowded = dict(changed.blocking if changed else {}), overloaded(baseline.loads, after)
    for each in after.decisions:
        placements[each.subject] = each.clusters
        if each.placed:
            blocking.pop(each.subject, None)
        elif each.subject in blocking or _strands(baseline, each):
            blocking[each.subject] = each
    if changed:
        crowded = tuple(sorted({*crowded, *changed.overloaded}.difference(gone)))
        earlier = {each.subject: each for each in changed.after.decisions}
        decisions = earlier | {each.subject: each for each in after.decisions}
        after = Aftermath(list(decisions.values()), after.clusters)
    return Ending(placements, blocking, after, crowded)


def _strands(baseline: Baseline, decision: FleetDecision) -> bool:
    """Whether the decision is a refusal that costs its subject something."""
    before = baseline.placements[decision.subject]
    return not decision.placed and bool(shortfall(before, decision.clusters))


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
    return FleetResilience(
        by=by,
        losses=tuple(losses),
        already_unplaced=baseline.unplaced,
        start=baseline.placements,
        start_differs=baseline.start_differs,
    )


def _lose(baseline: Baseline, name: str, lost: Lost) -> FleetLoss:
    """Try one loss, deciding again only the subjects that it could strand."""
    holders, start = baseline.holders(lost), baseline.placements
    after = baseline.lose(lost, holders | baseline.unplaced_but_running)
    refused = sorted((d for d in after.decisions if _strands(baseline, d)), key=lambda d: d.subject)
    return FleetLoss(
        name=name,
        clusters=names_of(lost),
        displaced=len(holders),
        stranded=tuple(blocker_of(d, start[d.subject], d.clusters) for d in refused),
        overloaded=overloaded(baseline.loads, after),
        subjects=tuple(
            FleetSubject(subject=d.subject, start=start[d.subject], end=d.clusters) for d in refused
        ),
    )


def _rank(loss: FleetLoss) -> tuple[int, int, int, int, str]:
    replicas = sum(map(replicas_of, loss.stranded))
    return -len(loss.stranded), -replicas, -len(loss.overloaded), -loss.displaced, loss.name


def replicas_of(blocker: FleetBlocker) -> int:
    """Return how many replicas a blocker loses in all."""
    return sum(filter(None, blocker.clusters.values()))
