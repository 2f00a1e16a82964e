"""A pod stays in its own pool and those that lend to it. The scheduler chooses among them."""

from kuberth.framework.columns import Mask
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Rejection
from kuberth.pods.pools.table import Pools


class ResourcePools(FilterPlugin[str]):
    """Part of every profile. It does nothing in a cluster without pools."""

    KINDS = Pools.KINDS

    def read(self, pod: PodSignature) -> str | None:
        return pod.pool

    def prepare_filter(self, wanted: str, lister: Lister) -> list[Rejection]:
        pools = lister.index(Pools)
        home = pools.number(wanted)
        barred: dict[str, Mask] = {}
        for lender, members in enumerate(pools.members):
            if lender != home and (why := pools.why_not_lend(home, lender)):
                barred[why] = members | barred.get(why, False)
        reason = "node(s) were in a pool that the pod may not borrow from"
        return [Rejection(where, reason, why, unresolvable=True) for why, where in barred.items()]
