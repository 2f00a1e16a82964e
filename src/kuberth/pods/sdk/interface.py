"""What a user's plugin is written against. All of this is public: add to it, and change nothing."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kuberth.objects.manifest import manifest
from kuberth.objects.selectors import Selector
from kuberth.pods.cache.matchers import Selected
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import View


class Reject(NamedTuple):
    """Nodes that cannot take the pod."""

    where: ArrayLike
    """True for each such node."""
    reason: str
    """Follows a count in the message, as in "3 node(s) were too far away"."""
    preemption_helps: bool = False
    """Whether evicting pods from such a node could make it pass."""


class Pod:
    """The pod that is being placed."""

    def __init__(self, info: PodInfo) -> None:
        self._info = info

    @property
    def name(self) -> str:
        return self._info.pod.name

    @property
    def namespace(self) -> str:
        return self._info.pod.namespace

    @property
    def labels(self) -> Mapping[str, str]:
        return MappingProxyType(self._info.pod.metadata.labels)

    @property
    def annotations(self) -> Mapping[str, str]:
        return MappingProxyType(self._info.pod.metadata.annotations)

    @property
    def priority(self) -> int:
        return self._info.signature.priority

    @property
    def requests(self) -> Mapping[str, int]:
        """For the whole pod: CPU in millicores, and all else in whole units."""
        return MappingProxyType(self._info.requests.amounts)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The whole object. This is slow beside the other properties."""
        return manifest(self._info.pod)


class Nodes:
    """Every node. Each array has one element for each, in the order of `names`."""

    def __init__(self, view: View, manifests: Callable[[str], Sequence[Mapping[str, Any]]]) -> None:
        self._view = view
        self._manifests = manifests
        self._read_pods = False

    def __len__(self) -> int:
        return len(self._view.nodes)

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._view.nodes.names)

    def label(self, key: str) -> NDArray[np.str_]:
        """A label's values, and "" where a node lacks it."""
        column = self._view.nodes.labels[key]
        return np.array([*column.values, ""])[column.codes]

    def has_label(self, key: str, *values: str) -> NDArray[np.bool_]:
        """Where a node has the label: with one of these values, if any are given."""
        column = self._view.nodes.labels[key]
        return column.among(values) if values else column.present.copy()

    def allocatable(self, resource: str) -> NDArray[np.int64]:
        """CPU in millicores, and all else in whole units."""
        return self._view.allocatable(resource).astype(np.int64)

    def free(self, resource: str) -> NDArray[np.int64]:
        """What the node's pods have not requested. During preemption, without the victims."""
        self._read_pods = True
        return self._view.free(resource).astype(np.int64)

    def count_pods(
        self, labels: Mapping[str, str], namespace: str | None = None
    ) -> NDArray[np.int64]:
        """How many of the node's pods have these labels. During preemption, without the victims."""
        self._read_pods = True
        namespaces = None if namespace is None else frozenset([namespace])
        return self._view.count(Selected(Selector.of(labels), namespaces)).astype(np.int64)

    def objects(self, kind: str) -> Sequence[Mapping[str, Any]]:
        """The objects of `Node` (in the order of `names`), or of one of the plugin's `kinds`."""
        return self._manifests(kind)


class PodPlugin:
    """Subclass this, and define only the methods that you need.

    Configuration knows the plugin by its class name, or by the name of its entry point.
    """

    kinds: ClassVar[Sequence[str]] = ()
    """Further kinds that it reads, each as `Kind.group`, or `Kind` for the core group."""
    annotations: ClassVar[Sequence[str]] = ()
    """The keys of the annotations that it reads, which a snapshot would otherwise leave out."""
    weight: ClassVar[int] = 1
    """Of its score, unless the configuration lists the plugin and so gives it one."""

    def __init__(self, args: Mapping[str, Any]) -> None:
        """`args` come from the profile's `pluginConfig`. There is one instance for each profile."""
        self.args = args

    def filter(self, pod: Pod, nodes: Nodes) -> Iterable[Reject]:
        return ()

    def score(self, pod: Pod, nodes: Nodes) -> ArrayLike:
        """A number for each node, or one for all. After `normalize` it must be from 0 to 100."""
        return 0

    def normalize(self, scores: NDArray[np.float64]) -> ArrayLike:
        """Rescale the scores of the feasible nodes. Fractions are then dropped."""
        return scores

    def cache_key(self, pod: Pod) -> Hashable | None:
        """All that `filter` and `score` read from the pod, or None to be asked for every pod.

        Pods with equal keys share one answer until the nodes or the plugin's kinds change.
        An answer that read `free` or `count_pods` is never shared.
        """
        return None

    def reserve(self, pod: Pod, node: str) -> None:
        """The pod has been given this node. Later decisions come after this call."""

    def unreserve(self, pod: Pod, node: str) -> None:
        """The pod will not run on the node that was reserved for it."""

    def pre_bind(self, pod: Pod, node: str) -> None:
        """For a live scheduler: prepare the node. Offline commands never call it."""

    def bind(self, pod: Pod, node: str) -> bool:
        """For a live scheduler: bind the pod and return True, or leave it to the next plugin."""
        return False

    def post_bind(self, pod: Pod, node: str) -> None:
        """For a live scheduler: the pod is bound. Offline commands never call it."""
