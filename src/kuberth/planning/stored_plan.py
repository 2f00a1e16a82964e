"""The `execution` block of a plan's JSON, which `kuberth execute` reads.

This is a stored format. A change that an older release would misread needs a new version.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from kuberth.objects.meta import Count, Fields, Name, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import Namespace
from kuberth.objects.world import World
from kuberth.planning.moving.answers import Move, Room
from kuberth.planning.moving.eviction import Overrides, objections
from kuberth.planning.replacements import Owner, owners_of

KEY = "execution"
VERSION = 1
ROOM_VERSION = 2
"""Of a plan that makes room. Read as version 1, it would drain its nodes and keep them cordoned."""

PodKey = Annotated[str, Meta(pattern="^[^/]+/[^/]+$")]


class PlannedNode(Fields, frozen=True):
    """A node to empty."""

    name: Name
    uid: str


class Eviction(Fields, frozen=True):
    """A pod to evict."""

    pod: PodKey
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


class WaitingPod(Fields, frozen=True):
    """A pod that room is made for."""

    pod: PodKey
    uid: str
    """It is "" for a pod that is yet to be made."""


class RoomPlan(StoredPlan, frozen=True, kw_only=True):
    """A plan whose nodes keep their other pods, and are uncordoned for the `waiting` ones."""

    waiting: tuple[WaitingPod, ...]
    staying: tuple[str, ...]
    """The uids of the other pods on the nodes."""
    reopened: tuple[Name, ...] = ()
    """The nodes that are uncordoned after the wave `reopened_after`, to take the later pods."""
    reopened_after: Count = 0

    @property
    def first_uids(self) -> set[str]:
        """The pods that leave before any node is reopened."""
        return {each.uid for wave in self.waves[: self.reopened_after] for each in wave}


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
    return [pod for key in keys if (pod := _pod(world, key)) and pod.is_bound]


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


def room_execution_data(world: World, now: datetime, room: Room, refusal: str) -> dict[str, Any]:
    """Return the key to add to the JSON of a plan that makes room in `world`."""
    plan = execution_data(world, now, room.cordoned, room.moves, refusal=refusal)[KEY]
    nodes, leaving = set(room.cordoned), {each.uid for each in plan.evictions}
    staying = (_uid(pod) for pod in world.all(Pod) if pod.spec.node_name in nodes)
    return {
        KEY: RoomPlan(
            **asdict(replace(plan, version=ROOM_VERSION)),
            waiting=tuple(WaitingPod(key, _uid(_pod(world, key))) for key in room.pods),
            staying=tuple(uid for uid in staying if uid not in leaving),
            reopened=room.reopened,
            reopened_after=room.reopened_after,
        )
    }


def _pod(world: World, key: str) -> Pod | None:
    namespace, _, name = key.partition("/")
    return world.get(Pod, name, namespace)


def _eviction(pod: Pod, world: World, now: datetime) -> Eviction:
    owner, causes = pod.metadata.controller, tuple(causes_against(pod, world, now))
    return Eviction(pod.key, _uid(pod), pod.spec.node_name, owner.uid if owner else "", causes)


def _uid(obj: Object | None) -> str:
    return obj.metadata.uid if obj else ""
