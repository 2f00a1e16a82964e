"""Binds a pod, and finds out for certain whether it is bound."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import TypeVar

import msgspec

from kuberth.kube.backoff import backoff
from kuberth.kube.errors import FencedError, KubeError, NoReplyError, StatusError
from kuberth.kube.resources import resource_of
from kuberth.kube.watcher import Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Fields
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.pods.framework.extenders import Extender
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.actions import Bind
from kuberth.serve.pods.metrics import Metrics
from kuberth.serve.runtime import Runtime

T = TypeVar("T")

log = logging.getLogger(__name__)

PODS = resource_of(Pod)
_HOOK_THREADS = 64
_GATEWAY_TIMEOUT = 504


class _Uid(Fields, frozen=True):
    uid: str = ""


class _NodeName(Fields, frozen=True):
    node_name: str = ""


class _Whereabouts(Fields, frozen=True):
    metadata: _Uid = _Uid()
    spec: _NodeName = _NodeName()


class Binder:
    """Runs the PreBind, Bind and PostBind steps for pods that have a node."""

    def __init__(
        self, runtime: Runtime, nodes: Watcher, extenders: Sequence[Extender], metrics: Metrics
    ) -> None:
        self._api = runtime.api
        self._recorder = runtime.recorder
        self._nodes = nodes
        self._extenders = [extender for extender in extenders if extender.binds]
        self._metrics = metrics
        self._threads = ThreadPoolExecutor(_HOOK_THREADS, "hook")

    async def bind(self, action: Bind) -> None:
        """Bind the pod. This raises only if it is surely pending, so its room can be freed."""
        info, node, start = action.pod, action.node, time.monotonic()
        try:
            for plugin in action.profile.pre_binders:
                await self._call(plugin.pre_bind, info, node)
            await self._send(action)
        except (DecisionError, InputError, KubeError):
            found = await self._find(info.pod)
            if found == "":
                self._metrics.not_bound(action, time.monotonic())
                raise
            if found != node:
                return  # Gone, or bound by another. The watch will say so.
        self._metrics.bound(action, start, time.monotonic())
        note = f"Successfully assigned {info.pod.key} to {node}"
        self._recorder.record(
            info.pod, "Normal", "Scheduled", "Binding", note, controller=action.profile.name
        )
        for plugin in action.profile.post_binders:
            self._threads.submit(plugin.post_bind, info, node).add_done_callback(_report)

    async def _send(self, action: Bind) -> None:
        pod, node = action.pod.pod, action.node
        if not isinstance(self._nodes.objects.get(("", node)), Node):
            raise DecisionError(f'binding rejected: node "{node}" does not exist any more')
        for extender in self._extenders:
            if extender.is_interested(pod):
                await self._call(extender.bind, pod, node)
                return
        for plugin in action.profile.binders:
            if await self._call(plugin.bind, action.pod, node):
                return
        if not action.profile.binds:
            raise DecisionError("binding rejected: no plugin bound it, and DefaultBinder is off")
        try:
            await self._post(pod, node)
        except StatusError as error:
            raise DecisionError(f'running Bind plugin "DefaultBinder": {error}') from None

    async def _post(self, pod: Pod, node: str) -> None:
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"namespace": pod.namespace, "name": pod.name, "uid": pod.metadata.uid},
            "target": {"kind": "Node", "name": node},
        }
        for failures in count(1):
            try:
                await self._api.create(PODS.path(pod.namespace, pod.name, "binding"), binding)
                return
            except (NoReplyError, StatusError) as error:
                if isinstance(error, StatusError) and error.status != _GATEWAY_TIMEOUT:
                    raise
                # It may yet arrive, so only an answer to the same binding settles the matter.
                details = {"pod": pod.key, "error": str(error)}
                log.warning("a binding got no answer, and is sent again", extra=details)
                await asyncio.sleep(backoff(failures, 0.1, 5))

    async def _find(self, pod: Pod) -> str | None:
        """Return the pod's node, "" if it has none, or None if it is gone. It never gives up."""
        failures = 0
        while True:
            try:
                reply = await self._api.get(PODS.path(pod.namespace, pod.name))
                found = msgspec.json.decode(reply, type=_Whereabouts)
                return found.spec.node_name if found.metadata.uid == pod.metadata.uid else None
            except (KubeError, msgspec.DecodeError) as error:
                if isinstance(error, StatusError) and error.status == 404:
                    return None
                failures += 1
                log.warning(
                    "cannot tell whether a pod is bound, so it keeps its room",
                    extra={"pod": pod.key, "error": str(error)},
                )
                await asyncio.sleep(backoff(failures, 0.1, 10))

    async def _call(self, hook: Callable[..., T], *arguments: object) -> T:
        """Run a plugin's or extender's hook on a thread, unless the lease has been lost."""

        def call() -> T:
            if not self._api.may_write():
                raise FencedError("this replica is no longer the leader")
            return hook(*arguments)

        return await asyncio.wrap_future(self._threads.submit(call))


def _report(call: Future[None]) -> None:
    if error := call.exception():
        log.warning(str(error))
