"""Finds what a name such as `Pod/shop/web-0`, `deploy/web` or `rb/web-deployment` stands for."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kuberth.objects.errors import InputError
from kuberth.objects.lineage import lineage, owner_of
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet
from kuberth.objects.world import World
from kuberth.planning.fleets.table import FLEETS

if TYPE_CHECKING:
    from kuberth.framework.fleet.scheduler import FleetScheduler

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

_STAND_INS = (DaemonSet, Deployment, Job, ReplicaSet, StatefulSet)
"""The kinds through which an operator's workload owns pods."""

_FLEET_KINDS = {
    name: kind.lower()
    for fleet in FLEETS
    for kind, short in fleet.short_names.items()
    for name in (kind.lower(), f"{kind.lower()}s", short)
}


class Subject(NamedTuple):
    """What a user has named. The kind is as written, and the namespace is "" if left out."""

    kind: str
    namespace: str
    name: str


def parse_subject(world: World, subject: str) -> Subject:
    """Read `KIND/NAMESPACE/NAME`, `KIND/NAME`, `NAMESPACE/POD` or `POD`."""
    *path, name = subject.split("/")
    if len(path) > 2 or not all((*path, name)):
        raise InputError(f"{subject}: expected KIND/NAMESPACE/NAME, such as Pod/default/web-0")
    if not path:
        return Subject("Pod", "default" if world.get(Pod, name, "default") else "", name)
    if len(path) == 2:
        return Subject(path[0], path[1], name)
    is_kind = path[0].lower().partition(".")[0] in KINDS
    namespaces = (pod.namespace for pod in world.all(Pod))
    if world.get(Pod, name, path[0]) or (not is_kind and path[0] in namespaces):
        return Subject("Pod", path[0], name)
    return Subject(path[0], "", name)


def one_namespace(subject: str, kind: str, found: Iterable[Object]) -> None:
    """Raise InputError if a name that was given without a namespace is in several."""
    if len(namespaces := sorted({each.namespace for each in found})) > 1:
        name = subject.rpartition("/")[2]
        raise InputError(f"{subject}: is in {', '.join(namespaces)}; write {kind}/NAMESPACE/{name}")


def refuse_subjects(templates: Iterable[object]) -> None:
    """Raise InputError for a name such as `deploy/web` that is given in the place of a file."""
    for each in templates:
        if isinstance(each, str) and not (os.path.exists(each) or os.path.splitext(each)[1]):
            kind, _, name = each.lower().partition("/")
            if name and kind.partition(".")[0] in KINDS | _FLEET_KINDS:
                raise InputError(f"{each}: no such file; for a name, give from_cluster=[{each!r}]")


def names_fleet_kind(subject: str) -> bool:
    """Return whether the name can only be that of a binding or a placement."""
    written, *path = subject.split("/")
    return len(path) == 2 and written.lower().partition(".")[0] in _FLEET_KINDS


def find_subject(
    fleets: Sequence["FleetScheduler"], subject: str
) -> tuple["FleetScheduler", str] | None:
    """Return a fleet's scheduler and its name for the subject, or None if it may be a pod."""
    written, *path = subject.split("/")
    if len(path) not in (1, 2) or not all(path):
        return None
    word, (*namespace, name) = written.lower().partition(".")[0], path
    kinds = word, word.removesuffix("s"), KINDS.get(word, "").lower(), _FLEET_KINDS.get(word)
    found = {
        named: (fleet, own)
        for fleet in fleets
        for named, own in fleet.subjects().items()
        if named.name == name
        and named.kind.lower() in kinds
        and namespace in ([], [named.namespace])
    }
    if len(found) > 1:
        raise InputError(f"{subject}: could be {' or '.join(sorted(map(str, found)))}")
    if not found and word in _FLEET_KINDS:
        from difflib import get_close_matches

        known = {named.name: own for fleet in fleets for named, own in fleet.subjects().items()}
        close = get_close_matches(name, list(known)[:20_000], 1, 0.7)
        hint = f"; did you mean {known[close[0]]}?" if close else ""
        raise InputError(f"{subject}: the input has no such {written}{hint}")
    return next(iter(found.values()), None)


def find_pod(world: World, subject: str) -> Pod:
    """Return the named pod, or one pod of the named workload: a refused or else a pending one."""
    pods = find_pods(world, subject)
    return min(pods, key=lambda p: (p.finished, p.terminating, p.is_bound, not p.source.refusal))


def find_pods(world: World, subject: str) -> list[Pod]:
    """Return the named pod, or all the pods of the named workload."""
    written, namespace, name = parse_subject(world, subject)
    owners = (owner_of(each) for view in _STAND_INS for each in world.all(view))
    kinds = {owner[0].kind for owner in owners if owner}
    custom = {kind.lower() + end: kind for kind in kinds for end in ("", "s")} | {"vcjob": "Job"}
    kind = (custom | KINDS).get(written.lower().partition(".")[0])
    if kind is None:
        others = (kind for fleet in FLEETS for kind in fleet.short_names)
        raise InputError(
            f"{subject}: cannot explain a {written}, only: {', '.join([*_SHORT, *others])}"
        )
    if kind == "Pod" and (pod := world.get(Pod, name, namespace)):
        return [pod]
    inside = (pod for pod in world.all(Pod) if namespace in ("", pod.namespace))
    pods = [pod for pod in inside if (kind, name) in lineage(world, pod)]
    if not pods:
        raise InputError(f"{subject}: {why_absent(world, kind, name)}")
    one_namespace(subject, kind, pods)
    return pods


def why_absent(world: World, kind: str, name: str) -> str:
    """Word the error for a pod or workload that is not there, suggesting any similar name."""
    from difflib import get_close_matches

    known = {
        f"{each}/{pod.namespace}/{called}": called
        for pod in world.all(Pod)
        for each, called in lineage(world, pod)
    }
    close = get_close_matches(name, list(dict.fromkeys(known.values()))[:20_000], 1, 0.7)
    hint = next((f"; did you mean {full}?" for full in known if [known[full]] == close), "")
    return f"the input has no such {'pod' if kind == 'Pod' else f'{kind} with pods'}{hint}"
