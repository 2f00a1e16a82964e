"""The plugin's rule for one pod: its filter, its score, and what it reserves."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.cel.environment import NotInstalledError
from kuberth.framework.columns import Mask
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import (
    MAX_RESERVED_FOR,
    Consumer,
    ResourceClaim,
    ResourceClaimStatus,
)
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.view import View
from kuberth.pods.features import Features
from kuberth.pods.framework.scores import Feasible, Scores, relative
from kuberth.pods.framework.status import (
    DecisionError,
    Failure,
    Hold,
    NotModelled,
    Refusal,
    Rejection,
    Tied,
    Undecided,
)
from kuberth.pods.plugins.devices.allocator import (
    MOST_ALTERNATIVES,
    Allocator,
    InvalidPool,
    Setback,
    allocator_for,
    alternatives,
)
from kuberth.pods.plugins.devices.claims import (
    ClaimNotReadyError,
    is_extended,
    is_owner,
    is_pod,
    is_reserved_for,
    named_claims,
)
from kuberth.pods.plugins.devices.extended import DeviceSupply, claim_for
from kuberth.pods.plugins.devices.inventory import Allocations, Inventory
from kuberth.pods.plugins.devices.results import allocation
from kuberth.pods.plugins.devices.search import Broken, Stuck
from kuberth.pods.plugins.devices.shortage import Shortage
from kuberth.pods.plugins.devices.waiting import binding_state

_FAILED = 'running "DynamicResources" filter plugin'
_UNAVAILABLE = "resourceclaim not available on the node"


class _Group(NamedTuple):
    """Nodes on which the pod has the same claims. Only extended resources make several."""

    nodes: Mask
    claims: list[ResourceClaim]

    @property
    def pending(self) -> list[ResourceClaim]:
        return [claim for claim in self.claims if not claim.status.allocation]


class DeviceRule:
    """It reads the claims anew each time, as every placement changes some."""

    def __init__(
        self,
        pod: Pod,
        lister: Lister,
        supply: DeviceSupply | None,
        is_overdue: Callable[[ResourceClaim], bool],
    ) -> None:
        self._pod, self._lister, self._supply, self._is_overdue = pod, lister, supply, is_overdue

    def check(self, requests: PodRequests, view: View) -> list[Rejection]:
        everywhere = self._lister.nodes.all
        try:
            groups = self._groups()
            claims = {claim.name: claim for group in groups for claim in group.claims}.values()
            if refusal := next((r for claim in claims for r in self._refusals(claim)), None):
                return [refusal]
            found = [each for group in groups for each in self._rejections(group)]
        except ClaimNotReadyError as error:
            until = ResourceClaim.GROUP_KIND, f"{self._pod.namespace}/{error.claim}"
            return [Hold(everywhere, str(error), unresolvable=True, until=until)]
        except NotInstalledError as error:
            missing = f"device selectors, which need {error}"
            return [NotModelled(everywhere, f"not modelled: {missing}", unresolvable=True)]
        if self._supply and (own := self._own_extended()):
            usable = np.any([self._lister.nodes.none, *(g.nodes for g in groups)], axis=0)
            detail = f"does not suit the claim {own.name}, which an earlier attempt made"
            reason, release = "cannot schedule extended resource claim", ObjectChange(own, None)
            found.append(Tied(~usable, reason, detail, unresolvable=True, release=release))
            # It may have been made for nodes that have filled up since.
            found = [_tied(each, release) if isinstance(each, Shortage) else each for each in found]
        return found

    def score(self, requests: PodRequests, view: View, feasible: Feasible) -> Scores:
        """The earlier its alternatives of `firstAvailable` that a node serves, the better."""
        points = None
        for group in self._groups():
            if group.pending and any(_has_alternatives(claim) for claim in group.claims):
                its = self._allocator(group).points + sum(map(_points, group.claims))
                points = its * group.nodes + (0 if points is None else points)
        rule = 0 if points is None else relative(points)
        return rule(requests, view, feasible) if callable(rule) else rule

    def claims(self, row: int) -> list[ResourceClaim]:
        """The pod's claims if it goes to this node."""
        return self._group_of(row).claims

    def reserved(self, row: int) -> Iterator[ResourceClaim]:
        """The claims that change if the pod goes to this node. Raises DecisionError."""
        pod, group, node = self._pod, self._group_of(row), self._lister.nodes.names[row]
        results = {}
        if pending := group.pending:
            allocator = self._allocator(group)
            if (picks := allocator.picks(row)) is None:
                raise DecisionError(f"the devices for {pod.key} on {node} are no longer free")
            for number, claim in enumerate(pending):
                own = [each for each in picks if allocator.options[each[0]].claim == number]
                results[claim.name] = allocation(claim, own, allocator, node)
        for claim in group.claims:
            status = claim.status
            if claim.name in results:
                status = replace(status, allocation=results[claim.name])
            if not is_reserved_for(pod, claim):
                consumer = Consumer("pods", pod.name, pod.metadata.uid)
                status = replace(status, reserved_for=(*status.reserved_for, consumer))
            # The pod's status may not name its extended claim yet.
            if status is not claim.status or is_extended(claim):
                yield replace(claim, status=status)

    def _group_of(self, row: int) -> _Group:
        try:
            return next(group for group in self._groups() if group.nodes[row])
        except (ClaimNotReadyError, StopIteration) as error:
            raise DecisionError(str(error) or _UNAVAILABLE) from None

    def _groups(self) -> list[_Group]:
        named = named_claims(self._pod, self._lister)
        if self._supply is None:
            return [_Group(self._lister.nodes.all, named)]
        groups, own = [], self._own_extended()
        if own and own.metadata.deletion_timestamp:
            raise ClaimNotReadyError(f'resourceclaim "{own.name}" is being deleted', own.name)
        for classes, nodes in self._supply.groups():
            made = [claim_for(self._pod, classes)] if classes else []
            if own is None:
                groups.append(_Group(nodes, named + made))
            elif made and _counts(made[0]) == _counts(own):
                groups.append(_Group(nodes, [*named, own]))
        return groups

    def _own_extended(self) -> ResourceClaim | None:
        pod = self._pod
        claims = self._lister.index(Allocations).extended.get((pod.namespace, pod.name), {})
        return next((claim for claim in claims.values() if is_owner(pod, claim)), None)

    def _allocator(self, group: _Group) -> Allocator:
        lister = self._lister
        return allocator_for(group.pending, lister.index(Inventory), lister.index(Allocations))

    def _refusals(self, claim: ResourceClaim) -> Iterator[Refusal]:
        """What turns the pod away before any node is looked at."""
        everywhere, features = self._lister.nodes.all, self._lister.settings.features
        if len(claim.status.reserved_for) >= MAX_RESERVED_FOR and not is_reserved_for(
            self._pod, claim
        ):
            detail = f"the claim {claim.name} has the most consumers that one may have"
            yield Refusal(everywhere, "resourceclaim in use", detail, unresolvable=True)
        if claim.status.allocation:
            return
        for request in claim.spec.devices.requests:
            if request.first_available and not features.dra_prioritized_list:
                problem = "has subrequests, but the DRAPrioritizedList feature is disabled"
                reason = f"resource claim {claim.key}, request {request.name}: {problem}"
                yield Refusal(everywhere, reason, unresolvable=True)
            for name, _, demand in alternatives(request):
                if demand.device_class_name not in self._lister.index(Inventory).classes:
                    reason = (
                        f"request {name}: device class {demand.device_class_name} does not exist"
                    )
                    yield Refusal(everywhere, reason, unresolvable=True)
        if gate := _missing_gate(claim, features):
            reason = f"not modelled: the claim {claim.name}, without the feature gate {gate}"
            yield NotModelled(everywhere, reason, unresolvable=True)

    def _rejections(self, group: _Group) -> Iterator[Rejection]:
        if pending := group.pending:
            allocator = self._allocator(group)
            for setback, where in allocator.setbacks():
                yield _rejection(setback, where & group.nodes, allocator, pending)
            if unaccounted := self._lister.with_unknown_devices:
                where = self._lister.nodes.named(unaccounted) & group.nodes
                reason = "not modelled: the devices of running pods whose claims the input lacks"
                yield Undecided(where, reason, unresolvable=True)
        for claim in group.claims:
            if not (result := claim.status.allocation):
                continue
            where = group.nodes & ~self._lister.labels.matching(result.node_selector)
            detail = f"cannot reach the claim {claim.name}, which needs {result.node_selector}"
            state = not self._lister.settings.features.dra_binding_conditions or binding_state(
                claim
            )
            if isinstance(state, str) or not (state or not self._is_overdue(claim)):
                where, detail = (
                    group.nodes,
                    str(state or f"device binding timeout: claim={claim.name}"),
                )
            release = None
            if all(is_pod(self._pod, each.name, each.uid) for each in claim.status.reserved_for):
                cleared = (
                    None if is_extended(claim) else replace(claim, status=ResourceClaimStatus())
                )
                release = ObjectChange(claim, cleared)
            yield Tied(where, _UNAVAILABLE, detail, unresolvable=True, release=release)


