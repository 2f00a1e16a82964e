"""The state of the pools at one moment, for their status, their metrics and their events."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kuberth.objects.teams import PoolSpec
from kuberth.pods.loop.lines import Stage
from kuberth.pods.loop.loop import SchedulingLoop
from kuberth.pods.pools.accounts import Account, accounts
from kuberth.pods.pools.table import Fault


class PoolReport(NamedTuple):
    version: object
    """Equal for two reports between which nothing has changed."""
    accounts: Sequence[Account]
    """Empty in a cluster without pools."""
    rules: Sequence[PoolSpec]
    queued: Counter[tuple[str, Stage]]
    faults: Sequence[Fault]


def pool_report(loop: SchedulingLoop, last: PoolReport | None) -> PoolReport:
    """Return `last` if it is still true."""
    scheduler, queue = loop.scheduler, loop.queue
    sizes = len(queue.pods), queue.size("active"), queue.size("gated")
    pools, version = scheduler.pools, (scheduler.cache.clock, queue.arrivals.total(), sizes)
    if last and last.version == version:
        return last
    waiting = [each for each in queue.pods.values() if each.stage != "placed"] if pools else []
    homes = (pools.names[pools.number(each.pod.signature.pool or "")] for each in waiting)
    return PoolReport(
        version,
        accounts(scheduler.cache, (each.pod for each in waiting)) if pools else [],
        pools.rules,
        Counter(zip(homes, (each.stage for each in waiting), strict=True)),
        [*pools.faults, *scheduler.gangs.faults.values()],
    )
