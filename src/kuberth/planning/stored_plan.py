"""The `execution` block of a plan's JSON, which `kuberth execute` reads.

This is a stored format. A change that an older release would misread needs a new version.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, field

from kuberth.objects.meta import Count, Fields, Name, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import Namespace
from kuberth.objects.world import World
from kuberth.planning.moving.answers import Move
from kuberth.planning.moving.eviction import Overrides, objections
from kuberth.planning.replacements import Owner, owners_of

KEY = "execution"
VERSION = 1


class PlannedNode(Fields, frozen=True):
    """A node to empty."""

    name: Name
    uid: str


class Eviction(Fields, frozen=True):
    """A pod to evict."""

    pod: Annotated[str, Meta(pattern="^[^/]+/[^/]+$")]
    uid: str
    source: Name = field(name="from")
    owner: str = ""
    """The uid of the pod's controller."""
    despite: tuple[str, ...] = ()
    """The causes of blockers that the plan overrides for this pod."""


class StoredPlan(Fields, frozen=True):
    """All that is needed to carry a plan out."""

    version: Count
    cluster: str
    """The uid of the namespace kube-system, or "" if the plan's input lacked it."""
    nodes: tuple[PlannedNode, ...]
    waves: tuple[tuple[Eviction, ...], ...]
    owners: tuple[Owner, ...]
    pod_selector: str = ""
    refusal: str = ""
    """Why the plan may not be carried out."""

    @property
    def evictions(self) -> list[Eviction]:
        return [each for wave in self.waves for each in wave]


def cluster_uid(world: World) -> str:
    """Return what identifies the world's cluster, or "" if that is not known."""
    return _uid(world.get(Namespace, "kube-system"))


def causes_against(pod: Pod, world: World, now: datetime) -> dict[str, str]:
    """Return each cause not to evict the pod when nothing is overridden, with its reason."""
    return dict(objections(pod, world, Overrides(), now))


def bound_pods(world: World, keys: Iterable[str]) -> list[Pod]:
    """Return those of the pods, each as `namespace/name`, that really are on a node.

    A plan also moves pods that are yet to be made, such as a new CronJob's. They need no eviction.
    """
    names = (key.partition("/") for key in keys)
    pods = (world.get(Pod, name, namespace) for namespace, _, name in names)
    return [pod for pod in pods if pod and pod.is_bound]


def execution_data(
    world: World,
    now: datetime,
    nodes: Iterable[str],
    moves: Sequence[Move],
    deleted: Sequence[str] = (),
    pod_selector: str = "",
    refusal: str = "",
) -> dict[str, Any]:
    """Return the key to add to the JSON of a plan that empties these nodes of `world`.

    The `deleted` pods form the last wave, since their eviction cannot be made good.
    """
    numbered = defaultdict[int, list[str]](list)
    for move in moves:
        numbered[move.wave].append(move.pod)
    keys = [*(numbered[number] for number in sorted(numbered)), deleted]
    waves = [found for wave in keys if (found := bound_pods(world, wave))]
    plan = StoredPlan(
        VERSION,
        cluster_uid(world),
        tuple(PlannedNode(name, _uid(world.get(Node, name))) for name in nodes),
        tuple(tuple(_eviction(pod, world, now) for pod in wave) for wave in waves),
        tuple(owners_of((pod for wave in waves for pod in wave), world)),
        pod_selector,
        refusal,
    )
    return {KEY: plan}


def _eviction(pod: Pod, world: World, now: datetime) -> Eviction:
    owner, causes = pod.metadata.controller, tuple(causes_against(pod, world, now))
    return Eviction(pod.key, _uid(pod), pod.spec.node_name, owner.uid if owner else "", causes)


def _uid(obj: Object | None) -> str:
    return obj.metadata.uid if obj else ""
