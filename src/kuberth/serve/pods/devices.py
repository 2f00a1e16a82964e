"""Writes a pod's devices into its ResourceClaims, and takes them back if it is not bound.

Every write names the version of the claim that it was worked out from. A write that got no answer
therefore cannot land after a later one, and one claim cannot be allocated twice.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.backoff import backoff
from kuberth.kube.errors import KubeError, NoReplyError, StatusError
from kuberth.kube.resources import resource_of
from kuberth.kube.watcher import Watcher
from kuberth.objects.kinds import DEVICE_KINDS
from kuberth.objects.meta import GroupKind
from kuberth.objects.pod import ExtendedResourceClaimStatus, Pod
from kuberth.objects.resource_claims import EXTENDED_RESOURCE_CLAIM, FINALIZER, ResourceClaim
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.actions import Deallocate, PreBind, Unreserve
from kuberth.pods.plugins.devices.extended import request_mappings

log = logging.getLogger(__name__)

Plain = dict[str, Any]
Step = Callable[[Plain], Plain | None]
"""Gives the next merge patch that a stored claim needs, or None once it needs none.

A claim that is gone is given as an empty mapping.
"""

_PODS = resource_of(Pod)
_FREE = {"allocation": None, "reservedFor": None, "devices": None}
_MOST_CONFLICTS = 20
_GATEWAY_TIMEOUT = 504


class ClaimWriter:
    """Each method returns, or raises, only once the watch shows what became of its writes."""

    def __init__(self, api: Api, watchers: Mapping[GroupKind, Watcher]) -> None:
        self._api = api
        self._watchers = watchers

    @property
    def _claims(self) -> Watcher:
        return self._watchers[ResourceClaim.GROUP_KIND]

    async def reserve(self, action: PreBind) -> None:
        """Allocate the pod's claims and reserve them for it. A failure raises DecisionError."""
        pod = action.pod.pod
        for old, new in action.changes:
            if not isinstance(new, ResourceClaim):
                continue
            try:
                self._check_watches()
                await self._write(new, _reserving(new, pod), create=old is None)
                if EXTENDED_RESOURCE_CLAIM in new.metadata.annotations:
                    await self._name_in_status(pod, new)
            except (DecisionError, KubeError) as error:
                problem = f'running PreBind plugin "DynamicResources": claim {new.key}: {error}'
                raise DecisionError(problem) from None

    def confirm(self, pod: Pod, claims: Sequence[ResourceClaim]) -> None:
        """Raise DecisionError unless the watch shows the claims as reserved for the pod."""
        for claim in claims:
            watched = self._claims.objects.get((claim.namespace, claim.name))
            status = _decoded(bytes(watched.source.raw))["status"] if watched else {}
            consumers = [each["uid"] for each in status.get("reservedFor", ())]
            if pod.metadata.uid not in consumers:
                raise DecisionError(f"binding rejected: claim {claim.key} is no longer reserved")

    async def unreserve(self, action: Unreserve) -> None:
        """Take the pod out of its claims, and free the devices of those that have no other user."""
        pod = action.pod.pod
        now = self._watchers[Pod.GROUP_KIND].objects.get((pod.namespace, pod.name))
        if isinstance(now, Pod) and now.metadata.uid == pod.metadata.uid and now.spec.node_name:
            return  # Another scheduler has bound it.
        for claim in action.claims:
            is_made = EXTENDED_RESOURCE_CLAIM in claim.metadata.annotations
            await self._give_back(claim, _unreserving(pod), is_made)

    async def deallocate(self, action: Deallocate) -> None:
        """Free or delete a claim that ties the pod to a node, unless it has changed since."""
        old, new = action.change
        assert isinstance(old, ResourceClaim)

        def step(stored: Plain) -> Plain | None:
            is_same = (
                stored and stored["metadata"]["resourceVersion"] == old.metadata.resource_version
            )
            return {"status": _FREE} if is_same and old.status.allocation else None

        await self._give_back(old, step, new is None)

    async def _give_back(self, claim: ResourceClaim, step: Step, delete: bool) -> None:
        """A failure only leaves devices taken, which the pod's next attempt can use or free."""
        try:
            stored = await self._write(claim, step)
            if delete and stored and not stored["status"].get("allocation"):
                await self._write(claim, _without_finalizer)
                await self._api.delete(self._path(claim), uid=stored["metadata"]["uid"])
        except (DecisionError, KubeError) as error:
            if not (isinstance(error, StatusError) and error.status == 404):
                log.warning("cannot free a claim", extra={"claim": claim.key, "error": str(error)})

    async def _write(self, claim: ResourceClaim, step: Step, create: bool = False) -> Plain | None:
        """Patch a claim until `step` is content, and return it as stored, or None if it is gone."""
        stored, path, conflicts = None, self._path(claim), count(1)
        try:
            if create:
                await self._create(claim)
            stored = await self._read(claim, may_be_cached=not create)
            while stored and (patch := step(stored)):
                version = {"resourceVersion": stored["metadata"]["resourceVersion"]}
                patch["metadata"] = patch.get("metadata", {}) | version
                try:
                    target = f"{path}/status" if "status" in patch else path
                    stored = _decoded(await self._api.patch(target, patch))
                except KubeError as error:
                    stored = await self._read(claim)
                    is_conflict = isinstance(error, StatusError) and error.status == 409
                    if _is_unanswered(error):  # It may yet arrive: only an answer settles that.
                        await asyncio.sleep(0.2)
                    elif not is_conflict or next(conflicts) > _MOST_CONFLICTS:
                        raise
            if stored is None:
                step({})
            return stored
        except asyncio.CancelledError:
            stored = None
            raise
        finally:
            if stored:
                await self._claims.reach(stored["metadata"]["resourceVersion"])

    async def _create(self, claim: ResourceClaim) -> None:
        body = {
            "apiVersion": claim.api_version,
            "kind": claim.kind,
            "metadata": msgspec.to_builtins(claim.metadata) | {"finalizers": [FINALIZER]},
            "spec": msgspec.to_builtins(claim.spec),
        }
        try:
            await self._api.create(resource_of(ResourceClaim).path(claim.namespace), body)
        except StatusError as error:
            if error.status != 409:  # If it exists, `_reserving` checks whose it is.
                raise

    async def _read(self, claim: ResourceClaim, may_be_cached: bool = False) -> Plain | None:
        """Return the claim as it is stored, or None if it is gone. It never gives up."""
        if may_be_cached and (known := self._claims.objects.get((claim.namespace, claim.name))):
            return _decoded(bytes(known.source.raw))
        for failures in count(1):
            try:
                return _decoded(await self._api.get(self._path(claim)))
            except KubeError as error:
                if isinstance(error, StatusError) and error.status == 404:
                    break
                details = {"claim": claim.key, "error": str(error)}
                log.warning("cannot read a claim, so its devices stay taken", extra=details)
                await asyncio.sleep(backoff(failures, 0.1, 10))
        return None

    async def _name_in_status(self, pod: Pod, claim: ResourceClaim) -> None:
        named = ExtendedResourceClaimStatus(claim.name, tuple(request_mappings(pod, claim)))
        await self._api.patch(
            _PODS.path(pod.namespace, pod.name, "status"),
            {
                "metadata": {"uid": pod.metadata.uid},
                "status": {"extendedResourceClaimStatus": named},
            },
        )

    def _check_watches(self) -> None:
        for kind in DEVICE_KINDS:
            if kind in self._watchers and self._watchers[kind].is_forbidden:
                raise DecisionError(f"the scheduler may not list {kind}, so it allocates nothing")

    def _path(self, claim: ResourceClaim) -> str:
        resource = self._claims.resource or resource_of(ResourceClaim)
        return resource.path(claim.namespace, claim.name)


