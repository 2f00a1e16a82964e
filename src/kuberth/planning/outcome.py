"""The world that a plan leaves behind, so that one question can follow another."""

from msgspec.structs import replace

from kuberth.admission.budgets import credit_budgets
from kuberth.admission.controllers.daemonsets import node_of
from kuberth.objects.device_pools import local_slices
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod, PodStatus
from kuberth.objects.roles import is_daemon
from kuberth.objects.storage import CSINode
from kuberth.objects.world import World
from kuberth.planning.moving.eviction import goes_with_node, is_uncontrolled
from kuberth.planning.moving.jobs import count_eviction
from kuberth.pods.batch import bound_to
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.gpus import DEVICES_ANNOTATION


class Outcome:
    """A cache's state at one moment. It outlasts a trial, and is made into objects on demand."""

    def __init__(self, cache: Cache) -> None:
        self._objects = cache.world.copy()
        self._nodes, self._closed = cache.nodes, cache.closed.copy()
        self._row_of = dict(cache.row_of)
        self._gpus = dict(cache.gpus.of) if cache.gpus.is_sharing else {}

    def world(self) -> World:
        """The objects, with every pod where the cache had it.

        A closed node is gone if it was emptied, and cordoned otherwise. An evicted pod that found
        no node is pending, or gone if it has no controller.
        """
        world, names = self._objects.copy(), self._nodes.names
        closed = {names[row] for row in self._closed.nonzero()[0].tolist()}
        emptied, placed, started = set(closed), set[str](), list[Pod]()
        for info, row in self._row_of.items():
            pod, node = info.pod, names[row]
            placed.add(pod.key)
            if node in emptied and not goes_with_node(pod):
                emptied.remove(node)
            if pod.spec.node_name != node:
                known = world.get(Pod, pod.name, pod.namespace)
                started += [pod] * (known is None or not known.spec.node_name)
                pod = bound_to(count_eviction(pod, world) if pod.spec.node_name else pod, node)
            if info in self._gpus:
                indexes = {DEVICES_ANNOTATION: ",".join(map(str, self._gpus[info]))}
                notes = pod.metadata.annotations | indexes
                pod = replace(pod, metadata=replace(pod.metadata, annotations=notes))
            world.add(pod)
        credit_budgets(world, started)
        for pod in list(world.all(Pod)) if closed else ():
            node = node_of(pod) if is_daemon(pod) else pod.spec.node_name
            if node not in closed:
                continue
            if pod.finished or goes_with_node(pod):
                if node in emptied:
                    world.remove(pod)
            elif pod.key not in placed and is_uncontrolled(pod):
                world.remove(pod)
            elif pod.key not in placed:
                world.add(_pending(count_eviction(pod, world)))
        _retire(world, closed, emptied)
        return world


def _pending(pod: Pod) -> Pod:
    source, spec = replace(pod.source, generated=False), replace(pod.spec, node_name="")
    return replace(pod, source=source, spec=spec, status=PodStatus())


def _retire(world: World, closed: set[str], emptied: set[str]) -> None:
    slices = local_slices(world)
    for node in [node for node in world.all(Node) if node.name in closed]:
        if node.name in emptied:
            for obj in (node, world.get(CSINode, node.name), *slices.get(node.name, ())):
                if obj is not None:
                    world.remove(obj)
        else:
            world.add(replace(node, spec=replace(node.spec, unschedulable=True)))
