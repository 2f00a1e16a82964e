"""Lets new pods, claims and workloads in one after the other, as far as they are not refused."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.pods import PodAdmission
from kuberth.admission.quotas import COUNTED, QuotaLedger
from kuberth.admission.refusals import Refusal
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, ancestors, identity, owner_of
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.policy import LimitRange, ResourceQuota
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import StatefulSet
from kuberth.objects.world import World

Claim = PersistentVolumeClaim | ResourceClaim


class Creation(NamedTuple):
    """A pod that was asked for, the claims that were created with it, and why it was refused."""

    pod: Pod
    claims: list[Claim]
    refusal: Refusal | None


class Enforcer:
    """Asks the admission plugins that can refuse, and charges what they let in to `quotas`."""

    def __init__(self, admission: PodAdmission, quotas: QuotaLedger, warn: Warn) -> None:
        self._admission = admission
        self._quotas = quotas
        self._warn = warn

    def create(
        self,
        pod: Pod,
        before: Iterable[Claim],
        after: Iterable[Claim],
    ) -> Creation:
        """Create a pod that has its defaults, and its claims.

        A StatefulSet's claims come `before` it, and it is not created without them. Those of its
        ephemeral volumes and its devices come `after` it, and it waits for one that is refused.
        """
        claims, refusal = [], None
        for claim in before:
            if (refused := self._claim_refusal(claim)) is None:
                claims.append(claim)
            refusal = refusal or refused
        refusal = refusal or self._admission.refusal(pod) or self._quotas.admit(pod)
        if refusal:
            return Creation(_refused(pod, refusal), claims, refusal)
        return Creation(pod, [*claims, *filter(self.create_claim, after)], None)

    def create_claim(self, claim: Claim) -> bool:
        """Return whether the claim is let in. A refusal gets a warning."""
        if refusal := self._claim_refusal(claim):
            self._warn(f"{claim.describe()}: is not created: {refusal.message}")
        return refusal is None

    def _claim_refusal(self, claim: Claim) -> Refusal | None:
        if isinstance(claim, PersistentVolumeClaim) and (
            why := self._admission.claim_refusal(claim)
        ):
            return why
        return self._quotas.admit(claim)


def enforce(world: World, admission: PodAdmission, warn: Warn) -> None:
    """Mark the new pods that the API server would refuse, and remove such claims.

    Workloads draw on quotas first, then claims, and then pods in their order. What a running pod
    belongs to or uses exists already, even without a uid.
    """
    guarded = {each.namespace for view in (ResourceQuota, LimitRange) for each in world.all(view)}
    namespaces = guarded | admission.refusing_namespaces
    if not (namespaces and (coming := _coming(world, namespaces))):
        return
    existing = world.copy()
    for obj in coming.values():
        existing.remove(obj)
    quotas = QuotaLedger(existing, namespaces={obj.namespace for obj in coming.values()})
    enforcer = Enforcer(admission, quotas, warn)
    pods = [obj for obj in coming.values() if isinstance(obj, Pod)]
    claims_of = {pod.key: _own_claims(pod, coming) for pod in pods}
    stopped: dict[Identity, Refusal] = {}
    for key, obj in coming.items():
        if isinstance(obj, Claim):
            if not enforcer.create_claim(obj):
                world.remove(obj)
        elif not isinstance(obj, Pod) and (refusal := quotas.admit(obj)):
            stopped[key] = refusal
            warn(f"{obj.describe()}: is not created: {refusal.message}")
    refused: dict[Identity, list[Pod]] = {}
    for pod in pods:
        before, after = claims_of[pod.key]
        made = _create(pod, before, after, enforcer, stopped, world)
        for claim in (*before, *after):
            if claim not in made.claims:
                world.remove(claim)
        if made.refusal:
            world.add(made.pod)
            refused.setdefault(owner_of(pod) or identity(pod), []).append(made.pod)
    for first, *others in refused.values():
        subject = f"it and {len(others)} more like it are" if others else "is"
        warn(f"{first.describe()}: {subject} not created: {first.source.refusal}")


def _create(
    pod: Pod,
    before: Sequence[Claim],
    after: Sequence[Claim],
    enforcer: Enforcer,
    stopped: dict[Identity, Refusal],
    world: World,
) -> Creation:
    """Create a pod unless one of its owners is in `stopped`, to which this may add."""
    for owner in reversed(ancestors(world, pod)) if stopped else ():
        if owner in stopped:
            return Creation(_refused(pod, stopped[owner]), [], stopped[owner])
    made, controller = enforcer.create(pod, before, after), owner_of(pod)
    if made.refusal and controller and controller[0] == StatefulSet.GROUP_KIND:
        stopped[controller] = made.refusal  # It does not go on to the next ordinal.
    return made


def _coming(world: World, namespaces: set[str]) -> dict[Identity, Object]:
    """Return the objects of these namespaces that have yet to be created."""
    coming: dict[Identity, Object] = {
        identity(obj): obj
        for view in COUNTED
        for obj in world.all(view)
        if not obj.metadata.uid and obj.metadata.namespace in namespaces
        if not (isinstance(obj, Pod | PersistentVolumeClaim) and obj.is_bound)
    }
    # Only an owner, a claim or a finished pod can turn out to exist.
    growing = {o.namespace for o in coming.values() if not isinstance(o, Pod) or o.finished}
    siblings: dict[object, Pod] = {}
    for pod in world.all(Pod) if growing else ():
        meta = pod.metadata
        if meta.namespace in growing and (pod.is_bound or pod.finished):
            siblings[meta.namespace, meta.owner_references] = pod
            for key in (identity(pod), *_claims_used(pod)):
                coming.pop(key, None)
    for pod in siblings.values():
        for key in ancestors(world, pod):
            coming.pop(key, None)
    return coming


def _own_claims(pod: Pod, coming: dict[Identity, Object]) -> tuple[list[Claim], list[Claim]]:
    """Take the claims that were generated for the pod out of `coming`, as `create` wants them."""
    before, after = list[Claim](), list[Claim]()
    for key in _claims_used(pod):
        if isinstance(claim := coming.get(key), Claim) and claim.source.generated:
            (after if owner_of(claim) == identity(pod) else before).append(claim)
            del coming[key]
    return before, after


def _claims_used(pod: Pod) -> list[Identity]:
    volumes = (volume.claim_name(pod.name) for volume in pod.spec.volumes)
    return [
        *((PersistentVolumeClaim.GROUP_KIND, name, pod.namespace) for name in volumes if name),
        *((ResourceClaim.GROUP_KIND, name, pod.namespace) for name in pod.resource_claim_names),
    ]


def _refused(pod: Pod, refusal: Refusal) -> Pod:
    return replace(pod, source=replace(pod.source, refusal=refusal.message))
