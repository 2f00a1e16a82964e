"""The state that what-ifs start from, so that none is blamed for moves that were due anyway."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property

from msgspec import structs

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.framework.fleet.scheduler import Aftermath, ClusterLoad, FleetScheduler, Placements
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.world import World
from kuberth.planning.fleets.domains import Lost
from kuberth.planning.fleets.table import FleetSettings, fleets_in

_MOST_PASSES = 8

Opener = Callable[[World, FleetSettings, Warn], Sequence[FleetScheduler]]


class Baseline:
    """A world's fleet schedulers, run until their decisions stop changing.

    `opener` makes one scheduler for each of `fleets_in(world)`. Raises InputError if the world has
    no clusters.
    """

    def __init__(self, world: World, settings: FleetSettings, warn: Warn, opener: Opener) -> None:
        if not any(world.of_kind(fleet.cluster_kind) for fleet in fleets_in(world)):
            raise InputError(
                "the input has no clusters: add the output of `kubectl get clusters -o json`, "
                "or of `kubectl get managedclusters -o json`"
            )
        self._world, self.settings = world, _with_running_members(settings, warn)
        kinds = (fleet.cluster_kind.kind for fleet in fleets_in(world))
        self._fleets = dict(zip(kinds, opener(world, self.settings, warn), strict=True))
        self.decisions, self.start_differs = _bring_to_rest(self._fleets.values(), warn)
        self.unplaced = tuple(sorted(each.subject for each in self.decisions if not each.placed))
        self.clusters = {kind: fleet.clusters() for kind, fleet in self._fleets.items()}

    @property
    def loads(self) -> list[ClusterLoad]:
        return [cluster for clusters in self.clusters.values() for cluster in clusters]

    @cached_property
    def placements(self) -> Placements:
        return {subject: on for own in self._placements.values() for subject, on in own.items()}

    @cached_property
    def world(self) -> World:
        """The world with all the baseline's decisions written into it."""
        world = self._world
        for fleet in self._fleets.values():
            world = fleet.afterwards(world)
        return world

    @cached_property
    def unplaced_but_running(self) -> set[str]:
        """The refused subjects that still have replicas somewhere.

        A loss elsewhere can strand them: Karmada takes all away once no cluster is feasible.
        """
        return {d.subject for d in self.decisions if not d.placed and any(d.clusters.values())}

    def holders(self, lost: Lost) -> set[str]:
        """Return the subjects that are on any of the lost clusters."""
        return set().union(*(self._holders[kind, name] for kind in lost for name in lost[kind]))

    def lost_already(self) -> Iterator[tuple[str, set[str]]]:
        """Yield the subjects that are on a cluster that is not ready, with all such clusters."""
        for kind, clusters in self.clusters.items():
            if names := {each.name for each in clusters if each.is_lost}:
                yield from ((subject, names) for subject in self.holders({kind: names}))

    def lose(self, lost: Lost, subjects: Set[str] | None = None) -> Aftermath:
        """Decide all again, or just these subjects, without the lost clusters. Nothing changes."""
        after = Aftermath([], [])
        with self.trial():
            for kind, fleet in self._fleets.items():
                if kind in lost:
                    own = None if subjects is None else self._placements[kind].keys() & subjects
                    decisions, clusters = fleet.lose(lost[kind], own)
                    after.decisions.extend(decisions)
                    after.clusters.extend(clusters)
                else:
                    after.clusters.extend(self.clusters[kind])
        return after

    def world_without(self, lost: Lost) -> World:
        """Return the world as `lose` would leave it, and without the lost clusters."""
        world = self.world
        with self.trial():
            for kind in lost:
                world = self._fleets[kind].without(lost[kind], world)
        return world

    @contextmanager
    def trial(self) -> Iterator[None]:
        """On leaving, undo all that was started and stopped on the member clusters' nodes."""
        with ExitStack() as stack:
            for member in self.settings.running.values():
                stack.enter_context(member.trial())
            yield

    @cached_property
    def _placements(self) -> dict[str, Placements]:
        return {kind: fleet.placements() for kind, fleet in self._fleets.items()}

    @cached_property
    def _holders(self) -> dict[tuple[str, str], list[str]]:
        holders = defaultdict[tuple[str, str], list[str]](list)
        for kind, placements in self._placements.items():
            for subject, clusters in placements.items():
                for name in clusters:
                    holders[kind, name].append(subject)
        return holders


def _bring_to_rest(
    fleets: Collection[FleetScheduler], warn: Warn
) -> tuple[list[FleetDecision], tuple[str, ...]]:
    """Schedule until nothing moves, since a decision can outdate an earlier one.

    Return the decisions, and the subjects that end elsewhere than the first pass left them.
    """
    decisions: dict[str, FleetDecision] = {}
    first: Placements = {}
    for number in range(_MOST_PASSES):
        made = [each for fleet in fleets for each in fleet.schedule()]
        for each in made:
            first.setdefault(each.subject, each.previous if number else each.clusters)
            earlier = decisions.setdefault(each.subject, each)
            if (each.clusters, each.placed) != (earlier.clusters, earlier.placed):
                decisions[each.subject] = structs.replace(each, previous=earlier.previous)
        if not (restless := [each.subject for each in made if each.clusters != each.previous]):
            break
    else:
        more = f" (and {len(restless) - 1:,} more)" * (len(restless) > 1)
        warn(f"{restless[0]}{more} keeps moving by itself, so its moves may have no other cause")
    differing = (subject for subject, each in decisions.items() if each.clusters != first[subject])
    return list(decisions.values()), tuple(sorted(differing))


def _with_running_members(settings: FleetSettings, warn: Warn) -> FleetSettings:
    if settings.running or not settings.members:
        return settings
    from kuberth.planning.fleets.member import MemberCluster

    members = settings.members.items()
    running = {name: MemberCluster(name, world, settings.pods, warn) for name, world in members}
    return replace(settings, running=running)
