"""Models the disruption controller, which computes the status of PodDisruptionBudgets."""

from collections import Counter
from collections.abc import Container, Iterable

from msgspec.structs import replace

from kuberth.admission.labels import LabelIndex
from kuberth.admission.owners import Owners
from kuberth.admission.plain import items, part, written
from kuberth.objects.lineage import Identity, identity, owner_of
from kuberth.objects.meta import GroupKind
from kuberth.objects.pod import Pod
from kuberth.objects.policy import BudgetSpec, PodDisruptionBudget
from kuberth.objects.selectors import selector_of
from kuberth.objects.workloads import (
    Deployment,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from kuberth.objects.world import World

_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_SCALABLE = {
    *(view.GROUP_KIND for view in (Deployment, ReplicaSet, ReplicationController, StatefulSet)),
    GroupKind("apps.kruise.io", "CloneSet"),
    GroupKind("apps.kruise.io", "StatefulSet"),
    GroupKind("apps.openshift.io", "DeploymentConfig"),
    GroupKind("argoproj.io", "Rollout"),
    GroupKind("leaderworkerset.x-k8s.io", "LeaderWorkerSet"),
    GroupKind("postgresql.cnpg.io", "Cluster"),
}
"""The kinds that are known to have a scale subresource, even without their definition."""


def compute_budgets(world: World, edited: Container[Identity], changed: Iterable[Pod] = ()) -> None:
    """Compute the status of each budget that is new, is in `edited` or selects a `changed` pod.

    Others keep theirs.
    """
    touched = LabelIndex(changed if world.all(PodDisruptionBudget) else ())
    budgets = [
        budget
        for budget in world.all(PodDisruptionBudget)
        if (budget.spec.min_available, budget.spec.max_unavailable) != (None, None)
        if budget.is_new
        or identity(budget) in edited
        or touched.select(budget.namespace, selector_of(budget.spec.selector))
    ]
    if not budgets:
        return
    index, owners = LabelIndex(p for p in world.all(Pod) if not p.source.refusal), Owners(world)
    for budget in budgets:
        spec = budget.spec
        pods = index.select(budget.namespace, selector_of(spec.selector)) if spec.selector else []
        healthy, needed = sum(pod.is_healthy for pod in pods), _needed(spec, pods, owners, world)
        status = replace(
            budget.status,
            disruptions_allowed=max(healthy - needed, 0),
            current_healthy=healthy,
            desired_healthy=needed,
        )
        world.add(replace(budget, status=status))


def credit_budgets(world: World, started: Iterable[Pod]) -> None:
    """Update the budgets' status for these pods, which have just become healthy."""
    budgets, unclear = list(world.all(PodDisruptionBudget)), set[Identity]()
    index = LabelIndex(started if budgets else ())
    for budget in budgets:
        if more := len(index.select(budget.namespace, selector_of(budget.spec.selector))):
            status = budget.status
            if not (budget.is_new or status.desired_healthy):
                unclear.add(identity(budget))  # It needs no pod, or its controller has failed.
                continue
            lacking = max(status.desired_healthy - status.current_healthy, 0)
            status = replace(
                status,
                current_healthy=status.current_healthy + more,
                disruptions_allowed=status.disruptions_allowed + max(more - lacking, 0),
            )
            world.add(replace(budget, status=status))
    if unclear:
        compute_budgets(world, unclear)


def _needed(spec: BudgetSpec, pods: list[Pod], owners: Owners, world: World) -> int:
    """Return how many pods must stay healthy."""
    if isinstance(spec.min_available, int):
        return spec.min_available
    expected = _expected(pods, owners, world)
    if not expected:
        return len(pods)
    if spec.min_available is not None:
        return _scaled(spec.min_available, expected)
    return max(expected - _scaled(spec.max_unavailable or 0, expected), 0)


def _expected(pods: list[Pod], owners: Owners, world: World) -> int:
    """Return the total replicas of the pods' top owners, or 0 if one has no such number."""
    tops = Counter(owners.parent.get(owner, owner) for owner in map(owner_of, pods) if owner)
    total = 0
    for top, seen in tops.items():
        workload = world.find(*top)
        if not _has_scale(top[0], world):
            return 0
        if isinstance(workload, Deployment | ReplicaSet | StatefulSet | ReplicationController):
            total += workload.spec.replicas
        else:
            # An owner that is not in the input is taken to have all its pods.
            replicas = written(workload, "spec").get("replicas") if workload else None
            total += replicas if isinstance(replicas, int) else seen
    return total


def _has_scale(kind: GroupKind, world: World) -> bool:
    """Return whether the kind is known to have the scale subresource, which budgets read."""
    if kind in _SCALABLE:
        return True
    for definition in world.of_kind(_CRD):
        if definition.name.partition(".")[2] == kind.group:
            spec = written(definition, "spec")
            if part(spec, "names").get("kind") == kind.kind:
                return any(part(each, "subresources", "scale") for each in items(spec, "versions"))
    return False


def _scaled(amount: int | str, total: int) -> int:
    """Return a number as it is, or a percentage as that share of the total, rounded up."""
    return amount if isinstance(amount, int) else -(-int(amount.partition("%")[0]) * total // 100)
