"""Leader election on a Lease, shared safely with client-go's electors.

An elector passes through these states once, and never goes back:

    idle        `start` is called                                     -> candidate
    candidate   it claims a Lease that is absent, vacant or expired   -> leading
    leading     a renewal is written                                  -> leading
    leading     the renew deadline passes, or another holds the Lease -> lost
    any         `resign` is called                                    -> resigned

Only a leader may write. `fence` gives the time for which it still may, and an `Api` checks that
just before each write goes on the wire.

Nobody's wall clock is trusted. To a candidate, a Lease has expired once it has itself seen the
record stand still for the record's duration. The leader may write until the renew deadline, counted
from before it sent its last renewal, so it always stops first.
"""

import asyncio
import concurrent.futures
import logging
import math
import random
import socket
import sys
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.errors import KubeError, StatusError
from kuberth.kube.resources import Resource

log = logging.getLogger(__name__)

_LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases", True)
_RELEASE_SECONDS = 2
_CLOSE_SECONDS = 0.2
_FAILURES = (KubeError, TimeoutError, msgspec.DecodeError)


def _now() -> float:
    """Read a monotonic clock that, where the platform can, keeps counting during a suspend."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class LeaseConfig(NamedTuple):
    """Which Lease to compete for, and the election's timings in seconds."""

    namespace: str
    name: str
    lease_duration: float
    renew_deadline: float
    retry_period: float

    @property
    def published_seconds(self) -> int:
        """The `leaseDurationSeconds` to write.

        client-go reads renewal times in whole seconds, so it can miss a second of quick renewals.
        """
        unseen = 1 if self.retry_period < 1 else 0
        return math.ceil(max(self.lease_duration, self.renew_deadline + unseen))


class _LeaseObject(msgspec.Struct):
    """A Lease as plain mappings, so that an update keeps what others have put there."""

    metadata: dict[str, Any]
    spec: dict[str, Any] = {}

    @property
    def holder(self) -> str:
        return str(self.spec.get("holderIdentity") or "")


