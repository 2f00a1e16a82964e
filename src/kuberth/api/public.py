"""Loading, scheduling and explaining, for Python callers."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

from kuberth.admission.namespacing import in_namespace
from kuberth.admission.operators.catalog import CATALOG
from kuberth.admission.operators.marks import UnknownWorkload, unknown_workloads
from kuberth.admission.options import AdmissionOptions, Level
from kuberth.api.fleets import read_with_fleets
from kuberth.api.mappings import read_mapping
from kuberth.api.options import Options, Path, setup_of, warn
from kuberth.api.question import Question
from kuberth.api.saving import as_input, save
from kuberth.api.scheduling import ScheduleRun, explain_pod
from kuberth.api.setup import release_clue
from kuberth.api.subjects import find_subject
from kuberth.files.read import read_objects
from kuberth.framework.answers import Decision, Explanation, RootCause
from kuberth.framework.display import html_view
from kuberth.framework.fleet.answers import FleetDecision, FleetExplanation
from kuberth.objects import world as objects
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import GroupKind, Name, Object
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.objects.release import Release, Versions
from kuberth.planning.fleets.hub import admit_with_fleets
from kuberth.pods.features import DEFAULT_RELEASE, nearest_modelled


class World:
    """A cluster's objects. It comes from loading or scheduling, and never changes."""

    def __init__(
        self,
        contents: objects.World,
        versions: Versions | None = None,
        inputs: Sequence[Object] = (),
    ) -> None:
        self._contents = contents
        self._inputs = inputs
        self._versions = versions or Versions()

    @property
    def kubernetes_version(self) -> str:
        """The release, such as `1.36`, that answers questions which do not name another."""
        return str(nearest_modelled(self._release))

    @cached_property
    def _release(self) -> Release:
        clue = release_clue(self._contents, self._versions)
        return clue.release if clue else DEFAULT_RELEASE

    def objects(self, kind: str) -> list[dict[str, Any]]:
        """The manifests of one kind, such as `Pod`. `Kind.group` tells namesakes apart."""
        kinds = [each for each in self._contents.kinds() if kind in (each.kind, str(each))]
        return [manifest(obj) for each in kinds for obj in self._contents.of_kind(each)]

    @property
    def unknown(self) -> list[UnknownWorkload]:
        """The new or changed workloads whose pods are not modelled. No answer accounts for them."""
        return unknown_workloads(self._contents)

    def save(self, path: Path) -> None:
        """Write a `List` that `load` reads back. Secrets are left out."""
        save(self._contents, path, warn, self._versions)

    def _repr_html_(self) -> str:
        sizes = {str(kind): len(self._contents.of_kind(kind)) for kind in self._contents.kinds()}
        return html_view("World", sizes)

    def __repr__(self) -> str:
        sizes = (f"{len(self._contents.of_kind(k))} {k.kind}" for k in self._contents.kinds())
        return f"<World: {', '.join(sizes)}>"


class FleetOptions(Options, total=False):
    """The further keyword arguments of the questions that can be about Karmada or OCM."""

    members: Mapping[str, World]
    enabled_plugins: Sequence[str]
    enable_empty_workload_propagation: bool
    scheduler_name: str


def after_plan(world: World, contents: Callable[[], objects.World]) -> Callable[[], World]:
    """Return a function that makes the world which a plan for `world` leaves."""
    return lambda: World(contents(), world._versions)


def question_of(world: World, options: Options) -> Question:
    """Check the options of a question about nodes, and join them to its world."""
    return Question(world._contents, setup_of(options, world._release).fleet, warn)


def fleet_question_of(world: World, options: FleetOptions) -> Question:
    """Check the options of a question that may be about fleets, and join them to its world."""
    rest: Any = dict(options)
    members = dict(rest.pop("members", None) or {})
    if not all(isinstance(each, World) for each in members.values()):
        raise InputError("members: expected a World for each cluster's name")
    enabled = convert(rest.pop("enabled_plugins", ["*"]), list[str], "enabled_plugins")
    keeps_empty = bool(rest.pop("enable_empty_workload_propagation", False))
    name = convert(rest.pop("scheduler_name", DEFAULT_SCHEDULER), Name, "scheduler_name")
    settings = replace(
        setup_of(rest, world._release, with_fleets=True).fleet,
        members={cluster: world._contents for cluster, world in members.items()},
        enabled_plugins=enabled,
        empty_workload_propagation=keeps_empty,
        scheduler_name=name,
    )
    return Question(world._contents, settings, warn)


