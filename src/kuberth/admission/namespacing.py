"""Gives a namespace to the new objects that name none, as `kubectl apply -n` does."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from kuberth.admission.plain import part, written
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.lineage import ancestors
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
DNS_LABEL_RULE = "at most 63 lower-case letters, digits and -, with no - at either end"

_DEFINITION = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_CLUSTER_SCOPED = re.compile(
    r"Cluster[A-Z]\w*|\w+Class|\w+WebhookConfiguration|\w+AdmissionPolicy(Binding)?|APIService"
    r"|CustomResourceDefinition|FlowSchema|PriorityLevelConfiguration|ResourceSlice"
    r"|ResourceFlavor|Cohort|Topology|AdmissionCheck|NodePool|Queue"
)


def in_namespace(
    objects: Iterable[Object], namespace: str | None, warn: Warn, beside: Iterable[Object] = ()
) -> list[Object]:
    """Return the objects, with `namespace` on the new ones that need one and name none.

    Without `namespace` they are left to fall into `default`, with a warning for each workload
    that has a namesake elsewhere. `beside` holds the objects that these will be applied over.
    """
    objects = list(objects)
    if namespace is not None and not (
        isinstance(namespace, str) and DNS_LABEL.fullmatch(namespace)
    ):
        raise InputError(f"namespace: {namespace!r} is not a namespace's name: {DNS_LABEL_RULE}")
    lacking = [n for n, obj in enumerate(objects) if not obj.metadata.namespace and obj.is_new]
    if namespace is None:
        if candidates := [objects[n] for n in lacking if _may_own_pods(objects[n])]:
            _warn_of_namesakes(candidates, [*beside, *objects], warn)
        return objects
    scopes = _scopes([*beside, *objects]) if lacking else {}
    for index in lacking:
        if _is_namespaced(obj := objects[index], scopes):
            objects[index] = replace(obj, metadata=replace(obj.metadata, namespace=namespace))
    return objects


def _is_namespaced(obj: Object, scopes: dict[GroupKind, bool]) -> bool:
    if type(obj) is not Object:
        return obj.NAMESPACED
    return scopes.get(obj.group_kind, not _CLUSTER_SCOPED.fullmatch(obj.kind))


def _scopes(objects: Sequence[Object]) -> dict[GroupKind, bool]:
    """Return whether kinds without a view have namespaces, as far as the input shows it."""
    scopes = {}
    for obj in (each for each in objects if type(each) is Object):
        if not obj.is_new:
            scopes[obj.group_kind] = bool(obj.namespace)
        if obj.group_kind == _DEFINITION:
            spec = written(obj, "spec")
            kind = GroupKind(str(spec.get("group")), str(part(spec, "names").get("kind")))
            scopes[kind] = spec.get("scope") != "Cluster"
    return scopes


def _may_own_pods(obj: Object) -> bool:
    return isinstance(obj, Workload) or (type(obj) is Object and "." in obj.group_kind.group)


def _warn_of_namesakes(homeless: list[Object], known: list[Object], warn: Warn) -> None:
    homes: dict[tuple[GroupKind, str], set[str]] = {(o.group_kind, o.name): set() for o in homeless}
    others = World(obj for obj in known if type(obj) is not Pod)
    pods = {(p.namespace, p.metadata.owner_references): p for p in known if type(p) is Pod}
    # A dump may have a workload's pods without the workload.
    owners = [owner for pod in pods.values() for owner in ancestors(others, pod)]
    owners += [(o.group_kind, o.name, o.namespace) for o in others if isinstance(o, Workload)]
    for kind, name, namespace in owners:
        if namespace and (kind, name) in homes:
            homes[kind, name].add(namespace)
    for obj in homeless:
        if (found := sorted(homes[obj.group_kind, obj.name])) and "default" not in found:
            warn(
                f"{obj.describe()}: names no namespace, so it goes into default, beside the one "
                f"in {', '.join(found)}; to replace that, give the namespace, as in -n {found[0]}"
            )
