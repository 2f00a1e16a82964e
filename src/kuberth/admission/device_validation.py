"""The API server's validation of new DRA objects, beyond what decoding them has checked."""

import re
from collections.abc import Sequence

from kuberth.objects.devices import DeviceTaint, DeviceTaintRule, ResourceSlice
from kuberth.objects.meta import Object
from kuberth.objects.pod import PodSpec
from kuberth.objects.resource_claims import (
    DeviceClaim,
    DeviceToleration,
    ResourceClaim,
    ResourceClaimTemplate,
)
from kuberth.objects.world import World

_EFFECTS = "None", "NoSchedule", "NoExecute"


def validate_devices(world: World) -> None:
    """Raise InputError for the first new DRA object that the API server would refuse."""
    for claim in (each for each in world.all(ResourceClaim) if each.is_new):
        _validate_claim(claim, claim.spec.devices, "spec.devices")
    for template in (each for each in world.all(ResourceClaimTemplate) if each.is_new):
        _validate_claim(template, template.spec.spec.devices, "spec.spec.devices")
    for rule in (each for each in world.all(DeviceTaintRule) if each.is_new):
        _validate_effect(rule, rule.spec.taint, "spec.taint")
    for published in (each for each in world.all(ResourceSlice) if each.is_new):
        for number, device in enumerate(published.spec.devices):
            for index, taint in enumerate(device.taints):
                _validate_effect(published, taint, f"spec.devices[{number}].taints[{index}]")


def validate_pod_claims(obj: Object, spec: PodSpec, path: str) -> None:
    """Raise InputError unless each of `resourceClaims` has a name of its own, and one source."""
    for index, entry in enumerate(spec.resource_claims):
        where = f"{path}.resourceClaims[{index}]"
        if not entry.name or any(entry.name == e.name for e in spec.resource_claims[:index]):
            raise obj.error(f"{where}.name", "is required, and must differ from the others")
        if bool(entry.resource_claim_name) == bool(entry.resource_claim_template_name):
            raise obj.error(where, "needs either resourceClaimName or resourceClaimTemplateName")


def _validate_claim(obj: Object, devices: DeviceClaim, path: str) -> None:
    names = {each.name for each in devices.requests}
    for number, request in enumerate(devices.requests):
        names.update(f"{request.name}/{each.name}" for each in request.first_available)
        demands = {f"firstAvailable[{n}]": each for n, each in enumerate(request.first_available)}
        for key, demand in [("exactly", request.exactly), *demands.items()]:
            where = f"{path}.requests[{number}].{key}.tolerations"
            _validate_tolerations(obj, demand.tolerations if demand else (), where)
    for index, constraint in enumerate(devices.constraints):
        where = f"{path}.constraints[{index}]"
        attributes = constraint.match_attribute, constraint.distinct_attribute
        if attributes.count(None) != 1:
            raise obj.error(where, "needs either matchAttribute or distinctAttribute")
        if not re.fullmatch(r"[^/]+/[^/]+", attributes[0] or attributes[1] or ""):
            raise obj.error(where, "the attribute needs its domain, as in gpu.example.com/model")
        if unknown := set(constraint.requests) - names:
            raise obj.error(f"{where}.requests", f"the claim has no request {min(unknown)!r}")


def _validate_tolerations(obj: Object, tolerations: Sequence[DeviceToleration], path: str) -> None:
    for index, each in enumerate(tolerations):
        if each.effect:
            _validate_effect(obj, each, f"{path}[{index}]")
        if each.value and each.operator == "Exists":
            raise obj.error(f"{path}[{index}].value", "must be empty when the operator is Exists")


def _validate_effect(obj: Object, part: DeviceTaint | DeviceToleration, path: str) -> None:
    if part.effect not in _EFFECTS:
        problem = f"expected one of {', '.join(_EFFECTS)}, got {part.effect[:60]!r}"
        raise obj.error(f"{path}.effect", problem)
