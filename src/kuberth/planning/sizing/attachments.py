"""How many volumes a new node can attach, judged by the nodes that exist."""

import math

from msgspec.structs import replace

from kuberth.objects.node import Node
from kuberth.objects.storage import CSINode
from kuberth.objects.world import World
from kuberth.planning.prices import instance_type
from kuberth.planning.sizing.shapes import Offer


def attach_limits(offer: Offer, world: World) -> CSINode | None:
    """A CSINode for the offer's new nodes, or None if the input has none to go by.

    A copy of a node has that node's. Otherwise each driver has its lowest limit among the nodes of
    the same instance type, or among all nodes if there are none of that type.
    """
    if offer.is_existing and (own := world.get(CSINode, offer.model.name)):
        return own
    known = [(each, node) for each in world.all(CSINode) if (node := world.get(Node, each.name))]
    wanted = instance_type(offer.template)
    if not (alike := [pair for pair in known if instance_type(pair[1]) == wanted] or known):
        return None
    drivers = [driver for each, _ in alike for driver in each.spec.drivers]
    drivers.sort(key=lambda d: -math.inf if d.allocatable.count is None else -d.allocatable.count)
    lowest = {driver.name: driver for driver in drivers}
    model = alike[0][0]
    return replace(model, spec=replace(model.spec, drivers=tuple(lowest.values())))
