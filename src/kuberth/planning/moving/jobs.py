"""What the loss of its pods does to a Job."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from kuberth.admission.plain import part
from kuberth.objects.lineage import owner_of
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import integer
from kuberth.objects.workloads import Job
from kuberth.objects.world import World
from kuberth.pods.cache.pod_info import PodInfo

_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_DEFAULT_BACKOFF_LIMIT = 6
_KILLED = 137, 143
"""The exit codes after SIGKILL and SIGTERM. Either may be the one, so the worse outcome counts."""


def is_of_job(pod: Pod) -> bool:
    """Whether a Job owns the pod, so that its replacement starts the work over."""
    owner = owner_of(pod)
    return owner is not None and owner[0] == Job.GROUP_KIND


def job_failures(
    pods: Iterable[PodInfo], world: World, disrupted: bool = True
) -> Iterator[tuple[PodInfo, str]]:
    """Yield each pod whose loss, after that of the others before it, would fail its Job, and why.

    Pods are `disrupted` if they get the condition DisruptionTarget, as all but deleted ones do.
    """
    spent = Counter[str]()
    for info in pods if world.all(Job) else ():
        if (job := _running_job(info.pod, world)) is None:
            continue
        actions = {_action(job, code, disrupted) for code in _KILLED}
        if actions == {"Ignore"}:
            continue
        if why := _why_fatal(job, info.pod, actions, spent[job.key]):
            yield info, f"its loss would fail the Job {job.key}: {why}"
        else:
            spent[job.key] += 1


def count_eviction(pod: Pod, world: World) -> Pod:
    """Charge the eviction to the pod's Job in the world, and return the pod as it is made again."""
    job = _running_job(pod, world)
    if job is None or {_action(job, code, True) for code in _KILLED} == {"Ignore"}:
        return pod
    world.add(replace(job, status=replace(job.status, failed=job.status.failed + 1)))
    if job.spec.backoff_limit_per_index is None:
        return pod
    notes = pod.metadata.annotations | {_INDEX_FAILURES: str(_index_failures(pod) + 1)}
    return replace(pod, metadata=replace(pod.metadata, annotations=notes))


def _running_job(pod: Pod, world: World) -> Job | None:
    owner = owner_of(pod)
    job = world.find(*owner) if owner and owner[0] == Job.GROUP_KIND else None
    return job if isinstance(job, Job) and not job.finished else None


def _index_failures(pod: Pod) -> int:
    return integer(pod.metadata.annotations.get(_INDEX_FAILURES, "0")) or 0


def _why_fatal(job: Job, pod: Pod, actions: set[str], spent: int) -> str:
    if fatal := actions & {"FailJob", "FailIndex"}:
        return f"its podFailurePolicy says {max(fatal)}"
    limit, per_index = job.spec.backoff_limit, job.spec.backoff_limit_per_index
    if per_index is not None:
        if _index_failures(pod) >= per_index:
            return f"its index has no retry left (backoffLimitPerIndex {per_index})"
    elif limit is None:
        limit = _DEFAULT_BACKOFF_LIMIT
    if limit is not None and (failed := job.status.failed + spent + 1) > limit:
        return f"it would be failure {failed}, and backoffLimit is {limit}"
    return ""


def _action(job: Job, code: int, disrupted: bool) -> str:
    """The action of the first rule of the podFailurePolicy that matches."""
    for rule in _listed(job.spec.pod_failure_policy, "rules"):
        codes = part(rule, "onExitCodes")
        is_named = code in _listed(codes, "values")
        if (codes and is_named == (codes.get("operator") == "In")) or any(
            disrupted
            and part(each).get("type") == "DisruptionTarget"
            and each.get("status", "True") == "True"
            for each in _listed(rule, "onPodConditions")
        ):
            return str(rule.get("action"))
    return "Count"


def _listed(data: Any, key: str) -> list[Any]:
    found = part(data).get(key)
    return found if isinstance(found, list) else []
