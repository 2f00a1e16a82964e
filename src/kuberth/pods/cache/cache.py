"""The state that decisions read and change: the nodes, the other objects, and where each pod is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.pods.cache.counts import PodCounts
from kuberth.pods.cache.free import FreeResources
from kuberth.pods.cache.gpus import GpuAssignments, Indexes
from kuberth.pods.cache.lister import Index, Lister
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo, PodInfos
from kuberth.pods.cache.requests import GPU, PodRequests
from kuberth.pods.cache.rows import BLOCK
from kuberth.pods.cache.shares import CARD_LABEL, FRACTION, WHOLE, card_memory, largest_card
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.terms import TermIndex
from kuberth.pods.settings import Settings

AnIndex = TypeVar("AnIndex", bound=Index)


class ObjectChange(NamedTuple):
    """An object that is added (no `old`), replaced, or deleted (no `new`)."""

    old: Object | None
    new: Object | None

    @property
    def either(self) -> Object:
        obj = self.new or self.old
        assert obj is not None
        return obj


class _CachedWorld(World):
    """The cache's objects. Adding or removing one goes through `Cache.apply`."""

    def __init__(self, world: World, cache: "Cache") -> None:
        vars(self).update(vars(world.copy()))
        self._cache = cache

    def add(self, obj: Object) -> Object | None:
        return self._cache.apply([obj])[0].old

    def remove(self, obj: Object) -> None:
        self._cache.apply(deleted=[obj])