class LeaderElector:
    """Competes for a Lease, and leads at most once.

    It has its own thread and Api, so that renewals wait for nothing. That thread calls `on_lost` if
    the election ends for any reason but `resign`.
    """

    def __init__(self, terms: LeaseConfig, new_api: Callable[[], Api], on_lost: Callable[[], None]):
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._terms, self._new_api, self._on_lost = terms, new_api, on_lost
        self._path = _LEASES.path(terms.namespace, terms.name)
        self._about = {"lease": f"{terms.namespace}/{terms.name}", "identity": self.identity}
        self._attempt_seconds = max(1, terms.renew_deadline / 2)

        self._lease: _LeaseObject | None = None
        self._expiry = 0.0
        self._may_hold = False
        self._writable_until = 0.0
        self._has_led = False
        self.is_in_touch = True
        """Whether the last try to read or write the Lease went through."""
        self._resigned: concurrent.futures.Future[bool] = concurrent.futures.Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run()), name="elector", daemon=True
        )

    def start(self) -> None:
        """Become a candidate. Later calls do nothing."""
        if self._thread.ident is None:
            self._thread.start()

    def fence(self) -> float:
        """Return the seconds for which this process may still write, or 0.

        It goes by the clock, so it reaches 0 on time even if the elector's thread is stuck.
        """
        return 0.0 if self._resigned.done() else max(0.0, self._writable_until - _now())

    @property
    def is_leading(self) -> bool:
        return self.fence() > 0

    @property
    def has_lost(self) -> bool:
        """Whether it has led, and stopped leading without resigning."""
        return self._has_led and not self._resigned.done() and not self.is_leading

    @property
    def is_stuck(self) -> bool:
        """Whether it has led, and has used up two thirds of the time that it has for a renewal."""
        spare = self._terms.renew_deadline - self._terms.retry_period
        return self._has_led and not self._resigned.done() and self.fence() < spare / 3

    def resign(self, *, release: bool) -> None:
        """Forbid writes and stop. Call it once. `release` vacates the Lease for a standby."""
        self._resigned.set_result(release)
        if self._thread.ident is not None:
            self._thread.join(_RELEASE_SECONDS if release else _CLOSE_SECONDS)

    async def _run(self) -> None:
        try:
            async with self._new_api() as api:
                campaign = asyncio.create_task(self._campaign(api))
                resigned = asyncio.wrap_future(self._resigned)
                either: list[asyncio.Future[Any]] = [campaign, resigned]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if campaign.done():
                    campaign.result()
                campaign.cancel()
                # Resigning closes the fence, so the campaign may have ended of it by now.
                if self._resigned.done() and self._resigned.result() and self._may_hold:
                    await self._release(api)
        except Exception:
            log.exception("Leader election broke down", extra=self._about)
        finally:
            self._writable_until = 0.0
            if not self._resigned.done():
                self._on_lost()

    async def _campaign(self, api: Api) -> None:
        """Acquire the Lease and keep renewing it. Return when it is lost."""
        terms = self._terms
        log.info("Waiting for the lease", extra=self._about)
        while not self.is_leading:
            await self._attempt(self._acquire, api, self._attempt_seconds)
            if not self.is_leading:
                pause, left = terms.retry_period * random.uniform(1, 1.2), self._expiry - _now()
                await asyncio.sleep(min(pause, left) if left > 0 else pause)
        self._has_led = True
        log.info("Acquired the lease", extra=self._about)
        pause = terms.retry_period
        while self.is_leading:
            await asyncio.sleep(min(pause, self.fence()))
            started = _now()
            if left := self.fence():
                await self._attempt(self._renew, api, min(self._attempt_seconds, left))
            pause = started + terms.retry_period - _now()

    async def _attempt(
        self, step: Callable[[Api], Awaitable[None]], api: Api, seconds: float
    ) -> None:
        try:
            async with asyncio.timeout(seconds):
                await step(api)
            self.is_in_touch = True
        except _FAILURES as error:
            self.is_in_touch = False
            problem = str(error) or "no reply in time"
            log.warning("Cannot update the lease", extra=self._about | {"error": problem})

    async def _acquire(self, api: Api) -> None:
        await self._read(api)
        if (self._lease and self._lease.holder == self.identity) or _now() >= self._expiry:
            await self._claim(api)

    async def _renew(self, api: Api) -> None:
        if self._lease and await self._claim(api):
            return
        await self._read(api)
        if self._lease is None or self._lease.holder == self.identity:
            await self._claim(api)
        else:
            self._writable_until = 0.0

    async def _read(self, api: Api) -> None:
        before = self._lease
        try:
            lease = msgspec.json.decode(await api.get(self._path), type=_LeaseObject)
        except StatusError as error:
            if error.status != 404:
                raise
            self._lease = None
            if before and before.holder:  # Its holder may have renewed it since, and still writes.
                self._expiry = _now() + (before.spec.get("leaseDurationSeconds") or 0)
            return
        self._lease = lease
        if not lease.holder:
            self._expiry = 0.0
        elif before is None or lease.spec != before.spec:
            self._expiry = _now() + (lease.spec.get("leaseDurationSeconds") or 0)
            if lease.holder not in (self.identity, before and before.holder):
                log.info("Another holds the lease", extra=self._about | {"holder": lease.holder})

    async def _claim(self, api: Api) -> bool:
        """Write ourselves in as the holder. Return False if the Lease changed since it was read."""
        sent, stamp = _now(), _stamp()
        spec = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self._terms.published_seconds,
            "renewTime": stamp,
        }
        if self._lease is None:
            spec |= {"acquireTime": stamp, "leaseTransitions": 0}
        elif self._lease.holder != self.identity:
            transitions = self._lease.spec.get("leaseTransitions") or 0
            spec |= {"acquireTime": stamp, "leaseTransitions": transitions + 1}
        if self.has_lost:
            return False
        self._may_hold = True
        is_written = await self._write(api, spec)
        if is_written and not self.has_lost:  # A fence that has closed stays closed.
            self._writable_until = sent + self._terms.renew_deadline
        return is_written

    async def _write(self, api: Api, spec: dict[str, Any]) -> bool:
        terms, lease = self._terms, self._lease
        body = {
            "apiVersion": _LEASES.api_version,
            "kind": _LEASES.kind,
            "metadata": lease.metadata if lease else {"name": terms.name},
            "spec": lease.spec | spec if lease else spec,
        }
        try:
            if lease:
                reply = await api.update(self._path, body)
            else:
                reply = await api.create(_LEASES.path(terms.namespace), body)
        except StatusError as error:
            if error.status == 409 or (lease and error.status == 404):
                return False
            raise
        self._lease = msgspec.json.decode(reply, type=_LeaseObject)
        return True

    async def _release(self, api: Api) -> None:
        async def vacate(api: Api) -> None:
            # A renewal that was abandoned on its way may still land in between.
            await self._read(api)
            while self._lease and self._lease.holder == self.identity:
                vacant = {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": _stamp()}
                if await self._write(api, vacant):
                    log.info("Released the lease", extra=self._about)
                else:
                    await self._read(api)

        await self._attempt(vacate, api, _RELEASE_SECONDS)


def _stamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
