"""Proposes edits that might end a stall, and keeps those with which the rollout is played through.

One replay tries the same kind of edit on every stalled workload, so that the number of replays
does not grow with the number of workloads.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec.structs import replace

from kuberth.admission.autoscalers import autoscaler_of
from kuberth.admission.operators.marks import operator_of
from kuberth.admission.quotas import Quota
from kuberth.admission.refusals import quantity
from kuberth.admission.templates import template_path
from kuberth.objects.decode import from_manifest
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import Object
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.workloads import DaemonSet, Deployment, StatefulSet, Workload
from kuberth.planning.rollouts.rehearsal import Ending, Rehearsal, Result

_REPAIRS_TRIED = 2
_UNLIMITED = "1P"


class _Fix(NamedTuple):
    edit: Object
    summary: Callable[[Result], str]
    """It is given the replay, from which a quota's new size is read."""


def find_fixes(rehearsal: Rehearsal, first: Result) -> dict[Identity, list[str]]:
    """Return, for each stalled workload, at most one verified fix of each kind."""
    workloads = rehearsal.change.workloads
    stalled = {
        k: e for k, e in first.endings.items() if e.check.outcome == "stalls" and k in workloads
    }
    found: dict[Identity, list[str]] = {key: [] for key in stalled}
    for propose in (_strategies, _quotas, _templates, _replicas):
        proposals = [
            # An operator's kind has other fields than the workload that stands for it.
            ()
            if propose in (_strategies, _replicas) and operator_of(rehearsal.world, workloads[key])
            else propose(workloads[key], ending, rehearsal)
            for key, ending in stalled.items()
        ]
        fixed: set[Identity] = set()
        for fixes in zip_longest(*proposals):
            tried = {
                k: fix for k, fix in zip(stalled, fixes, strict=True) if fix and k not in fixed
            }
            for key, summary in _verified(rehearsal, tried, first).items():
                found[key].append(summary)
                fixed.add(key)
    return found


def _verified(
    rehearsal: Rehearsal, fixes: Mapping[Identity, _Fix], first: Result
) -> dict[Identity, str]:
    """Return the fixes that work together, stall nothing else, and evict no more pods."""
    was_ready = _ready(first)
    while fixes:
        replay = rehearsal.play([fix.edit for fix in fixes.values()])
        ready = _ready(replay)
        if fixes.keys() <= ready:
            if not was_ready <= ready or len(replay.evictions) > len(first.evictions):
                break
            return {key: fix.summary(replay) for key, fix in fixes.items()}
        fixes = {key: fix for key, fix in fixes.items() if key in ready}
    return {}


def _ready(result: Result) -> set[Identity]:
    return {key for key, ending in result.endings.items() if ending.check.outcome == "ready"}


def _strategies(workload: Workload, ending: Ending, rehearsal: Rehearsal) -> Iterator[_Fix]:
    in_place = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    summary = "set maxSurge: 0 and maxUnavailable: 1"
    if isinstance(workload, Deployment) and workload.spec.paused:
        yield _setting(workload, "paused", False, "set paused: false")
    elif identity(workload) not in rehearsal.change.originals:
        return
    elif isinstance(workload, Deployment) and workload.spec.strategy.type != "Recreate":
        yield _setting(workload, "strategy", in_place, summary)
        recreate = "set the strategy to Recreate, which stops all its pods first"
        yield _setting(workload, "strategy", {"type": "Recreate"}, recreate)
    elif isinstance(workload, DaemonSet) and workload.spec.update_strategy.rolling_update.max_surge:
        yield _setting(workload, "updateStrategy", in_place, summary)


def _replicas(workload: Workload, ending: Ending, rehearsal: Rehearsal) -> Iterator[_Fix]:
    if isinstance(workload, Deployment | StatefulSet):
        # An autoscaler would undo an edit of the workload's own replicas.
        scaler = autoscaler_of(rehearsal.world, workload)
        edit = f"limit the {scaler.kind} {scaler.name}" if scaler else "lower replicas"
        original = rehearsal.change.originals.get(identity(workload))
        before = original.spec.replicas if isinstance(original, Deployment | StatefulSet) else 0
        counts = {workload.spec.replicas - 1, before, ending.check.updated}
        for count in sorted(counts, reverse=True):
            if 0 < count < workload.spec.replicas:
                yield _setting(workload, "replicas", count, f"{edit} to {count}")


def _templates(workload: Workload, ending: Ending, rehearsal: Rehearsal) -> Iterator[_Fix]:
    for repair in ending.repairs[:_REPAIRS_TRIED]:
        spec = workload.spec.template.spec
        for change in repair.changes:
            spec = change.edit(spec)
        edited = _replaced(workload, (*template_path(workload), "spec"), spec)
        summary = " and ".join(change.summary for change in repair.changes)
        yield _fix(edited, manifest(edited), summary)


def _quotas(workload: Workload, ending: Ending, rehearsal: Rehearsal) -> Iterator[_Fix]:
    """Raise the quota by what the next pod lacks, or else to all that the rollout would use."""
    if not (excesses := ending.excesses):
        return
    stored = rehearsal.world.get(ResourceQuota, excesses[0].quota, workload.namespace)
    assert stored is not None
    hard = Quota(stored).hard

    def summary(replay: Result) -> str:
        peaks = {key: replay.peaks[stored.namespace, stored.name, key] for key in hard}
        raised = (f"{k} to {quantity(k, peak)}" for k, peak in peaks.items() if peak > hard[k])
        return f"raise {' and '.join(raised)} in the quota {stored.name}"

    present = {key: quantity(key, amount) for key, amount in hard.items()}
    least = {each.resource: each.quantity(each.used + each.requested) for each in excesses}
    for amounts in (present | least, dict.fromkeys(hard, _UNLIMITED)):
        data = manifest(stored)
        data["spec"] = (data.get("spec") or {}) | {"hard": amounts}
        yield _Fix(from_manifest(data, stored.source.where), summary)


def _setting(workload: Workload, field: str, value: object, summary: str) -> _Fix:
    data = manifest(workload)
    data["spec"][field] = value
    return _fix(workload, data, summary)


def _fix(workload: Workload, data: dict[str, Any], summary: str) -> _Fix:
    edited = from_manifest(data, workload.source.where)
    return _Fix(replace(edited, metadata=workload.metadata), lambda replay: summary)


def _replaced(view: Any, path: Sequence[str], value: object) -> Any:
    """Return a copy of a view with another value at a path of JSON keys."""
    if not path:
        return value
    field = view.__struct_fields__[view.__struct_encode_fields__.index(path[0])]
    return replace(view, **{field: _replaced(getattr(view, field), path[1:], value)})
