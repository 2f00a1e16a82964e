"""Writes why a pod is pending, and where it is nominated, if its status does not say so already."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NoReturn

from msgspec.structs import asdict

from kuberth.kube.errors import StatusError
from kuberth.kube.resources import resource_of
from kuberth.kube.watcher import Undecodable, Watcher
from kuberth.kube.workqueue import WorkQueue
from kuberth.objects.pod import Condition, Pod
from kuberth.pods.loop.live import PodKey, key_of
from kuberth.pods.loop.undecodable import decode_partial
from kuberth.serve.runtime import Runtime

_PODS = resource_of(Pod)
# Few, as they draw on the same rate limit as bindings.
_WORKERS = 4
_WATCH_LAG = 0.25


@dataclass(slots=True)
class _Report:
    uid: str
    condition: Condition | None = None
    nominated: str | None = None
    overwritten: str = ""
    """While the watch shows this version, it is behind our own last write."""


class Statuses:
    """A queue of pod status writes, in which a pod's newest report replaces its older ones."""

    def __init__(self, runtime: Runtime, pods: Watcher) -> None:
        self._api = runtime.api
        self._pods = pods
        self._reports: dict[PodKey, _Report] = {}
        self._queue = WorkQueue[PodKey]("pod_status")
        runtime.queues.append(self._queue)

    def refuse(self, pod: Pod, cause: str, message: str) -> None:
        self._report(pod).condition = Condition("PodScheduled", "False", cause, message)

    def nominate(self, pod: Pod, node: str) -> None:
        self._report(pod).nominated = node

    def cancel(self, pod: Pod) -> None:
        self._reports.pop(key_of(pod), None)

    async def run(self) -> NoReturn:
        await self._queue.run(self._write, _WORKERS)

    def _report(self, pod: Pod) -> _Report:
        key = key_of(pod)
        if key not in self._reports or self._reports[key].uid != pod.metadata.uid:
            self._reports[key] = _Report(pod.metadata.uid)
        self._queue.add(key)
        return self._reports[key]

    async def _write(self, key: PodKey) -> None:
        report, pod = self._reports.get(key), self._pods.objects.get(key)
        if isinstance(pod, Undecodable):
            pod = decode_partial(pod, pod.problem)
        if not (report and isinstance(pod, Pod) and pod.metadata.uid == report.uid):
            self._reports.pop(key, None)
            return
        version = pod.metadata.resource_version
        if version != report.overwritten:
            if pod.spec.node_name or not (status := _difference(pod, report)):
                del self._reports[key]
                return
            # With the version, a late write cannot call a bound pod unschedulable.
            patch = {"metadata": {"resourceVersion": version}, "status": status}
            try:
                await self._api.patch(_PODS.path(*key, "status"), patch, strategic=True)
                report.overwritten = version
            except StatusError as error:
                if error.status not in (404, 409):
                    raise
        self._queue.add(key, after=_WATCH_LAG)


def _difference(pod: Pod, report: _Report) -> dict[str, Any]:
    status: dict[str, Any] = {}
    if report.condition and report.condition != pod.status.condition(report.condition.type):
        status["conditions"] = [condition(pod, report.condition)]
    if report.nominated not in (None, pod.status.nominated_node_name):
        status["nominatedNodeName"] = report.nominated or None
    return status


def condition(pod: Pod, new: Condition) -> dict[str, Any]:
    """Return a condition for a strategic merge. Its transition time moves only with its status."""
    written = asdict(new)
    if pod.status.condition(new.type).status != new.status:
        written["lastTransitionTime"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return written | ({"observedGeneration": n} if (n := pod.metadata.generation) else {})