class Cache:
    """Which pod is on which node, with the sums and counts that follow from that.

    Every method that changes the cache can be undone by calling it inside `trial`.
    """

    def __init__(self, world: World, settings: Settings) -> None:
        """The cache starts without pods. It copies `world`, which therefore never changes."""
        self.settings = settings
        self.world: World = _CachedWorld(world, self)
        """The objects. Its pods are as they were read: `row_of` says where they are now."""
        self.nodes = NodeTable(settings.in_tie_order(self.world.all(Node)))
        size = len(self.nodes)
        self.pod_info = PodInfos(
            settings.features,
            settings.schedulers,
            settings.annotations,
            settings.live,
            self._learn,
            lambda: largest_card(self.nodes.labels[CARD_LABEL]),
        )
        self.row_of: dict[PodInfo, int] = {}
        """The node of each bound or assumed pod."""
        self.pods_on: list[list[PodInfo]] = [[] for _ in range(size)]
        self.nominated: dict[PodInfo, int] = {}
        self.strays: dict[PodInfo, tuple[str, Indexes | None]] = {}
        """Pods on a node that we do not know, with its name and their GPUs. It may yet appear."""
        self.with_unknown_devices: Collection[str] = ()
        self.free = FreeResources(self.nodes.resources)
        self.counts = PodCounts(self.row_of, size, 2 * settings.signatures_kept(size))
        self.terms = TermIndex(self.world)
        """The affinity terms of every known pod, bound or not."""
        self.gpus = GpuAssignments(size)
        self.namespaces: set[str] = set()
        """The namespaces of every known pod."""
        self.priorities = defaultdict[int, int](int)
        """How many bound pods have each priority."""
        self.mix = Counter[PodRequests]()
        """How many pods, bound or pending, make each request."""
        self.closed: Mask = self.nodes.none
        """The nodes that a plan has cordoned. `close` replaces the mask."""
        self.open: Column = np.ones(size)
        """`closed` as a resource: 0 on a closed node, and 1 on any other."""
        self.clock = 0
        """Advances with every change."""
        self._stamp_all()
        self.version = 0
        """Advances only with the changes that can outdate a prepared rule."""
        self.revisions = Counter[GroupKind]()
        """How often the objects of each kind have changed."""
        self.rules_read_closed = False
        self._indexes: dict[type[Index], tuple[Any, Lister]] = {}
        self._undo: list[tuple[Any, ...]] | None = None

    # Pods

    def add_pod(self, pod: PodInfo, node: str = "", gpus: Indexes | None = None) -> None:
        """Take in a pod that is on the named node, or is pending."""
        self._count_in_mix(pod.requests, 1)
        if (row := self.nodes.row.get(node)) is not None:
            self.bind(pod, row, gpus)
        elif node:
            self._set_stray(pod, (node, gpus))

    def remove_pod(self, pod: PodInfo) -> None:
        """Undo `add_pod`, wherever the pod has gone since."""
        self.vacate(pod)
        self._count_in_mix(pod.requests, -1)

    def vacate(self, pod: PodInfo) -> None:
        """Give up whatever room the pod holds, on a node or by nomination."""
        if pod in self.row_of:
            self.unbind(pod)
        elif pod in self.strays:
            self._set_stray(pod, None)
        self.nominate(pod, None)

    def bind(self, pod: PodInfo, row: int, gpus: Indexes | None = None) -> None:
        """Put a pod on a node without asking any plugin. `gpus` are the ones it should get."""
        self.row_of[pod] = row
        self.pods_on[row].append(pod)
        held = pod.requests.held
        self.free.take(held, row, 1)
        self.counts.add(pod, row)
        self.priorities[pod.signature.priority] += 1
        if GPU in held or FRACTION in held:
            self.version += FRACTION in held and not self.gpus.is_sharing
            self.gpus.take(pod, row, gpus, self.card(row) if FRACTION in held else 0)
        self._stamps[row] = self._block_stamps[row // BLOCK] = self.clock = self.clock + 1
        if self._undo is not None:
            self._undo.append((self.unbind, pod))

    def bind_batch(self, pods: Sequence[PodInfo], rows: Sequence[int]) -> None:
        """As `bind` for each, but faster. The pods have one signature and equal requests."""
        if not pods or pods[0].requests.has_gpus or self._undo is not None:
            for pod, row in zip(pods, rows, strict=True):
                self.bind(pod, row)
            return
        self.row_of.update(zip(pods, rows, strict=True))
        for pod, row in zip(pods, rows, strict=True):
            self.pods_on[row].append(pod)
            self.counts.add(pod, row)
        self.clock += 1
        for row, copies in Counter(rows).items():
            self.free.take(pods[0].requests.held, row, copies)
            self._stamps[row] = self._block_stamps[row // BLOCK] = self.clock
        self.priorities[pods[0].signature.priority] += len(pods)

    def unbind(self, pod: PodInfo) -> None:
        row = self.row_of.pop(pod)
        pods = self.pods_on[row]
        del pods[-1 if pods[-1] is pod else pods.index(pod)]  # Trials undo from the end.
        self.free.take(pod.requests.held, row, -1)
        self.counts.remove(pod, row)
        self.priorities[pod.signature.priority] -= 1
        gpus = self.gpus.release(pod, row) if pod in self.gpus.of else None
        self._stamps[row] = self._block_stamps[row // BLOCK] = self.clock = self.clock + 1
        if self._undo is not None:
            self._undo.append((self.bind, pod, row, gpus))

    def nominate(self, pod: PodInfo, row: int | None) -> None:
        """Keep room for a pending pod against those of no higher priority. None gives it up."""
        before = self.nominated.pop(pod, None)
        if row is not None:
            self.nominated[pod] = row
            if pod.requests.share and not self.gpus.is_sharing:
                self.gpus.widen(1)
                self.version += 1
        if before != row:
            self.clock += 1
            self.on_undo(self.nominate, pod, before)

    def node_of(self, pod: PodInfo) -> str:
        """The name of the node that the pod is bound to or assumed on, or ""."""
        row = self.row_of.get(pod)
        return self.strays.get(pod, ("",))[0] if row is None else self.nodes.names[row]

    def nomination(self, pod: PodInfo) -> str:
        """The name of the node that the pod is nominated to, or ""."""
        row = self.nominated.get(pod)
        return "" if row is None else self.nodes.names[row]

    def forget_all_but(self, pods: Iterable[PodInfo]) -> None:
        """Release what was learnt from pods that have left. No other PodInfo may be used again."""
        signatures = {pod.signature: None for pod in pods}
        self.pod_info.keep_only(signatures)
        self.counts.keep_only(signatures)
        self.terms = TermIndex(self.world)
        self.terms.add(term for each in signatures for term in each.terms)
        self.namespaces = {each.namespace for each in signatures}
        self.priorities = defaultdict(int, +Counter(self.priorities))
        self._indexes.clear()
        self.version += 1

    def _learn(self, signature: PodSignature) -> None:
        self.counts.learn(signature)
        has_new_terms = bool(signature.terms) and self.terms.add(signature.terms)
        self.version += has_new_terms or signature.namespace not in self.namespaces
        self.namespaces.add(signature.namespace)

    def _count_in_mix(self, requests: PodRequests, pods: int) -> None:
        if total := self.mix.get(requests, 0) + pods:
            self.mix[requests] = total
        else:
            del self.mix[requests]
        if self._undo is not None:
            self._undo.append((self._count_in_mix, requests, -pods))

    def _set_stray(self, pod: PodInfo, place: tuple[str, Indexes | None] | None) -> None:
        self.on_undo(self._set_stray, pod, self.strays.pop(pod, None))
        if place:
            self.strays[pod] = place

    # Nodes and other objects

    def apply(
        self, objects: Iterable[Object] = (), deleted: Iterable[Object] = ()
    ) -> list[ObjectChange]:
        """Add or replace some objects of any kind, delete others, and return what changed.

        The pods of a deleted node become strays, and come back if a node of that name does.
        Pod objects are only stored: `add_pod` and `bind` are what give a pod room.
        """
        world = self.world
        changes = [ObjectChange(World.add(world, obj), obj) for obj in objects]
        for obj in deleted:
            if old := world.find(_kind_of(obj), obj.name, obj.namespace):
                World.remove(world, old)
                changes.append(ObjectChange(old, None))
        # A trial needs only this step to undo all that follows from the changes, too.
        undo, self._undo = self._undo, None
        nominated, closed = dict(self.nominated), self.closed
        try:
            self._follow(changes)
        finally:
            self._undo = undo
        self.on_undo(self._revert, changes, nominated, closed)
        return changes

    def refresh(self, obj: Object) -> None:
        """Store a version of an object that differs in nothing that a rule can read."""
        World.add(self.world, obj)

    def close(self, nodes: Mask) -> None:
        """Cordon exactly these nodes for a plan. Unlike a real cordon, no pod can tolerate it."""
        self.on_undo(self.close, self.closed)
        rows = (nodes != self.closed).nonzero()[0]
        self.closed, self.open[rows] = nodes, ~nodes[rows]
        self.clock += 1
        self.changed_at[rows] = self.block_changed_at[rows // BLOCK] = self.clock
        self.version += self.rules_read_closed

    def _revert(
        self, changes: list[ObjectChange], nominated: dict[PodInfo, int], closed: Mask
    ) -> None:
        first = {(_kind_of(each.either), each.either.key): each for each in reversed(changes)}
        olds = [each.old for each in first.values() if each.old]
        self.apply(olds, [each.either for each in first.values() if not each.old])
        self.nominated = nominated
        if closed is not self.closed:
            self.close(closed)

    def _follow(self, changes: list[ObjectChange]) -> None:
        for change in changes:
            kind = _kind_of(change.either)
            if kind != Pod.GROUP_KIND:
                self.clock += 1
            self.revisions[kind] += 1
            self.version += kind in self.settings.kinds
            for each, (index, _) in list(self._indexes.items()):
                if kind in each.KINDS and not index.absorb(*change):
                    del self._indexes[each]
        if nodes := [change for change in changes if isinstance(change.either, Node)]:
            if all(old and new for old, new in nodes):
                self._set_nodes(self.nodes.updated([n for _, n in nodes if isinstance(n, Node)]))
            else:
                self._set_nodes(NodeTable(self.settings.in_tie_order(self.world.all(Node))))

    def _set_nodes(self, table: NodeTable) -> None:
        before = self.nodes
        new_row = [table.row.get(name, -1) for name in before.names]
        for row in (row for row, new in enumerate(new_row) if new < 0):
            for pod in list(self.pods_on[row]):
                self.strays[pod] = before.names[row], self.gpus.of.get(pod)
                self.unbind(pod)
        self.nodes = table
        if table.resources is not before.resources:
            self.free = self.free.carried_to(table.resources, np.array(new_row, np.intp))
            self._stamp_all()
        if table.names is not before.names:
            self._renumber(before, new_row)
        self.version += 1
        for kind, (_, lister) in list(self._indexes.items()):
            if kind.BY_ROW and not lister.is_current():
                del self._indexes[kind]

    def _stamp_all(self) -> None:
        size = len(self.nodes)
        self.changed_at = np.full(size, self.clock, np.int64)
        """For each node, the clock when its pods last changed, or it was closed or opened."""
        self.block_changed_at = np.full(-(-size // BLOCK), self.clock, np.int64)
        """The same for each BLOCK rows together, which compiled code scans."""
        self._stamps, self._block_stamps = self.changed_at.data, self.block_changed_at.data

    def _renumber(self, before: NodeTable, new_row: list[int]) -> None:
        table = self.nodes
        pods_on = dict(zip(before.names, self.pods_on, strict=True))
        self.pods_on = [pods_on.get(name, []) for name in table.names]
        self.row_of.update({pod: new_row[row] for pod, row in self.row_of.items()})
        nominated = ((pod, new_row[row]) for pod, row in self.nominated.items())
        self.nominated = {pod: row for pod, row in nominated if row >= 0}
        self.closed = table.named(before.names[row] for row in np.flatnonzero(self.closed))
        self.open = 1.0 - self.closed
        self.counts.reset(len(table))
        held, self.gpus = self.gpus.of, GpuAssignments(len(table))
        for pod, gpus in held.items():
            self.gpus.take(pod, self.row_of[pod], gpus, self.card(self.row_of[pod]))
        for pod, (node, wanted) in list(self.strays.items()):
            if node in table.row:
                del self.strays[pod]
                self.bind(pod, table.row[node], wanted)

    # Trials

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo every change that is made inside the `with` block. Trials nest."""
        outer, steps = self._undo, list[tuple[Any, ...]]()
        self._undo = steps
        try:
            yield
        finally:
            self._undo = None
            for step in reversed(steps):
                step[0](*step[1:])
            self._undo = outer

    def on_undo(self, step: Callable[..., object], *arguments: object) -> None:
        """Have the present trial, if there is one, call `step` when it is undone."""
        if self._undo is not None:
            self._undo.append((step, *arguments))

    # Reading

    def left(self, resource: str) -> Column:
        """What is free on each node, with shared GPUs counted by the fraction that is left."""
        free = self.free[resource]
        is_shared = resource == GPU and self.gpus.is_sharing
        return free - self.gpus.shared.sum(axis=1) / WHOLE if is_shared else free

    def card(self, row: int) -> int:
        """The MiB that pods may share on each GPU of a node, or 0 if its labels do not tell."""
        return card_memory(self.nodes.objects[row].metadata.labels.get(CARD_LABEL, ""))

    def changed_since(self, clock: int) -> Rows:
        """The nodes whose pods have changed since then, for code that redoes only those rows."""
        return (self.changed_at > clock).nonzero()[0]

    def lister(self, kinds: Collection[GroupKind]) -> Lister:
        """Read access to the nodes, and to the objects of these kinds."""
        return Lister(self, kinds)

    def index(self, kind: type[AnIndex]) -> AnIndex:
        """This cache's instance of an index, which is built if it is missing or was outdated."""
        found = self._indexes.get(kind)
        if found is None:
            lister = Lister(self, kind.KINDS)
            lister.stop_recording()
            found = self._indexes[kind] = kind(lister), lister
        index: AnIndex = found[0]
        return index


def _kind_of(obj: Object) -> GroupKind:
    return obj.GROUP_KIND if hasattr(obj, "GROUP_KIND") else obj.group_kind
