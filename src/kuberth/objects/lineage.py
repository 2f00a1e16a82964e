"""Who controls a pod."""

from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.world import World


def lineage(world: World, pod: Pod) -> list[tuple[str, str]]:
    """The kind and name of the pod, of its controller, and so on up to the top."""
    line = [("Pod", pod.name)]
    obj: Object | None = pod
    while obj and (owner := obj.metadata.controller) and (owner.kind, owner.name) not in line:
        line.append((owner.kind, owner.name))
        obj = world.find(owner.group_kind, owner.name, pod.namespace)
    # A dump often leaves out the ReplicaSets, but a Deployment names them after itself.
    kind, name = line[-1]
    suffix = f"-{pod.metadata.labels.get('pod-template-hash')}"
    if obj is None and kind == "ReplicaSet" and name.endswith(suffix):
        line.append(("Deployment", name.removesuffix(suffix)))
    return line
