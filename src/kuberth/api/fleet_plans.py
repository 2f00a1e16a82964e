"""What a fleet would do if it lost clusters, or if its objects changed."""

from collections.abc import Mapping
from typing import Any, Unpack

from kuberth.api.options import Path, warn
from kuberth.api.public import FleetOptions, World, fleet_question_of, read_inputs
from kuberth.api.question import Question
from kuberth.api.saving import as_input
from kuberth.objects.release import Versions
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.fleets import losses
from kuberth.planning.fleets.answers import FleetPlan, FleetResilience
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.changes import try_change
from kuberth.planning.fleets.domains import chosen_clusters, cluster_domains
from kuberth.planning.fleets.hub import admit_with_fleets


def drain_fleet(
    world: World, *clusters: str, selector: str | None = None, **options: Unpack[FleetOptions]
) -> FleetPlan:
    """Plan the loss of these clusters: what moves where, and what is stranded."""
    labels, baseline = (
        parse_selector(selector, "selector"),
        fleet_question_of(world, options).baseline(),
    )
    return losses.drain(baseline, chosen_clusters(baseline.clusters, clusters, labels))[0]


def resilience_fleet(
    world: World, by: str = "cluster", **options: Unpack[FleetOptions]
) -> FleetResilience:
    """Try the loss of each `cluster`, `region`, `provider` or `zone`, or each value of a label."""
    question = fleet_question_of(world, options)
    return try_cluster_losses(question, question.baseline(), by)


def compare_fleet(
    world: World, *change: Path | Mapping[str, Any], **options: Unpack[FleetOptions]
) -> FleetPlan:
    """Work out what moves if these files and manifests are applied together."""
    baseline = fleet_question_of(world, options).baseline()
    manifests = list(read_inputs(change, Versions()))
    changed = admit_with_fleets([*as_input(baseline.world), *manifests], warn)
    return try_change(baseline, changed, manifests, warn).plan


def try_cluster_losses(question: Question, baseline: Baseline, by: str) -> FleetResilience:
    """Return what the loss of each failure domain would do, the worst first."""
    domains = cluster_domains(baseline.clusters, by, question.warn)
    with question.progress("trying", "losses", len(domains)) as advance:
        return losses.resilience(baseline, by, domains, advance)
