"""The only way in which a plugin reads nodes and objects.

A Lister refuses the kinds that its plugin has not declared, and remembers what it was asked. A
prepared rule is therefore redone exactly when something that it read has changed.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from kuberth.framework.columns import Mask
from kuberth.objects.meta import GroupKind, Metadata, Object
from kuberth.objects.node import Node
from kuberth.objects.policy import Namespace
from kuberth.objects.selectors import Selector
from kuberth.pods.cache.counts import PodCounts
from kuberth.pods.cache.labels import NodeLabels
from kuberth.pods.cache.nodes import DeclaredFeatures, NodeImages, NodeResources, NodeTaints
from kuberth.pods.cache.rows import NodeRows
from kuberth.pods.cache.signature import Term
from kuberth.pods.cache.terms import namespace_labels

if TYPE_CHECKING:
    from kuberth.pods.cache.cache import Cache
    from kuberth.pods.settings import Settings

T = TypeVar("T")
AnObject = TypeVar("AnObject", bound=Object)
AnIndex = TypeVar("AnIndex", bound="Index")


class Index:
    """Something that is worked out from many objects, and shared by all decisions.

    The cache builds it on first use, and drops it when what it read changes.
    """

    KINDS: ClassVar[Collection[GroupKind]] = ()
    """The kinds that it reads."""
    BY_ROW: ClassVar[bool] = True
    """Whether it holds rows of nodes. If not, it outlasts nodes that come and go."""

    def __init__(self, lister: "Lister") -> None:
        pass

    def absorb(self, old: Object | None, new: Object | None) -> bool:
        """Take in a change to one object of `KINDS`, or return False to be built afresh.

        A rule that reads the index while it is prepared does not hear of absorbed changes.
        """
        return False


class Lister:
    """Read access to a cache for one rule or one index."""

    __slots__ = "_cache", "_kinds", "_names", "_parts", "_queries", "_recording", "_version"

    def __init__(self, cache: "Cache", kinds: Collection[GroupKind]) -> None:
        self._cache = cache
        self._kinds = kinds
        self._version = cache.version
        self._names = cache.nodes.names
        self._parts: dict[str, object] = {}
        self._queries: list[tuple[Any, ...]] = []
        self._recording = True

    def stop_recording(self) -> None:
        """From now on, objects are read anew for each decision, so none can go stale."""
        self._recording = False

    def is_current(self) -> bool:
        """Whether everything that was read would read the same now."""
        cache = self._cache
        if self._version != cache.version:
            nodes = cache.nodes
            if nodes.names is not self._names:
                return False
            for name, part in self._parts.items():
                if getattr(nodes, name) is not part:
                    return False
            for answer, query, *arguments in self._queries:
                if (now := query(cache, *arguments)) is not answer and now != answer:
                    return False
            self._version = cache.version
        return True

    @property
    def with_unknown_devices(self) -> Collection[str]:
        """The nodes whose devices may be in use without any claim showing it. It never changes."""
        return self._cache.with_unknown_devices

    @property
    def settings(self) -> "Settings":
        return self._cache.settings

    # Nodes

    @property
    def nodes(self) -> NodeRows:
        return self._cache.nodes

    @property
    def labels(self) -> NodeLabels:
        return cast("NodeLabels", self._part("labels"))

    @property
    def taints(self) -> NodeTaints:
        return cast("NodeTaints", self._part("taints"))

    @property
    def images(self) -> NodeImages:
        return cast("NodeImages", self._part("images"))

    @property
    def declared(self) -> DeclaredFeatures:
        return cast("DeclaredFeatures", self._part("declared"))

    @property
    def resources(self) -> NodeResources:
        return cast("NodeResources", self._part("resources"))

    @property
    def closed(self) -> Mask:
        """The nodes that a plan has cordoned."""
        self._cache.rules_read_closed = True
        self._ask(_closed)
        return self._cache.closed

    def node_objects(self) -> Sequence[Node]:
        """The whole nodes, in row order. It needs `Node` among the declared kinds."""
        self.of_kind(Node.GROUP_KIND)
        return self._cache.nodes.objects

    def node_reference(self, row: int) -> Object:
        """Enough of a node to name it in a message or an event."""
        node = self._cache.nodes.objects[row]
        identity = Metadata(name=node.name, uid=node.metadata.uid)
        return Object(node.api_version, node.kind, identity, node.source)

    # Other objects

    def find(self, kind: GroupKind, name: str, namespace: str = "") -> Object | None:
        self._check(kind)
        return self._ask(_find, kind, name, namespace)

    def get(self, view: type[AnObject], name: str, namespace: str = "") -> AnObject | None:
        return cast("AnObject | None", self.find(view.GROUP_KIND, name, namespace))

    def of_kind(self, kind: GroupKind) -> Collection[Object]:
        self._check(kind)
        self._ask(_revision, kind)
        return self._cache.world.of_kind(kind)

    def all(self, view: type[AnObject]) -> Collection[AnObject]:
        return cast("Collection[AnObject]", self.of_kind(view.GROUP_KIND))

    def index(self, kind: type[AnIndex]) -> AnIndex:
        for each in kind.KINDS:
            self._check(each)
        return cast("AnIndex", self._ask(_index, kind))

    def namespaces(self, selector: Selector) -> frozenset[str]:
        """The namespaces whose labels match."""
        self._check(Namespace.GROUP_KIND)
        return self._ask(_namespaces, selector)

    # Other pods

    def terms_selecting(self, namespace: str, labels: Mapping[str, str]) -> list[Term]:
        """The affinity terms, of any known pod, that select a pod with these labels."""
        self._check(Namespace.GROUP_KIND)
        return self._ask(_terms, namespace, labels)

    def shares_gpus(self) -> bool:
        """Whether any bound or nominated pod has had a fraction of a GPU."""
        return self._ask(_shares_gpus)

    @property
    def counts(self) -> PodCounts:
        """The bound pods. They change with every decision, so no rule is prepared from them."""
        if self._recording:
            raise LookupError("a rule must count pods in its check, and not while it is prepared")
        return self._cache.counts

    def _check(self, kind: GroupKind) -> None:
        if kind not in self._kinds:
            raise LookupError(f"{kind} is not among the kinds that the plugin declares")

    def _part(self, name: str) -> object:
        part = getattr(self._cache.nodes, name)
        self._parts.setdefault(name, part)
        return part

    def _ask(self, query: Callable[..., T], *arguments: object) -> T:
        answer = query(self._cache, *arguments)
        if self._recording:
            self._queries.append((answer, query, *arguments))
        return answer


def _find(cache: "Cache", kind: GroupKind, name: str, namespace: str) -> Object | None:
    return cache.world.find(kind, name, namespace)


def _revision(cache: "Cache", kind: GroupKind) -> int:
    return cache.revisions[kind]


def _index(cache: "Cache", kind: type[Index]) -> Index:
    return cache.index(kind)


def _closed(cache: "Cache") -> bytes:
    return cache.closed.tobytes()


def _namespaces(cache: "Cache", selector: Selector) -> frozenset[str]:
    names = cache.namespaces.union(each.name for each in cache.world.all(Namespace))
    return frozenset(n for n in names if selector.matches(namespace_labels(cache.world, n)))


def _terms(cache: "Cache", namespace: str, labels: Mapping[str, str]) -> list[Term]:
    return cache.terms.selecting(namespace, labels)


def _shares_gpus(cache: "Cache") -> bool:
    return cache.gpus.is_sharing
