"""What /debug/placements/ answers."""

import asyncio
import time
from typing import Any

import msgspec

from kuberth.kube.api import Api
from kuberth.objects.decode import convert, plain
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object, Source
from kuberth.ocm.attempt import PlacementAttempt
from kuberth.ocm.evaluation import Evaluation, Evaluator
from kuberth.ocm.kinds import GROUP, PlacementDecision, placement_of
from kuberth.ocm.placement import Placement
from kuberth.ocm.settings import Settings
from kuberth.serve.ocm.debug_result import debug_result
from kuberth.serve.ocm.informer import HubInformer
from kuberth.serve.ocm.throttle import OutOfTimeError, Throttle, TimeSlice
from kuberth.serve.routes import Access, Call, RefusalError


class Debugger:
    """Evaluates placements on request against a hub of its own. The caller runs `informer`."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self.informer = HubInformer(api, settings, self._changed)
        self._hub = self.informer.hub
        self._evaluate = Evaluator(settings)
        self._throttle = Throttle()

    async def answer(self, call: Call) -> object:
        """Evaluate the stored Placement that a GET names, or the one in a POST's body.

        Raises RefusalError.
        """
        if call.method == "POST":
            placement = _posted(call.body)
            await self._admit(call, "create", placement.namespace)
        elif call.method == "GET":
            namespace, name = _key(call.rest)
            # Before the search, so that nobody learns the names in another's namespace.
            await self._admit(call, "get", namespace)
            if not (found := self._hub.world.get(Placement, name, namespace)):
                raise RefusalError(404, f"placement '{name}' not found")
            placement = found
        else:
            raise RefusalError(405, f"method {call.method} not allowed")
        evaluation = await self._evaluation(placement)
        if evaluation.fault and not evaluation.fault.misconfigured:
            raise RefusalError(500, str(evaluation.fault))
        return debug_result(evaluation)

    async def _admit(self, call: Call, verb: str, namespace: str) -> None:
        await call.require(Access(verb, GROUP, "placements", namespace, ""))
        if not self.informer.is_synced:
            raise RefusalError(503, "the caches are not filled yet")

    async def _evaluation(self, placement: Placement) -> Evaluation:
        while True:
            stopwatch = TimeSlice()
            try:
                return self._evaluate(
                    PlacementAttempt(placement, self._hub, time.time(), stopwatch)
                )
            except OutOfTimeError:
                await asyncio.sleep(self._throttle.next_turn(stopwatch) - time.monotonic())

    def _changed(self, old: Object | None, new: Object | None) -> None:
        for key in {placement_of(x) for x in (old, new) if isinstance(x, PlacementDecision)}:
            self._hub.hold(key, self._hub.decisions(key))


def _key(rest: str) -> tuple[str, str]:
    namespace, slash, name = rest.partition("/")
    if "/" in name:
        raise RefusalError(400, f'unexpected key format: "{rest}"')
    if not (namespace and slash):
        raise RefusalError(400, "invalid debug path: namespace and name required")
    return namespace, name


def _posted(body: bytes) -> Placement:
    """Decode a posted Placement. No API server gave it defaults, so a missing weight is 0."""
    try:
        data: Any = {} if body.strip() == b"null" else plain(body, "body")
        if isinstance(data, dict):
            data.pop("<source>", None)
        convert(data, Placement, "body")
    except (InputError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RefusalError(400, f"failed to unmarshal placement JSON: {error}") from None
    policy = (data.get("spec") or {}).get("prioritizerPolicy") or {}
    for each in filter(None, policy.get("configurations") or ()):
        each["weight"] = each.get("weight") or 0
        if (coordinate := each.get("scoreCoordinate")) is not None:
            coordinate["type"] = coordinate.get("type") or ""
    source = Source("", msgspec.Raw(msgspec.json.encode(data)))
    return msgspec.structs.replace(convert(data, Placement, "body"), source=source)
