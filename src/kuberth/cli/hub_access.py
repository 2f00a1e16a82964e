"""Reading a live hub with rights to its fleet's kinds, and none to its nodes or pods."""

from argparse import Namespace
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from kuberth.admission.operators.kinds import kinds_to_read
from kuberth.api.fleets import open_fleets, read_with_fleets
from kuberth.api.subjects import find_subject
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.release import Versions
from kuberth.objects.teams import TEAM_KINDS
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World
from kuberth.planning.fleets.domains import kind_in
from kuberth.planning.fleets.hub import own_pods_only, templates_of_fleets
from kuberth.planning.fleets.table import FLEET_OF, FleetSettings, fleets_in

if TYPE_CHECKING:
    from kuberth.kube.connection import Connection

# A binding holds its placement, so it can be decided without its policy or a rebalancer.
_DISPENSABLE = "policy.karmada.io", "apps.karmada.io"


def require_fleet_kinds(world: World, gaps: Sequence[str]) -> None:
    """Raise InputError if a kind was forbidden without which a fleet would seem to hold nothing."""
    for kind in (kind for fleet in fleets_in(world) for kind in fleet.kinds):
        forbidden = f"{kind} objects may not be listed"
        if kind.group not in _DISPENSABLE and any(gap.startswith(forbidden) for gap in gaps):
            raise InputError(f"{forbidden}, and a question about the fleet needs them")


class HubAccess:
    """Reads a cluster for a command that may be about a fleet, and then holds it to that."""

    def __init__(self) -> None:
        self._refusal: InputError | None = None
        self._written: Sequence[Object] = ()

    def read(
        self,
        connection: "Connection",
        further_kinds: Collection[GroupKind],
        warn: Warn,
        advance: Callable[[int], None] | None,
        written: Sequence[Object],
        versions: Versions,
    ) -> list[Object]:
        """As `read_with_fleets`, but a hub that forbids nodes or pods is read without both."""
        from kuberth.kube.reading import FORBIDDEN, PodsForbiddenError

        optional = list(kinds_to_read(written))
        try:
            return read_with_fleets(connection, further_kinds, warn, advance, optional, versions)
        except PodsForbiddenError as error:
            self._refusal, self._written = error, written
        held: list[str] = []
        stored = read_with_fleets(
            connection, further_kinds, held.append, advance, optional, versions, with_pods=False
        )
        if not any(obj.group_kind in FLEET_OF for obj in stored):
            raise self._refusal
        # One warning stands for the dozens of kinds that only the pod scheduler reads.
        usual = {*VIEWS, *TEAM_KINDS} - set(further_kinds)
        expected = tuple(f"{kind} objects {FORBIDDEN}" for kind in usual)
        alone = f"nodes or pods {FORBIDDEN}, so the answer is about the fleet alone"
        if any(each.startswith(expected) for each in held):
            alone += ", and a workload that may not be listed counts only through its binding"
        versions.gaps.append(alone)
        for warning in (alone, *(each for each in held if not each.startswith(expected))):
            warn(warning)
        return stored

    def confine(
        self, world: World, args: Namespace, settings: FleetSettings, gaps: Sequence[str]
    ) -> None:
        """If nodes or pods were forbidden, raise InputError for a question that is about them.

        Otherwise take from the world the pods that the hub's own workloads only seem to lack.
        """
        if self._refusal is None:
            return
        require_fleet_kinds(world, gaps)
        own = [*world.all(Node), *own_pods_only(world).all(Pod)]
        for stray in self._strays(world) if own else ():
            raise InputError(f"{stray.describe()} is for no member cluster: {self._refusal}")
        if getattr(args, "by", None) == "node":
            raise self._refusal
        clusters = {c.name for fleet in fleets_in(world) for c in world.of_kind(fleet.cluster_kind)}
        # A change is for a fleet, and may add the cluster that is then drained.
        for name in () if getattr(args, "change", None) else getattr(args, "names", ()):
            if not (kind_in(name) or name in clusters):
                raise InputError(f"{name} is no cluster of the fleet: {self._refusal}")
        if subjects := getattr(args, "subjects", ()):
            fleets = open_fleets(world, settings, lambda _: None)
            for subject in (each for each in subjects if not find_subject(fleets, each)):
                raise InputError(f"{subject} is no binding or placement: {self._refusal}")
        for obj in own:
            world.remove(obj)

    def _strays(self, world: World) -> Iterable[Object]:
        """The files' nodes, and their objects that may make pods on the hub itself."""
        sent = {(obj.group_kind, obj.key) for obj in templates_of_fleets(world)}
        for obj in self._written:
            may_count = type(obj) is Object or isinstance(obj, Node | Pod | Workload)
            is_fleets = obj.group_kind in FLEET_OF or (obj.group_kind, obj.key) in sent
            if may_count and not is_fleets:
                yield obj
