"""Runs a controller: its connection, election, endpoints and logs, and the order of its stop.

    syncing    the controller is ready                             -> standby
    standby    the lease is acquired                               -> leading
    leading    the lease is lost, or the caches stay stale         -> stopping, with status 1
    any        a task dies                                         -> stopping, with status 1
    any        SIGTERM or SIGINT                                   -> stopping, with status 0

`Controller.follow` runs in every state, and `Controller.lead` only while leading. Without an
election the process leads at once.

Stopping cancels `lead` and waits for it, forbids further writes, and cancels the other tasks. It
releases the lease only if no write can still be on its way.
"""

import asyncio
import logging
import math
import signal
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from prometheus_client import CollectorRegistry

from kuberth import __version__
from kuberth.kube.api import Api
from kuberth.kube.connection import Connection, connect
from kuberth.kube.events import Recorder
from kuberth.kube.lease import LeaderElector, LeaseConfig
from kuberth.kube.workqueue import WorkQueue
from kuberth.serve.logs import start_logging
from kuberth.serve.metrics import ProcessMetrics
from kuberth.serve.options import Options
from kuberth.serve.routes import Route
from kuberth.serve.shutdown import Shutdown

log = logging.getLogger(__name__)

# In seconds. The first two are how long `lead` may take to end.
_WIND_DOWN = 6
_WIND_DOWN_FENCED = 1
_CLEAN_UP = 3
_LAST_THREADS = 1
_TICK = 0.1
_LEADS_BLIND = 180

_REVIEW_QPS = 100


@dataclass(frozen=True)
class Runtime:
    """What the runtime gives to a controller."""

    api: Api
    """The client. It sends writes only while this process leads, and never under `dry_run`."""
    recorder: Recorder
    registry: CollectorRegistry
    dry_run: bool
    queues: list[WorkQueue[Any]] = field(default_factory=list)
    """Those that are added here appear in the workqueue_* metrics."""


class Controller(Protocol):
    """What the runtime needs of a controller. If either coroutine ends, the process stops."""

    @property
    def is_ready(self) -> bool:
        """Whether its caches are current. It competes for the lease only once they are."""

    @property
    def routes(self) -> Sequence[Route]:
        """The endpoints that it adds to the secure port."""

    async def follow(self) -> None:
        """Keep the caches, on a standby too, until cancelled."""

    async def lead(self) -> None:
        """Act until cancelled. The lease is kept while writes in flight end in `finally`."""


def serve(
    name: str,
    options: Options,
    configz: object,
    make: Callable[[Runtime], Controller],
    recorder: type[Recorder] = Recorder,
) -> int:
    """Run the controller that `make` builds until it must stop, and return the exit status.

    That is 0 after SIGTERM or SIGINT, and 1 when the lease is lost or a task dies. The caller must
    then exit: a process that lingers, as on a stuck thread, is ended by force.
    """
    start_logging(options.logs)
    client = options.client
    process = _Process(name, options, connect(client.kubeconfig, client.context, client.master))
    for number in (signal.SIGTERM, signal.SIGINT):
        # Unlike the loop's own handlers, this one runs even while the loop is blocked.
        signal.signal(number, lambda *_: process.shutdown.begin(0, _WIND_DOWN + _CLEAN_UP))
    asyncio.run(process.run(configz, make, _Unrecorded if options.dry_run else recorder))
    return process.shutdown.status or 0


