"""Models the admission plugins that add tolerations to the pods of every namespace."""

from collections.abc import Iterable, Mapping

from kuberth.admission.owners import created, made_from
from kuberth.admission.templates import NODE_FAILURES
from kuberth.objects.lineage import Identity
from kuberth.objects.meta import Object
from kuberth.objects.node import Toleration
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.world import World

EXTENDED_RESOURCE_TOLERATION = "ExtendedResourceToleration"
_DEFAULTS = tuple(Toleration(key, "Exists", "", "NoExecute", 300) for key in NODE_FAILURES)


def with_default_tolerations(own: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Return a pod's tolerations, with those for a failed node unless it has its own."""
    return own + tuple(
        default
        for default in _DEFAULTS
        if not any(t.key in ("", default.key) and t.effect in ("", default.effect) for t in own)
    )


def resource_tolerations(spec: PodSpec) -> tuple[Toleration, ...]:
    """Return what ExtendedResourceToleration gives a pod: one for each extended resource."""
    names = [
        name
        for container in spec.containers + spec.init_containers
        for name in (*container.resources.requests, *container.resources.limits)
        if "/" in name and "kubernetes.io/" not in name
    ]
    if not names:
        return ()
    return tuple(Toleration(name, "Exists", effect="NoSchedule") for name in sorted(set(names)))


def sign_of_resource_tolerations(
    objects: Iterable[Object], world: World, originals: Mapping[Identity, Object]
) -> Pod | None:
    """Return a pod which shows that ExtendedResourceToleration is on, or None.

    Such a pod has the plugin's tolerations, though its template lacks them. It shows nothing if a
    stored pod that is no older lacks them too.
    """
    wanted: dict[int, tuple[Toleration, ...]] = {}  # Siblings share their tuple of containers.
    asking = []
    for pod in objects:
        if type(pod) is Pod and (pod.metadata.uid or pod.is_bound):
            if (key := id(pod.spec.containers)) not in wanted:
                wanted[key] = resource_tolerations(pod.spec)
            if wanted[key]:
                asking.append((pod, set(wanted[key]), set(pod.spec.tolerations)))
    asking.sort(key=lambda each: (-created(each[0]), each[1] <= each[2]))
    for pod, needs, has in asking:
        if not needs <= has:
            if not pod.is_new:
                return None
        elif not pod.spec.runtime_class_name:  # Its class could have added them.
            template = made_from(pod, world, originals)
            if template and not needs <= set(template.tolerations):
                return pod
    return None
