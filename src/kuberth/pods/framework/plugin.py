"""What a plugin is, and what it declares about itself.

A plugin works in two steps. `read` picks from a pod's signature the part that the plugin cares
about. `prepare_filter` and `prepare_score` get only that part and a Lister, and return a rule:

- a plain value, which holds until something that the Lister was asked for changes, or
- a function, which is asked in every decision, and sees the pod's requests and the bound pods.

Everything else follows from those declarations. Pods for which `read` gives equal values share one
rule. A refused pod is tried again when an object of the rejecting plugin's `KINDS` changes. Plans
count copies node by node unless a rule `couples_nodes`.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from kuberth.objects.meta import Fields, GroupKind, Object
from kuberth.pods.cache.labels import Topology
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.matchers import PodMatcher
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import Amounts, PodRequests
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.features import Features
from kuberth.pods.framework.scores import Rating, Scores, SparseScores
from kuberth.pods.framework.status import Rejection

T = TypeVar("T")

Check = Callable[[PodRequests, View], Iterable[Rejection]]
"""A filter rule that is asked in every decision."""
FilterRule = Sequence[Rejection] | Check
ScoreRule = Scores | SparseScores | Rating


class Args(Fields, frozen=True, forbid_unknown_fields=True):
    """A part of the configuration, in which an unknown field is an error."""


class PluginArgs(Args, frozen=True):
    api_version: str = ""
    kind: str = ""


class Plugin(Generic[T]):
    """The base of all plugins. Configuration knows a plugin by the name of its class."""

    ARGS: ClassVar[type[PluginArgs]] = PluginArgs
    KINDS: Collection[GroupKind] = ()
    """The kinds that it reads, beside the nodes' labels, taints, images and resources."""
    ANNOTATIONS: ClassVar[Collection[str]] = ()
    """The keys of the pod's annotations that it reads."""
    COUNTS_PODS: ClassVar[bool] = False
    """Whether it looks at which pods a node has, and not only at the sum of their requests."""
    SHARES_RULES: ClassVar[bool] = True
    """False if `read` seldom gives equal values for two signatures, which spares the search."""
    READS_WHOLE_POD: ClassVar[bool] = False
    """If true, it is given the PodInfo in place of what `read` returns, and shares no rule."""
    READS_SOME_PODS: ClassVar[bool] = False
    """The same, but only for the pods that `read` does not skip and to which it `applies`."""

    def __init__(self, args: Any, features: Features) -> None:
        self.args = args
        self.features = features
        self.name = type(self).__name__

    def read(self, pod: PodSignature) -> T | None:
        """The part of the pod that the plugin needs, as plain data or structs.

        None skips the plugin for this pod: it rejects no node, and scores each 0.
        """
        return None

    def applies(self, wanted: T, lister: Lister) -> bool:
        """False skips the plugin after all, for every pod of the same signature."""
        return True


class Supply(Protocol):
    """Resources that a plugin serves on the nodes that do not offer them themselves."""

    @property
    def resources(self) -> Collection[str]: ...

    def filtered(self, view: View) -> View:
        """The view for the resource filters, in which those nodes never lack them."""

    def scored(self, view: View) -> View:
        """The view for the resource scores, with what the plugin has on those nodes."""


class AtMostOne(NamedTuple):
    """Of the pods that have this limit, at most one runs in each domain."""

    cause: Hashable
    """Tells limits apart: a host port, say, or an anti-affinity term."""
    key: str | None
    """The topology key, or None if each node is a domain."""


class MaxSkew(NamedTuple):
    """No domain gets more than `skew` such pods ahead of the emptiest one."""

    pods: PodMatcher
    key: str
    topology: Topology
    skew: int
    min_domains: int


class FilterPlugin(Plugin[T]):
    GIVES_EVERY_REASON: ClassVar[bool] = False
    """Otherwise kube-scheduler's message has only the first reason that a node fails for."""

    def prepare_filter(self, wanted: T, lister: Lister) -> FilterRule:
        raise NotImplementedError

    def couples_nodes(self, wanted: T) -> bool:
        """Whether one such pod on one node can change what the plugin's check says of another.

        False is a promise that the check follows from sums over each node's own pods, and that
        more pods never make a node pass.
        """
        return True

    def limits(self, wanted: T, lister: Lister) -> Iterable[AtMostOne | MaxSkew]:
        """How the rule keeps such pods apart, for plans that estimate before they try."""
        return ()

    def supply(self, wanted: T, lister: Lister) -> Supply | None:
        """The resources of this pod that the plugin takes over from the resource rules."""
        return None


class ScorePlugin(Plugin[T]):
    @property
    def is_scoring(self) -> bool:
        """False in the releases in which the plugin does not score."""
        return True

    def prepare_score(self, wanted: T, lister: Lister) -> ScoreRule:
        raise NotImplementedError


class ResourceFilter(FilterPlugin[bool]):
    """A filter that reads only the pod's requests and each node's own resources.

    The fast path can therefore redo single rows, and compile it if it keeps to the operations that
    `fastpath.tracing` records.
    """

    def check(self, requests: PodRequests, view: View) -> Iterable[Rejection]:
        raise NotImplementedError

    def needs(self, requests: PodRequests) -> Amounts:
        """What `check` requires to be free. It may depend on the bound pods in no other way."""
        raise NotImplementedError

    def read(self, pod: PodSignature) -> bool:
        return True

    def prepare_filter(self, wanted: bool, lister: Lister) -> Check:
        return self.check

    def couples_nodes(self, wanted: bool) -> bool:
        return False


class ResourceScore(ScorePlugin[bool]):
    """A score that reads only the pod's requests and each node's own resources."""

    def rate(self, requests: PodRequests, view: View) -> Scores:
        raise NotImplementedError

    def read(self, pod: PodSignature) -> bool:
        return True

    def prepare_score(self, wanted: bool, lister: Lister) -> Rating:
        return lambda requests, view, _: self.rate(requests, view)


class Wait(NamedTuple):
    """What a pod waits for between being given a node and being bound to it."""

    is_over: Callable[[bool], bool]
    """Asked after each change, with whether the time is up. It raises DecisionError to give up."""
    seconds: float


class ReservePlugin(Plugin[T]):
    def reserve(self, wanted: T, lister: Lister, row: int) -> Iterable[Object]:
        """Claim what the pod needs beside room on its node, and return the objects as changed."""
        raise NotImplementedError

    def unreserve(self, wanted: T, node: str) -> None:
        """Undo any effect of `reserve` beyond the objects that it returned.

        It may be called although `reserve` failed or never ran, and must then do nothing.
        """

    def wait(self, wanted: T, lister: Lister, node: str, changed: Sequence[Object]) -> Wait | None:
        """What other controllers must do about the `changed` objects before the pod is bound."""
        return None


class GpuPlugin(Plugin[T]):
    def gpu(self, requests: PodRequests, lister: Lister, view: View, row: int) -> int:
        """Which GPU of the node a pod that asks for a fraction is to get."""
        raise NotImplementedError


class BindPlugin(Plugin[T]):
    """Only a live scheduler calls these methods, and from several threads at once."""

    def pre_bind(self, pod: PodInfo, node: str) -> None:
        raise NotImplementedError

    def bind(self, pod: PodInfo, node: str) -> bool:
        """Bind the pod and return True, or leave it to the next plugin."""
        raise NotImplementedError

    def post_bind(self, pod: PodInfo, node: str) -> None:
        raise NotImplementedError
