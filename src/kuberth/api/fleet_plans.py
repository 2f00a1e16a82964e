"""What a fleet would do if it lost clusters, or if its objects changed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Unpack

from kuberth.api.options import Path, warn
from kuberth.api.public import FleetOptions, World, after_plan, fleet_question_of, read_inputs
from kuberth.api.question import Question
from kuberth.api.saving import as_input
from kuberth.objects import world as objects
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.objects.release import Versions
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.selectors import Selector
from kuberth.planning.fleets import changes, losses
from kuberth.planning.fleets.answers import FleetPlan, FleetResilience
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.differences import Outlook, plan_of
from kuberth.planning.fleets.domains import chosen_clusters, cluster_domains, names_of
from kuberth.planning.fleets.hub import admit_with_fleets

Manifests = Path | Mapping[str, Any]


def drain_fleet(
    world: World,
    *clusters: str,
    selector: str | None = None,
    change: Manifests | Sequence[Manifests] = (),
    afresh: bool = False,
    **options: Unpack[FleetOptions],
) -> FleetPlan:
    """Plan the loss of these clusters: what moves where, and what is stranded.

    `change` and `afresh` come first, as for `compare_fleet`, and are part of the plan.
    """
    labels = parse_selector(selector, "selector")
    sources = change if isinstance(change, list | tuple) else [change]
    manifests = list(read_inputs(sources, Versions()))
    now = fleet_question_of(world, options).baseline()
    found = try_drain(now, clusters, labels, manifests, afresh, warn)
    return found.plan._leading_to(after_plan(world, found.world))


def resilience_fleet(
    world: World, by: str = "cluster", **options: Unpack[FleetOptions]
) -> FleetResilience:
    """Try the loss of each `cluster`, `region`, `provider` or `zone`, or each value of a label."""
    question = fleet_question_of(world, options)
    return try_cluster_losses(question, question.baseline(), by)


def compare_fleet(
    world: World, *change: Manifests, afresh: bool = False, **options: Unpack[FleetOptions]
) -> FleetPlan:
    """Work out what moves if these files and manifests are applied together.

    With `afresh`, every subject is then decided without regard to where it is.
    """
    now = fleet_question_of(world, options).baseline()
    found = try_change(now, list(read_inputs(change, Versions())), afresh, warn)
    return found.plan._leading_to(after_plan(world, found.world))


def try_change(now: Baseline, manifests: Sequence[Object], afresh: bool, warn: Warn) -> Outlook:
    """Return what follows from applying the manifests to the baseline."""
    with changes.at_rest(now, applied(now, manifests, afresh, warn), warn) as then:
        ending = changes.ending_of(now, then)
    return Outlook(plan_of(now, ending), ending.after, lambda: then.world)


def try_drain(
    now: Baseline,
    names: Collection[str],
    selector: Selector | None,
    manifests: Sequence[Object],
    afresh: bool,
    warn: Warn,
) -> Outlook:
    """Return what follows from applying any manifests, and then losing the chosen clusters."""
    changed = applied(now, manifests, afresh, warn) if manifests or afresh else None
    with changes.at_rest(now, changed, warn) as then:
        lost = chosen_clusters(then.clusters, names, selector)
        _warn_if_empty(then, warn)
        ending = losses.drain(then, lost, None if then is now else changes.ending_of(now, then))

    def world() -> objects.World:
        with changes.at_rest(now, changed, lambda repeated: None) as again:
            return again.world_without(lost)

    return Outlook(plan_of(now, ending), ending.after, world, names_of(lost))


def applied(now: Baseline, manifests: Sequence[Object], afresh: bool, warn: Warn) -> objects.World:
    """Return the baseline's world with the manifests applied, before anything is scheduled."""
    changed = admit_with_fleets([*as_input(now.world), *manifests], warn)
    changes.react(now, changed, manifests, afresh, warn)
    return changed


def try_cluster_losses(question: Question, baseline: Baseline, by: str) -> FleetResilience:
    """Return what the loss of each failure domain would do, the worst first."""
    domains = cluster_domains(baseline.clusters, by, question.warn)
    _warn_if_empty(baseline, question.warn)
    with question.progress("trying", "losses", len(domains)) as advance:
        return losses.resilience(baseline, by, domains, advance)


def _warn_if_empty(baseline: Baseline, warn: Warn) -> None:
    if not baseline.placements:
        warn(
            "the input has no bindings or Placements, so no loss can strand any: if the hub has "
            "some, add the output of `kubectl get rb,crb -A -o json`, or of `kubectl get "
            "placements,placementdecisions -A -o json`"
        )
