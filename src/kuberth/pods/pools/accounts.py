"""What each pool has, uses, lends and borrows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kuberth.framework.answers import Loan, PoolStatus, Share
from kuberth.objects.errors import InputError
from kuberth.objects.quantity import format_amount, milli, scheduler_units
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import GPU, WHOLE
from kuberth.pods.pools.shares import Shares, Sums, held_by
from kuberth.pods.pools.table import Pools

FIELDS = "capacity", "allocatable", "requests", "deserved", "shared", "borrowed", "system", "free"


@dataclass
class Account:
    """The sums behind one Pool's status, under the names of its fields."""

    name: str
    nodes: list[str] = field(default_factory=list)
    capacity: Sums = field(default_factory=Sums)
    allocatable: Sums = field(default_factory=Sums)
    deserved: Sums = field(default_factory=Sums)
    system: Sums = field(default_factory=Sums)
    pending: Sums = field(default_factory=Sums)
    lent: defaultdict[str, Sums] = field(default_factory=lambda: defaultdict(Sums))
    """By borrower."""
    borrowed: Sums = field(default_factory=Sums)

    @property
    def shared(self) -> Sums:
        return sum(self.lent.values(), Sums())

    @property
    def requests(self) -> Sums:
        return self.deserved + self.shared + self.system

    @property
    def free(self) -> Sums:
        """Negative where the nodes are overcommitted."""
        free = self.allocatable.copy()
        free.subtract(self.requests)
        return free

    def status(self) -> dict[str, dict[str, str]]:
        """Every field has every resource, so that a column never lacks a value."""
        used = self.requests + self.borrowed + self.allocatable
        resources = sorted({"cpu", "memory", "pods", *used})
        return {name: quantities(getattr(self, name), resources) for name in FIELDS}


def quantities(sums: Sums, resources: Iterable[str]) -> dict[str, str]:
    return {resource: _quantity(resource, sums[resource]) for resource in resources}


def _quantity(resource: str, amount: int) -> str:
    if resource != GPU:
        return format_amount(resource, amount)
    steps = (WHOLE, ""), (WHOLE // 1000, "m"), (1, "u")
    return next(f"{amount // unit}{suffix}" for unit, suffix in steps if not amount % unit)


def accounts(cache: Cache, pending: Iterable[PodInfo]) -> list[Account]:
    """The account of each pool, in the order of `Pools.names`."""
    pools = cache.index(Pools)
    found = [Account(name) for name in pools.names]
    pool_of = pools.of_node.tolist()
    for node, pool in zip(cache.nodes.objects, pool_of, strict=True):
        account = found[pool]
        account.nodes.append(node.name)
        for sums, amounts in (
            (account.capacity, node.status.capacity or node.allocatable),
            (account.allocatable, node.allocatable),
        ):
            for resource, quantity in amounts.items():
                scale = WHOLE if resource == GPU else 1
                sums[resource] += scale * scheduler_units(resource, milli(quantity))

    homes = {signature: pools.home(signature) for signature in cache.counts.signatures()}
    placed = Counter(
        (homes[p.signature], pool_of[row], p.requests, cache.card(row) if p.requests.share else 0)
        for p, row in cache.row_of.items()
    )
    for (home, host, requests, card), pods in placed.items():
        held = held_by(requests, pods, card)
        if home is None:
            found[host].system.update(held)
        elif home == host:
            found[host].deserved.update(held)
        else:
            found[host].lent[pools.names[home]].update(held)
            found[home].borrowed.update(held)
    for (home, requests), pods in Counter(
        (pools.home(p.signature), p.requests) for p in pending
    ).items():
        if home is not None:
            found[home].pending.update(held_by(requests, pods))
    return found


def pool_statuses(cache: Cache, pending: Iterable[PodInfo]) -> list[PoolStatus]:
    """The accounts as users see them. It is an InputError if there is no Pool."""
    if not cache.index(Pools):
        raise InputError("the input has no pools: add the output of `kubectl get pools -o json`")
    found, shares = accounts(cache, pending), Shares(cache).catch_up()
    return [
        PoolStatus(
            name=each.name,
            nodes=tuple(sorted(each.nodes)),
            pending=quantities(each.pending, sorted(each.pending)),
            loans=tuple(
                Loan(
                    borrower=name,
                    pods=sums["pods"],
                    requests=quantities(sums, sorted(sums.keys() - {"pods"})),
                )
                for name, sums in sorted(each.lent.items())
            ),
            weight=shares.pools.rules[number].weight,
            shares=tuple(_shares(shares, found, number)),
            **each.status(),
        )
        for number, each in enumerate(found)
    ]


def _shares(shares: Shares, found: list[Account], lender: int) -> Iterator[Share]:
    pools, lent = shares.pools, found[lender].lent
    for pool, account in enumerate(found) if lent else ():
        waits = account.pending and pool != lender and not pools.why_not_lend(pool, lender)
        if waits or account.name in lent:
            dominant, resource = shares.dominant(pool, lender)
            weighted = shares.table.item(pool, lender)
            yield Share(
                borrower=account.name,
                resource=resource or None,
                dominant=dominant,
                weighted=weighted,
            )
