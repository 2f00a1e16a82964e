"""Counts a Deployment's pods that the member's own scheduler has refused for a while."""

from collections import defaultdict
from datetime import datetime

from kuberth.admission.plain import Plain, items, part, written
from kuberth.kube.watcher import Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import TEMPLATE_HASH


class NotFoundError(InputError):
    """The member has no such workload."""


class StuckPods:
    """Tracks the unschedulable pods, to answer GetUnschedulableReplicas."""

    def __init__(self, deployments: Watcher, replica_sets: Watcher) -> None:
        self._deployments, self._replica_sets = deployments, replica_sets
        self._since: defaultdict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
        """When each pod was refused, by its controller's namespace, name and uid, then its uid."""

    def changed(self, old: Pod | None, new: Pod | None) -> None:
        """Take in a change of a pod, as a Watcher reports it."""
        if old and (owner := _owner(old)) in self._since:
            self._since[owner].pop(old.metadata.uid, None)
            if not self._since[owner]:
                del self._since[owner]
        if new and (since := _refused_since(new)) is not None:
            self._since[_owner(new)][new.metadata.uid] = since

    def count(self, reference: Plain, before: float) -> int:
        """Count the Deployment's pods that became unschedulable earlier than `before`.

        Only the pods of its current template count, as the others are on their way out. Raises
        InputError for another kind, and NotFoundError for an unknown Deployment.
        """
        kind, namespace, name = (reference.get(key, "") for key in ("kind", "namespace", "name"))
        if (reference.get("apiVersion"), kind) != ("apps/v1", "Deployment"):
            raise InputError(f"resource: expected a Deployment of apps/v1, got {kind!r}")
        if not (deployment := self._deployments.objects.get((namespace, name))):
            raise NotFoundError(f"resource: there is no Deployment {namespace}/{name}")
        return sum(
            since < before
            for owner, pods in self._since.items()
            if owner[0] == namespace and self._is_current(owner, deployment)
            for since in pods.values()
        )

    def _is_current(self, owner: tuple[str, str, str], deployment: Object) -> bool:
        found = self._replica_sets.objects.get(owner[:2])
        if not found or (found.metadata.uid, _owner(found)[2]) != (
            owner[2],
            deployment.metadata.uid,
        ):
            return False
        return _template(found) == _template(deployment)


def _owner(obj: Object) -> tuple[str, str, str]:
    owner = obj.metadata.controller
    return (obj.namespace, owner.name, owner.uid) if owner else ("", "", "")


def _refused_since(pod: Pod) -> float | None:
    condition = pod.status.condition("PodScheduled")
    if (condition.status, condition.reason) != ("False", "Unschedulable"):
        return None
    conditions = items(written(pod, "status"), "conditions")
    since = next(c.get("lastTransitionTime") for c in conditions if c["type"] == condition.type)
    return datetime.fromisoformat(since).timestamp() if since else 0


def _template(workload: Object) -> Plain:
    template = written(workload, "spec", "template")
    part(template, "metadata", "labels").pop(TEMPLATE_HASH, None)
    return template
