"""A pod stays in its own pool and those that lend to it. The scheduler chooses among them."""

from kuberth.framework.columns import Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import FilterPlugin, Rejection


class ResourcePools(FilterPlugin):
    """Part of every profile."""

    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> list[Rejection]:
        home = cluster.pools.home(pod.traits)
        return [] if home is None else cluster.derived(_Barred)[home]


class _Barred(dict[int, list[Rejection]]):
    def __init__(self, cluster: Cluster) -> None:
        self._pools = cluster.pools

    def __missing__(self, home: int) -> list[Rejection]:
        barred: dict[str, Mask] = {}
        for lender, members in enumerate(self._pools.members):
            if lender != home and (why := self._pools.why_not_lend(home, lender)):
                barred[why] = members | barred.get(why, False)
        reason = "node(s) were in a pool that the pod may not borrow from"
        self[home] = [Rejection(where, reason, why, lasting=True) for why, where in barred.items()]
        return self[home]
