"""`check`, which plays the rollout of every new or changed workload."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from kuberth.admission.namespacing import in_namespace
from kuberth.admission.options import Level
from kuberth.admission.rollouts.change import Change
from kuberth.api.options import Options, Path, warn
from kuberth.api.public import World, admission_of, question_of, read_inputs
from kuberth.api.question import Question
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.objects.release import Versions
from kuberth.planning.fleets.hub import admit_with_fleets
from kuberth.planning.rollouts import check as checking
from kuberth.planning.rollouts.answers import Check


def check(
    *sources: Path | Mapping[str, Any] | World,
    namespace: str | None = None,
    allow_unknown: bool = False,
    allow_evictions: bool = False,
    hpa: Level = "current",
    admission_plugins: Mapping[str, bool] | None = None,
    **options: Unpack[Options],
) -> Check:
    """Say whether a change rolls out. The sources are as for `load`, with the cluster first."""
    versions, change = Versions(), Change()
    admission = admission_of(sources, hpa, admission_plugins)
    inputs = in_namespace(read_inputs(sources, versions, is_change=True), namespace, warn)
    world = World(admit_with_fleets(inputs, warn, admission, change), versions)
    question = question_of(world, options)
    return check_change(question, change, versions.gaps, allow_unknown, allow_evictions)


def check_change(
    question: Question,
    change: Change,
    gaps: Sequence[str],
    allow_unknown: bool,
    allow_evictions: bool,
) -> Check:
    """Play a change that was held back when the question's world was admitted."""
    if not (question.world.all(Node) or change.propagated):
        raise InputError("the input has no nodes: name the cluster with --context, or add a dump")
    scheduler = question.scheduler(question.world)
    return checking.check(scheduler, change, gaps, question.warn, allow_unknown, allow_evictions)
