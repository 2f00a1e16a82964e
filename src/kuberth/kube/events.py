"""Writes Kubernetes Events in the background, and folds repeats into a series.

Equal occurrences make one series, which is in one of these states:

    idle      it occurs, for the first or second time   -> due
    idle      it occurs again after that                -> delayed
    delayed   UPDATE_SECONDS pass                       -> due
    due       its Event is created or patched           -> idle

An occurrence while it is delayed or due only raises its count. One that comes more than
_SERIES_SECONDS after the last starts a new series.
"""

import asyncio
import logging
import socket
import time
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, NoReturn

from kuberth.kube.api import Api
from kuberth.kube.backoff import backoff
from kuberth.kube.errors import KubeError, NoReplyError, StatusError
from kuberth.kube.resources import Resource
from kuberth.objects.meta import Object

log = logging.getLogger(__name__)

BUFFER = 20_000
UPDATE_SECONDS = 60.0
"""How long a series that is already on the server gathers repeats before it is updated."""
_SERIES_SECONDS = 360
_REMEMBERED = 4096
_ATTEMPTS = 8
_NOTE_BYTES = 1024


class _Reference(NamedTuple):
    apiVersion: str  # noqa: N815
    kind: str
    namespace: str
    name: str
    uid: str


class _Occurrence(NamedTuple):
    """What an Event says. Occurrences that are equal make one series."""

    regarding: _Reference
    related: _Reference | None
    type: str
    reason: str
    action: str
    note: str
    controller: str


@dataclass(slots=True, eq=False)
class _Series:
    what: _Occurrence
    first: int
    """In nanoseconds, and unique, since it is part of the Event's name."""
    last: float
    count: int = 0
    written: int = 0
    """The count that the server has."""
    is_waiting: bool = False


class Recorder:
    """Records Events on one event loop. They are written only while `run` is running.

    When BUFFER series are waiting to be written, new events are dropped.
    """

    _EVENTS = Resource("events.k8s.io/v1", "Event", "events", namespaced=True)
    _REPEATS: tuple[str, ...] = ("series",)
    """The fields that a repeat changes."""

    def __init__(self, api: Api, controller: str) -> None:
        self.dropped = 0
        """How many events were dropped or could not be written, for metrics."""
        self._api = api
        self._controller = controller
        self._host = socket.gethostname()
        self._recent = OrderedDict[_Occurrence, _Series]()
        self._due = asyncio.Queue[_Series]()
        self._waiting = self._latest = 0

    def record(
        self,
        regarding: Object,
        type: Literal["Normal", "Warning"],
        reason: str,
        action: str,
        note: str,
        related: Object | None = None,
        controller: str | None = None,
    ) -> None:
        """Queue an Event about an object. This neither blocks nor raises."""
        subjects = _reference(regarding), _reference(related) if related else None
        what = _Occurrence(*subjects, type, reason, action, note, controller or self._controller)
        series = self._series_of(what)
        series.count += 1
        if series.is_waiting:
            return
        if self._waiting >= BUFFER:
            self.dropped += 1
            return
        self._waiting += 1
        series.is_waiting = True
        if series.written > 1:
            asyncio.get_running_loop().call_later(UPDATE_SECONDS, self._due.put_nowait, series)
        else:
            self._due.put_nowait(series)

    async def run(self) -> NoReturn:
        """Write the queued events until cancelled, one at a time so as to leave the server free."""
        while True:
            series = await self._due.get()
            self._waiting -= 1
            series.is_waiting = False
            await self._deliver(series)

    def _series_of(self, what: _Occurrence) -> _Series:
        now, series = time.time(), self._recent.pop(what, None)
        if series is None or now - series.last > _SERIES_SECONDS:
            self._latest = max(time.time_ns(), self._latest + 1)
            series = _Series(what, self._latest, now)
        series.last = now
        self._recent[what] = series
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        return series

    async def _deliver(self, series: _Series) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return await self._write(series)
            except KubeError as error:
                status = error.status if isinstance(error, StatusError) else 0
                may_pass = isinstance(error, NoReplyError) or status == 429 or status >= 500
                if attempt == _ATTEMPTS or not may_pass:
                    self.dropped += 1
                    details = {"reason": series.what.reason, "error": str(error)}
                    log.warning("Cannot write an event", extra=details)
                    break
                await asyncio.sleep(backoff(attempt, 0.2, 10))
        await asyncio.sleep(0)  # A fenced write fails without ever yielding.
        return None

    async def _write(self, series: _Series) -> None:
        count, event = series.count, self._event(series)
        namespace, name = event["metadata"]["namespace"], event["metadata"]["name"]
        if count == series.written:
            return
        if series.written:
            repeats = {field: event[field] for field in self._REPEATS}
            try:
                await self._api.patch(self._EVENTS.path(namespace, name), repeats)
            except StatusError as error:
                if error.status != 404:  # Events expire.
                    raise
                series.written = 0
        if not series.written:
            try:
                await self._api.create(self._EVENTS.path(namespace), event)
            except StatusError as error:
                if error.status != 409:
                    raise
                series.written = 1  # An earlier attempt got through, and only its reply was lost.
                await self._write(series)
                return
        series.written = count

    def _event(self, series: _Series) -> dict[str, Any]:
        what = series.what
        repeats = {"count": series.count, "lastObservedTime": _micro_time(series.last)}
        return {
            "metadata": {
                "namespace": what.regarding.namespace or "default",
                "name": f"{what.regarding.name[:236].rstrip('.-')}.{series.first:x}",
            },
            "eventTime": _micro_time(series.first / 1e9),
            "series": repeats if series.count > 1 else None,
            "regarding": what.regarding._asdict(),
            "related": what.related and what.related._asdict(),
            "type": what.type,
            "reason": what.reason,
            "action": what.action,
            "note": _shortened(what.note),
            "reportingController": what.controller,
            "reportingInstance": f"{what.controller}-{self._host}"[:128],
        }


class CoreRecorder(Recorder):
    """Writes the older kind of Event, which alone can name its `source`."""

    _EVENTS = Resource("v1", "Event", "events", namespaced=True)
    _REPEATS = ("count", "lastTimestamp")

    def _event(self, series: _Series) -> dict[str, Any]:
        event = super()._event(series)
        return {field: event[field] for field in ("metadata", "type", "reason")} | {
            "involvedObject": event["regarding"],
            "message": event["note"],
            "source": {"component": series.what.controller},
            "reportingComponent": series.what.controller,
            "firstTimestamp": event["eventTime"],
            "lastTimestamp": _micro_time(series.last),
            "count": series.count,
        }


def _reference(obj: Object) -> _Reference:
    meta = obj.metadata
    return _Reference(obj.api_version, obj.kind, meta.namespace, meta.name, meta.uid)


def _micro_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def _shortened(note: str) -> str:
    text = note.encode(errors="replace")
    if len(text) > _NOTE_BYTES:
        text = text[: _NOTE_BYTES - 4] + b" ..."
    return text.decode(errors="ignore")
