"""Finds the workloads that an input creates or changes, and gives each its controller."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import asdict

from kuberth.admission.controllers.daemonsets import daemon_spec
from kuberth.admission.operators.marks import STANDS_FOR, UnknownWorkload
from kuberth.admission.owners import Owners
from kuberth.admission.rollouts.counts import CountRollout, JobRollout
from kuberth.admission.rollouts.daemonsets import DaemonSetRollout
from kuberth.admission.rollouts.deployments import DeploymentRollout
from kuberth.admission.rollouts.rollout import Replica, Rollout, by_template, scaled
from kuberth.admission.rollouts.statefulsets import StatefulSetRollout
from kuberth.admission.templates import pod_selector, same_template
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.workloads import CronJob, DaemonSet, Deployment, Job, StatefulSet, Workload
from kuberth.objects.world import World

# The template is compared by meaning, and the API server lets nobody change the others.
_NOT_COMPARED = "template", "selector", "volume_claim_templates"


class Change:
    """The new and changed workloads of an input. Given to `admit`, it is filled in.

    `admit` then leaves their pods as they were, so that their rollouts can be played.
    """

    def __init__(self) -> None:
        self.workloads: dict[Identity, Workload] = {}
        self.originals: dict[Identity, Object] = {}
        """For each object that a manifest was applied over, what it was at first."""
        self.owners = Owners(World())
        """The ownership before any controller ran."""
        self.propagated: list[Workload] = []
        """The new and changed workloads that a fleet sends to member clusters."""
        self.unjudged: list[UnknownWorkload] = []
        """The manifests that a quota on their number may refuse, or that name an absent node."""

    def take(
        self, workloads: Iterable[Workload], originals: dict[Identity, Object], owners: Owners
    ) -> list[Workload]:
        """Add the top owners that are new or changed, and return the other workloads."""
        self.originals, self.owners, others = originals, owners, []
        for workload in workloads:
            original = originals.get(key := identity(workload))
            if key not in owners.parent and is_changed(workload, original):
                _validate(workload, original)
                self.workloads[key] = workload
            else:
                others.append(workload)
        return others

    def rollout_of(
        self,
        workload: Workload,
        world: World,
        nodes: Iterable[Node],
        controller: Callable[[Workload], Workload],
        stateful_set_max_unavailable: bool,
    ) -> Rollout:
        """Return a controller at the start of the workload's rollout.

        `controller` gives a Deployment's ReplicaSet, and a CronJob's next Job.
        """
        key, owners = identity(workload), self.owners
        original: Any = self.originals.get(key)
        pods = owners.pods.get(key, [])
        if not isinstance(workload, Deployment | Job | CronJob) and (
            selector := pod_selector(workload)
        ):
            pods = [*pods, *owners.orphans.select(workload.namespace, selector)]
        match workload:
            case Deployment():
                return DeploymentRollout(workload, original, controller(workload), world, owners)
            case StatefulSet():
                # An API server without the feature drops the field, so a stored one shows it.
                stored = original and original.spec.update_strategy.rolling_update.max_unavailable
                heeds = stateful_set_max_unavailable or bool(stored and not original.is_new)
                heeds |= STANDS_FOR in workload.metadata.annotations
                return StatefulSetRollout(workload, original, pods, heeds)
            case DaemonSet():
                return DaemonSetRollout(
                    workload, original, pods, nodes, daemon_spec(workload, world)
                )
            case CronJob():
                job = controller(workload)
                assert isinstance(job, Job)
                if workload.spec.suspend:
                    return CountRollout(job, (), 0)
                # Unless runs may overlap, the next one starts only when the last has gone.
                jobs = owners.children[key] if workload.spec.concurrency_policy != "Allow" else ()
                last = (pod for each in jobs for pod in owners.pods.get(each, ()))
                return JobRollout(
                    job, [Replica.of(p, workload) for p in last if not p.finished], ()
                )
            case Job():
                starts_again = original and workload.is_new
                ended = [pod for pod in pods if pod.finished and not starts_again]
                return JobRollout(workload, by_template(workload, original, pods)[1], ended)
        replicas = by_template(workload, original, pods)[1]
        return CountRollout(workload, replicas, workload.spec.replicas)


def is_changed(workload: Workload, original: Object | None) -> bool:
    """Return whether the workload is new, or differs from its earlier form in what it runs."""
    if workload.is_new or not isinstance(original, Workload):
        return workload.is_new
    return _settings(original) != _settings(workload) or not same_template(original, workload)


def _settings(workload: Workload) -> dict[str, Any]:
    fields = asdict(workload.spec)
    if isinstance(workload, CronJob):
        fields["job_template"] = asdict(workload.spec.job_template.spec) | {"template": None}
    return {name: value for name, value in fields.items() if name not in _NOT_COMPARED}


def _validate(workload: Workload, original: Object | None) -> None:
    """Raise InputError for an update or a strategy that the API server would refuse."""
    if not isinstance(workload, Deployment | DaemonSet | StatefulSet):
        return
    if STANDS_FOR in workload.metadata.annotations:
        return
    if isinstance(original, Workload) and not original.is_new:
        before, after = pod_selector(original), pod_selector(workload)
        if before and after and set(before.requirements) != set(after.requirements):
            raise workload.error("spec.selector", f"cannot be changed, and is {before}")
    if isinstance(workload, StatefulSet):
        return
    is_daemon = isinstance(workload, DaemonSet)
    spec: Any = workload.spec
    strategy = spec.update_strategy if is_daemon else spec.strategy
    path = f"spec.{'updateStrategy' if is_daemon else 'strategy'}.rollingUpdate.maxUnavailable"
    surge = scaled(strategy.rolling_update.max_surge, 100, round_up=True)
    unavailable = scaled(strategy.rolling_update.max_unavailable, 100, round_up=True)
    if strategy.type == "RollingUpdate" and not (surge or unavailable):
        raise workload.error(path, "cannot be 0 when maxSurge is 0")
    if strategy.type == "RollingUpdate" and is_daemon and surge and unavailable:
        raise workload.error(path, "must be 0 when maxSurge is not")
