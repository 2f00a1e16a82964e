"""A cache of one kind, kept current by listing and then watching, as client-go's reflector is.

    listing    the list is complete, and replaces the cache     -> watching
    listing    it fails, or the server lacks the kind           -> listing
    watching   the watch ends or breaks, or the answer is 429   -> watching, from the last version
    watching   any other failure, such as 410 Gone              -> listing
    any        `refresh` is called                              -> listing

After a failure or the end of a watch it pauses, for longer each time until a watch works again.
"""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from typing import NoReturn

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.backoff import backoff
from kuberth.kube.decoding import Item, ItemDecoder, Undecodable, identity_of
from kuberth.kube.errors import KubeError, NoReplyError, StatusError, status_error
from kuberth.kube.listing import list_all, locate
from kuberth.kube.resources import Resource
from kuberth.objects.meta import Fields, GroupKind, Object

__all__ = ["Undecodable", "Watcher"]

log = logging.getLogger(__name__)

WATCH_SECONDS = (30, 50)
GRACE_SECONDS = 10.0
"""A dead connection looks like a quiet one. So the server is asked to end each watch soon, and
one that outlasts that by this much is dead. Resuming costs a request, and loses nothing."""
STALE_SECONDS = 15.0
_REACH_SECONDS = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0

Key = tuple[str, str]


class _Event(Fields, frozen=True):
    type: str
    object: Item


_event = msgspec.json.Decoder(_Event).decode


