"""The pod scheduler as plans use it: it evicts nobody, and some nodes can be closed to it."""

from dataclasses import replace

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.node import Node
from kuberth.objects.world import World
from kuberth.pods.plugins.closed import Closed
from kuberth.pods.scheduler import Scheduler, Settings

_CACHED_ROWS = 6_000_000


def planning_scheduler(
    world: World, settings: Settings, warn: Warn, closing: bool = False
) -> Scheduler:
    """With `closing`, no pod goes to the nodes in `cluster.closed`."""
    if not world.all(Node):
        raise InputError("the input has no nodes: add the output of `kubectl get nodes -o json`")
    first = [Closed(None, settings.features)] if closing else []
    profiles = [replace(p, filters=[*first, *p.filters], preempts=False) for p in settings.profiles]
    # Pods leave their nodes in no order of kind, so a small cache would miss every time.
    kept = max(settings.kinds_kept, _CACHED_ROWS // len(world.all(Node)) * closing)
    return Scheduler(world, replace(settings, profiles=profiles, kinds_kept=kept), warn)
