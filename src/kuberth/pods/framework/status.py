"""What a filter says of the nodes that cannot take a pod."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.meta import GroupKind
from kuberth.objects.pod import PodSpec
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.view import View


class Change(Struct, frozen=True):
    """An edit to a pod that would lift one rejection. `explain` tries it before offering it."""

    summary: str
    edit: Callable[[PodSpec], PodSpec]
    size: float = 0.5
    """From 0 to 1: how much of what the pod's author asked for it gives up."""


class Rejection(Struct, frozen=True, gc=False):
    """One reason why some nodes cannot take a pod."""

    where: Mask
    reason: str
    """In kube-scheduler's words."""
    detail: str = ""
    """In ours, naming the taint, label, port or claim. It follows a node's name."""
    unresolvable: bool = False
    """Whether no eviction can lift it, so that preemption skips these nodes."""
    change: Change | None = None
    awaits: PodMatcher | None = None
    """The pods whose arrival on a node may lift it."""

    def beyond_preemption(self, view: View) -> Mask | bool:
        """The nodes on which it is unresolvable, or one answer for all."""
        return self.unresolvable

    def describe(self, view: View, rows: Rows) -> str:
        """The detail for a group of rejected nodes."""
        return self.detail or self.reason

    def nearness(self, view: View) -> Column | float:
        """From 0 to 1: how close each node comes to passing."""
        return 1.0

    def remedy(self, view: View, row: int) -> Change | None:
        """An edit to the pod with which this one node would pass."""
        return self.change


class Refusal(Rejection, frozen=True):
    """A PreFilter rejection: the pod is turned away before any node is looked at."""


class Hold(Refusal, frozen=True):
    """A PreEnqueue rejection: the pod does not enter scheduling at all."""

    until: tuple[GroupKind, str] | None = None
    """The kind and key of an object whose change may lift it."""


class NotModelled(Hold, frozen=True):
    """The pod uses something that we do not evaluate. The real scheduler may well place it."""


class Exclusion(Rejection, frozen=True):
    """The pod names its nodes, so no filter looks at the others."""


class Failure(Rejection, frozen=True):
    """A filter cannot run on these nodes. That fails the attempt, unless others reject them all."""


class Undecided(Rejection, frozen=True):
    """A filter gave up on these nodes. If the pod fits on no other, the answer is unknown."""


class Tied(Rejection, frozen=True):
    """An object keeps the pod off these nodes, and is released if the pod fits on no other."""

    release: ObjectChange | None = None


class DecisionError(Exception):
    """Something that a decision relies on, such as an extender, has failed. The pod waits."""


def without(nodes: Mask, rejections: Iterable[Rejection]) -> Mask:
    """Those of the nodes that none of the rejections names."""
    for rejection in rejections:
        nodes = nodes & ~rejection.where
    return nodes
