"""A pod's wait for its claims to be written, and for its devices' binding conditions."""

from collections.abc import Sequence

from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.cache.lister import Lister
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.plugins.devices.claims import is_reserved_for


def binding_state(claim: ResourceClaim) -> bool | str:
    """Whether all binding conditions of the claim's devices hold, or how one has failed."""
    is_ready = True
    for each in claim.status.allocation.devices.results if claim.status.allocation else ():
        if each.binding_conditions:
            true = {
                condition.type: condition
                for it in claim.status.devices
                if (it.driver, it.pool, it.device) == (each.driver, each.pool, each.device)
                for condition in it.conditions
                if condition.status == "True"
            }
            for failure in filter(None, map(true.get, each.binding_failure_conditions)):
                cause = f'reason={failure.reason}, message="{failure.message}"'
                return f"device binding failed: claim={claim.name}, {cause}"
            is_ready &= all(name in true for name in each.binding_conditions)
    return is_ready


def unready_claims(
    pod: Pod, assumed: Sequence[ResourceClaim], written: Sequence[str], lister: Lister
) -> list[ResourceClaim]:
    """The claims that the pod still waits for. It raises DecisionError if one will never do.

    `assumed` holds its claims as the decision left them, and `written` names those it changed.
    """
    unready = []
    for before in assumed:
        claim = lister.get(ResourceClaim, before.name, before.namespace)
        if claim is None or claim.metadata.deletion_timestamp:
            raise DecisionError(f"claim {before.key} got deleted in the meantime")
        if not claim.status.allocation:
            raise DecisionError(f"claim {before.key} got deallocated in the meantime")
        if isinstance(state := binding_state(claim), str):
            raise DecisionError(state)
        is_stored = claim.metadata.resource_version != before.metadata.resource_version
        is_confirmed = is_stored or before.name not in written
        if not (state and is_confirmed and is_reserved_for(pod, claim)):
            unready.append(claim)
    return unready
