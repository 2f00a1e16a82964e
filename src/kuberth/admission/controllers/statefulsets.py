"""The StatefulSet controller, which wants one pod for each ordinal, with claims of its own."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.claims import model_claims
from kuberth.admission.controllers.context import (
    REVISION,
    ControllerContext,
    MissingPods,
    model_pod,
    newest_label,
)
from kuberth.admission.templates import passed_on, template_hash
from kuberth.objects.pod import ClaimSource, Pod, Volume
from kuberth.objects.selectors import integer
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import StatefulSet

_POD_NAME = "statefulset.kubernetes.io/pod-name"
_POD_INDEX = "apps.kubernetes.io/pod-index"


def sync_stateful_set(workload: StatefulSet, context: ControllerContext) -> MissingPods:
    """Return a pod for each missing ordinal. Making a pod adds its claims to the world."""
    start = workload.spec.ordinals.start
    ordinals = range(start, start + workload.spec.replicas)
    pods = context.current_pods(workload)
    numbered = {n: pod for pod in pods if (n := _ordinal(workload, pod)) is not None}
    if context.is_edited(workload):
        pods = context.remove(pods, [pod for n, pod in numbered.items() if n not in ordinals])
    present = {n: pod for n, pod in numbered.items() if n in ordinals}
    for pod in present.values():
        if pod.finished or pod.terminating:
            state = "has finished" if pod.finished else "is terminating"
            context.warn(f"{pod.describe()}: {state}, and its replacement is not placed")
    missing = (n for n in ordinals if n not in present)
    size = len(ordinals) - len(present)
    return MissingPods(size, _pods(workload, missing, pods, context)) if size else MissingPods()


def _ordinal(workload: StatefulSet, pod: Pod) -> int | None:
    stem, _, suffix = pod.name.rpartition("-")
    return integer(suffix) if stem == workload.name else None


def _pods(
    workload: StatefulSet, ordinals: Iterable[int], siblings: list[Pod], context: ControllerContext
) -> Iterator[Pod]:
    claims = model_claims(workload)
    revision = newest_label(siblings, REVISION) or f"{workload.name}-{template_hash(workload)}"
    model = model_pod(workload, passed_on(workload), {REVISION: revision})
    for ordinal in ordinals:
        name = f"{workload.name}-{ordinal}"
        if context.world.get(Pod, name, workload.namespace):
            continue
        labels = model.metadata.labels | {_POD_NAME: name, _POD_INDEX: str(ordinal)}
        spec = model.spec
        if claims:
            volumes = (_claim_volume(claim, name, context) for claim in claims)
            spec = replace(spec, volumes=(*volumes, *spec.volumes))
        yield replace(model, metadata=replace(model.metadata, name=name, labels=labels), spec=spec)


def _claim_volume(
    model: PersistentVolumeClaim, pod_name: str, context: ControllerContext
) -> Volume:
    """Return the pod's volume for one claim template, and add the claim unless it exists."""
    name = f"{model.name}-{pod_name}"
    if not context.world.get(PersistentVolumeClaim, name, model.namespace):
        context.world.add(replace(model, metadata=replace(model.metadata, name=name)))
    return Volume(name=model.name, persistent_volume_claim=ClaimSource(name))
