"""Creates the claims that come from templates: a StatefulSet's, and ephemeral volumes'."""

from collections.abc import Iterator

from kuberth.admission.plain import controlled_by, generate, items, part, written
from kuberth.objects.lineage import identity, owner_of
from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import StatefulSet
from kuberth.objects.world import World


def model_claims(workload: StatefulSet) -> list[PersistentVolumeClaim]:
    """Return one claim for each claim template, to be copied and renamed for each pod."""
    selector = workload.spec.selector
    labels = selector.match_labels if selector else {}
    return [
        generate(
            PersistentVolumeClaim,
            workload,
            template,
            name=part(template, "metadata").get("name"),
            labels=labels,
        )
        for template in items(written(workload, "spec"), "volumeClaimTemplates")
    ]


def ephemeral_claims(pod: Pod) -> Iterator[PersistentVolumeClaim]:
    """Yield the claim that would be created for each of the pod's ephemeral volumes."""
    for volume in pod.spec.volumes:
        if volume.ephemeral:
            yield generate(
                PersistentVolumeClaim,
                pod,
                volume.ephemeral.volume_claim_template,
                name=volume.claim_name(pod.name),
                ownerReferences=controlled_by(pod),
            )


def add_ephemeral_claims(world: World) -> None:
    """Add the claims that the ephemeral volumes of the world's new pods lack."""
    for pod in world.all(Pod):
        if pod.spec.volumes and pod.is_new and not pod.finished:
            for claim in ephemeral_claims(pod):
                existing = world.get(PersistentVolumeClaim, claim.name, claim.namespace)
                if existing is None or _belonged_to_predecessor(existing, pod):
                    world.add(claim)


def _belonged_to_predecessor(claim: PersistentVolumeClaim, pod: Pod) -> bool:
    """Return whether the claim is that of a stored pod which this pod has replaced."""
    return owner_of(claim) == identity(pod) and bool(claim.metadata.owner_references[0].uid)
