"""Finds the ResourceClaims of a pod."""

from hashlib import sha256

from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import EXTENDED_RESOURCE_CLAIM, ResourceClaim
from kuberth.objects.world import World
from kuberth.pods.cache.lister import Lister

_LONGEST_POD_NAME = 220


class ClaimNotReadyError(Exception):
    """A claim cannot be used yet. The message is kube-scheduler's."""

    def __init__(self, message: str, claim: str = "") -> None:
        super().__init__(message)
        self.claim = claim


def named_claims(pod: Pod, lister: Lister) -> list[ResourceClaim]:
    """The claims of `spec.resourceClaims`, each once. Raises ClaimNotReadyError."""
    made = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
    claims: dict[str, ResourceClaim] = {}
    for entry in pod.spec.resource_claims:
        name = entry.resource_claim_name or made.get(entry.name)
        if name is None:
            raise ClaimNotReadyError(f'pod "{pod.key}": ResourceClaim not created yet')
        if not name:
            continue
        claim = lister.get(ResourceClaim, name, pod.namespace)
        if claim is None:
            raise ClaimNotReadyError(f'could not find ResourceClaim "{pod.namespace}/{name}"', name)
        if claim.metadata.deletion_timestamp:
            raise ClaimNotReadyError(f'resourceclaim "{name}" is being deleted', name)
        if not (entry.resource_claim_name or is_owner(pod, claim)):
            problem = f"was not created for pod {pod.key} (pod is not owner)"
            raise ClaimNotReadyError(f"ResourceClaim {claim.key} {problem}", name)
        claims[name] = claim
    return list(claims.values())


def claims_of(pod: Pod, world: World) -> list[ResourceClaim]:
    """The pod's claims that exist, with the one for its extended resources."""
    if not world.all(ResourceClaim):
        return []
    names = dict.fromkeys([*pod.resource_claim_names, extended_claim_name(pod)])
    return [claim for name in names if (claim := world.get(ResourceClaim, name, pod.namespace))]


def extended_claim_name(pod: Pod) -> str:
    """The name of the claim that we make for a pod's extended resources, at every attempt."""
    suffix = sha256(f"{pod.name}/{pod.metadata.uid}".encode()).hexdigest()[:5]
    return f"{pod.name[:_LONGEST_POD_NAME]}-extended-resources-{suffix}"


def is_extended(claim: Object) -> bool:
    """Whether a scheduler made the claim for a pod's extended resources."""
    return claim.metadata.annotations.get(EXTENDED_RESOURCE_CLAIM) == "true"


def is_owner(pod: Pod, claim: Object) -> bool:
    owner = claim.metadata.controller
    return owner is not None and is_pod(pod, owner.name, owner.uid)


def is_reserved_for(pod: Pod, claim: ResourceClaim) -> bool:
    return any(is_pod(pod, each.name, each.uid) for each in claim.status.reserved_for)


def is_pod(pod: Pod, name: str, uid: str) -> bool:
    """Whether a reference means this pod. One that no API server has stored has only its name."""
    return uid == pod.metadata.uid if pod.metadata.uid else name == pod.name