class Watcher:
    """Keeps `objects` equal to the server's, and calls `on_change(old, new)` for each change.

    `old` is None for an addition, and `new` for a deletion. Either may be an Undecodable. An object
    that was replaced by another of the same name is a deletion and then an addition.
    """

    def __init__(
        self,
        api: Api,
        kind: GroupKind,
        on_change: Callable[[Object | None, Object | None], None],
        *,
        field_selector: str = "",
        resource: Resource | None = None,
        may_be_forbidden: bool = False,
    ) -> None:
        """Without a `resource`, the kind is discovered, and is empty while the server lacks it.

        With one, a server that lacks it is failing, and the objects that are known stay. A kind
        that `may_be_forbidden` is also empty while we lack the right to list it.
        """
        self._resource = resource
        self.resource = resource
        """Where the last list was made."""
        self._may_be_forbidden = may_be_forbidden
        self.is_forbidden = False
        self._api = api
        self._kind = kind
        self._on_change = on_change
        self._field_selector = field_selector
        self._objects: dict[Key, Object] = {}
        self.objects: Mapping[Key, Object] = self._objects
        """The objects by namespace and name. It changes just before each call of `on_change`."""
        self._has_listed = False
        self._failing_since = math.inf
        self._version = ""
        """Where to resume watching. Empty when only a new list will do."""
        self._failures = 0
        self._refreshers: list[asyncio.Event] = []
        self._interruption: asyncio.Timeout | None = None

    @property
    def is_synced(self) -> bool:
        """False until the first list, and again once every try has failed for STALE_SECONDS."""
        return self._has_listed and time.monotonic() < self._failing_since + STALE_SECONDS

    async def run(self) -> NoReturn:
        """List and watch until cancelled. No failure of the server ends it."""
        while True:
            with suppress(TimeoutError):
                try:
                    async with asyncio.timeout(None) as self._interruption:
                        await self._follow()
                finally:
                    self._interruption = None

    async def refresh(self) -> None:
        """Return once a consistent list that started after this call has been delivered."""
        self._refreshers.append(delivered := asyncio.Event())
        if self._interruption:
            self._interruption.reschedule(0)
            self._interruption = None
        await delivered.wait()

    async def reach(self, version: str) -> None:
        """Return once every change up to this resource version of the kind has been delivered."""
        deadline = time.monotonic() + _REACH_SECONDS
        while version.isdecimal() and time.monotonic() < deadline:
            if self._version.isdecimal() and int(self._version) >= int(version):
                return
            await asyncio.sleep(0.005)
        await self.refresh()

    async def _follow(self) -> NoReturn:
        self._version, resource = "", None
        while True:
            asked_pause = 0.0
            try:
                if not self._version:
                    resource = await self._list()
                if resource:
                    await self._watch(resource)
            except KubeError as error:
                self._failing_since = min(self._failing_since, time.monotonic())
                status = error.status if isinstance(error, StatusError) else None
                asked_pause = error.retry_after if isinstance(error, StatusError) else 0
                if status != 429 and not isinstance(error, NoReplyError):
                    self._version = ""
                details = {"kind": str(self._kind), "error": str(error)}
                level = logging.DEBUG if status == 410 else logging.WARNING
                log.log(level, "Cannot follow a kind, and will try again", extra=details)
            self._failures += 1
            pause = backoff(self._failures, _FIRST_PAUSE, _LONGEST_PAUSE)
            await asyncio.sleep(max(pause, asked_pause))

    async def _list(self) -> Resource | None:
        answered = len(self._refreshers)
        found: list[Object] = []
        try:
            if resource := self._resource or await locate(self._api, self._kind):
                self._decode = ItemDecoder(resource)
                found, self._version = await list_all(
                    self._api, resource, self._cached_or_decoded, self._field_selector
                )
            self.resource, self.is_forbidden = resource, False
        except StatusError as error:
            if error.status != 403 or not self._may_be_forbidden:
                raise
            if not self.is_forbidden:
                details = {"kind": str(self._kind), "error": str(error)}
                log.warning("May not list a kind, and goes on without it", extra=details)
            resource, self.is_forbidden = None, True
        # Nothing is awaited from here on, so no other task sees half of a list.
        listed = {(obj.namespace, obj.name): obj for obj in found}
        for key in [key for key in self._objects if key not in listed]:
            self._remove(key)
        for obj in found:
            self._store(obj)
        self._has_listed = True
        self._recovered()
        for delivered in self._refreshers[:answered]:
            delivered.set()
        del self._refreshers[:answered]
        return resource

    def _cached_or_decoded(self, item: Item) -> Object:
        if self._objects:
            new = identity_of(item)
            old = self._objects.get((new.namespace, new.name))
            stamp = new.uid, new.resource_version
            if old and (old.metadata.uid, old.metadata.resource_version) == stamp:
                return old
        return self._decode(item)

    async def _watch(self, resource: Resource) -> None:
        seconds, start = random.randint(*WATCH_SECONDS), time.monotonic()
        params: dict[str, str | int] = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": seconds,
        }
        if self._field_selector:
            params["fieldSelector"] = self._field_selector
        stream = self._api.lines(resource.path(), params, seconds + GRACE_SECONDS)
        # A quiet watch shows that it works only by lasting.
        lasted = asyncio.get_running_loop().call_later(1, self._recovered)
        try:
            async with aclosing(stream):
                async for lines in stream:
                    for line in lines:
                        self._apply(line)
                        self._failures = 0
        finally:
            lasted.cancel()
        if time.monotonic() - start >= 1:
            self._failures = 0

    def _recovered(self) -> None:
        self._failing_since = math.inf

    def _apply(self, line: bytes) -> None:
        try:
            event = _event(line)
        except (ValueError, RecursionError) as error:
            raise KubeError(f"a watch event is garbled: {error}") from None
        if event.type in ("ADDED", "MODIFIED"):
            self._store(obj := self._decode(event.object))
            self._version = obj.metadata.resource_version
        elif event.type == "ERROR":
            raise status_error(msgspec.json.encode(event.object))
        else:
            identity = identity_of(event.object)
            if event.type == "DELETED":
                self._remove((identity.namespace, identity.name))
            self._version = identity.resource_version

    def _store(self, new: Object) -> None:
        key = new.metadata.namespace, new.metadata.name
        old = self._objects.get(key)
        if old is new:
            return
        if old and old.metadata.uid != new.metadata.uid:
            self._remove(key)
            old = None
        self._objects[key] = new
        self._tell(old, new)

    def _remove(self, key: Key) -> None:
        if old := self._objects.pop(key, None):
            self._tell(old, None)

    def _tell(self, old: Object | None, new: Object | None) -> None:
        try:
            self._on_change(old, new)
        except Exception:  # One odd object must not stop the work on all the others.
            subject = new or old
            details = {"kind": str(self._kind), "object": subject and subject.key}
            log.exception("Cannot take in a change", extra=details)
