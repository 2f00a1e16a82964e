"""A world without some of its nodes."""

from collections.abc import Collection

from kuberth.admission.controllers.daemonsets import node_of
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.roles import is_daemon, is_static
from kuberth.objects.world import World


def without_nodes(world: World, names: Collection[str]) -> World:
    """The world less the named nodes and their DaemonSet and static pods.

    Their other pods stay, and hold no room. The given world does not change.
    """
    if isinstance(names, str):
        raise InputError("exclude_nodes: expected a list of names")
    if not names:
        return world
    rest, excluded = world.copy(), set(names)
    for name in sorted(excluded):
        node = world.get(Node, name)
        if node is None:
            raise InputError(f"cannot exclude the node {name}: the input has no such node")
        rest.remove(node)
    if not rest.all(Node):
        raise InputError("every node is excluded")
    for pod in world.all(Pod):
        if node_of(pod) in excluded and (is_daemon(pod) or is_static(pod)):
            rest.remove(pod)
    return rest
