"""Admission for input that may come from a fleet's control plane."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kuberth.admission.admit import admit
from kuberth.admission.apply import apply
from kuberth.admission.autoscalers import Autoscaler
from kuberth.admission.intake import Intake
from kuberth.admission.options import AS_IT_IS, AdmissionOptions
from kuberth.admission.plain import written
from kuberth.admission.rollouts.change import Change, is_changed
from kuberth.admission.validation import validate_workload
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.fleets.table import FLEET_OF, FleetType, fleets_in

if TYPE_CHECKING:
    from kuberth.framework.fleet.scheduler import FleetScheduler


class _Mergeable(Object, frozen=True):
    """Wraps a generic manifest, since `apply` merges only objects that have a view."""


def admit_with_fleets(
    objects: Iterable[Object],
    warn: Warn,
    options: AdmissionOptions = AS_IT_IS,
    change: Change | None = None,
) -> World:
    """Build a world as `admit` does, but make no pods for workloads meant for member clusters."""
    others, hub = [], World()
    for obj in objects:
        if type(obj) is Object and (fleet := FLEET_OF.get(obj.group_kind)):
            _take_in(obj, fleet, hub, warn)
        else:
            others.append(obj)
    if not hub.kinds():
        return admit(others, warn, options, change)

    intake = Intake(others, _ignore)
    sent = set(map(identity, templates_of_fleets(World(chain(intake.world, hub)))))
    staying, leaving = list[Object](), list[Object]()
    for obj in intake.sequence:
        # Claims, budgets and the like bear on the hub's own pods too, so those stay.
        makes_pods = type(obj) is Object or isinstance(obj, Workload | Pod | Autoscaler)
        (leaving if makes_pods and identity(obj) in sent else staying).append(obj)
    templates = Intake(leaving, warn)
    for obj in templates.world:
        if isinstance(obj, Workload) and (obj.is_new or identity(obj) in templates.originals):
            validate_workload(obj, warn)
            if change and is_changed(obj, templates.originals.get(identity(obj))):
                change.propagated.append(obj)
    world = admit(staying, warn, options, change)
    for obj in chain(templates.world, hub):
        world.add(obj)
    return world


def templates_of_fleets(world: World) -> Iterator[Object]:
    """Yield the objects that are meant for member clusters, and not for the hub itself."""
    for fleet in fleets_in(world):
        yield from fleet.load().templates(world)


def own_pods_only(world: World) -> World:
    """Return the world for the pod scheduler: without the Pods that are meant for members."""
    if not world.all(Pod):
        return world
    if sent := [obj for obj in templates_of_fleets(world) if isinstance(obj, Pod)]:
        world = world.copy()
        for pod in sent:
            world.remove(pod)
    return world


def joined(before: World, after_pods: World, fleets: Iterable["FleetScheduler"]) -> World:
    """Merge the work of all schedulers into one world.

    `after_pods` is what the pod scheduler made of `own_pods_only(before)`. The Pods that it did not
    see are put back.
    """
    world = after_pods
    for fleet in fleets:
        world = fleet.afterwards(world)
    for obj in templates_of_fleets(before) if before.all(Pod) else ():
        if isinstance(obj, Pod):
            world.add(obj)
    return world


def _take_in(obj: Object, fleet: FleetType, hub: World, warn: Warn) -> None:
    """Add a fleet's object to `hub`, in its namespace. A manifest is merged and checked."""
    from kuberth.framework.fleet.views import patched

    if not obj.name:
        raise obj.error("metadata.name", "is required")
    namespace = (obj.namespace or "default") if obj.group_kind in fleet.namespaced else ""
    if namespace != obj.namespace:
        obj = replace(obj, metadata=replace(obj.metadata, namespace=namespace))
    earlier = hub.add(obj)
    if obj.is_new:
        if earlier and not earlier.is_new:
            manifest = _Mergeable(obj.api_version, obj.kind, obj.metadata, obj.source)
            hub.add(obj := apply(earlier, manifest, warn))
        elif earlier and not written(obj, "status") and (status := written(earlier, "status")):
            hub.add(obj := patched(obj, {"status": status}))  # No manifest can erase a status.
        fleet.load().check(obj, warn)


def _ignore(warning: str) -> None:
    """Each object is taken in once more, and warned of then."""
