"""Indexes which pods, ReplicaSets and Jobs each workload owns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import inf

from kuberth.admission.labels import LabelIndex
from kuberth.admission.plain import written
from kuberth.admission.templates import covers, passed_on
from kuberth.objects.lineage import Identity, ancestors, identity, owner_of, presumed_owner
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.selectors import selector_of
from kuberth.objects.workloads import CronJob, Deployment, Job, ReplicaSet, Workload
from kuberth.objects.world import World

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class Owners:
    """The ownership in a world at one moment. It does not follow later changes.

    `pods` maps each direct owner, or None, to its pods. `parent` and `children` link ReplicaSets to
    their Deployments and Jobs to their CronJobs.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self.pods = _pods_by_owner(world.all(Pod))
        self.parent: dict[Identity, Identity] = {}
        self.children: dict[Identity, list[Identity]] = defaultdict(list)
        """A child may be missing from the world, and known only from its pods."""
        for child in (*world.all(ReplicaSet), *world.all(Job)):
            self._link(identity(child), owner_of(child))
        self._adopt_replica_sets()
        for owner, pods in self.pods.items():
            if owner and not world.find(*owner):
                self._link(owner, presumed_owner(world, owner, pods[0]))

    @cached_property
    def orphans(self) -> LabelIndex[Pod]:
        """The pods without an owner, which a workload may adopt."""
        return LabelIndex(self.pods.get(None, ()))

    def _link(self, child: Identity, parent: Identity | None) -> None:
        view = Deployment if child[0] == ReplicaSet.GROUP_KIND else CronJob
        if parent and parent[0] == view.GROUP_KIND and self._world.find(*parent):
            self.parent[child] = parent
            self.children[parent].append(child)

    def _adopt_replica_sets(self) -> None:
        orphans = LabelIndex(each for each in self._world.all(ReplicaSet) if not owner_of(each))
        for deployment in self._world.all(Deployment):
            if deployment.spec.selector is None:
                continue
            selector = selector_of(deployment.spec.selector)
            for orphan in map(identity, orphans.select(deployment.namespace, selector)):
                if orphan not in self.parent:
                    self._link(orphan, identity(deployment))


def created(obj: Object) -> float:
    """Return the creation time in seconds, for sorting. An object without one is the newest."""
    time = obj.metadata.creation_timestamp
    return time.timestamp() if time else inf


def made_from(pod: Pod, world: World, originals: Mapping[Identity, Object]) -> PodSpec | None:
    """Return the spec of the template that the pod was made from, or None if that is not known."""
    found = (originals.get(key) or world.find(*key) for key in ancestors(world, pod))
    owner = next(filter(None, found), None)
    if not isinstance(owner, Workload):
        return None
    if owner.is_new and not pod.is_new:
        is_current = covers(written(pod), passed_on(owner))  # The stored one is not in the input.
    else:
        # A StatefulSet or DaemonSet keeps no older template, but says which revision is its latest.
        latest = {
            "controller-revision-hash": written(owner, "status").get("updateRevision"),
            "pod-template-generation": owner.metadata.annotations.get(_TEMPLATE_GENERATION),
        }
        labels = pod.metadata.labels
        is_current = all(labels.get(key, value) == value for key, value in latest.items() if value)
    template, has = owner.spec.template.spec, {each.name for each in pod.spec.containers}
    return template if is_current and has >= {each.name for each in template.containers} else None


def _pods_by_owner(pods: Iterable[Pod]) -> dict[Identity | None, list[Pod]]:
    # Siblings have equal references, so each owner is worked out once.
    siblings: dict[object, list[Pod]] = defaultdict(list)
    for pod in pods:
        meta = pod.metadata
        siblings[meta.namespace, meta.owner_references].append(pod)
    owned: dict[Identity | None, list[Pod]] = {}
    for group in siblings.values():
        owned.setdefault(owner_of(group[0]), []).extend(group)
    return owned
