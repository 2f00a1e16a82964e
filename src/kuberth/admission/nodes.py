"""Models the node lifecycle controller, which taints nodes that are not ready."""

from msgspec.structs import replace

from kuberth.objects.node import Node, Taint
from kuberth.objects.world import World

_BY_READINESS = {
    "False": Taint("node.kubernetes.io/not-ready", "NoSchedule"),
    "Unknown": Taint("node.kubernetes.io/unreachable", "NoSchedule"),
}


def taint_unready_nodes(world: World) -> None:
    """Taint each new node whose Ready condition is False or Unknown."""
    for node in [each for each in world.all(Node) if each.is_new and not each.is_ready]:
        statuses = (each.status for each in node.status.conditions if each.type == "Ready")
        due = filter(None, map(_BY_READINESS.get, statuses))
        taints = tuple(dict.fromkeys((*node.spec.taints, *due)))
        world.add(replace(node, spec=replace(node.spec, taints=taints)))
