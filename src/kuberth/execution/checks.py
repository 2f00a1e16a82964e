"""Holds a stored plan against the cluster as it is now."""

from kuberth.api.moving import plan_drain
from kuberth.api.question import Question
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.world import World
from kuberth.planning.moving.drain import DrainRules
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.stored_plan import StoredPlan, bound_pods, causes_against, cluster_uid
from kuberth.reports.text import some


class StopError(Exception):
    """The plan cannot go on."""


class BudgetError(StopError):
    """Only disruption budgets are in the way, and their status may merely lag."""


def check_cluster(plan: StoredPlan, world: World, server: str) -> None:
    """Raise InputError unless the plan was made for this cluster.

    A plan from a dump without namespaces is recognised by the uid of any of its nodes.
    """
    if plan.cluster:
        is_same = plan.cluster == cluster_uid(world)
    else:
        uids = {node.metadata.uid for node in world.all(Node)}
        is_same = not plan.nodes or any(node.uid in uids for node in plan.nodes)
    if not is_same:
        raise InputError(f"the plan was made for another cluster than the one at {server}")


def check_rest(plan: StoredPlan, question: Question, cordoned: bool) -> set[str]:
    """Return the uids of the pods that are still to be evicted, or raise StopError.

    If `cordoned`, all the plan's nodes are expected to be.
    """
    world = question.world
    if not (names := _nodes_left(plan, world, cordoned)):
        return set()
    if question.unknown:
        raise StopError("the cluster has workloads whose pods cannot be predicted")
    planned = {each.uid: each for each in plan.evictions}
    # The plan's overrides hold for single pods, so those objections are judged below.
    overrides = Overrides(uncontrolled=True, empty_dirs=True, annotated=True)
    selector = parse_selector(plan.pod_selector or None, "podSelector")
    waves = [[each.pod for each in wave] for wave in plan.waves]
    rules = DrainRules(overrides, pods=selector, waves=waves)
    drain = plan_drain(question, names, None, rules)[0]
    left = set()
    for pod in bound_pods(world, (*(each.pod for each in drain.moves), *drain.deleted)):
        if pod.metadata.uid not in planned:
            raise StopError(f"the plan no longer holds: it does not know the pod {pod.key}")
        for cause, reason in causes_against(pod, world, question.settings.now).items():
            if cause not in planned[pod.metadata.uid].despite:
                raise StopError(f"the plan no longer holds: {pod.key}: {reason}")
        left.add(pod.metadata.uid)
    if not drain.feasible:
        reasons = some([f"{each.pod}: {each.reason}" for each in drain.blockers], False)
        may_pass = all(each.cause == "DisruptionBudget" for each in drain.blockers)
        raise (BudgetError if may_pass else StopError)(f"the plan no longer holds: {reasons}")
    return left


def _nodes_left(plan: StoredPlan, world: World, cordoned: bool) -> list[str]:
    """An autoscaler may delete a node as soon as it is empty, so a missing one is no fault."""
    names = []
    for planned in plan.nodes:
        if node := world.get(Node, planned.name):
            if node.metadata.uid != planned.uid:
                raise StopError(f"the plan no longer holds: {node.name} is a new node of that name")
            if cordoned and not node.spec.unschedulable:
                raise StopError(f"somebody has uncordoned {node.name}")
            names.append(node.name)
    return names
