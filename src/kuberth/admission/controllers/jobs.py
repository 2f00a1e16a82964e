"""The Job and CronJob controllers, which create the pods that would run at one time."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from math import inf
from zlib import crc32

from msgspec.structs import replace

from kuberth.admission.controllers.context import ControllerContext, MissingPods, active, model_pod
from kuberth.admission.plain import controlled_by, generate, written
from kuberth.admission.templates import (
    JOB_NAME_LABELS,
    JOB_UID_LABELS,
    template_hash,
    written_template,
)
from kuberth.objects.gangs import QUEUE
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import integer
from kuberth.objects.workloads import CronJob, Job

_INDEX = "batch.kubernetes.io/job-completion-index"
_DEFAULT_BACKOFF_LIMIT = 6


def sync_job(job: Job, context: ControllerContext) -> MissingPods:
    """Return the pods that the Job lacks, given its parallelism and its completions so far."""
    spec = job.spec
    pods = context.current_pods(job)
    if job.finished or _is_out_of_retries(job):
        return MissingPods()
    if job.other_manager:
        context.warn(f"{job.describe()}: its pods are up to {spec.managed_by}, so none is added")
        return MissingPods()
    running = active(pods)
    # Kueue's backlog in a dump holds no room, so only a Job from a manifest is let in.
    is_backlog = spec.suspend and not context.is_edited(job)
    wanted = 0 if is_backlog else wanted_pods(job, pods, len(running))
    if spec.suspend and wanted > len(running):
        context.warn(f"{job.describe()}: waits for Kueue, and is judged as if it were admitted")
    holding = context.trim(job, running, wanted)
    if spec.pod_replacement_policy == "Failed" or spec.pod_failure_policy is not None:
        holding = holding + [pod for pod in pods if pod.terminating and not pod.finished]
    missing = wanted - len(holding)
    if missing <= 0:
        return MissingPods()
    model = job_pod(job)
    if spec.completion_mode == "NonIndexed":
        return MissingPods(missing, context.copies(model, missing))
    indexes = islice(open_indexes(job, holding + _succeeded(pods)), missing)
    return MissingPods(missing, (next(context.copies(indexed(model, i), 1)) for i in indexes))


def sync_cron_job(cron_job: CronJob, context: ControllerContext) -> MissingPods:
    """Add a Job and return its pods, if the CronJob has never run or has a new template.

    A Job that is running keeps its template and its pods.
    """
    if cron_job.spec.suspend:
        return MissingPods()
    jobs, status = context.owners.children[identity(cron_job)], cron_job.status
    if not context.has_new_template(cron_job):
        if jobs or status.active or status.last_schedule_time:
            return MissingPods()
    elif cron_job.spec.concurrency_policy != "Allow" and any(_runs(each, context) for each in jobs):
        context.warn(
            f"{cron_job.describe()}: its running Job is left alone, and its runs do not overlap,"
            " so no pod of its new template is placed"
        )
        return MissingPods()
    job = next_job(cron_job, lambda key: bool(context.world.find(*key) or context.pods_of(key)))
    context.world.add(job)
    return sync_job(job, context)


def is_suspended(job: Job) -> bool:
    """Return whether the Job is suspended, other than to wait in one of Kueue's queues."""
    return job.spec.suspend and not job.metadata.labels.get(QUEUE)


def _is_out_of_retries(job: Job) -> bool:
    default = _DEFAULT_BACKOFF_LIMIT if job.spec.backoff_limit_per_index is None else inf
    limit = default if job.spec.backoff_limit is None else job.spec.backoff_limit
    return job.status.failed > limit


def _succeeded(pods: list[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.status.phase == "Succeeded"]


def wanted_pods(job: Job, pods: list[Pod], running: int) -> int:
    """Return how many pods the Job wants to run now. Of `pods`, those that succeeded count."""
    if is_suspended(job):
        return 0
    succeeded = max(job.status.succeeded, len(_succeeded(pods)))
    if job.spec.completions is None:
        # In a work queue, one success means that the queue is empty.
        return running if succeeded else job.spec.parallelism
    return max(min(job.spec.parallelism, job.spec.completions - succeeded), 0)


def job_pod(job: Job) -> Pod:
    """Return a nameless pod of the Job, with the labels that the API server would add."""
    # A new Job has no uid, but matchLabelKeys may need the label to tell it from other Jobs.
    uid = job.metadata.uid or template_hash(job, crc32(job.key.encode()))
    labels = dict.fromkeys(JOB_NAME_LABELS, job.name) | dict.fromkeys(JOB_UID_LABELS, uid)
    # With a selector, the template has its labels already: the server's, or the author's own.
    return model_pod(job, written_template(job), {} if job.spec.selector else labels)


def open_indexes(job: Job, pods: list[Pod]) -> Iterator[int]:
    """Yield the completion indexes that have not ended, and that none of the pods has."""
    held = (integer(pod.metadata.annotations.get(_INDEX, "")) for pod in pods)
    closed = [(index, index) for index in held if index is not None]
    for span in filter(
        None, f"{job.status.completed_indexes},{job.status.failed_indexes}".split(",")
    ):
        first, _, last = span.partition("-")
        closed.append((int(first), int(last or first)))
    start, end = 0, job.spec.completions or 1
    for low, high in sorted(closed):
        yield from range(start, min(low, end))
        start = max(start, high + 1)
    yield from range(start, end)


def indexed(model: Pod, index: int) -> Pod:
    """Return an Indexed Job's nameless pod, marked with one completion index."""
    meta, mark, suffix = model.metadata, {_INDEX: str(index)}, f"-{index}-"
    meta = replace(
        meta,
        generate_name=meta.generate_name[:-1][: 58 - len(suffix)] + suffix,
        labels=meta.labels | mark,
        annotations=meta.annotations | mark,
    )
    return replace(model, metadata=meta)


def _runs(child: Identity, context: ControllerContext) -> bool:
    job = context.world.find(*child)
    return not job.finished if isinstance(job, Job) else bool(active(context.pods_of(child)))


def next_job(cron_job: CronJob, is_taken: Callable[[Identity], bool]) -> Job:
    """Return the Job of the CronJob's next run, under a name that is free."""
    # The real suffix is the scheduled time in minutes, which has eight digits.
    first = 30_000_000 + crc32(cron_job.key.encode()) % 1_000_000
    keys = ((Job.GROUP_KIND, f"{cron_job.name}-{n}", cron_job.namespace) for n in count(first))
    name = next(key[1] for key in keys if not is_taken(key))
    template = written(cron_job, "spec", "jobTemplate")
    return generate(Job, cron_job, template, name=name, ownerReferences=controlled_by(cron_job))
