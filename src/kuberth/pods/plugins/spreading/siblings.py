"""The group that a pod without spread constraints of its own is spread among."""

from kuberth.objects.meta import Labels, OwnerReference
from kuberth.objects.policy import Service
from kuberth.objects.selectors import Selector, selector_of
from kuberth.objects.workloads import ReplicaSet, ReplicationController, StatefulSet
from kuberth.pods.cache.lister import Index, Lister


class _Services(Index):
    """The Services' selectors, each under its namespace and its first label."""

    KINDS = (Service.GROUP_KIND,)
    BY_ROW = False

    def __init__(self, lister: Lister) -> None:
        self.selectors: dict[tuple[str, tuple[str, str]], list[Labels]] = {}
        for service in lister.all(Service):
            if selector := service.spec.selector:
                key = service.namespace, min(selector.items())
                self.selectors.setdefault(key, []).append(selector)


SIBLING_KINDS = frozenset(
    view.GROUP_KIND for view in (Service, ReplicaSet, ReplicationController, StatefulSet)
)


def siblings(
    namespace: str, labels: Labels, owner: OwnerReference | None, lister: Lister
) -> Selector:
    """Selects the pods that are behind the same Services and have the same controller.

    For a pod with neither, it is the empty selector.
    """
    services, shared = lister.index(_Services).selectors, Labels()
    for label in labels.items():
        for selector in services.get((namespace, label), ()):
            if selector.items() <= labels.items():
                shared |= selector
    if owner and owner.api_version in ("v1", "apps/v1") and owner.group_kind in SIBLING_KINDS:
        match lister.find(owner.group_kind, owner.name, namespace):
            case ReplicationController() as controller:
                shared |= controller.spec.selector or controller.spec.template.metadata.labels
            case ReplicaSet() | StatefulSet() as controller if own := controller.spec.selector:
                if shared.items() <= own.match_labels.items():
                    return selector_of(own)
                return Selector.of(shared) & selector_of(own)
    return Selector.of(shared)
