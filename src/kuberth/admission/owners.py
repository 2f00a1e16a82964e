"""Who owns which pods, and which objects a selector picks, without scanning the world."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar

from kuberth.admission.templates import TEMPLATE_HASH
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import Selector, selector_of
from kuberth.objects.workloads import CronJob, Deployment, Job, ReplicaSet
from kuberth.objects.world import World

View = TypeVar("View", bound=Object)

Identity = tuple[GroupKind, str, str]
"""Kind, name and namespace. No uid: an object inherits what its namesake owned."""


def identity(obj: Object) -> Identity:
    return obj.group_kind, obj.name, obj.namespace


def owner_of(obj: Object) -> Identity | None:
    meta = obj.metadata
    if not meta.owner_references:
        return None
    owner = meta.controller or meta.owner_references[0]
    group, kind = owner.group_kind
    return GroupKind("apps" if group == "extensions" else group, kind), owner.name, meta.namespace


class LabelIndex(Generic[View]):
    def __init__(self, objects: Iterable[View]) -> None:
        self._by_namespace: dict[str, list[View]] = defaultdict(list)
        self._by_label: dict[tuple[str, str, str], list[View]] = defaultdict(list)
        for obj in objects:
            meta = obj.metadata
            self._by_namespace[meta.namespace].append(obj)
            for key, value in meta.labels.items():
                self._by_label[meta.namespace, key, value].append(obj)

    def select(self, namespace: str, selector: Selector) -> list[View]:
        shortlists = [
            [self._by_label[namespace, each.key, value] for value in dict.fromkeys(each.values)]
            for each in selector.requirements
            if each.operator == "In"
        ]
        shortest = min(
            shortlists,
            key=lambda lists: sum(map(len, lists)),
            default=[self._by_namespace[namespace]],
        )
        return [obj for each in shortest for obj in each if selector.matches(obj.metadata.labels)]


class Owners:
    """Pods by owner, and the ReplicaSets and Jobs between pods and their top owners."""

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
                self._link(owner, self._parent_by_name(owner, pods[0]))

    @cached_property
    def orphans(self) -> LabelIndex[Pod]:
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

    def _parent_by_name(self, child: Identity, pod: Pod) -> Identity | None:
        """Controllers name what they create after themselves."""
        kind, name, namespace = child
        stem, _, suffix = name.rpartition("-")
        if kind == Job.GROUP_KIND and suffix.isdigit():
            return CronJob.GROUP_KIND, stem, namespace
        deployment = self._world.get(Deployment, stem, namespace)
        if kind != ReplicaSet.GROUP_KIND or deployment is None:
            return None
        labels = pod.metadata.labels
        selected = selector_of(deployment.spec.selector).matches(labels)
        return identity(deployment) if selected or labels.get(TEMPLATE_HASH) == suffix else None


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
