"""The Events that karmada-scheduler records for a decision, in its words."""

from collections.abc import Iterator
from typing import Literal

from kuberth.karmada.binding import Binding
from kuberth.karmada.result import ScheduleResult
from kuberth.kube.events import Recorder
from kuberth.objects.meta import Metadata, Object


def announce(
    recorder: Recorder, scheduler_name: str, binding: Binding, outcome: ScheduleResult
) -> None:
    """Record a decision's Events, both on the binding and on the resource that it places."""
    named = binding.spec.resource
    metadata = Metadata(name=named.name, namespace=named.namespace, uid=named.uid)
    subjects = [binding, Object(named.api_version, named.kind, metadata)][: 1 + bool(named.name)]
    for kind, note in _notes(binding, outcome):
        reason = "ScheduleBindingSucceed" if kind == "Normal" else "ScheduleBindingFailed"
        for subject in subjects:
            recorder.record(subject, kind, reason, "", note, controller=scheduler_name)


def listed(outcome: ScheduleResult) -> str:
    """Write the result's targets as `a:1, b:2`."""
    return ", ".join(f"{cluster}:{replicas}" for cluster, replicas in outcome.targets.items())


def _notes(
    binding: Binding, outcome: ScheduleResult
) -> Iterator[tuple[Literal["Normal", "Warning"], str]]:
    for term, refusal in outcome.refused_terms:
        subject = f"{binding.kind}({binding.key})"
        yield "Warning", f"failed to schedule {subject} with the affinity {term}: {refusal.message}"
    if outcome.succeeded:
        colon = ":" if binding.namespace else ""  # As Karmada has it.
        yield "Normal", f"{outcome.message} Result{colon} {{{listed(outcome)}}}"
    else:
        yield "Warning", outcome.message
