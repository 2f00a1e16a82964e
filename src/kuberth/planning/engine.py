"""The pod scheduler as plans use it: it evicts nobody, and some nodes can be closed to it."""

from dataclasses import replace

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import Node
from kuberth.objects.roles import is_virtual
from kuberth.objects.world import World
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.plugins.closed import Closed
from kuberth.pods.plugins.virtual import NotVirtual
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings


def planning_scheduler(
    world: World, settings: Settings, warn: Warn, closing: bool = False, may_be_empty: bool = False
) -> Scheduler:
    """Make a scheduler that never preempts. With `closing`, it heeds `Cache.close`.

    It then uses no virtual node either. A world without nodes is an InputError, unless it
    `may_be_empty`.
    """
    if not (may_be_empty or world.all(Node)):
        raise InputError("the input has no nodes: add the output of `kubectl get nodes -o json`")
    first: list[FilterPlugin[bool]] = [Closed(None, settings.features)] if closing else []
    if closing and (virtual := [node.name for node in world.all(Node) if is_virtual(node)]):
        first.append(NotVirtual(virtual, settings.features))
    profiles = [replace(p, filters=[*first, *p.filters], preempts=False) for p in settings.profiles]
    return Scheduler(world, replace(settings, profiles=profiles, adds_nodes=may_be_empty), warn)
