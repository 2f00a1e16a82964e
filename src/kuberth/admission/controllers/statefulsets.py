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
    numbered = {n: pod for pod in pods if (n := ordinal_of(workload, pod)) is not None}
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


def ordinal_of(workload: StatefulSet, pod: Pod) -> int | None:
    """Return the number in the name of one of the StatefulSet's pods, or None."""
    stem, _, suffix = pod.name.rpartition("-")
    return integer(suffix) if stem == workload.name else None


def _pods(
    workload: StatefulSet, ordinals: Iterable[int], siblings: list[Pod], context: ControllerContext
) -> Iterator[Pod]:
    claims, model = model_claims(workload), stateful_model(workload, siblings)
    for ordinal in ordinals:
        pod, own = ordinal_pod(workload, model, claims, ordinal)
        if not context.world.get(Pod, pod.name, pod.namespace):
            for claim in own:
                if not context.world.get(PersistentVolumeClaim, claim.name, claim.namespace):
                    context.world.add(claim)
            yield pod


def stateful_model(workload: StatefulSet, siblings: list[Pod]) -> Pod:
    """Return a nameless pod of the template, at the revision of any `siblings`."""
    revision = newest_label(siblings, REVISION) or f"{workload.name}-{template_hash(workload)}"
    return model_pod(workload, passed_on(workload), {REVISION: revision})


def ordinal_pod(
    workload: StatefulSet, model: Pod, claims: list[PersistentVolumeClaim], ordinal: int
) -> tuple[Pod, list[PersistentVolumeClaim]]:
    """Return the copies of the model pod and the model claims that have this ordinal."""
    name, spec = f"{workload.name}-{ordinal}", model.spec
    labels = model.metadata.labels | {_POD_NAME: name, _POD_INDEX: str(ordinal)}
    own = [replace(c, metadata=replace(c.metadata, name=f"{c.name}-{name}")) for c in claims]
    if claims:
        volumes = (
            Volume(name=template.name, persistent_volume_claim=ClaimSource(claim.name))
            for template, claim in zip(claims, own, strict=True)
        )
        spec = replace(spec, volumes=(*volumes, *spec.volumes))
    return replace(
        model, metadata=replace(model.metadata, name=name, labels=labels), spec=spec
    ), own
