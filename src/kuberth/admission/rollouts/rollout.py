"""What the rollouts of all kinds of workload share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

from msgspec import Struct

from kuberth.admission.controllers.context import REVISION, deletion_cost
from kuberth.admission.owners import created
from kuberth.admission.plain import written
from kuberth.admission.templates import covers, passed_on, same_template
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import PodCount, Workload


class Replica(Struct, eq=False):
    """One of a workload's pods, as its controller sees it. Whoever plays the rollout updates it."""

    pod: Pod
    revision: Workload
    """The ReplicaSet, or the form of the workload, whose template the pod has."""
    node: str = ""
    ready: bool = False
    terminating: bool = False

    @staticmethod
    def of(pod: Pod, revision: Workload) -> "Replica":
        """Return the replica for a pod of the input."""
        node = pod.spec.node_name if pod.is_bound else ""
        return Replica(pod, revision, node, bool(node) and pod.is_healthy, pod.terminating)


class NewPod(NamedTuple):
    """A pod to create: its revision, and the ordinal or the node that it is for, if any."""

    revision: Workload
    ordinal: int | None = None
    node: str | None = None


class Step(NamedTuple):
    """What one sync of a controller asks of the API server."""

    create: Sequence[NewPod] = ()
    delete: Sequence[Replica] = ()


class Rollout(ABC):
    """The controller of one workload, which takes `replicas` towards the workload's spec."""

    desired: int
    """How many pods the workload wants."""

    def __init__(self, revision: Workload, replicas: Iterable[Replica]) -> None:
        self.revision = revision
        """The revision of the pods that have the new template."""
        self.replicas = dict.fromkeys(replicas)
        """The pods that exist, terminating ones included, in the order of their creation."""

    @abstractmethod
    def sync(self) -> Step:
        """Return what the controller does next. A pod that was refused is asked for again."""

    @property
    def updated(self) -> int:
        """How many pods of the new template are ready."""
        return sum(each.ready and each.revision is self.revision for each in self.replicas)

    @property
    def is_complete(self) -> bool:
        """Whether all the pods are ready, and none remains that the strategy would replace."""
        return self.updated == len(self.replicas) == self.desired

    @property
    def held_back(self) -> str:
        """The setting, if any, by which old pods are meant to stay."""
        return ""

    def active(self) -> list[Replica]:
        return [each for each in self.replicas if not each.terminating]


def scaled(amount: PodCount, total: int, round_up: bool) -> int:
    """Return a number as it is, and a percentage as that share of the total."""
    if isinstance(amount, int):
        return amount
    return (int(amount[:-1]) * total + 99 * round_up) // 100


def surplus(replicas: Sequence[Replica], wanted: int, related: Iterable[Replica]) -> list[Replica]:
    """Return those that a scale-down deletes. Nodes with more `related` pods lose theirs first."""
    if len(replicas) <= wanted:
        return []
    crowding, seen = Counter(each.node for each in related), Counter[str]()

    def order(each: Replica) -> tuple[float, ...]:
        # The controller draws lots between equals. Most draws take them from different nodes.
        pod, node = each.pod, each.node
        seen[node] += 1
        return (
            bool(node),
            each.ready,
            deletion_cost(pod),
            -crowding[node],
            -created(pod),
            seen[node],
        )

    return sorted(replicas, key=order)[: len(replicas) - wanted]


def by_template(
    workload: Workload, original: Workload | None, pods: Sequence[Pod], newest: str = ""
) -> tuple[Workload, list[Replica]]:
    """Tell the pods of the workload's template from older ones, where no ReplicaSet does.

    It returns the revision of the older ones too. `newest` is the revision label of the stored
    template, if the status gives it.
    """
    # Without an earlier form, a copy of the workload tells the older pods apart.
    old = original or copy(workload)
    pods = [pod for pod in pods if not pod.finished]
    labels = [pod.metadata.labels.get(REVISION) for pod in pods]
    if original and not same_template(original, workload):
        current = [False] * len(pods)
    elif newest and all(labels):
        current = [label == newest for label in labels]
    elif original and len(set(labels)) == 1:
        current = [True] * len(pods)
    else:
        template = passed_on(workload)
        current = [pod.is_new or covers(written(pod), template) for pod in pods]
    pairs = zip(pods, current, strict=True)
    return old, [Replica.of(pod, workload if is_current else old) for pod, is_current in pairs]
