"""A node that a plan empties takes no pod, not even one that tolerates a cordon."""

from collections.abc import Iterator

from kuberth.pods.cache.requests import Amounts, PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import ResourceFilter
from kuberth.pods.framework.status import Rejection


class Closed(ResourceFilter):
    """Part of the profiles that plans use. It reads the nodes that `Cache.close` has named."""

    def check(self, requests: PodRequests, view: View) -> Iterator[Rejection]:
        reason = "node(s) were unschedulable"
        yield Rejection(view.open() < 1, reason, "is being emptied", unresolvable=True)

    def needs(self, requests: PodRequests) -> Amounts:
        return {}
