"""Runs every workload's controller once."""

from collections.abc import Callable, Iterator
from typing import Any

from kuberth.admission.controllers.cluster import Cluster, Shortfall
from kuberth.admission.controllers.daemonsets import sync_daemon_set
from kuberth.admission.controllers.jobs import sync_cron_job, sync_job
from kuberth.admission.controllers.replicas import sync_deployment, sync_replicas
from kuberth.admission.controllers.statefulsets import sync_stateful_set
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
_CONTROLLERS: dict[type[Workload], Callable[[Any, Cluster], Shortfall]] = {
    StatefulSet: sync_stateful_set,
    Deployment: sync_deployment,
    ReplicaSet: sync_replicas,
    ReplicationController: sync_replicas,
    DaemonSet: sync_daemon_set,
    CronJob: sync_cron_job,
    Job: sync_job,
}


def run_controllers(
    world: World, originals: dict[Identity, Object], warn: Warn
) -> dict[Identity, list[Pod]]:
    """Bring every workload to its size, and return the pods that each one added."""
    workloads: list[Workload] = [each for view in _CONTROLLERS for each in world.all(view)]
    if not workloads:
        return {}
    cluster = Cluster(world, originals, warn)
    for workload in filter(cluster.is_edited, workloads):
        validate_workload(workload, warn)
    added: dict[Identity, list[Pod]] = {}
    for workload, shortfall in list(_shortfalls(workloads, cluster)):
        pods = added[identity(workload)] = []
        for pod in shortfall.pods:
            world.add(pod)
            pods.append(pod)
    return added


def _shortfalls(
    workloads: list[Workload], cluster: Cluster
) -> Iterator[tuple[Workload, Shortfall]]:
    pods = claims = 0
    for workload in workloads:
        if workload.metadata.deletion_timestamp or not cluster.world.find(*identity(workload)):
            continue
        shortfall = _CONTROLLERS[type(workload)](workload, cluster)
        if shortfall.size:
            pods += shortfall.size
            claims += shortfall.size * _claims_per_pod(workload)
            if max(pods, claims) > MOST_GENERATED:
                raise _too_many(workload, shortfall.size, pods, claims)
            yield workload, shortfall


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
