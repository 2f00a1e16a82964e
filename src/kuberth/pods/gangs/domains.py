"""The sets of nodes in which a gang is tried, the best first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.gangs import PREFERRED_TOPOLOGY, Gang
from kuberth.objects.node import HOSTNAME
from kuberth.pods.cache.nodes import NodeTable
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.shares import CARD_LABEL, WHOLE
from kuberth.pods.cache.signature import PodSignature, Term
from kuberth.pods.framework.plugin import AtMostOne
from kuberth.pods.framework.result import Domain, Fallbacks
from kuberth.pods.scheduler import Scheduler

_ENDLESS = 1e9


def domain_codes(nodes: NodeTable, keys: Sequence[str]) -> tuple[Rows, Mask]:
    """A number for each node, equal where all these labels are, and the nodes that have them."""
    labelled, codes = nodes.all, np.zeros(len(nodes), np.intp)
    for column in (nodes.labels[key] for key in keys):
        labelled = labelled & column.present
        codes = np.unique(codes * (len(column.values) + 1) + column.codes, return_inverse=True)[1]
    return codes, labelled


def most_on_a_node(scheduler: Scheduler, pod: PodInfo) -> Column:
    """For each node, 1 if a rule such as a host port lets it take only one such pod."""
    nodes, most = scheduler.cache.nodes, np.full(len(scheduler.cache.nodes), _ENDLESS)
    for limit in scheduler.rules(pod).limits():
        if isinstance(limit, AtMostOne) and limit.key in (None, HOSTNAME):
            most[nodes.labels[limit.key].present if limit.key else nodes.all] = 1
    return most


class Domains:
    """The topology domains of one gang's pending pods, of which `lacking` must be placed.

    Sums of resources rank the domains, and rule out those that cannot hold the gang. Only the
    scheduler says that one does.
    """

    def __init__(
        self, scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo], lacking: int
    ) -> None:
        self._scheduler, self._pending, self._lacking = scheduler, pending, lacking
        cache, members = scheduler.cache, list({pod.signature: None for pod in pending})
        required = [scheduler.gangs.required_keys(each) for each in members]
        self._by_all = sorted(set(required[0]).intersection(*required)) if members else []
        terms = {t for each in members for t in each.terms if t.attracts and not t.weight}
        near = {t.key for t in terms if _selects(t, members)}
        self._by_some = sorted(near.union(*required))
        own = ({t.key for t in terms if t in e.terms and _selects(t, members)} for e in members)
        by_each = [keys.union(more) for keys, more in zip(own, required, strict=True)]
        self.required = sorted(set.intersection(*by_each)) if members else []
        """The topology keys that every one of the pods requires."""
        notes = (each.metadata.annotations.get(PREFERRED_TOPOLOGY) for each in members)
        self.keys = sorted({*self._by_some, *filter(None, notes)})
        """Every topology key that the gang requires or prefers."""
        self.begun = cache.nodes.none
        """The nodes that hold its other pods, or keep room for these."""
        if self.keys:
            rows = [cache.row_of[pod] for pod in scheduler.gangs.placed(gang)]
            rows += [cache.nominated[pod] for pod in pending if pod in cache.nominated]
            self.begun = cache.nodes.mask(rows)

    def to_try(self, fallbacks: Fallbacks) -> Iterator[Domain | None]:
        """Yield at least one domain. None stands for the whole cluster."""
        if not (self.keys and self._scheduler.cache.nodes):
            yield None
            return
        free = self._room(fallbacks.borrows, if_empty=False)
        evicts = fallbacks.evicts or fallbacks.reclaims
        most = self._room(fallbacks.borrows, if_empty=True) if evicts else free
        # A key of only some pods, or of an affinity, may be met in several domains too.
        for keys in dict.fromkeys(map(tuple, (self.keys, self._by_some, self._by_all))):
            ranked = self._ranked(keys, free, most)
            possible = [domain for domain, bound in ranked if bound >= self._lacking]
            is_last = list(keys) == self._by_all
            # An attempt that must fail still words the refusal.
            for domain in possible or [domain for domain, _ in ranked[:is_last]]:
                if list(keys) == self._by_some != self.keys:
                    yield from self._fewest(domain, free, most)
                yield domain if keys else None
            if is_last and not ranked:
                yield None

    def with_bounds(self) -> list[tuple[Domain, int]]:
        """Each domain, and the most pods that its free resources could take."""
        free = self._room(borrows=True, if_empty=False)
        return self._ranked(self.keys, free, free)

    def _ranked(
        self, keys: Sequence[str], free: list[tuple[int, Column]], most: list[tuple[int, Column]]
    ) -> list[tuple[Domain, int]]:
        """Where the gang has begun, then the tightest that holds all pods, then the roomiest."""
        nodes = self._scheduler.cache.nodes
        codes, labelled = domain_codes(nodes, keys)
        columns = [nodes.labels[key] for key in keys]

        def pods_in(room: list[tuple[int, Column]]) -> list[float]:
            return list(np.sum([np.minimum(np.bincount(codes, c), n) for n, c in room], axis=0))

        fitting, bounds = pods_in(free), pods_in(most)
        space, begun = np.bincount(codes, free[0][1]), np.bincount(codes, self.begun)
        found = []
        for code, row in enumerate(np.unique(codes, return_index=True)[1].tolist()):
            if labelled[row]:
                values = (column.values[column.codes[row]] for column in columns)
                name = ", ".join(map("=".join, zip(keys, values, strict=True)))
                rank = not begun[code], -fitting[code], space[code], name
                found.append((rank, Domain(name, codes == code), int(bounds[code])))
        return [(domain, bound) for _, domain, bound in sorted(found, key=lambda each: each[0])]

    def _fewest(
        self, outer: Domain, free: list[tuple[int, Column]], most: list[tuple[int, Column]]
    ) -> Iterator[Domain]:
        """Ever more of the preferred domains inside `outer`, the roomiest first."""
        nodes, total, enough = self._scheduler.cache.nodes.none, 0, 0
        for domain, bound in self._ranked(self.keys, free, most):
            if bound and (domain.nodes & outer.nodes).any():
                nodes, total = nodes | domain.nodes, total + bound
                enough += total >= self._lacking
                if enough.bit_count() == 1:  # Doubling keeps a hopeless search short.
                    yield Domain(outer.name, nodes)

    def _room(self, borrows: bool, if_empty: bool) -> list[tuple[int, Column]]:
        """For each kind of pod, the largest first: how many there are, and each node could take."""
        scheduler, pools = self._scheduler, self._scheduler.pools
        alike = defaultdict[object, list[PodInfo]](list)
        for pod in self._pending:
            alike[pod.signature, pod.requests].append(pod)
        pods, rooms = Counter[object](), dict[object, Column]()
        masks = list[Mask]()  # Kept, so that no id is used twice.
        for pod, *others in sorted(alike.values(), key=lambda each: each[0].requests.largest_first):
            rules, home = scheduler.rules(pod), None if borrows else pools.home(pod.signature)
            limits = frozenset(each for each in rules.limits() if isinstance(each, AtMostOne))
            kind = pod.requests, id(rules.allowed), rules.profile, home, limits
            pods[kind] += 1 + len(others)
            if kind not in rooms:
                masks.append(rules.allowed)
                allowed = rules.allowed if home is None else rules.allowed & pools.members[home]
                room = self._by_resources(pod, if_empty) * (allowed & ~scheduler.cache.closed)
                rooms[kind] = np.minimum(room, most_on_a_node(scheduler, pod))
        return [(pods[kind], room) for kind, room in rooms.items()]

    def _by_resources(self, pod: PodInfo, if_empty: bool) -> Column:
        """The most such pods that each node's resources could take."""
        view, cache = self._scheduler.view, self._scheduler.cache
        room = np.full(len(cache.nodes), _ENDLESS)
        for resource, amount in self._scheduler.rules(pod).needs(pod.requests).items():
            has = view.allocatable(resource) if if_empty else view.free(resource)
            room = np.minimum(room, np.maximum(has, 0) // amount) if amount else room
        if share := pod.requests.share:
            part, shared = share.parts(cache.nodes.labels[CARD_LABEL]), view.gpus.shared.T
            if if_empty:
                slots = view.allocatable(GPU) * (WHOLE // part)
            else:
                idle = np.maximum(view.free(GPU) - (shared > 0).sum(axis=0), 0)
                gaps = (WHOLE - shared) * (shared > 0)
                slots = idle * (WHOLE // part) + (gaps // part).sum(axis=0)
            room = np.minimum(room, slots // share.devices)
        return room


def _selects(term: Term, members: Sequence[PodSignature]) -> bool:
    return any(term.selector.matches(each.labels) for each in members)
