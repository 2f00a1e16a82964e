"""Removes the victims of a preemption."""

from msgspec.structs import replace

from kuberth.kube.errors import StatusError
from kuberth.kube.resources import resource_of
from kuberth.objects.pod import Pod
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.actions import Evict
from kuberth.pods.loop.live import PREEMPTED
from kuberth.serve.pods.statuses import condition
from kuberth.serve.runtime import Runtime

_PODS = resource_of(Pod)


async def evict(runtime: Runtime, action: Evict) -> None:
    """Mark each victim as preempted and delete it. A refusal raises DecisionError."""
    preemptor, scheduler = action.pod.pod, action.pod.signature.scheduler_name
    message = f"{scheduler}: preempting to accommodate a higher priority pod"
    note = f"Preempted by pod {preemptor.metadata.uid} on node {action.node}"
    for victim in (each.pod for each in action.victims if not each.pod.terminating):
        uid, path = victim.metadata.uid, _PODS.path(victim.namespace, victim.name)
        status = {"conditions": [condition(victim, replace(PREEMPTED, message=message))]}
        try:
            # With the uid, neither write can reach a new pod of the same name.
            patch = {"metadata": {"uid": uid}, "status": status}
            await runtime.api.patch(f"{path}/status", patch, strategic=True)
            await runtime.api.delete(path, uid=uid)
        except StatusError as error:
            if error.status != 404:
                raise DecisionError(f"preempting {victim.key}: {error}") from None
        else:
            runtime.recorder.record(
                victim, "Normal", "Preempted", "Preempting", note, preemptor, scheduler
            )
