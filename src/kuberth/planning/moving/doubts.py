"""What a verdict must say beside yes or no: the workloads that it cannot judge, and its costs."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.admission.plain import written
from kuberth.objects.gangs import POD_SET
from kuberth.objects.lineage import identity, owner_of
from kuberth.planning.moving.eviction import has_local_data, is_uncontrolled, tolerates_cordon
from kuberth.planning.moving.jobs import is_of_job
from kuberth.planning.moving.mover import Mover
from kuberth.pods.cache.pod_info import PodInfo

_ALWAYS_REPLACING = "ReplicaSet", "StatefulSet", "ReplicationController"


def unknown_among(mover: Mover, pods: Iterable[PodInfo]) -> tuple[UnknownWorkload, ...]:
    """The workloads of which the input cannot tell whether these pods of theirs would come back."""
    examples = {(owner_of(p.pod) or identity(p.pod), p.signature): p for p in pods}
    found = {
        UnknownWorkload(kind.kind, namespace, name, reason)
        for ((kind, name, namespace), _), pod in examples.items()
        for reason in _doubts(mover, pod)
    }
    return tuple(sorted(found))


def _doubts(mover: Mover, pod: PodInfo) -> Iterator[str]:
    if (owner := owner_of(pod.pod)) and not is_uncontrolled(pod.pod):
        if is_of_job(pod.pod):
            if mover.world.find(*owner) is None:
                yield "it is not in the input, and the loss of a pod may fail it"
        elif owner[0].kind not in _ALWAYS_REPLACING and _runs_once(pod):
            yield "its pods run to completion, and it may fail rather than replace one"
    if (gang := pod.signature.gang) and gang.kind != POD_SET and not mover.knows_gang(pod):
        yield f"the input lacks its {gang.kind.kind} {gang}, with the gang's size and topology"
    if mover.may_meet_other_os(pod):
        yield "its pods set spec.os but no nodeSelector for it, so a kubelet may refuse them"


def _runs_once(pod: PodInfo) -> bool:
    return written(pod.pod, "spec").get("restartPolicy") in ("Never", "OnFailure")


def caveats_of(mover: Mover, moved: Sequence[PodInfo], with_losses: bool) -> tuple[str, ...]:
    """The sentences that qualify a plan which moves these pods.

    `with_losses` adds what a drain shows by itself, or does only when a flag allows it.
    """
    fates: dict[str, Callable[[PodInfo], object]] = {
        "tolerate a cordon, and may return to a node that is being emptied": lambda p: (
            tolerates_cordon(p.pod)
        )
    }
    if with_losses:
        fates |= {
            "belong to Jobs, and lose their progress": lambda pod: is_of_job(pod.pod),
            "lose what they keep in emptyDir or hostPath volumes": lambda p: has_local_data(p.pod),
            "have no controller, so you have to make them again": lambda p: is_uncontrolled(p.pod),
        }
    found = ((fate, list(filter(applies, moved))) for fate, applies in fates.items())
    return *mover.caveats, *(
        f"{len(pods):,} moved pod(s), such as {pods[0].pod.key}, {fate}."
        for fate, pods in found
        if pods
    )
