"""The Python interface to what-ifs for fleets. All of this is public."""

from collections.abc import Mapping
from typing import Any, Unpack

from kuberth.api.fleets import open_fleets
from kuberth.api.options import Path, warn
from kuberth.api.public import FleetOptions, World, fleet_settings_of, load
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.fleets import losses
from kuberth.planning.fleets.answers import FleetPlan, FleetResilience
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.changes import try_change
from kuberth.planning.fleets.domains import chosen_clusters, cluster_domains


def drain_fleet(
    world: World, *clusters: str, selector: str | None = None, **options: Unpack[FleetOptions]
) -> FleetPlan:
    """What moves where if these clusters go, and what is stranded."""
    labels, baseline = parse_selector(selector, "selector"), _baseline(world, options)
    return losses.drain(baseline, chosen_clusters(baseline.clusters, clusters, labels))[0]


def resilience_fleet(
    world: World, by: str = "cluster", **options: Unpack[FleetOptions]
) -> FleetResilience:
    """Try the loss of each `cluster`, `region`, `provider` or `zone`, or each value of a label."""
    baseline = _baseline(world, options)
    return losses.resilience(baseline, by, cluster_domains(baseline.clusters, by, warn))


def compare_fleet(
    world: World, *change: Path | Mapping[str, Any], **options: Unpack[FleetOptions]
) -> FleetPlan:
    """What moves if these files and manifests are applied together."""
    baseline = _baseline(world, options)
    changed = load(World(baseline.world), *change)._contents
    return try_change(baseline, changed, warn).plan


def _baseline(world: World, options: FleetOptions) -> Baseline:
    return Baseline(world._contents, fleet_settings_of(options), warn, open_fleets)
