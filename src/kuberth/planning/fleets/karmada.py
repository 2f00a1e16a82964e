"""Karmada's `FleetModule`: its kinds, and what its hub does to them before any scheduling."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from kuberth.framework.fleet.views import patched, view_of
from kuberth.karmada.binding import Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.policy import CLUSTER_POLICY, POLICY, PropagationPolicy
from kuberth.karmada.rebalancer import WorkloadRebalancer, fresh_start_patch
from kuberth.karmada.templates import ResourceTemplate, templates_in
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node, Taint
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.fleets.karmada_eviction import taint_eviction
from kuberth.planning.fleets.karmada_run import BINDINGS, Karmada, policies_in

VIEWS: dict[GroupKind, type[Object]] = {
    Cluster.GROUP_KIND: Cluster,
    **dict.fromkeys(BINDINGS, Binding),
    **dict.fromkeys((POLICY, CLUSTER_POLICY), PropagationPolicy),
    WorkloadRebalancer.GROUP_KIND: WorkloadRebalancer,
}


def check(obj: Object, warn: Warn) -> None:
    """Raise InputError for a policy or a rebalancer that Karmada would refuse."""
    if VIEWS[obj.group_kind] is PropagationPolicy:
        from kuberth.karmada.validation import check_policy

        check_policy(view_of(obj, PropagationPolicy), warn)
    is_rebalancer = VIEWS[obj.group_kind] is WorkloadRebalancer
    if is_rebalancer and not view_of(obj, WorkloadRebalancer).spec.workloads:
        raise obj.error("spec.workloads", "is required")


def templates(world: World) -> Iterator[Object]:
    """Yield the objects that have a binding, or that a policy selects.

    A control plane without nodes runs none of its stored workloads either, so those count too.
    """
    policies, is_hub = policies_in(world), not world.all(Node)
    for each in templates_in(world):
        if each.obj and (_is_bound(world, each) or policies.matching(each)):
            yield each.obj
    if is_hub:
        yield from (obj for obj in world if isinstance(obj, Workload) and not obj.is_new)


def react(before: World, after: World, manifests: Sequence[Object], warn: Warn) -> None:
    """Evict the bindings in `after` from the clusters that have gained a NoExecute taint."""
    for obj in (obj for obj in manifests if obj.group_kind == WorkloadRebalancer.GROUP_KIND):
        applied = after.find(obj.group_kind, obj.name)
        if applied and not view_of(applied, WorkloadRebalancer).waiting:
            warn(f"{obj.describe()}: has finished, so it moves nothing; give it a new name")
    taints = _evicting_taints(after)
    for name, earlier in _evicting_taints(before).items():
        taints[name] = taints.get(name, set()) - earlier
    if any(taints.values()):
        for obj in [obj for kind in BINDINGS for obj in after.of_kind(kind)]:
            if patch := taint_eviction(view_of(obj, Binding), taints):
                after.add(patched(obj, patch))


def start_afresh(world: World, now: datetime) -> None:
    """Ask for every binding what a WorkloadRebalancer asks for some."""
    for obj in [obj for kind in BINDINGS for obj in world.of_kind(kind)]:
        if (binding := view_of(obj, Binding)).spec.clusters and binding.spec.placement:
            world.add(patched(obj, fresh_start_patch(binding, now)))


def _evicting_taints(world: World) -> dict[str, set[Taint]]:
    clusters = (view_of(obj, Cluster) for obj in world.of_kind(Cluster.GROUP_KIND))
    return {
        c.name: {each for each in c.spec.taints if each.effect == "NoExecute"} for c in clusters
    }


def _is_bound(world: World, template: ResourceTemplate) -> bool:
    namespace, name = template.binding_key
    return any(world.find(kind, name, namespace) for kind in BINDINGS)


scheduler = Karmada
