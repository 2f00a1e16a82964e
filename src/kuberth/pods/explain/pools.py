"""Says which pools were tried for a pod, and with what result."""

from collections.abc import Iterator

from kuberth.framework.answers import PoolTrial
from kuberth.framework.columns import Mask
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.result import ScheduleResult
from kuberth.pods.gangs.placing import RULE
from kuberth.pods.pools.table import Pools

_NOT_FOR_GANG = "has room for the pod, but its gang cannot be placed"


def pool_trials(
    cache: Cache, pod: PodInfo, fitting: Mask, result: ScheduleResult
) -> Iterator[PoolTrial]:
    """For each pool, beginning with the pod's own. `fitting` is where it passes all filters."""
    pools = cache.index(Pools)
    home = pools.home(pod.signature)
    if home is None:
        return
    chosen = None if result.row is None else pools.of_node[result.row]
    if chosen == home:
        said = "has room after evictions" if result.victims else "has room"
    elif (fitting & pools.members[home]).any():
        said = _NOT_FOR_GANG
    else:
        said = "no node fits" + ", and it does not preempt" * pools.rules[home].disable_preemption
    yield PoolTrial(pool=pools.names[home], tried=True, result=f"its own pool: {said}")
    for number, name in enumerate(pools.names):
        if number == home or not pools.members[number].any():
            continue
        if barred := pools.why_not_lend(home, number):
            yield PoolTrial(pool=name, tried=False, result=barred.removeprefix("its pool "))
        elif chosen == home:
            yield PoolTrial(pool=name, tried=False, result="is not needed")
        elif chosen == number and result.victims:
            said = "has room after evictions from pools that are over their share"
            yield PoolTrial(pool=name, tried=True, result=said)
        elif not (fitting & pools.members[number]).any():
            yield PoolTrial(pool=name, tried=True, result="no node fits")
        elif RULE in result.rejected_by:
            yield PoolTrial(pool=name, tried=True, result=_NOT_FOR_GANG)
        elif chosen is None:
            yield PoolTrial(
                pool=name, tried=False, result="has room, but the pod awaits its victims"
            )
        else:
            said = "lends, as the idlest" if number == chosen else "has room, but is less idle"
            yield PoolTrial(pool=name, tried=True, result=said)
