"""The placement controller's events, in its words."""

from kuberth.kube.events import Recorder
from kuberth.objects.meta import Object
from kuberth.ocm.scheduler import PlacementResult

_LONGEST_SCORES = 1000


def record(recorder: Recorder, outcome: PlacementResult, verb: str, decision: Object) -> None:
    """Record on the Placement that one of its decisions got a Create, Update or Delete `verb`."""
    attempt = outcome.evaluation.attempt
    placement, reason = attempt.placement, f"Decision{verb}"
    note = (
        f"Decision {decision.name} is {verb.lower()}d with placement {placement.name} "
        f"in namespace {placement.namespace}"
    )
    if verb == "Update" and attempt.warning and not outcome.fault:
        note = f"{note}: {attempt.warning}"
        recorder.record(placement, "Warning", reason, f"{reason}d", note, decision)
    else:
        recorder.record(placement, "Normal", reason, f"{reason}d", note, decision)
    if verb == "Update" and (scores := _scores(outcome)):
        recorder.record(placement, "Normal", "ScoreUpdate", "ScoreUpdated", scores, decision)


def _scores(outcome: PlacementResult) -> str:
    evaluation, text = outcome.evaluation, ""
    rows, totals = (
        each[:_LONGEST_SCORES].tolist() for each in (evaluation.feasible, evaluation.totals)
    )
    for row, total in zip(rows, totals, strict=True):
        entry = f"{evaluation.names[row]}:{total} "
        if len(text) + len(entry) > _LONGEST_SCORES:
            return f"{text}......"
        text += entry
    return text
