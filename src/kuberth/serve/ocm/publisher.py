"""Writes placements' results, and remembers the writes that the watches may not show yet."""

import asyncio
import logging
from collections.abc import Awaitable, Collection, Iterable
from datetime import datetime
from typing import Any, cast

import msgspec

from kuberth.framework.fleet.views import view_of
from kuberth.kube.decoding import Item, ItemDecoder
from kuberth.kube.errors import StatusError
from kuberth.kube.resources import Resource
from kuberth.objects.meta import Fields, Object
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import GROUP, PLACEMENT_LABEL, Key, PlacementDecision
from kuberth.ocm.live.writes import (
    DecisionPage,
    Step,
    new_decision,
    pages_of,
    status_changes,
    steps,
)
from kuberth.ocm.placement import Placement
from kuberth.ocm.scheduler import PlacementResult
from kuberth.serve.ocm import events
from kuberth.serve.ocm.informer import readable
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

PLACEMENTS = Resource(f"{GROUP}/v1beta1", "Placement", "placements", namespaced=True)
_DECISIONS = Resource(f"{GROUP}/v1beta1", "PlacementDecision", "placementdecisions", True)
_FINISH_SECONDS = 5

Versions = dict[str, str]


class _List(Fields, frozen=True):
    items: list[Item]


