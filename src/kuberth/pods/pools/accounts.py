"""What each pool has, uses, lends and borrows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kuberth.framework.answers import Loan, PoolStatus
from kuberth.objects.errors import InputError
from kuberth.objects.quantity import format_amount, milli, scheduler_units
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU, PADDED, WHOLE, Demand

Sums = Counter[str]
"""By resource, in scheduler units. GPUs are out of WHOLE, as pods may share them."""

FIELDS = "capacity", "allocatable", "requests", "deserved", "shared", "borrowed", "system", "free"


@dataclass
class Account:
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


def accounts(cluster: Cluster, pending: Iterable[PodInfo]) -> list[Account]:
    """By the pool's number."""
    pools = cluster.pools
    found = [Account(name) for name in pools.names]
    pool_of = pools.of_node.tolist()
    for node, pool in zip(cluster.nodes.objects, pool_of, strict=True):
        account = found[pool]
        account.nodes.append(node.name)
        for sums, amounts in (
            (account.capacity, node.status.capacity or node.allocatable),
            (account.allocatable, node.allocatable),
        ):
            for resource, quantity in amounts.items():
                scale = WHOLE if resource == GPU else 1
                sums[resource] += scale * scheduler_units(resource, milli(quantity))

    homes = {traits: pools.home(traits) for traits in cluster.census.everyone()}
    placed = Counter((homes[p.traits], pool_of[row], p.demand) for p, row in cluster.row_of.items())
    for (home, host, demand), pods in placed.items():
        held = _held(demand, pods)
        if home is None:
            found[host].system.update(held)
        elif home == host:
            found[host].deserved.update(held)
        else:
            found[host].lent[pools.names[home]].update(held)
            found[home].borrowed.update(held)
    for (home, demand), pods in Counter((pools.home(p.traits), p.demand) for p in pending).items():
        if home is not None:
            found[home].pending.update(_held(demand, pods))
    return found


def pool_statuses(cluster: Cluster, pending: Iterable[PodInfo]) -> list[PoolStatus]:
    if not cluster.pools:
        raise InputError("the input has no pools: add the output of `kubectl get pools -o json`")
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
            **each.status(),
        )
        for each in accounts(cluster, pending)
    ]


def _held(demand: Demand, pods: int) -> Sums:
    held = Sums({r: amount * pods for r, amount in demand.held.items() if r not in PADDED.values()})
    held[GPU] = held[GPU] * WHOLE + held.pop(FRACTION, 0)
    return +held
