"""What questions about fleets need beside the pod scheduler's settings."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.release import Versions
from kuberth.objects.world import World
from kuberth.planning.fleets.table import FLEET_OF, FleetSettings, fleet_schedulers, fleets_in

if TYPE_CHECKING:
    from kuberth.framework.fleet.scheduler import FleetScheduler
    from kuberth.kube.connection import Connection


def read_with_fleets(
    connection: "Connection",
    further_kinds: Iterable[GroupKind],
    warn: Warn,
    advance: Callable[[int], None] | None = None,
    optional_kinds: Iterable[GroupKind] = (),
    versions: Versions | None = None,
    with_pods: bool = True,
) -> list[Object]:
    """Read a live cluster, with the objects of any fleet whose control plane it is."""
    from kuberth.kube.reading import read_cluster

    objects = read_cluster(
        connection, further_kinds, warn, advance, [*FLEET_OF, *optional_kinds], versions, with_pods
    )
    return [obj for obj in objects if _is_readable(obj, warn)]


def _is_readable(obj: Object, warn: Warn) -> bool:
    try:
        typed(obj)
    except InputError as error:
        warn(f"{error}; the answer ignores this object")
        return False
    return True


def typed(obj: Object) -> Object:
    """Decode an object of a fleet's kind into that fleet's view. Return any other as it is."""
    if type(obj) is not Object or not (fleet := FLEET_OF.get(obj.group_kind)):
        return obj
    from kuberth.framework.fleet.views import view_of

    return view_of(obj, fleet.load().VIEWS[obj.group_kind])


def open_fleets(world: World, settings: FleetSettings, warn: Warn) -> list["FleetScheduler"]:
    """Return a scheduler for each fleet in the world, and warn of settings that none reads."""
    fleets = fleets_in(world)
    counting = [fleet for fleet in fleets if fleet.counts_replicas]
    _check_members(settings.members, [c for f in counting for c in world.of_kind(f.cluster_kind)])
    known = {gate for fleet in fleets for gate in fleet.gates}
    for gate in sorted(settings.gates.keys() - known):
        warn(f"feature gate {gate} changes nothing, as the input has no objects of its scheduler")
    for rule in () if fleets else settings.custom:
        warn(f"plugin {rule.name} changes nothing, as the input has no clusters to choose among")
    if not counting and _karmadas(settings) != _karmadas(FleetSettings(settings.pods)):
        warn("Karmada's options change nothing, as the input has none of its objects")
    return fleet_schedulers(world, settings, warn)


def _karmadas(settings: FleetSettings) -> tuple[object, ...]:
    return *settings.enabled_plugins, settings.empty_workload_propagation, settings.scheduler_name


def _check_members(members: Mapping[str, World], clusters: Collection[Object]) -> None:
    names = sorted(cluster.name for cluster in clusters)
    if unknown := members.keys() - names:
        known = f"it has: {', '.join(names[:10])}" if names else "it has none"
        raise InputError(f"member {min(unknown)}: the input has no such Karmada cluster; {known}")