class Publisher:
    """Writes PlacementDecisions and Placements' status, and reads them back without going stale."""

    def __init__(self, runtime: Runtime, hub: Hub) -> None:
        self._runtime, self._api, self._hub = runtime, runtime.api, hub
        self.unconfirmed: dict[Key, Versions | None] = {}
        """For each placement just written, the versions of its decisions that the cache should come
        to show. None while the writes are under way, or after one has failed.
        """
        self._statuses: dict[Key, tuple[set[str], Placement]] = {}
        """The versions of a placement that our writes replaced, and the latest."""
        self._in_flight: set[asyncio.Future[bytes]] = set()
        self._decode_decision, self._decode_placement = map(ItemDecoder, (_DECISIONS, PLACEMENTS))

    def placement(self, key: Key) -> Placement | None:
        """Return the cached Placement, or the result of our own write if that is newer."""
        cached = self._hub.world.get(Placement, key[1], key[0])
        replaced, latest = self._statuses.get(key, ((), None))
        if cached and cached.metadata.resource_version in replaced:
            return latest
        self._statuses.pop(key, None)
        return cached

    def is_echo(self, placement: Placement) -> bool:
        """Whether this version of a Placement is our own write, or one that our write replaced."""
        replaced, latest = self._statuses.get((placement.namespace, placement.name), ((), None))
        version = placement.metadata.resource_version
        return version in replaced or bool(latest and version == latest.metadata.resource_version)

    async def decisions(self, key: Key) -> Collection[PlacementDecision]:
        """Return a placement's current decisions, from the server if the cache may be behind.

        The order of the writes is safe only if these are right.
        """
        cached = list(self._hub.decisions(key))
        if self.unconfirmed.get(key, _versions(cached)) == _versions(cached):
            self.unconfirmed.pop(key, None)
            return cached
        selector = {"labelSelector": f"{PLACEMENT_LABEL}={key[1]}"}
        listed = msgspec.json.decode(
            await self._api.get(_DECISIONS.path(key[0]), selector), type=_List
        )
        found = [view_of(self._decode_decision(item), PlacementDecision) for item in listed.items]
        self.unconfirmed[key] = _versions(found)
        return found

    async def publish(
        self, outcome: PlacementResult, published: Collection[PlacementDecision], now: datetime
    ) -> None:
        """Write what differs from `published`, and then the status. Raises KubeError."""
        placement, key = outcome.evaluation.attempt.placement, outcome.evaluation.attempt.key
        pages = pages_of(placement.name, outcome.groups, outcome.scores)
        plan = [] if outcome.is_kept else list(steps(placement.name, published, pages))
        changes = status_changes(placement, outcome.status, now)
        if plan or changes:
            _log(outcome, plan, self._runtime.dry_run)
        if self._runtime.dry_run:
            return
        if plan:
            self.unconfirmed[key], stored = None, {each.name: each for each in published}
            for name, page in plan:
                if page is None:
                    await self._delete(outcome, stored.pop(name))
                else:
                    stored[name] = await self._write(outcome, name, stored.get(name), page)
            self.unconfirmed[key] = _versions(stored.values())
        if changes:
            await self._write_status(placement, changes)

    async def finish(self) -> None:
        """Wait for the writes in flight, so that none lands after the next leader has looked."""
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=_FINISH_SECONDS)

    async def _write(
        self,
        outcome: PlacementResult,
        name: str,
        stored: PlacementDecision | None,
        page: DecisionPage,
    ) -> PlacementDecision:
        stored = stored or await self._create(outcome, name, page)
        path = _DECISIONS.path(stored.namespace, name)
        if stored.status.decisions != page.choices:
            body = _guarded(stored) | {"status": page.status()}
            stored = await self._decision(self._api.update(f"{path}/status", body))
            events.record(self._runtime.recorder, outcome, "Update", stored)
        if not page.labels.items() <= stored.metadata.labels.items():
            body = _guarded(stored, labels=page.labels)
            stored = await self._decision(self._api.patch(path, body))
        return stored

    async def _create(
        self, outcome: PlacementResult, name: str, page: DecisionPage
    ) -> PlacementDecision:
        placement = outcome.evaluation.attempt.placement
        body, path = new_decision(placement, name, page), _DECISIONS.path(placement.namespace)
        try:
            created = await self._decision(self._api.create(path, body))
        except StatusError as error:
            if error.status != 409:
                raise
            path = _DECISIONS.path(placement.namespace, name)
            found = await self._decision(self._api.get(path))
            if found.metadata.labels.get(PLACEMENT_LABEL) == placement.name:
                raise  # The plan was made without it.
            return found  # It has lost its label, and is taken back.
        events.record(self._runtime.recorder, outcome, "Create", created)
        return created

    async def _delete(self, outcome: PlacementResult, decision: PlacementDecision) -> None:
        path = _DECISIONS.path(decision.namespace, decision.name)
        await self._shielded(self._api.delete(path, uid=decision.metadata.uid))
        events.record(self._runtime.recorder, outcome, "Delete", decision)

    async def _write_status(self, placement: Placement, changes: dict[str, Any]) -> None:
        key = placement.namespace, placement.name
        body = _guarded(placement) | {"status": changes}
        answer = await self._shielded(self._api.patch(PLACEMENTS.path(*key, "status"), body))
        latest = readable(self._decode_placement(msgspec.json.decode(answer, type=Item)))
        replaced = self._statuses[key][0] if key in self._statuses else set()
        replaced.add(placement.metadata.resource_version)
        self._statuses[key] = replaced, cast("Placement", latest)

    async def _decision(self, call: Awaitable[bytes]) -> PlacementDecision:
        item = msgspec.json.decode(await self._shielded(call), type=Item)
        return view_of(self._decode_decision(item), PlacementDecision)

    async def _shielded(self, call: Awaitable[bytes]) -> bytes:
        self._in_flight.add(task := asyncio.ensure_future(call))
        task.add_done_callback(self._in_flight.discard)
        return await asyncio.shield(task)


def _versions(decisions: Iterable[PlacementDecision]) -> Versions:
    return {each.name: each.metadata.resource_version for each in decisions}


def _guarded(obj: Object, **metadata: object) -> dict[str, Any]:
    """The head of a write that fails if the object has changed since."""
    metadata |= {"name": obj.name, "resourceVersion": obj.metadata.resource_version}
    return {"apiVersion": obj.api_version, "kind": obj.kind, "metadata": metadata}


def _log(outcome: PlacementResult, plan: list[Step], dry_run: bool) -> None:
    """The log is all that a dry run has to show."""
    if log.isEnabledFor(level := logging.INFO if dry_run else logging.DEBUG):
        details = {
            "placement": outcome.evaluation.attempt.placement.key,
            "selected": outcome.selected,
            "reason": outcome.satisfied.reason,
            "decisions": ",".join(dict(plan)),
        }
        log.log(level, "would write" if dry_run else "writing", extra=details)
