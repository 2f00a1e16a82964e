"""A pod goes where its ResourceClaims can get devices, and reserves them there."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from kuberth.framework.recent import Recent
from kuberth.objects.devices import DeviceClass, DeviceTaintRule, ResourceSlice
from kuberth.objects.meta import Object
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.config.v1 import check_durations, seconds
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import (
    FilterPlugin,
    FilterRule,
    PluginArgs,
    ReservePlugin,
    ScorePlugin,
    ScoreRule,
    Wait,
)
from kuberth.pods.framework.status import DecisionError

if TYPE_CHECKING:
    from kuberth.pods.plugins.devices.extended import DeviceSupply
    from kuberth.pods.plugins.devices.rule import DeviceRule

_CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"
_OVERDUE_KEPT = 4096


class DynamicResourcesArgs(PluginArgs, frozen=True):
    filter_timeout: str = "10s"
    """It has no effect: the search has a budget of steps, so that every run decides alike."""
    binding_timeout: str = "10m"

    def __post_init__(self) -> None:
        check_durations(filterTimeout=self.filter_timeout, bindingTimeout=self.binding_timeout)


class DynamicResources(FilterPlugin[Any], ScorePlugin[Any], ReservePlugin[Any]):
    ARGS = DynamicResourcesArgs
    KINDS = tuple(
        v.GROUP_KIND for v in (DeviceClass, ResourceSlice, ResourceClaim, DeviceTaintRule)
    )
    READS_SOME_PODS = True

    def __init__(self, args: DynamicResourcesArgs, features: Features) -> None:
        super().__init__(args, features)
        self._timeout = seconds(args.binding_timeout)
        self._overdue = Recent[object, bool](_OVERDUE_KEPT)
        """The allocations for which a pod has waited in vain. A live decision has no clock."""

    @property
    def is_scoring(self) -> bool:
        return self.features.dra_scores and self.features.dra_prioritized_list

    def read(self, pod: PodSignature) -> bool | None:
        return bool(pod.spec.resource_claims or pod.extended) or None

    def applies(self, wanted: PodInfo, lister: Lister) -> bool:
        return bool(wanted.signature.spec.resource_claims or _classes(wanted, lister))

    def supply(self, wanted: PodInfo, lister: Lister) -> "DeviceSupply | None":
        if not (classes := _classes(wanted, lister)):
            return None
        from kuberth.pods.plugins.devices.extended import DeviceSupply

        return DeviceSupply(classes, lister)

    def prepare_filter(self, wanted: PodInfo, lister: Lister) -> FilterRule:
        return self._rule(wanted, lister).check

    def prepare_score(self, wanted: PodInfo, lister: Lister) -> ScoreRule:
        return self._rule(wanted, lister).score

    def reserve(self, wanted: PodInfo, lister: Lister, row: int) -> Iterable[Object]:
        return list(self._rule(wanted, lister).reserved(row))

    def wait(
        self, wanted: PodInfo, lister: Lister, node: str, changed: Sequence[Object]
    ) -> Wait | None:
        from kuberth.pods.plugins.devices.waiting import binding_state, unready_claims

        claims = self._rule(wanted, lister).claims(lister.nodes.row[node])
        written = [each.name for each in changed if isinstance(each, ResourceClaim)]

        def is_over(is_late: bool) -> bool:
            try:
                unready = unready_claims(wanted.pod, claims, written, lister)
                if unready and is_late:
                    for claim in unready:
                        self._overdue.put(_allocation_key(claim), True)
                    raise DecisionError(f"device binding timeout: claim={unready[0].name}")
            except DecisionError as error:
                raise DecisionError(f'running PreBind plugin "{self.name}": {error}') from None
            return not unready

        must_wait = written or any(binding_state(claim) is not True for claim in claims)
        return Wait(is_over, self._timeout) if must_wait else None

    def _rule(self, pod: PodInfo, lister: Lister) -> "DeviceRule":
        from kuberth.pods.plugins.devices.rule import DeviceRule

        def is_overdue(claim: ResourceClaim) -> bool:
            since = claim.status.allocation and claim.status.allocation.allocation_timestamp
            if not since or lister.settings.live:
                return bool(since and self._overdue.get(_allocation_key(claim)))
            return lister.settings.now - since > timedelta(seconds=self._timeout)

        return DeviceRule(pod.pod, lister, self.supply(pod, lister), is_overdue)


def _allocation_key(claim: ResourceClaim) -> object:
    result = claim.status.allocation
    return claim.metadata.uid, result and result.allocation_timestamp


def _classes(pod: PodInfo, lister: Lister) -> dict[str, str]:
    """For each of the pod's extended resources that a class serves, the name of the class."""
    found = {}
    for resource in pod.signature.extended:
        serving = [
            each
            for each in lister.all(DeviceClass)
            if resource in (each.spec.extended_resource_name, _CLASS_PREFIX + each.name)
        ]
        if serving:
            found[resource] = min(serving, key=_newest_first).name
    return found


def _newest_first(each: DeviceClass) -> tuple[float, str]:
    made = each.metadata.creation_timestamp
    return -made.timestamp() if made else -float("inf"), each.name
