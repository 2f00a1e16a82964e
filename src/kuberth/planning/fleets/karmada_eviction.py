"""What losing or tainting some clusters does to one binding, before the scheduler sees it."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from kuberth.framework.fleet.views import Patch
from kuberth.karmada.binding import Binding
from kuberth.karmada.placement import Strategy
from kuberth.karmada.writes import targets_patch
from kuberth.objects.node import Taint


def evicted(binding: Binding, lost: Collection[str]) -> Binding:
    """Return the binding without the lost clusters, or the same object if it is on none of them."""
    spec = binding.spec
    left = tuple(each for each in spec.clusters if each.name not in lost)
    if len(left) == len(spec.clusters):
        return binding
    return replace(binding, spec=replace(spec, clusters=left))


def taint_eviction(binding: Binding, taints: Mapping[str, Iterable[Taint]]) -> Patch:
    """Return the patch by which Karmada's taint manager would in the end evict the binding.

    `taints` has the NoExecute taints of each cluster. A toleration with a time limit runs out.
    """
    spec = binding.spec
    tolerations = spec.placement.cluster_tolerations if spec.placement else ()
    lasting = [
        each for each in tolerations if each.toleration_seconds is None and not each.compares
    ]
    leaving = [
        name
        for name in spec.targets
        if not all(any(t.tolerates(taint) for t in lasting) for taint in taints.get(name, ()))
    ]
    if not leaving:
        return {}
    patch = targets_patch(evicted(binding, leaving).spec.targets)
    # The tasks keep the scheduler from sending it back.
    sources = [*(task.from_cluster for task in spec.graceful_eviction_tasks), *leaving]
    patch["spec"]["gracefulEvictionTasks"] = [{"fromCluster": name} for name in sources]
    return patch


def is_everywhere(binding: Binding, lost: Collection[str]) -> bool:
    """Whether the binding has a copy on every feasible cluster, and keeps one after the loss.

    Deciding it again would then change nothing.
    """
    spec, placement = binding.spec, binding.spec.placement
    return bool(
        placement
        and (placement.strategy is Strategy.DUPLICATED or not spec.is_workload)
        and not placement.spread_constraints
        and not any(term.overflow_affinities for term in placement.cluster_affinities)
        and binding.status.scheduled.status == "True"
        and any(each.name not in lost for each in spec.clusters)
    )