def _rejection(
    setback: Setback, where: Mask, allocator: Allocator, claims: Sequence[ResourceClaim]
) -> Rejection:
    if isinstance(setback, Stuck):
        option = allocator.choices[setback.request][0]
        claim, name = claims[allocator.options[option].claim], allocator.requests[option].name
        detail = f"request {name.split('/')[0]} of the claim {claim.name}"
        reason = "cannot allocate all claims"
        return Shortage(where, reason, detail, True, allocator=allocator, request=setback.request)
    if isinstance(setback, Broken):
        claim, request = (
            claims[allocator.options[setback.option].claim],
            allocator.requests[setback.option],
        )
        reason = f"{_FAILED}: claim {claim.key}, request {request.name}{setback.problem}"
        return Failure(where, reason, unresolvable=True)
    if isinstance(setback, InvalidPool):
        return Rejection(where, "invalid resource pools were encountered", setback.problem, True)
    return Undecided(where, f"not modelled: {setback.problem}", unresolvable=True)


def _tied(shortage: Rejection, release: ObjectChange) -> Tied:
    detail = f"has no devices for {shortage.detail}"
    return Tied(shortage.where, shortage.reason, detail, unresolvable=True, release=release)


def _missing_gate(claim: ResourceClaim, features: Features) -> str:
    """A gate that the claim needs. Without it, the API server would have dropped the field."""
    written = claim.spec.devices
    if not features.dra_admin_access and any(
        r.exactly and r.exactly.admin_access for r in written.requests
    ):
        return "DRAAdminAccess"
    if not features.dra_consumable_capacity and (
        any(each.distinct_attribute for each in written.constraints)
        or any(demand.capacity for r in written.requests for _, _, demand in alternatives(r))
    ):
        return "DRAConsumableCapacity"
    return ""


def _counts(claim: ResourceClaim) -> dict[str, object]:
    requests = claim.spec.devices.requests
    return {r.name: r.exactly and (r.exactly.device_class_name, r.exactly.count) for r in requests}


def _has_alternatives(claim: ResourceClaim) -> bool:
    return any(request.first_available for request in claim.spec.devices.requests)


def _points(claim: ResourceClaim) -> int:
    """What the alternatives count with which a claim is allocated already."""
    result = claim.status.allocation
    served = {each.request for each in result.devices.results} if result else set()
    return sum(
        MOST_ALTERNATIVES - rank
        for request in claim.spec.devices.requests
        for rank, each in enumerate(request.first_available)
        if f"{request.name}/{each.name}" in served
    )
