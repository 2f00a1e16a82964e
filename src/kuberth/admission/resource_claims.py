"""Models the resourceclaim controller: it makes each pod's claims, and frees them when it goes."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.names import generated_names
from kuberth.admission.plain import generate, written
from kuberth.objects.devices import ResourceSlice
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import identity, owner_of
from kuberth.objects.meta import Object, OwnerReference
from kuberth.objects.pod import Pod, PodResourceClaim, PodResourceClaimStatus
from kuberth.objects.resource_claims import (
    EXTENDED_RESOURCE_CLAIM,
    POD_CLAIM_NAME,
    ResourceClaim,
    ResourceClaimStatus,
    ResourceClaimTemplate,
)
from kuberth.objects.world import World


class ClaimMaker:
    """Adds claims to a world. Those that it makes from one template share their spec."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._models: dict[tuple[str, str], ResourceClaim | None] = {}

    def serve(self, pod: Pod) -> Pod:
        """Add the claims that a new pod lacks, and return it with their names in its status.

        As on a cluster, a pod whose template does not exist is left waiting for its claim.
        """
        if not pod.spec.resource_claims:
            return pod
        world, statuses = self._world, []
        had = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
        for entry in pod.spec.resource_claims:
            name = had.get(entry.name, "")
            if not (name and world.get(ResourceClaim, name, pod.namespace)):
                names = generated_names(f"{pod.name}-{entry.name}-")
                name = next(n for n in names if not world.get(ResourceClaim, n, pod.namespace))
                if (claim := self._claim(pod, entry, name)) is None:
                    continue
                world.add(claim)
            statuses.append(PodResourceClaimStatus(entry.name, name))
        return replace(pod, status=replace(pod.status, resource_claim_statuses=tuple(statuses)))

    def renew(self, pod: Pod, claims: Iterable[ResourceClaim]) -> None:
        """Leave a pod's `claims` as its replacement finds them, if that takes over all the names.

        Its own claims start afresh from their templates, and it lets go of the shared ones.
        """
        world, claims = self._world, list(claims)
        release_claims(pod, claims).carry_out(world)
        entries = {each.name: each for each in pod.spec.resource_claims}
        old = {each.name: each for each in claims if _is_own(each, pod)}
        for status in pod.status.resource_claim_statuses:
            entry, name = entries.get(status.name), status.resource_claim_name
            if entry and name and not world.get(ResourceClaim, name, pod.namespace):
                if claim := self._claim(pod, entry, name):
                    world.add(claim)
                elif name in old and not world.all(ResourceClaimTemplate):
                    # The dump leaves the templates out, so the old claim stands for its own.
                    world.add(replace(old[name], status=ResourceClaimStatus()))

    def _claim(self, pod: Pod, entry: PodResourceClaim, name: str) -> ResourceClaim | None:
        key = entry.resource_claim_template_name, pod.namespace
        if key not in self._models:
            found = self._world.get(ResourceClaimTemplate, *key)
            made = generate(ResourceClaim, found, written(found, "spec")) if found else None
            self._models[key] = made
        if (model := self._models[key]) is None:
            return None
        metadata = replace(
            model.metadata,
            name=name,
            annotations=model.metadata.annotations | {POD_CLAIM_NAME: entry.name},
            owner_references=(OwnerReference("v1", "Pod", pod.name, pod.metadata.uid, True),),
        )
        return replace(model, metadata=metadata)


class Released(NamedTuple):
    """What becomes of a pod's claims once the pod has gone."""

    changed: list[ResourceClaim]
    deleted: list[ResourceClaim]

    def carry_out(self, world: World) -> None:
        for claim in self.changed:
            world.add(claim)
        for claim in self.deleted:
            world.remove(claim)


def release_claims(pod: Pod, claims: Iterable[ResourceClaim]) -> Released:
    """The pod's own claims are deleted. A shared one keeps its devices while others reserve it."""
    released = Released([], [])
    for claim in claims:
        consumers = claim.status.reserved_for
        others = tuple(c for c in consumers if (c.resource, c.name) != ("pods", pod.name))
        if _is_own(claim, pod) and not others:
            released.deleted.append(claim)
        elif len(others) < len(consumers):
            status = replace(claim.status, reserved_for=others) if others else ResourceClaimStatus()
            released.changed.append(replace(claim, status=status))
    return released


def with_own_claims(pod: Pod, world: World) -> tuple[Pod, list[ResourceClaim]]:
    """Return a new pod as `serve` would, and its claims from templates, without adding them."""
    if not pod.spec.resource_claims:
        return pod, []
    names = (each.resource_claim_template_name for each in pod.spec.resource_claims)
    found = (world.get(ResourceClaimTemplate, name, pod.namespace) for name in names)
    scratch = World(filter(None, found))
    return ClaimMaker(scratch).serve(pod), list(scratch.all(ResourceClaim))


def named_claims(pod: Pod, world: World) -> list[ResourceClaim]:
    """Return the claims that the pod's spec and status name, as far as the world has them."""
    found = (world.get(ResourceClaim, name, pod.namespace) for name in pod.resource_claim_names)
    return [claim for claim in found if claim]


def settle_resource_claims(world: World, loaded: Iterable[Object], warn: Warn) -> None:
    """Free the claims of the `loaded` pods that admission has replaced, and serve the new pods."""
    for old in loaded if world.all(ResourceClaim) else ():
        if type(old) is Pod and (claims := named_claims(old, world)):
            now = world.get(Pod, old.name, old.namespace)
            if not now or now.source.generated or (now.is_new and not _keeps_node(old, now)):
                release_claims(old, claims).carry_out(world)
    maker = ClaimMaker(world)
    for pod in [pod for pod in world.all(Pod) if pod.spec.resource_claims and not pod.finished]:
        if pod.is_new:
            world.add(maker.serve(pod))
    if world.all(ResourceSlice) and (unaccounted := lacking_their_claims(world)):
        warn(
            f"{len(unaccounted)} running pod(s), such as {unaccounted[0].key}, have no allocated "
            "ResourceClaim in the input, so no device of their nodes counts as free"
        )


def lacking_their_claims(world: World) -> list[Pod]:
    """Return the running pods that have devices of which the world does not tell."""
    return [
        pod
        for pod in world.all(Pod)
        if pod.spec.resource_claims or pod.status.extended_resource_claim_status
        if pod.is_bound and not pod.finished and not _has_devices(pod, world)
    ]


def _keeps_node(old: Pod, new: Pod) -> bool:
    return old.spec.node_name == new.spec.node_name


def _has_devices(pod: Pod, world: World) -> bool:
    allocated = [claim for claim in named_claims(pod, world) if claim.status.allocation]
    is_served = bool(pod.resource_claim_names or pod.status.resource_claim_statuses)
    return is_served and len(allocated) == len(pod.resource_claim_names)


def _is_own(claim: ResourceClaim, pod: Pod) -> bool:
    """Whether the claim was made for the pod. One that the spec names is never made again."""
    if any(each.resource_claim_name == claim.name for each in pod.spec.resource_claims):
        return False
    return owner_of(claim) == identity(pod) or EXTENDED_RESOURCE_CLAIM in claim.metadata.annotations
