"""Says which pools were tried for a pod, and with what result."""

from collections.abc import Iterator

from kuberth.framework.answers import PoolTrial
from kuberth.framework.columns import Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.gangs.placing import RULE
from kuberth.pods.outcome import Outcome

_NOT_FOR_GANG = "has room for the pod, but its gang cannot be placed"


def pool_trials(
    cluster: Cluster, pod: PodInfo, fitting: Mask, outcome: Outcome
) -> Iterator[PoolTrial]:
    pools = cluster.pools
    home = pools.home(pod.traits)
    if home is None:
        return
    chosen = None if outcome.row is None else pools.of_node[outcome.row]
    if chosen == home:
        result = "has room after evictions" if outcome.victims else "has room"
    elif (fitting & pools.members[home]).any():
        result = _NOT_FOR_GANG
    else:
        result = "no node fits" + ", and it does not preempt" * pools.rules[home].disable_preemption
    yield PoolTrial(pool=pools.names[home], tried=True, result=f"its own pool: {result}")
    for number, name in enumerate(pools.names):
        if number == home or not pools.members[number].any():
            continue
        if barred := pools.why_not_lend(home, number):
            yield PoolTrial(pool=name, tried=False, result=barred.removeprefix("its pool "))
        elif chosen == home:
            yield PoolTrial(pool=name, tried=False, result="is not needed")
        elif not (fitting & pools.members[number]).any():
            yield PoolTrial(pool=name, tried=True, result="no node fits")
        elif RULE in outcome.rejected_by:
            yield PoolTrial(pool=name, tried=True, result=_NOT_FOR_GANG)
        elif chosen is None:
            yield PoolTrial(
                pool=name, tried=False, result="has room, but the pod awaits its victims"
            )
        else:
            result = "lends, as the idlest" if number == chosen else "has room, but is less idle"
            yield PoolTrial(pool=name, tried=True, result=result)
