"""Turns objects as they were written into the world that a cluster would make of them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.binding import bind_claims
from kuberth.admission.budgets import compute_budgets
from kuberth.admission.claims import add_ephemeral_claims
from kuberth.admission.controllers.run import run_controllers
from kuberth.admission.device_validation import validate_devices
from kuberth.admission.intake import Intake
from kuberth.admission.nodes import taint_unready_nodes
from kuberth.admission.operators import warn_of_operators
from kuberth.admission.pods import PodAdmission
from kuberth.admission.resource_claims import settle_resource_claims
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.policy import Namespace, ResourceQuota
from kuberth.objects.world import World

_NAMESPACE_NAME = "kubernetes.io/metadata.name"


def admit(objects: Iterable[Object], warn: Warn) -> World:
    """Return the world after the API server and the controllers, and before the scheduler.

    Pods keep their input order, and generated ones stand where their workload stood. What the API
    server would refuse raises InputError.
    """
    intake = Intake(objects, warn)
    world = intake.world
    added = run_controllers(world, intake.originals, warn)
    pods = _in_order(intake, added) if added else world.all(Pod)
    world.replace_all(Pod, list(PodAdmission(world, warn).admit(pods)))
    add_ephemeral_claims(world)
    validate_devices(world)
    settle_resource_claims(world, intake.sequence, warn)
    bind_claims(world, warn)
    compute_budgets(world, intake.originals)
    taint_unready_nodes(world)
    _label_namespaces(world)
    _warn_of_quotas(world, warn)
    warn_of_operators(world, warn)
    return world


def _in_order(intake: Intake, added: dict[Identity, list[Pod]]) -> Iterator[Pod]:
    for obj in intake.sequence:
        if type(obj) is not Pod:
            yield from added.pop(identity(obj), ())
        elif (pod := intake.world.get(Pod, obj.name, obj.namespace)) and not pod.source.generated:
            yield pod


def _label_namespaces(world: World) -> None:
    for namespace in list(world.all(Namespace)):
        if namespace.is_new:
            labels = namespace.metadata.labels | {_NAMESPACE_NAME: namespace.name}
            world.add(replace(namespace, metadata=replace(namespace.metadata, labels=labels)))


def _warn_of_quotas(world: World, warn: Warn) -> None:
    if quotas := {quota.namespace for quota in world.all(ResourceQuota)}:
        waiting = (pod.namespace for pod in world.all(Pod) if pod.is_new and not pod.is_bound)
        if growing := quotas.intersection(waiting):
            names = ", ".join(sorted(growing))
            warn(f"ResourceQuotas may refuse new pods, which count all the same, in: {names}")
