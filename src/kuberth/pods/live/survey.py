"""The state of the pools at one moment, for their status, their metrics and their events."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.teams import PoolSpec
from kuberth.pods.live.backlog import Stage
from kuberth.pods.live.dispatcher import Dispatcher
from kuberth.pods.pools.accounts import Account, accounts
from kuberth.pods.pools.table import Fault


class Survey(NamedTuple):
    version: object
    accounts: Sequence[Account]
    """Empty in a cluster without pools."""
    rules: Sequence[PoolSpec]
    queued: Counter[tuple[str, Stage]]
    faults: Sequence[Fault]


def survey(dispatcher: Dispatcher, last: Survey | None) -> Survey:
    cluster, backlog = dispatcher.scheduler.cluster, dispatcher.backlog
    pools, version = cluster.pools, (cluster.clock, backlog.arrivals.total(), dict(backlog.sizes))
    if last and last.version == version:
        return last
    tickets = [each for each in backlog.tickets.values() if each.stage != "placed"] if pools else []
    return Survey(
        version,
        accounts(cluster, (dispatcher.mirror.pods[each.key] for each in tickets)) if pools else [],
        pools.rules,
        Counter((pools.named(each.pool), each.stage) for each in tickets),
        [*pools.faults, *cluster.gangs.faults.values()],
    )
