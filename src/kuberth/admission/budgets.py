"""Models the disruption controller, which computes the status of PodDisruptionBudgets."""

from collections import Counter
from collections.abc import Container, Iterable

from msgspec.structs import replace

from kuberth.admission.labels import LabelIndex
from kuberth.admission.owners import Owners
from kuberth.objects.lineage import Identity, identity, owner_of
from kuberth.objects.pod import Pod
from kuberth.objects.policy import BudgetSpec, PodDisruptionBudget
from kuberth.objects.selectors import selector_of
from kuberth.objects.workloads import (
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from kuberth.objects.world import World


def compute_budgets(world: World, edited: Container[Identity]) -> None:
    """Compute the status of each budget that is new or in `edited`. Others keep theirs."""
    budgets = [
        budget
        for budget in world.all(PodDisruptionBudget)
        if (budget.is_new or identity(budget) in edited)
        and (budget.spec.min_available, budget.spec.max_unavailable) != (None, None)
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
    budgets = [b for b in world.all(PodDisruptionBudget) if b.is_new or b.status.desired_healthy]
    index = LabelIndex(started if budgets else ())
    for budget in budgets:
        if more := len(index.select(budget.namespace, selector_of(budget.spec.selector))):
            status = budget.status
            lacking = max(status.desired_healthy - status.current_healthy, 0)
            status = replace(
                status,
                current_healthy=status.current_healthy + more,
                disruptions_allowed=status.disruptions_allowed + max(more - lacking, 0),
            )
            world.add(replace(budget, status=status))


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
        if top[0].group == Job.GROUP_KIND.group or top[0] == DaemonSet.GROUP_KIND:
            return 0
        if isinstance(workload, Deployment | ReplicaSet | StatefulSet | ReplicationController):
            total += workload.spec.replicas
        else:
            total += seen  # An owner that is not in the input is taken to have all its pods.
    return total


def _scaled(amount: int | str, total: int) -> int:
    """Return a number as it is, or a percentage as that share of the total, rounded up."""
    return amount if isinstance(amount, int) else -(-int(amount.partition("%")[0]) * total // 100)
