"""From objects as they were written to the world that a cluster would make of them."""

from collections.abc import Iterable

from msgspec.structs import replace

from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.objects.world import World


def admit(objects: Iterable[Object], warn: Warn) -> World:
    world = World()
    for obj in objects:
        if type(obj) is not Object and obj.NAMESPACED and not obj.namespace:
            obj = replace(obj, metadata=replace(obj.metadata, namespace="default"))
        world.add(obj)
    return world
