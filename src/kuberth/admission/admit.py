"""Turns objects as they were written into the world that a cluster would make of them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.autoscalers import autoscale
from kuberth.admission.binding import bind_claims
from kuberth.admission.budgets import compute_budgets
from kuberth.admission.claims import add_ephemeral_claims
from kuberth.admission.controllers.run import run_controllers
from kuberth.admission.device_validation import validate_devices
from kuberth.admission.enforcement import enforce
from kuberth.admission.intake import Intake
from kuberth.admission.nodes import taint_unready_nodes
from kuberth.admission.operators.applying import apply_custom_workloads
from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.admission.operators.run import run_operators
from kuberth.admission.options import AS_IT_IS, AdmissionOptions
from kuberth.admission.pods import PodAdmission
from kuberth.admission.quotas import COUNTED, release_from_statuses
from kuberth.admission.resource_claims import settle_resource_claims
from kuberth.admission.rollouts.change import Change
from kuberth.admission.unevaluated_quotas import beyond_object_counts
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import Namespace
from kuberth.objects.world import World

_NAMESPACE_NAME = "kubernetes.io/metadata.name"


def admit(
    objects: Iterable[Object],
    warn: Warn,
    options: AdmissionOptions = AS_IT_IS,
    change: Change | None = None,
) -> World:
    """Return the world after the API server and the controllers, and before the scheduler.

    Pods keep their input order, and generated ones stand where their workload stood. An invalid
    object raises InputError. A pod that an admission plugin refuses stays, with `source.refusal`.
    With `change`, new and changed workloads are put there, and their pods stay as they were.
    """
    intake = Intake(objects, warn)
    world = intake.world
    world.admission_plugins = dict(options.plugins)
    apply_custom_workloads(intake, warn)
    autoscale(world, intake.originals, options.hpa, warn)
    run_operators(intake, warn)
    added = run_controllers(world, intake.originals, warn, change=change)
    pods = _in_order(intake, dict(added)) if added else world.all(Pod)
    if change is not None:
        pods = [_not_yet_started(pod, world) if pod.is_new else pod for pod in pods]
        change.unjudged = [*beyond_object_counts(intake.sequence, world), *_astray(pods, world)]
    admission = PodAdmission(world, warn, intake.sequence, intake.originals)
    world.replace_all(Pod, list(admission.admit(pods)))
    add_ephemeral_claims(world)
    validate_devices(world)
    settle_resource_claims(world, intake.sequence, warn)
    deleted = list(_deleted(intake))
    release_from_statuses(world, deleted)
    enforce(world, admission, warn)
    bind_claims(world, warn)
    compute_budgets(world, intake.originals, _changed_pods(intake, added, deleted))
    taint_unready_nodes(world)
    _label_namespaces(world)
    return world


def _in_order(intake: Intake, added: dict[Identity, list[Pod]]) -> Iterator[Pod]:
    for obj in intake.sequence:
        if type(obj) is not Pod:
            yield from added.pop(identity(obj), ())
        elif (pod := intake.world.get(Pod, obj.name, obj.namespace)) and not pod.source.generated:
            yield pod


def _not_yet_started(pod: Pod, world: World) -> Pod:
    """Mark a manifest of a pod that names a stored node as one that its kubelet has to let in."""
    node = world.get(Node, pod.spec.node_name)
    if node is None or node.is_new or not _is_bare_manifest(pod):
        return pod
    return replace(pod, source=replace(pod.source, generated=True))


def _astray(pods: Iterable[Pod], world: World) -> Iterator[UnknownWorkload]:
    """Yield the manifests of pods that name a node which the input lacks."""
    for pod in filter(_is_bare_manifest, pods):
        if (name := pod.spec.node_name) and not world.get(Node, name):
            reason = f"it names the node {name}, which is not in the input"
            yield UnknownWorkload(pod.kind, pod.namespace, pod.name, reason)


def _is_bare_manifest(pod: Pod) -> bool:
    return pod.is_new and not (pod.status.phase or pod.metadata.owner_references)


def _changed_pods(
    intake: Intake, added: dict[Identity, list[Pod]], deleted: list[Object]
) -> Iterator[Pod]:
    """Yield the pods that manifests have deleted, edited or added."""
    yield from (obj for obj in (*deleted, *intake.originals.values()) if isinstance(obj, Pod))
    for key, pods in added.items():
        if key in intake.originals or ((owner := intake.world.find(*key)) and owner.is_new):
            yield from pods


def _label_namespaces(world: World) -> None:
    for namespace in list(world.all(Namespace)):
        if namespace.is_new:
            labels = namespace.metadata.labels | {_NAMESPACE_NAME: namespace.name}
            world.add(replace(namespace, metadata=replace(namespace.metadata, labels=labels)))


def _deleted(intake: Intake) -> Iterator[Object]:
    """Yield the objects that existed, and that are gone or have a new one in their place."""
    gone = {}
    for obj in intake.sequence:
        meta = obj.metadata
        if meta.uid and type(obj) in COUNTED:
            now = intake.world.find(obj.GROUP_KIND, meta.name, meta.namespace)
            if now is None or not now.metadata.uid:
                gone[identity(obj)] = obj
    yield from gone.values()
