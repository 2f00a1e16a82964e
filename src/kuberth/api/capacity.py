"""How many more copies of a pod or workload fit."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack, get_args

from msgspec.structs import replace

from kuberth.admission.admit import admit
from kuberth.admission.intake import Intake
from kuberth.admission.operators.applying import apply_custom_workloads
from kuberth.admission.operators.description import WORKLOAD_KIND
from kuberth.admission.operators.kinds import described_kinds
from kuberth.admission.operators.marks import operator_of, unknown_workloads
from kuberth.admission.operators.run import run_operators
from kuberth.admission.operators.undescribed import makes_pods
from kuberth.admission.options import AdmissionOptions
from kuberth.api.mappings import read_mapping
from kuberth.api.options import Options, Path, warn
from kuberth.api.public import World, after_plan, question_of
from kuberth.api.question import Question
from kuberth.api.saving import as_input
from kuberth.api.scheduling import place_pods
from kuberth.api.subjects import KINDS, one_namespace, parse_subject, refuse_subjects, why_absent
from kuberth.files.read import read_objects
from kuberth.framework.display import AnswerList
from kuberth.objects import world as objects
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.gangs import GROUP_KINDS
from kuberth.objects.lineage import owner_of
from kuberth.objects.meta import Object, Positive
from kuberth.objects.workloads import DaemonSet
from kuberth.planning.capacity import Capacity, Estimate, estimate
from kuberth.planning.exclusion import without_nodes
from kuberth.planning.templates import Copyable

_VIEWS = {view.GROUP_KIND.kind: view for view in get_args(Copyable)}


def capacity(
    world: World,
    *templates: Path | Mapping[str, Any],
    from_cluster: Sequence[str] = (),
    together: bool = False,
    limit: int | None = None,
    exclude_nodes: Collection[str] = (),
    **options: Unpack[Options],
) -> list[Capacity]:
    """Count the further copies of each pod or workload, or the whole sets of them `together`.

    `templates` are files, folders or manifests. `from_cluster` names objects of the world, as
    `explain` does.
    """
    refuse_subjects(templates)
    question = question_of(world, options)
    limit = None if limit is None else convert(limit, Positive, "limit")
    sources = [_read(each, number) for number, each in enumerate(templates, 1)]
    names = convert(from_cluster, list[str], "from_cluster")
    found = count_copies(question, sources, names, exclude_nodes, together=together, limit=limit)
    return AnswerList(each.capacity._leading_to(after_plan(world, each.world)) for each in found)


def count_copies(
    question: Question,
    templates: Iterable[tuple[str, Iterable[Object]]],
    names: Iterable[str],
    exclude_nodes: Collection[str],
    *,
    together: bool,
    limit: int | None,
    after_schedule: bool = False,
) -> list[Estimate]:
    """Count the copies that fit of the templates, and of the world's objects with these names.

    A template is the name of a source and its objects. Pending pods hold no room, unless
    `after_schedule` places them first.
    """
    world, origins = _split_templates(
        question.world, _translated(question, templates), question.warn
    )
    origins += [_find_copyable(world, name) for name in names]
    if not origins:
        raise InputError("there is nothing to copy: give a template, or a name in from_cluster")
    world = without_nodes(world, exclude_nodes)
    if after_schedule:
        world = place_pods(question, question.scheduler(world)).world()
    with question.progress("placing", "copies") as advance:
        return estimate(world, origins, question.settings, question.warn, together, limit, advance)


def _read(template: Path | Mapping[str, Any], number: int) -> tuple[str, Iterable[Object]]:
    name = f"template {number}"
    if isinstance(template, Mapping):
        return name, read_mapping(template, name, warn)
    if not isinstance(template, str | os.PathLike):
        raise InputError(f"{name}: expected a path or a mapping, got {type(template).__name__}")
    return os.fspath(template), read_objects([template], warn)


def _translated(
    question: Question, sources: Iterable[tuple[str, Iterable[Object]]]
) -> Iterator[tuple[str, list[Object]]]:
    """Yield each source, with built-in workloads in the place of operators' ones."""
    for name, found in sources:
        listed = list(found)
        described = described_kinds([*question.world.of_kind(WORKLOAD_KIND), *listed])
        custom, rest = list[Object](), list[Object]()
        for obj in listed:
            is_custom = type(obj) is Object and (obj.group_kind in described or makes_pods(obj))
            (custom if is_custom else rest).append(obj)
        if custom:
            # Without a uid, even one from a dump is translated whole.
            custom = [replace(obj, metadata=replace(obj.metadata, uid="")) for obj in custom]
            intake = Intake([*question.world.of_kind(WORKLOAD_KIND), *rest, *custom], _ignore)
            apply_custom_workloads(intake, question.warn)
            run_operators(intake, question.warn)
            question.unknown += unknown_workloads(intake.world)
            rest += [obj for obj in intake.sequence if operator_of(intake.world, obj)]
            groups = (obj for kind in GROUP_KINDS for obj in intake.world.of_kind(kind))
            rest += [obj for obj in groups if owner_of(obj)]
        yield name, rest


def _ignore(warning: str) -> None:
    """The source's other objects are taken in once more, and warned of then."""


def _split_templates(
    world: objects.World, sources: Iterable[tuple[str, Iterable[Object]]], warn: Warn
) -> tuple[objects.World, list[Copyable]]:
    """Return the world with the sources' other objects in it, and their pods and workloads."""
    origins: list[Copyable] = []
    others: list[Object] = []
    for name, found in sources:
        before = len(origins)
        for obj in found:
            if isinstance(obj, Copyable):
                origins.append(obj)
            elif isinstance(obj, DaemonSet):
                warn(f"{obj.describe()}: is left out, as it has one pod for each node")
            else:
                others.append(obj)
        if len(origins) == before:
            raise InputError(f"{name}: has no pod to copy; expected one of: {', '.join(_VIEWS)}")
    options = AdmissionOptions(plugins=world.admission_plugins)
    return admit([*as_input(world), *others], warn, options) if others else world, origins


def _find_copyable(world: objects.World, subject: str) -> Copyable:
    written, namespace, name = parse_subject(world, subject)
    kind = KINDS.get(written.lower().partition(".")[0], "")
    if kind not in _VIEWS:
        raise InputError(f"{subject}: cannot copy a {written}, only: {', '.join(_VIEWS)}")
    named: Iterable[Copyable] = world.all(_VIEWS[kind])
    found = [each for each in named if each.name == name and namespace in ("", each.namespace)]
    if not found:
        raise InputError(f"{subject}: {why_absent(world, kind, name)}")
    one_namespace(subject, kind, found)
    return found[0]