class _Process:
    def __init__(self, name: str, options: Options, connection: Connection) -> None:
        self.shutdown = Shutdown()
        self._name, self._options, self._connection = name, options, connection
        self._metrics = ProcessMetrics(options.serving.disabled_metrics)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._is_writing = not options.dry_run
        self._in_doubt_until = 0.0
        self._elector: LeaderElector | None = None
        if (election := options.election).enabled and not options.dry_run:
            terms = LeaseConfig(
                election.namespace,
                election.name,
                election.lease_duration,
                election.renew_deadline,
                election.retry_period,
            )
            elector = LeaderElector(terms, partial(self._api, connection, 0, 1), self._lose)
            self._metrics.track_election(election.name, lambda: elector.is_leading)
            self._elector = elector

    async def run(
        self, configz: object, make: Callable[[Runtime], Controller], recording: type[Recorder]
    ) -> None:
        options = self._options
        async with AsyncExitStack() as stack:
            client, metrics = options.client, self._metrics
            new_api = partial(self._api, self._connection, client.qps, client.burst, self._fence)
            api = await stack.enter_async_context(new_api(self._note_doubt))
            events_api = await stack.enter_async_context(new_api())
            recorder = recording(events_api, self._name)
            runtime = Runtime(api, recorder, metrics.registry, options.dry_run, metrics.queues)
            controller = make(runtime)
            await self._listen(stack, controller, configz)

            about = {"version": __version__, "server": self._connection.server}
            log.info("Starting", extra=about | {"dry_run": options.dry_run})
            self._spawn("follow", controller.follow())
            self._spawn("events", recorder.run())
            await self._supervise(controller)
            await self._stop()

    async def _listen(self, stack: AsyncExitStack, controller: Controller, configz: object) -> None:
        serving = self._options.serving
        addresses = serving.secure, serving.health, serving.metrics, serving.profiles
        if not any(address.port for address in addresses):
            return
        from kuberth.serve.endpoints import Site
        from kuberth.serve.server import listening

        elector = self._elector
        live = {"leaderElection": lambda: not elector.is_stuck} if elector else {}
        ready = {
            "informer-sync": lambda: controller.is_ready,
            "shutdown": lambda: self.shutdown.status is None,
        }
        if elector:
            ready["lease"] = lambda: elector.is_in_touch
        site = Site(live, ready, self._metrics.text, configz, controller.routes)

        def reviews_api(kubeconfig: str | None) -> Api:
            connection = connect(kubeconfig) if kubeconfig else self._connection
            return self._api(connection, _REVIEW_QPS, 2 * _REVIEW_QPS)

        await stack.enter_async_context(listening(self._name, serving, site, reviews_api))

    async def _supervise(self, controller: Controller) -> None:
        """Start `lead` when it is time, and return when the process must stop.

        It polls, so that it depends on neither the elector's thread nor a signal's.
        """
        elector, able_at = self._elector, time.monotonic()
        while self.shutdown.status is None:
            # A replica that cannot see the cluster must not keep the Lease from one that can.
            if controller.is_ready or not (elector and elector.is_leading):
                able_at = time.monotonic()
            if elector and controller.is_ready:
                elector.start()
            if elector and elector.has_lost:
                self._lose()
            elif time.monotonic() > able_at + _LEADS_BLIND:
                log.error("The caches are not current, so another replica had better lead")
                self.shutdown.begin(1, _WIND_DOWN + _CLEAN_UP)
            elif "lead" not in self._tasks and (not elector or elector.is_leading):
                self._spawn("lead", controller.lead())
            await asyncio.sleep(_TICK)

    async def _stop(self) -> None:
        elector, lead = self._elector, self._tasks.get("lead")
        has_lost = bool(elector and elector.has_lost)
        log.info("Stopping", extra={"status": self.shutdown.status})
        if lead:
            lead.cancel()
            await asyncio.wait([lead], timeout=_WIND_DOWN_FENCED if has_lost else _WIND_DOWN)
        is_working = lead and not lead.done()
        self._is_writing = False
        for task in self._tasks.values():
            task.cancel()
        await asyncio.wait(self._tasks.values(), timeout=_TICK)
        if elector:
            is_settled = not is_working and time.monotonic() >= self._in_doubt_until
            if elector.is_leading and not is_settled:
                log.warning("A write may still be on its way, so the lease is left to expire")
            elector.resign(release=is_settled and not has_lost)
        self.shutdown.begin(0, _LAST_THREADS)

    def _spawn(self, name: str, work: Coroutine[object, object, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            error = None if task.cancelled() else task.exception()
            if error or self.shutdown.status is None:
                self.shutdown.begin(1, _WIND_DOWN + _CLEAN_UP)
                log.error("A task died", extra={"task": name}, exc_info=error)

        self._tasks[name] = asyncio.create_task(work, name=name)
        self._tasks[name].add_done_callback(ended)

    def _lose(self) -> None:
        is_news = self.shutdown.status != 1
        self.shutdown.begin(1, _WIND_DOWN_FENCED + _LAST_THREADS)
        if is_news:
            log.error("Lost the lease")

    def _fence(self) -> float:
        if not self._is_writing:
            return 0
        return self._elector.fence() if self._elector else math.inf

    def _note_doubt(self, method: str, code: str) -> None:
        """A POST has no precondition to stop it from landing after the next leader has looked."""
        if method == "POST" and code == "<error>":
            self._in_doubt_until = time.monotonic() + self._options.election.lease_duration

    def _api(
        self,
        connection: Connection,
        qps: float,
        burst: int,
        fence: Callable[[], float] | None = None,
        on_outcome: Callable[[str, str], None] | None = None,
    ) -> Api:
        count = self._metrics.request_observer(connection.server)

        def observe(method: str, code: str, seconds: float) -> None:
            count(method, code, seconds)
            if on_outcome:
                on_outcome(method, code)

        return Api(connection, qps=qps, burst=burst, fence=fence, observe=observe)


class _Unrecorded(Recorder):
    """The recorder of a dry run, which drops every event."""

    def record(self, *args: object, **kwargs: object) -> None:
        pass
