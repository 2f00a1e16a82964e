"""Runs every workload's controller once, within a limit on the pods that they generate."""

from collections.abc import Callable, Iterator
from typing import Any

from kuberth.admission.controllers.context import ControllerContext, MissingPods
from kuberth.admission.controllers.daemonsets import sync_daemon_set
from kuberth.admission.controllers.jobs import sync_cron_job, sync_job
from kuberth.admission.controllers.replicas import sync_deployment, sync_replicas
from kuberth.admission.controllers.statefulsets import sync_stateful_set
from kuberth.admission.injection import Injections
from kuberth.admission.rollouts.change import Change
from kuberth.admission.validation import validate_workload
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import (
    CronJob,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
    Workload,
)
from kuberth.objects.world import World

MOST_GENERATED = 1_000_000
"""The limit on generated pods, and on generated claims."""

# StatefulSets come first, since their pods have no choice of name.
_CONTROLLERS: dict[type[Workload], Callable[[Any, ControllerContext], MissingPods]] = {
    StatefulSet: sync_stateful_set,
    Deployment: sync_deployment,
    ReplicaSet: sync_replicas,
    ReplicationController: sync_replicas,
    DaemonSet: sync_daemon_set,
    CronJob: sync_cron_job,
    Job: sync_job,
}


def run_controllers(
    world: World,
    originals: dict[Identity, Object],
    warn: Warn,
    injections: Injections | None = None,
    change: Change | None = None,
) -> dict[Identity, list[Pod]]:
    """Bring every workload in `world` to its size, and return the pods that each one added.

    `originals` holds the earlier form of each object that a manifest was applied over. The added
    pods have no defaults yet; `PodAdmission` gives them those. They are injected as the
    world's own pods were, unless `injections` from another world are given. The workloads that
    `change` takes are left alone.
    """
    workloads: list[Workload] = [each for view in _CONTROLLERS for each in world.all(view)]
    if not workloads:
        return {}
    context = ControllerContext(world, originals, warn)
    for workload in filter(context.is_edited, workloads):
        validate_workload(workload, warn)
    if change is not None:
        workloads = change.take(workloads, originals, context.owners)
    injections = injections or Injections(world, context.owners, originals, warn)
    added: dict[Identity, list[Pod]] = {}
    for workload, lacking in list(_missing_pods(workloads, context)):
        pods = added[identity(workload)] = []
        for pod in map(injections.of(workload), lacking.pods):
            world.add(pod)
            pods.append(pod)
    return added


def _missing_pods(
    workloads: list[Workload], context: ControllerContext
) -> Iterator[tuple[Workload, MissingPods]]:
    pods = claims = 0
    for workload in workloads:
        if workload.metadata.deletion_timestamp or not context.world.find(*identity(workload)):
            continue
        lacking = _CONTROLLERS[type(workload)](workload, context)
        if lacking.size:
            pods += lacking.size
            claims += lacking.size * _claims_per_pod(workload)
            if max(pods, claims) > MOST_GENERATED:
                raise _too_many(workload, lacking.size, pods, claims)
            yield workload, lacking


def _claims_per_pod(workload: Workload) -> int:
    own = workload.spec.volume_claim_templates if isinstance(workload, StatefulSet) else ()
    return len(own) + sum(bool(each.ephemeral) for each in workload.spec.template.spec.volumes)


def _too_many(workload: Workload, size: int, pods: int, claims: int) -> InputError:
    fields = {
        DaemonSet: "spec.template",
        Job: "spec.parallelism",
        CronJob: "spec.jobTemplate.spec.parallelism",
    }
    total = f"{pods:,} pods" if pods > MOST_GENERATED else f"{claims:,} claims"
    return workload.error(
        fields.get(type(workload), "spec.replicas"),
        f"its {size:,} new pods make {total} to generate, and the limit is {MOST_GENERATED:,}",
    )
