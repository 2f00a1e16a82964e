"""Resource templates: the objects that a policy can send to clusters, and their requests."""

from collections.abc import Iterator
from functools import lru_cache
from operator import add
from typing import NamedTuple

from kuberth.admission.plain import part, written
from kuberth.admission.templates import template_path
from kuberth.karmada.amounts import Amounts, amounts_of, is_node_resource
from kuberth.karmada.binding import NodeClaim, ReplicaRequirements, binding_name
from kuberth.objects.decode import convert
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Container, Pod, PodSpec
from kuberth.objects.quantity import ResourceList, format_amount
from kuberth.objects.workloads import Deployment, Job, ReplicaSet, StatefulSet
from kuberth.objects.world import World

ReplicatedWorkload = Deployment | StatefulSet | ReplicaSet | Job | Pod
"""The kinds that have replicas. To Karmada, a DaemonSet or a CronJob is like a ConfigMap."""

_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_RESERVED = "karmada-system", "karmada-cluster"
_RESERVED_PREFIXES = "karmada-es-", "kube-"
_WITHOUT_NAMESPACE = (
    "APIService",
    "CertificateSigningRequest",
    "CustomResourceDefinition",
    "FlowSchema",
    "PriorityLevelConfiguration",
)
_WITHOUT_NAMESPACE_ENDINGS = "Class", "WebhookConfiguration", "AdmissionPolicy", "PolicyBinding"

_formatted = lru_cache(maxsize=4096)(format_amount)


class ResourceTemplate(NamedTuple):
    """An object on the control plane that a propagation policy can select."""

    api_version: str
    kind: str
    namespace: str
    name: str
    obj: Object | None
    """None if only its binding is in the input."""

    @property
    def binding_key(self) -> tuple[str, str]:
        return self.namespace, binding_name(self.kind, self.name)


def templates_in(world: World) -> Iterator[ResourceTemplate]:
    """Yield the world's templates, but not from the namespaces that Karmada skips by default."""
    scopes = {
        GroupKind(str(spec.get("group")), str(part(spec, "names").get("kind"))): spec.get("scope")
        for spec in (written(crd, "spec") for crd in world.of_kind(_CRD))
    }
    for kind in world.kinds():
        if kind.group.endswith(".karmada.io") or kind.kind in ("Event", "Lease"):
            continue
        is_namespaced = scopes[kind] != "Cluster" if kind in scopes else _seems_namespaced(kind)
        for obj in world.of_kind(kind):
            namespace = obj.namespace or ("default" if is_namespaced and obj.is_new else "")
            is_reserved = namespace in _RESERVED or namespace.startswith(_RESERVED_PREFIXES)
            if obj.name and not (is_reserved or obj.source.generated):
                yield ResourceTemplate(obj.api_version, obj.kind, namespace, obj.name, obj)


def _seems_namespaced(kind: GroupKind) -> bool:
    if kind in VIEWS:
        return VIEWS[kind].NAMESPACED
    name = kind.kind
    return not (
        name in _WITHOUT_NAMESPACE
        or name.startswith("Cluster")
        or name.endswith(_WITHOUT_NAMESPACE_ENDINGS)
    )


def is_custom(obj: Object) -> bool:
    """Whether the object is a custom resource, whose replicas only an interpreter could read."""
    group = obj.group_kind.group
    return "." in group and not group.endswith(".k8s.io")


def replicas_of(obj: ReplicatedWorkload) -> int:
    """Return a workload's replicas as Karmada's built-in interpreter counts them."""
    if isinstance(obj, Job):
        return min(n for n in (obj.spec.parallelism, obj.spec.completions) if n is not None)
    return 1 if isinstance(obj, Pod) else obj.spec.replicas


def requirements_of(obj: ReplicatedWorkload) -> ReplicaRequirements | None:
    """Return what one replica needs, or None if it has no requests and no node constraints."""
    if isinstance(obj, Pod):
        spec, path = obj.spec, ["spec"]
    else:
        spec, path = obj.spec.template.spec, [*template_path(obj), "spec"]
    claim = None
    if spec.node_selector or spec.tolerations or spec.affinity.node_affinity.required:
        whole = written(obj, *path)
        hard = part(whole, "affinity", "nodeAffinity")
        whole["hardNodeAffinity"] = hard.get("requiredDuringSchedulingIgnoredDuringExecution")
        claim = convert(whole, NodeClaim, obj.describe())
    request = _request(spec)
    return ReplicaRequirements(claim, request) if claim or request else None


def _request(spec: PodSpec) -> ResourceList:
    """Karmada knows neither sidecars, which it takes for init containers, nor pod-level amounts."""
    total: Amounts = {}
    steps = [(add, _asked(each)) for each in spec.containers]
    steps += [(max, _asked(each)) for each in spec.init_containers]
    for combine, amounts in (*steps, (add, spec.overhead)):
        for name, amount in amounts_of(amounts).items():
            total[name] = combine(total.get(name, 0), amount)
    return {name: _formatted(name, total[name]) for name in total if is_node_resource(name)}


def _asked(container: Container) -> ResourceList:
    return container.resources.limits | container.resources.requests