class Schedule:
    """What `schedule` decided."""

    def __init__(self, finished: ScheduleRun, release: Release, versions: Versions) -> None:
        self._finished = finished
        self._release = release
        self._versions = versions
        self.decisions: Sequence[Decision] = finished.decisions
        """One for each pending pod, in the order decided."""
        self.fleet_decisions: Sequence[FleetDecision] = finished.fleet_decisions
        """One for each binding or placement that needed deciding."""

    @property
    def kubernetes_version(self) -> str:
        """The release whose rules decided, such as `1.36`."""
        return str(self._release)

    @property
    def unplaced(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.node is None]

    @cached_property
    def causes(self) -> list[RootCause]:
        """The unplaced pods by root cause, the largest first, as `explain --pending` gives them."""
        return self._finished.causes()

    @property
    def unknown(self) -> list[UnknownWorkload]:
        """The workloads whose pods are not modelled. All fits only if this is empty too."""
        return self._finished.unknown

    @cached_property
    def world(self) -> World:
        """The objects afterwards."""
        return World(self._finished.world(), self._versions)

    def _repr_html_(self) -> str:
        shown = "unknown", "causes", "decisions", "fleet_decisions"
        return html_view(repr(self).strip("<>"), {name: getattr(self, name) for name in shown})

    def __repr__(self) -> str:
        pods = len(self.decisions)
        placed = [each.placed for each in self.fleet_decisions]
        others = f", and {sum(placed)} of {len(placed)} on clusters" if placed else ""
        unknown = f", {len(self.unknown)} unknown" if self.unknown else ""
        return f"<Schedule: {pods - len(self.unplaced)} of {pods} pods placed{others}{unknown}>"


def load(
    *sources: Path | Mapping[str, Any] | World,
    namespace: str | None = None,
    hpa: Level = "current",
    admission_plugins: Mapping[str, bool] | None = None,
) -> World:
    """Read files, folders, manifests, Lists and worlds. A later object replaces an earlier one.

    New objects that name no namespace go into `namespace`, or else into `default`. `hpa` is the
    size of autoscaled workloads. `admission_plugins` turns plugins on or off by name, beyond those
    that the worlds among the sources were loaded with.
    """
    options = admission_of(sources, hpa, admission_plugins)
    versions = Versions()
    inputs = in_namespace(read_inputs(sources, versions), namespace, warn)
    return World(admit_with_fleets(inputs, warn, options), versions, inputs)


def admission_of(
    sources: Sequence[object], hpa: Level, plugins: Mapping[str, bool] | None
) -> AdmissionOptions:
    """Check `load`'s options, and add the plugins that its worlds were loaded with."""
    given = AdmissionOptions(hpa, plugins or {})
    worlds = (each._contents for each in sources if isinstance(each, World))
    earlier = {name: on for each in worlds for name, on in each.admission_plugins.items()}
    return replace(given, plugins={**earlier, **given.plugins})


def read_inputs(
    sources: Sequence[object], versions: Versions, is_change: bool = False
) -> Iterator[Object]:
    """Yield the objects of `load`'s sources, and tell `versions` what those have recorded.

    For a change, an empty file is an error, and a loaded World stands for what was loaded, since
    its own objects no longer show what was changed.
    """
    for number, source in enumerate(sources, 1):
        if isinstance(source, World):
            versions.server = source._versions.server or versions.server
            versions.recorded = source._versions.recorded or versions.recorded
            versions.gaps += source._versions.gaps
            yield from (is_change and source._inputs) or as_input(source._contents)
        elif isinstance(source, Mapping):
            yield from read_mapping(source, f"source {number}", warn, versions)
        elif isinstance(source, str | os.PathLike):
            yield from read_objects([source], warn, versions, may_be_empty=not is_change)
        else:
            raise InputError(
                f"source {number}: expected a path, a mapping or a World, "
                f"got {type(source).__name__}; pass several as load(*sources)"
            )


def load_cluster(
    *,
    kubeconfig: Path | None = None,
    context: str | None = None,
    kinds: Sequence[str] = (),
    hpa: Level = "current",
    admission_plugins: Mapping[str, bool] | None = None,
) -> World:
    """Read a live cluster, found as kubectl would. `kinds` are further ones, as a plugin's are."""
    from kuberth.kube.connection import connect

    options = AdmissionOptions(hpa, admission_plugins or {})
    further = map(GroupKind.parse, convert(kinds, list[Name], "kinds"))
    connection = connect(None if kubeconfig is None else os.fspath(kubeconfig), context)
    versions = Versions()
    # Any operator's workload may yet have a manifest loaded over it.
    read = read_with_fleets(connection, further, warn, optional_kinds=CATALOG, versions=versions)
    return World(admit_with_fleets(read, warn, options), versions)


def schedule(world: World, **options: Unpack[FleetOptions]) -> Schedule:
    """Place every pending pod, binding and placement, each decision seeing the earlier ones."""
    scheduling = ScheduleRun(question := fleet_question_of(world, options))
    scheduling.run()
    return Schedule(scheduling, question.settings.features.release, world._versions)


def explain(world: World, subject: str, **options: Unpack[Options]) -> Explanation:
    """Judge one pod alone: `Pod/NAMESPACE/NAME`, or a workload such as `Deployment/shop/web`."""
    return explain_pod(question_of(world, options), subject)


def explain_fleet(world: World, subject: str, **options: Unpack[FleetOptions]) -> FleetExplanation:
    """Judge one binding or placement alone. A propagated workload stands for its binding."""
    fleets = fleet_question_of(world, options).fleets()
    if (found := find_subject(fleets, subject)) is None:
        raise InputError(
            f"{subject}: the input has no such binding, placement or propagated object"
        )
    fleet, name = found
    return fleet.explain(name)
