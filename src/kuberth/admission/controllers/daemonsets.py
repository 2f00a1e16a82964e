"""The DaemonSet controller, which wants one pod on each node that the template allows."""

from collections.abc import Iterator

from msgspec.structs import replace

from kuberth.admission.controllers.context import (
    REVISION,
    ControllerContext,
    MissingPods,
    model_pod,
    newest_label,
)
from kuberth.admission.namespaces import policy_of
from kuberth.admission.templates import NODE_FAILURES, template_hash, written_template
from kuberth.objects.node import Node, Toleration
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.policy import Namespace
from kuberth.objects.selectors import NodeRequirement, NodeSelector, NodeSelectorTerm
from kuberth.objects.workloads import DaemonSet
from kuberth.objects.world import World

_GENERATION = "pod-template-generation"
_TOLERATIONS = (
    *(Toleration(key, "Exists", effect="NoExecute") for key in NODE_FAILURES),
    *(
        Toleration(f"node.kubernetes.io/{condition}", "Exists", effect="NoSchedule")
        for condition in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ),
)
_NO_NETWORK = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


def sync_daemon_set(workload: DaemonSet, context: ControllerContext) -> MissingPods:
    """Return a pod for each eligible node that has none, tied to it by node affinity."""
    # A terminating pod holds its node: the controller waits until it has gone.
    pods = [pod for pod in context.current_pods(workload) if not pod.finished]
    served = {node_of(pod) for pod in pods + context.adopt(workload)}
    spec = daemon_spec(workload, context.world)
    nodes = [
        node.name
        for node in context.world.all(Node)
        if node.name not in served and is_eligible(node, spec)
    ]
    return (
        MissingPods(len(nodes), _pods(workload, nodes, pods, context)) if nodes else MissingPods()
    )


def daemon_spec(workload: DaemonSet, world: World) -> PodSpec:
    """Return the spec by which the controller chooses the nodes."""
    spec = _with_tolerations(workload.spec.template.spec)
    if policy := policy_of(world.get(Namespace, workload.namespace), world):
        return replace(spec, node_selector=policy.project_node_selector | spec.node_selector)
    return spec


def node_of(pod: Pod) -> str:
    """Return the node that a DaemonSet's pod is on or waits for, or "" if it names none."""
    required = pod.spec.affinity.node_affinity.required
    if pod.spec.node_name or required is None:
        return pod.spec.node_name
    fields = (each for term in required.node_selector_terms for each in term.match_fields)
    return next((each.values[0] for each in fields if each.operator == "In"), "")


def _with_tolerations(spec: PodSpec) -> PodSpec:
    added = (*_TOLERATIONS, _NO_NETWORK) if spec.host_network else _TOLERATIONS
    # The controller's own, which never expire, take the place of the template's.
    unexpiring = ((each, replace(each, toleration_seconds=None)) for each in spec.tolerations)
    own = [forever if forever in added else each for each, forever in unexpiring]
    return replace(spec, tolerations=(*own, *(each for each in added if each not in own)))


def is_eligible(node: Node, spec: PodSpec, is_running: bool = False) -> bool:
    """Return whether the node should get a pod, or with `is_running` may keep one."""
    harmless = ("PreferNoSchedule", "NoSchedule") if is_running else ("PreferNoSchedule",)
    labels, required = node.metadata.labels, spec.affinity.node_affinity.required
    return (
        spec.node_name in ("", node.name)
        and spec.node_selector.items() <= labels.items()
        and (required is None or required.matches(node.name, labels))
        and all(
            taint.effect in harmless or any(t.tolerates(taint) for t in spec.tolerations)
            for taint in node.spec.taints
        )
    )


def _pods(
    workload: DaemonSet, nodes: list[str], siblings: list[Pod], context: ControllerContext
) -> Iterator[Pod]:
    model = daemon_model(workload, siblings)
    for node, pod in zip(nodes, context.copies(model, len(nodes)), strict=True):
        yield replace(pod, spec=pinned(model.spec, node))


def daemon_model(workload: DaemonSet, siblings: list[Pod]) -> Pod:
    """Return a nameless pod of the template, at the revision of any `siblings`."""
    labels = {
        REVISION: newest_label(siblings, REVISION) or template_hash(workload),
        _GENERATION: newest_label(siblings, _GENERATION) or "1",
    }
    model = model_pod(workload, written_template(workload), labels)
    return replace(model, spec=_with_tolerations(model.spec))


def pinned(spec: PodSpec, node: str) -> PodSpec:
    """Return the spec of a DaemonSet's pod, with the node affinity that ties it to one node."""
    term = NodeSelectorTerm(match_fields=(NodeRequirement("metadata.name", "In", (node,)),))
    node_affinity = replace(spec.affinity.node_affinity, required=NodeSelector((term,)))
    return replace(spec, affinity=replace(spec.affinity, node_affinity=node_affinity))
