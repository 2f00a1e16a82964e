"""How many more replicas of a workload fit in a fleet."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from kuberth.admission.intake import Intake
from kuberth.admission.validation import validate_workload
from kuberth.api.fleet_plans import Manifests, applied
from kuberth.api.options import warn
from kuberth.api.public import FleetOptions, World, fleet_question_of, read_inputs
from kuberth.api.subjects import find_subject, refuse_subjects
from kuberth.framework.display import AnswerList
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object, Positive
from kuberth.objects.release import Versions
from kuberth.objects.workloads import Workload
from kuberth.planning.fleets.answers import FleetCapacity
from kuberth.planning.fleets.baseline import Baseline
from kuberth.planning.fleets.changes import at_rest
from kuberth.planning.fleets.table import FLEET_OF


def capacity_fleet(
    world: World,
    *templates: Manifests,
    from_cluster: Sequence[str] = (),
    limit: int | None = None,
    **options: Unpack[FleetOptions],
) -> list[FleetCapacity]:
    """Count the further replicas of each workload that Karmada would place, each one alone.

    `templates` are files, folders or manifests, and may bring their policies. `from_cluster`
    names propagated workloads or their bindings, as `KIND/NAMESPACE/NAME`.
    """
    refuse_subjects(templates)
    limit = None if limit is None else convert(limit, Positive, "limit")
    names = convert(from_cluster, list[str], "from_cluster")
    sources = [
        (f"template {number}", list(read_inputs([each], Versions())))
        for number, each in enumerate(templates, 1)
    ]
    now = fleet_question_of(world, options).baseline()
    return AnswerList(count_replicas(now, sources, names, limit, warn))


def count_replicas(
    now: Baseline,
    templates: Iterable[tuple[str, Sequence[Object]]],
    names: Sequence[str],
    limit: int | None,
    warn: Warn,
) -> list[FleetCapacity]:
    """Count for the workloads among the templates, and then for the subjects with these names.

    A template is the name of a source and its objects. Its policies are applied first.
    """
    from kuberth.karmada.templates import ReplicatedWorkload
    from kuberth.planning.fleets.karmada_capacity import capacity
    from kuberth.planning.fleets.karmada_run import Karmada

    if not now.clusters.get("Cluster"):
        raise InputError(
            "Open Cluster Management knows how large a cluster is, but not how full, and a "
            "Placement has no replicas; ask a cluster itself with kuberth capacity --context"
        )
    workloads, policies = list[ReplicatedWorkload](), list[Object]()
    for source, objects in templates:
        policies += (obj for obj in objects if obj.group_kind in FLEET_OF)
        intake = Intake([obj for obj in objects if obj.group_kind not in FLEET_OF], warn)
        if not (found := [obj for obj in intake.world if isinstance(obj, ReplicatedWorkload)]):
            kinds = "Deployment, StatefulSet, ReplicaSet, Job or Pod"
            raise InputError(f"{source}: has nothing with replicas; expected a {kinds}")
        for obj in intake.world:
            if not isinstance(obj, ReplicatedWorkload):
                warn(f"{obj.describe()}: is left out, as Karmada counts no replicas for it")
            elif isinstance(obj, Workload):
                validate_workload(obj, warn)
        workloads += found
    if not (workloads or names):
        raise InputError("there is nothing to count: give a template, or a name in from_cluster")
    with at_rest(now, applied(now, policies, False, warn) if policies else None, warn) as then:
        fleets, subjects = [Karmada(then.world, then.settings, warn)] if names else [], []
        for name in names:
            if (named := find_subject(fleets, name)) is None:
                raise InputError(
                    f"{name}: the input has no such binding or propagated workload; "
                    "expected KIND/NAMESPACE/NAME"
                )
            subjects.append(named[1])
        wanted: list[ReplicatedWorkload | str] = [*workloads, *subjects]
        return [capacity(then, each, limit, warn) for each in wanted]
