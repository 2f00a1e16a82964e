"""Keeps a `Hub` equal to the API server."""

import asyncio
import logging
from collections.abc import Callable

from msgspec.structs import replace

from kuberth.framework.fleet.views import view_of
from kuberth.kube.api import Api
from kuberth.kube.watcher import Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.ocm.hub import VIEWS, Hub, typed
from kuberth.ocm.placement import Placement, PlacementStatus
from kuberth.ocm.settings import Settings

log = logging.getLogger(__name__)


class _StatusOnly(Object, frozen=True):
    status: PlacementStatus = PlacementStatus()


class HubInformer:
    """Watches OCM's kinds and those that users' plugins read, and puts each change into `hub`.

    It then calls `changed` with the old and the new view.
    """

    def __init__(
        self, api: Api, settings: Settings, changed: Callable[[Object | None, Object | None], None]
    ) -> None:
        self.hub = Hub()
        self._changed = changed
        kinds = [*VIEWS, *(kind for rule in settings.plugins for kind in rule.kinds)]
        self.watchers = {kind: Watcher(api, kind, self._take) for kind in kinds}

    @property
    def is_synced(self) -> bool:
        return all(watcher.is_synced for watcher in self.watchers.values())

    async def synced(self) -> None:
        while not self.is_synced:
            await asyncio.sleep(0.01)

    async def run(self) -> None:
        """Run all the watchers until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for watcher in self.watchers.values():
                tasks.create_task(watcher.run())
            await self.synced()
            log.info("caches are synced", extra={"clusters": len(self.hub.columns)})

    def _take(self, old: Object | None, new: Object | None) -> None:
        if new is None:
            if old and (gone := self.hub.remove(old)):
                self._changed(gone, None)
            return
        try:
            view = readable(new)
        except InputError as error:
            # To drop a cluster would take it out of every decision.
            log.warning("Cannot read an object, so its last version stands", extra={"error": error})
            return
        self._changed(self.hub.put(view), view)


def readable(obj: Object) -> Object:
    """Decode an object as `typed` does, but keep a Placement whose spec is invalid.

    That comes back with an empty spec, and with the fault in `source.problem`.
    """
    try:
        return typed(obj)
    except InputError as error:
        if obj.group_kind != Placement.GROUP_KIND:
            raise
        source = replace(obj.source, problem=str(error).removeprefix(f"{obj.describe()}: "))
        status = view_of(obj, _StatusOnly).status
        return Placement(obj.api_version, obj.kind, obj.metadata, source, status=status)
