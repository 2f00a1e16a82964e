"""The Python interface to plans that move pods. All of this is public."""

from collections.abc import Collection, Mapping
from typing import Unpack

from kuberth.api.options import Options, Path, settings_of, warn
from kuberth.api.prices import prices_of
from kuberth.api.public import World
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.compression import compress as compressing
from kuberth.planning.compression.protection import Protections
from kuberth.planning.exclusion import without_nodes
from kuberth.planning.moving import drain as draining
from kuberth.planning.moving import resilience as losing
from kuberth.planning.moving.answers import Compression, Drain, Resilience
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover


def drain(
    world: World,
    *nodes: str,
    selector: str | None = None,
    pod_selector: str | None = None,
    force: bool = False,
    delete_emptydir_data: bool = False,
    disable_eviction: bool = False,
    evict_annotated: bool = False,
    ignore_daemonsets: bool = True,
    **options: Unpack[Options],
) -> Drain:
    """Where the pods of these nodes would go, or what blocks them."""
    rules = draining.DrainRules(
        Overrides(force, delete_emptydir_data, evict_annotated),
        ignore_daemonsets,
        budgets=not disable_eviction,
        pods=parse_selector(pod_selector, "pod_selector"),
    )
    mover = Mover(world._contents, settings_of(options), warn)
    chosen = draining.chosen_nodes(mover.cache.nodes, nodes, parse_selector(selector, "selector"))
    return draining.drain(mover, chosen, rules)


def resilience(world: World, by: str = "node", **options: Unpack[Options]) -> Resilience:
    """Try the loss of each `node`, `zone` or `region`, or of each value of another label."""
    mover = Mover(world._contents, settings_of(options), warn)
    return losing.resilience(mover, by, losing.failure_domains(mover.cache.nodes, by, warn))


def compress(
    world: World,
    *,
    prices: Path | Mapping[str, float] | None = None,
    max_limit: int = 0,
    exclude_nodes: Collection[str] = (),
    keep_tainted_nodes: bool = False,
    keep_not_ready_nodes: bool = True,
    keep_static_pod_nodes: bool = False,
    keep_volume_pod_nodes: bool = False,
    keep_cloneset_nodes: bool = False,
    move_bare_pods: bool = False,
    **options: Unpack[Options],
) -> Compression:
    """The nodes that can go, with the moves that empty them."""
    keep = Protections(
        tainted=keep_tainted_nodes,
        not_ready=keep_not_ready_nodes,
        static_pods=keep_static_pod_nodes,
        volume_pods=keep_volume_pod_nodes,
        clone_sets=keep_cloneset_nodes,
        bare_pods=not move_bare_pods,
    )
    mover = Mover(without_nodes(world._contents, exclude_nodes), settings_of(options), warn)
    return compressing.compress(mover, keep, prices_of(prices), max_limit)[0]
