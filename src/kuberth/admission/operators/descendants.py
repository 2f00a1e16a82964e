"""Finds the pods and workloads that a custom object has in the world, and whose each pod is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kuberth.admission.operators.translation import StandIn
from kuberth.admission.plain import written
from kuberth.admission.templates import covers
from kuberth.objects.lineage import Identity, identity, owner_of
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import TEMPLATE_HASH
from kuberth.objects.world import World

Key = tuple[str, str]
"""A stand-in's kind and name."""


class Family(NamedTuple):
    """What an object owns, directly or not."""

    pods: list[Pod]
    others: list[Object]


class Descendants:
    """An index from owners to what they own. It does not follow later changes to the world."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._owned: dict[Identity, list[Object]] = defaultdict(list)
        siblings: dict[object, list[Object]] = defaultdict(list)
        for obj in world:
            if owners := obj.metadata.owner_references:
                siblings[obj.metadata.namespace, owners].append(obj)
        for group in siblings.values():
            if owner := owner_of(group[0]):
                self._owned[owner] += group
        self._absent: dict[tuple[str, str], list[Identity]] = defaultdict(list)
        for owner, owned in self._owned.items():
            kind, name, namespace = owner
            # That label shows a Deployment's ReplicaSet.
            if not world.find(*owner) and TEMPLATE_HASH not in owned[0].metadata.labels:
                self._absent[f"{kind.kind}/{name.rpartition('-')[0]}", namespace].append(owner)

    def of(self, obj: Object, parts: Iterable[StandIn], prefixes: Iterable[str]) -> Family:
        """Return the object's descendants, even if the input lacks the owners between them.

        Such an owner is named as one of `parts` is, or by one of `prefixes` and a random suffix.
        """
        named = [
            (e.view.GROUP_KIND, e.name, obj.namespace) for e in parts if e.kind != "Deployment"
        ]
        pending = [identity(obj), *(each for each in named if not self._world.find(*each))]
        pending += [each for text in prefixes for each in self._absent[text, obj.namespace]]
        family, seen = Family([], []), set(pending)
        while pending:
            for child in self._owned.get(pending.pop(), ()):
                (family.pods if isinstance(child, Pod) else family.others).append(child)  # type: ignore[arg-type]
                if identity(child) not in seen:
                    seen.add(identity(child))
                    pending.append(identity(child))
        return family


def pods_by_part(pods: Iterable[Pod], parts: Sequence[StandIn]) -> dict[Key | None, list[Pod]]:
    """Sort pods by the part that their owner, labels or spec show. None stands for no part."""
    found: dict[Key | None, list[Pod]] = defaultdict(list)
    keys = {(each.kind, each.name) for each in parts}
    for pod in pods:
        owner = owner_of(pod)
        if owner and owner[0].group in ("apps", "batch") and (owner[0].kind, owner[1]) in keys:
            found[owner[0].kind, owner[1]].append(pod)
            continue
        labels = pod.metadata.labels.items()
        fitting = [each for each in parts if each.labels and each.labels.items() <= labels]
        if not fitting:
            whole = written(pod)
            fitting = [each for each in parts if len(keys) == 1 or covers(whole, each.template)]
        # Parts may look alike, and then the first that has room takes the pod.
        with_room = (e for e in fitting if len(found.get((e.kind, e.name), ())) < size_of(e))
        best = next(with_room, fitting[0] if fitting else None)
        found[(best.kind, best.name) if best else None].append(pod)
    return found


def size_of(part: StandIn) -> float:
    """Return how many pods the part wants at one time. A DaemonSet may always want more."""
    counts = (part.spec.get(key) for key in ("replicas", "parallelism", "completions"))
    return min((each for each in counts if isinstance(each, int)), default=float("inf"))