def _reserving(claim: ResourceClaim, pod: Pod) -> Step:
    """The finalizer comes first, so that a claim with devices cannot vanish."""
    assert claim.status.allocation
    results = claim.status.allocation.devices.results
    allocation = msgspec.to_builtins(claim.status.allocation)
    if any(each.binding_conditions for each in results):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        allocation.setdefault("allocationTimestamp", now)
    consumer = {"resource": "pods", "name": pod.name, "uid": pod.metadata.uid}

    def step(stored: Plain) -> Plain | None:
        meta, status = stored.get("metadata", {}), stored.get("status", {})
        owners = [each["uid"] for each in meta.get("ownerReferences", ())]
        is_ours = meta.get("uid") == claim.metadata.uid or (
            claim.is_new and consumer["uid"] in owners
        )
        if not is_ours or "deletionTimestamp" in meta:
            raise DecisionError("it was deleted in the meantime")
        consumers, held = status.get("reservedFor", []), status.get("allocation")
        if held is not None and _devices(held) != _devices(allocation):
            raise DecisionError("it was allocated elsewhere in the meantime")
        if any(each["uid"] == consumer["uid"] for each in consumers):
            return None
        if held is not None:
            return {"status": {"reservedFor": [*consumers, consumer]}}
        if FINALIZER not in meta.get("finalizers", ()):
            return {"metadata": {"finalizers": [*meta.get("finalizers", ()), FINALIZER]}}
        return {"status": {"allocation": allocation, "reservedFor": [consumer]}}

    return step


def _unreserving(pod: Pod) -> Step:
    def step(stored: Plain) -> Plain | None:
        consumers = stored.get("status", {}).get("reservedFor", [])
        others = [each for each in consumers if each["uid"] != pod.metadata.uid]
        if others == consumers:
            return None
        # Without the finalizer, no scheduler made the allocation, so it is not ours to undo.
        is_freed = not others and FINALIZER in stored["metadata"].get("finalizers", ())
        return {"status": _FREE if is_freed else {"reservedFor": others or None}}

    return step


def _without_finalizer(stored: Plain) -> Plain | None:
    finalizers = stored.get("metadata", {}).get("finalizers", [])
    others = [each for each in finalizers if each != FINALIZER]
    return None if others == finalizers else {"metadata": {"finalizers": others}}


def _devices(allocation: Plain) -> list[tuple[str, ...]]:
    results = allocation.get("devices", {}).get("results", ())
    return [(each["driver"], each["pool"], each["device"]) for each in results]


def _decoded(answer: bytes) -> Plain:
    try:
        claim = msgspec.json.decode(answer, type=Plain)
    except ValueError as error:
        raise NoReplyError(f"the answer is not a claim: {error}") from None
    return {"status": {}} | claim


def _is_unanswered(error: KubeError) -> bool:
    is_timeout = isinstance(error, StatusError) and error.status == _GATEWAY_TIMEOUT
    return is_timeout or isinstance(error, NoReplyError)
