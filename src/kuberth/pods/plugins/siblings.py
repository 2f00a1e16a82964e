"""The group that a pod without spread constraints of its own is spread among."""

from collections import defaultdict

from kuberth.objects.meta import Labels
from kuberth.objects.policy import Service
from kuberth.objects.selectors import EVERYTHING, Selector, selector_of
from kuberth.objects.workloads import ReplicaSet, ReplicationController, StatefulSet
from kuberth.pods.cluster import Cluster
from kuberth.pods.traits import Traits


class Siblings:
    """Pods are siblings if they are behind the same Services and have the same controller."""

    def __init__(self, cluster: Cluster) -> None:
        self._world = cluster.world
        self._services: defaultdict[tuple[str, str, str], list[Labels]] = defaultdict(list)
        for service in cluster.world.all(Service):
            if selector := service.spec.selector:
                self._services[service.namespace, *min(selector.items())].append(selector)

    def selector(self, traits: Traits) -> Selector:
        """Empty for a pod that has neither."""
        labels: Labels = {}
        for label in traits.labels.items():
            for selector in self._services.get((traits.namespace, *label), ()):
                if selector.items() <= traits.labels.items():
                    labels |= selector
        owner, owned = traits.controller, EVERYTHING
        if owner and owner.api_version in ("v1", "apps/v1"):
            match self._world.find(owner.group_kind, owner.name, traits.namespace):
                case ReplicationController() as controller:
                    labels |= controller.spec.selector or controller.spec.template.metadata.labels
                case ReplicaSet() | StatefulSet() as controller if controller.spec.selector:
                    owned = selector_of(controller.spec.selector)
        return Selector.of(labels) & owned
