"""Models the LimitRanger admission plugin's refusals. Its defaults are in `resources`."""

from collections.abc import Iterator, Sequence

from kuberth.admission.refusals import Refusal, forbidden, joined, quantity, requested_name
from kuberth.admission.resources import container_totals
from kuberth.objects.pod import Pod, PodSpec, Resources
from kuberth.objects.policy import Limit, LimitRange
from kuberth.objects.quantity import Quantity, milli
from kuberth.objects.storage import PersistentVolumeClaim

LIMIT_RANGER = "LimitRanger"


def pod_out_of_range(pod: Pod, ranges: Sequence[LimitRange]) -> Refusal | None:
    """Return why its namespace's LimitRanges refuse a pod that has its defaults, or None."""
    if faults := list(_above_default_limits(pod.spec, ranges)):
        return Refusal(LIMIT_RANGER, f'Pod "{requested_name(pod)}" is invalid: {joined(faults)}')
    for limit_range in ranges:
        if reasons := [
            reason
            for limit in limit_range.spec.limits
            for resources in _subjects(pod.spec, limit)
            for reason in _violations(resources, limit)
        ]:
            return forbidden(pod, LIMIT_RANGER, joined(reasons))
    return None


def claim_out_of_range(
    claim: PersistentVolumeClaim, ranges: Sequence[LimitRange]
) -> Refusal | None:
    """Return why its namespace's LimitRanges refuse a claim, or None."""
    asked = {"request": claim.spec.resources.requests}
    for limit_range in ranges:
        if reasons := [
            reason
            for limit in limit_range.spec.limits
            if limit.type == "PersistentVolumeClaim"
            for bound in ("minimum", "maximum")
            for reason in _beyond(limit, bound, asked)
        ]:
            return forbidden(claim, LIMIT_RANGER, joined(reasons))
    return None


def _above_default_limits(spec: PodSpec, ranges: Sequence[LimitRange]) -> Iterator[str]:
    """Yield a fault for each request whose default limit was left out for being lower."""
    limits = (each for r in reversed(ranges) for each in r.spec.limits if each.type == "Container")
    defaults = {key: q for each in limits for key, q in (each.max | each.default).items()}
    lists = {"containers": spec.containers, "initContainers": spec.init_containers}
    for field, containers in lists.items():
        for index, own in enumerate(each.resources for each in containers):
            for key in sorted((defaults.keys() & own.requests.keys()) - own.limits.keys()):
                yield (
                    f"spec.{field}[{index}].resources.requests: Invalid value: "
                    f'"{_shown(key, own.requests[key])}": must be less than or equal to '
                    f"{key} limit of {_shown(key, defaults[key])}"
                )


def _subjects(spec: PodSpec, limit: Limit) -> list[Resources]:
    if limit.type == "Container":
        return [each.resources for each in spec.containers + spec.init_containers]
    if limit.type != "Pod":
        return []
    own = spec.resources or Resources()
    requests, limits = container_totals(spec, "requests"), container_totals(spec, "limits")
    return [Resources(requests | own.requests, limits | own.limits)]


def _violations(resources: Resources, limit: Limit) -> Iterator[str]:
    requests, limits = resources.requests, resources.limits
    yield from _beyond(limit, "minimum", {"request": requests, "limit": limits})
    yield from _beyond(limit, "maximum", {"limit": limits, "request": requests})
    for key, ratio in limit.max_limit_request_ratio.items():
        rule = f"{key} max limit to request ratio per {limit.type} is {_shown('cpu', ratio)}, but"
        request, cap = milli(requests.get(key, 0)), milli(limits.get(key, 0))
        if not (request and cap):
            lacking = "limit" if request else "request"
            yield f"{rule} no {lacking} is specified or {lacking} is 0"
        elif cap * 1000 > request * milli(ratio):
            yield f"{rule} provided ratio is {cap / request:f}"


def _beyond(limit: Limit, bound: str, given: dict[str, dict[str, Quantity]]) -> Iterator[str]:
    """Yield a reason for each resource that breaks a bound. The first of `given` is required."""
    sign, bounds = (-1, limit.min) if bound == "minimum" else (1, limit.max)
    required = next(iter(given))
    for key, edge in bounds.items():
        rule = f"{bound} {key} usage per {limit.type} is {_shown(key, edge)}"
        if key not in given[required]:
            yield f"{rule}.  No {required} is specified"
            continue
        for field, amounts in given.items():
            if key in amounts and sign * (milli(amounts[key]) - milli(edge)) > 0:
                yield f"{rule}, but {field} is {_shown(key, amounts[key])}"
                break


def _shown(resource: str, amount: Quantity) -> str:
    return quantity(resource, milli(amount))
