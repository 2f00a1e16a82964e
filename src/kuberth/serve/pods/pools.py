"""Keeps each Pool's status, the pool metrics, and the events on faulty pools up to date."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NoReturn

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from kuberth.kube.errors import KubeError
from kuberth.kube.resources import Resource
from kuberth.kube.watcher import Watcher
from kuberth.objects.decode import plain
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.pods.cache.requests import GPU, WHOLE
from kuberth.pods.loop.lines import Stage
from kuberth.pods.loop.pool_report import PoolReport
from kuberth.pods.pools.accounts import Account
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

_SECONDS = 1.0
_IDLE_SHARE = 20
"""A report holds up decisions, so in a large cluster it pauses this many times as long."""
_RESOURCES = {r: r for r in ("cpu", "memory", "ephemeral-storage", "pods")} | {"gpu": GPU}
_QUEUES: dict[str, Stage] = {
    "active": "active",
    "unschedule": "unschedulable",
    "backoff": "backoff",
}


class PoolReporter(Collector):
    """Takes a report on the pools now and then. Only the leader writes statuses and events."""

    def __init__(
        self,
        runtime: Runtime,
        pools: Watcher,
        take: Callable[[PoolReport | None], Awaitable[PoolReport]],
    ) -> None:
        self._runtime = runtime
        self._pools = pools
        self._take = take
        self._report: PoolReport | None = None
        self._told: set[tuple[str, str]] = set()
        self._failing: set[str] = set()
        runtime.registry.register(self)

    async def run(self, is_leading: Callable[[], bool]) -> NoReturn:
        while True:
            start = time.monotonic()
            self._report = report = await self._take(self._report)
            pause = min(max(_SECONDS, _IDLE_SHARE * (time.monotonic() - start)), 30)
            if is_leading():
                self._tell(report)
                for account in () if self._runtime.dry_run else report.accounts[1:]:
                    if pool := self._pools.objects.get(("", account.name)):
                        await self._write(pool, account)
            await asyncio.sleep(pause)

    def _tell(self, report: PoolReport) -> None:
        """Log and raise an event for each fault, once for as long as it lasts."""
        faults = {(each.subject.metadata.uid, each.message): each for each in report.faults}
        for fault in (each for key, each in faults.items() if key not in self._told):
            log.warning(fault.message)
            self._runtime.recorder.record(
                fault.subject, "Warning", fault.reason, "Scheduling", fault.message
            )
        self._told = set(faults)

    async def _write(self, pool: Object, account: Account) -> None:
        try:
            written = plain(pool.source.raw, pool.describe()).get("status") or {}
            if changes := _changes(written, account.status() | {"nodes": len(account.nodes)}):
                path = Resource(pool.api_version, pool.kind, "pools", False).path("", pool.name)
                await self._runtime.api.patch(f"{path}/status", {"status": changes})
            self._failing.discard(pool.name)
        except (InputError, KubeError) as error:
            if pool.name not in self._failing:
                self._failing.add(pool.name)
                details = {"pool": pool.name, "error": str(error)}
                log.warning("cannot write a pool's status, and will try again", extra=details)

    def collect(self) -> Iterator[Metric]:
        if not (report := self._report) or not report.accounts:
            return
        amounts = _gauge("resource_details", "Amounts; cpu in millicores.", "resource", "type")
        features = _gauge("features", "1 if it is on.", "feature")
        nodes = _gauge("nodes", "1 for each member.", "node")
        queues = _gauge("queue_details", "Pending pods.", "type")
        for account, rules in zip(report.accounts, report.rules, strict=True):
            pool = account.name
            for labels, amount in _amounts(account):
                amounts.add_metric((pool, *labels), amount)
            features.add_metric((pool, "preemption"), not rules.disable_preemption)
            features.add_metric((pool, "borrowing"), not rules.disable_borrowing)
            features.add_metric((pool, "sharing"), not rules.disable_sharing)
            for node in account.nodes:
                nodes.add_metric((pool, node), 1)
            for name, stage in _QUEUES.items():
                queues.add_metric((pool, name), report.queued[pool, stage])
        yield from (amounts, features, nodes, queues)


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"scheduler_pool_{name}", text, labels=("pool", *labels))


def _amounts(account: Account) -> Iterator[tuple[tuple[str, str], float]]:
    for kind in "capacity", "allocatable", "used", "shared", "borrowed", "pending":
        sums = getattr(account, "requests" if kind == "used" else kind)
        for name, resource in _RESOURCES.items():
            yield (name, kind), sums[resource] / (WHOLE if resource == GPU else 1)
    for kind in "capacity", "allocatable":
        yield ("node", kind), len(account.nodes)


def _changes(written: dict[str, Any], status: dict[str, Any]) -> dict[str, Any]:
    """Return the merge patch from `written` to `status`. It names each resource that has gone."""
    changes = {name: value for name, value in status.items() if written.get(name) != value}
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(written.get(name), dict):
            changes[name] = dict.fromkeys(written[name]) | value
    return changes
