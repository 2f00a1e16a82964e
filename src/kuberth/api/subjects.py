"""Finds the pod that a name such as `Pod/shop/web-0` or `deploy/web` stands for."""

from kuberth.objects.errors import InputError
from kuberth.objects.lineage import lineage
from kuberth.objects.pod import Pod
from kuberth.objects.world import World

_SHORT = {
    "Pod": "po",
    "Deployment": "deploy",
    "StatefulSet": "sts",
    "ReplicaSet": "rs",
    "ReplicationController": "rc",
    "DaemonSet": "ds",
    "Job": "job",
    "CronJob": "cj",
}
KINDS = {
    name: kind
    for kind, short in _SHORT.items()
    for name in (kind.lower(), f"{kind.lower()}s", short)
}


def find_pod(world: World, subject: str) -> Pod:
    """A workload stands for one of its pods: a pending one, if there is any."""
    written, *path = subject.split("/")
    if len(path) not in (1, 2) or not all(path):
        raise InputError(f"{subject}: expected KIND/NAMESPACE/NAME, such as Pod/default/web-0")
    kind = KINDS.get(written.lower().partition(".")[0])
    if kind is None:
        raise InputError(f"{subject}: cannot explain a {written}, only: {', '.join(_SHORT)}")
    *namespace, name = path
    if kind == "Pod" and namespace and (pod := world.get(Pod, name, namespace[0])):
        pods = [pod]
    else:
        inside = (pod for pod in world.all(Pod) if namespace in ([], [pod.namespace]))
        pods = [pod for pod in inside if (kind, name) in lineage(world, pod)]
    if not pods:
        raise InputError(f"{subject}: {why_absent(world, kind, name)}")
    if len(namespaces := sorted({pod.namespace for pod in pods})) > 1:
        raise InputError(f"{subject}: is in {', '.join(namespaces)}; write {kind}/NAMESPACE/{name}")
    return min(pods, key=lambda pod: (pod.finished, pod.terminating, pod.is_bound))


def why_absent(world: World, kind: str, name: str) -> str:
    from difflib import get_close_matches

    known = {
        f"{each}/{pod.namespace}/{called}": called
        for pod in world.all(Pod)
        for each, called in lineage(world, pod)
    }
    close = get_close_matches(name, list(dict.fromkeys(known.values()))[:20_000], 1, 0.7)
    hint = next((f"; did you mean {full}?" for full in known if [known[full]] == close), "")
    return f"the input has no such {'pod' if kind == 'Pod' else f'{kind} with pods'}{hint}"
