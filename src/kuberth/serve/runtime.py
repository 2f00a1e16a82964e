"""Runs a controller: its connection, election, endpoints and logs, and the order of its stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from prometheus_client import CollectorRegistry

from kuberth import __version__
from kuberth.kube.api import Api
from kuberth.kube.connection import Connection, connect
from kuberth.kube.events import Recorder
from kuberth.kube.lease import Elector, Terms
from kuberth.serve.ending import Ending
from kuberth.serve.logs import start_logging
from kuberth.serve.metrics import Metrics
from kuberth.serve.options import Options
from kuberth.serve.routes import Route

log = logging.getLogger(__name__)

# In seconds. The first two are how long `lead` may take to end.
_WIND_DOWN = 10
_WIND_DOWN_FENCED = 1
_CLEAN_UP = 3
_LAST_THREADS = 1
_TICK = 0.1


@dataclass(frozen=True)
class Runtime:
    """What a controller is given."""

    api: Api
    """Writes only while we lead, and never under `dry_run`."""
    recorder: Recorder
    registry: CollectorRegistry
    dry_run: bool


class Controller(Protocol):
    @property
    def is_ready(self) -> bool: ...

    @property
    def routes(self) -> Sequence[Route]: ...

    async def follow(self) -> None:
        """Keep the caches, on a standby too, until cancelled."""

    async def lead(self) -> None:
        """Act until cancelled. The lease is kept while writes in flight end in `finally`."""


def serve(
    name: str, options: Options, configz: object, make: Callable[[Runtime], Controller]
) -> int:
    """The exit status: 0 after SIGTERM or SIGINT, 1 when the lease is lost or a task dies.

    The caller must then exit: a process that lingers, as on a stuck thread, is ended by force.
    """
    start_logging(options.logs)
    # Commands on files run without collection. A process that lives on needs it, but seldom.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    gc.enable()
    client = options.client
    process = _Process(name, options, connect(client.kubeconfig, client.context, client.master))
    for number in (signal.SIGTERM, signal.SIGINT):
        # Unlike the loop's own handlers, this one runs even while the loop is blocked.
        signal.signal(number, lambda *_: process.ending.begin(0, _WIND_DOWN + _CLEAN_UP))
    asyncio.run(process.run(configz, make))
    return process.ending.status or 0


class _Process:
    def __init__(self, name: str, options: Options, connection: Connection) -> None:
        self.ending = Ending()
        self._name, self._options, self._connection = name, options, connection
        self._metrics = Metrics(options.serving.disabled_metrics)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._is_writing = not options.dry_run
        self._elector: Elector | None = None
        if (election := options.election).enabled and not options.dry_run:
            terms = Terms(
                election.namespace,
                election.name,
                election.lease_duration,
                election.renew_deadline,
                election.retry_period,
            )
            elector = Elector(terms, partial(self._api, connection, qps=0), self._lose)
            self._metrics.track_election(election.name, lambda: elector.is_leading)
            self._elector = elector

    async def run(self, configz: object, make: Callable[[Runtime], Controller]) -> None:
        options = self._options
        async with AsyncExitStack() as stack:
            new_api = partial(self._api, self._connection, fence=self._fence)
            api = await stack.enter_async_context(new_api(qps=options.client.qps))
            events_api = await stack.enter_async_context(new_api(qps=options.client.qps))
            recorder = (_Unrecorded if options.dry_run else Recorder)(events_api, self._name)
            controller = make(Runtime(api, recorder, self._metrics.registry, options.dry_run))
            await self._listen(stack, controller, configz)

            about = {"version": __version__, "server": self._connection.server}
            log.info("Starting", extra=about | {"dry_run": options.dry_run})
            self._spawn("follow", controller.follow())
            self._spawn("events", recorder.run())
            if self._elector:
                self._elector.start()
            await self._supervise(controller)
            await self._stop()

    async def _listen(self, stack: AsyncExitStack, controller: Controller, configz: object) -> None:
        serving = self._options.serving
        if not (serving.secure.port or serving.health.port or serving.metrics.port):
            return
        from kuberth.serve.endpoints import Site
        from kuberth.serve.server import listening

        elector = self._elector
        live = {"leaderElection": lambda: not elector.has_lost} if elector else {}
        ready = {
            "informer-sync": lambda: controller.is_ready,
            "shutdown": lambda: self.ending.status is None,
        }
        site = Site(live, ready, self._metrics.text, configz, controller.routes)

        def reviews_api(kubeconfig: str | None) -> Api:
            return self._api(connect(kubeconfig) if kubeconfig else self._connection, qps=100)

        await stack.enter_async_context(listening(self._name, serving, site, reviews_api))

    async def _supervise(self, controller: Controller) -> None:
        """Polls, so that it depends on neither the elector's thread nor a signal's."""
        elector = self._elector
        while self.ending.status is None:
            if elector and elector.has_lost:
                self._lose()
            elif "lead" not in self._tasks and (not elector or elector.is_leading):
                self._spawn("lead", controller.lead())
            await asyncio.sleep(_TICK)

    async def _stop(self) -> None:
        elector = self._elector
        has_lost = bool(elector and elector.has_lost)
        if has_lost:
            log.error("Lost the lease")
        log.info("Stopping", extra={"status": self.ending.status})
        is_quiet = True
        if lead := self._tasks.get("lead"):
            lead.cancel()
            await asyncio.wait([lead], timeout=_WIND_DOWN_FENCED if has_lost else _WIND_DOWN)
            if not (is_quiet := lead.done()):
                log.warning("Work is still in flight, so the lease is left to expire")
        self._is_writing = False
        for task in self._tasks.values():
            task.cancel()
        if elector:
            elector.resign(release=is_quiet and not has_lost)
        self.ending.begin(0, _LAST_THREADS)

    def _spawn(self, name: str, work: Coroutine[object, object, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            error = None if task.cancelled() else task.exception()
            if error or self.ending.status is None:
                self.ending.begin(1, _WIND_DOWN + _CLEAN_UP)
                log.error("A task died", extra={"task": name}, exc_info=error)

        self._tasks[name] = asyncio.create_task(work, name=name)
        self._tasks[name].add_done_callback(ended)

    def _lose(self) -> None:
        self.ending.begin(1, _WIND_DOWN_FENCED + _LAST_THREADS)

    def _fence(self) -> float:
        if not self._is_writing:
            return 0
        return self._elector.fence() if self._elector else float("inf")

    def _api(
        self, connection: Connection, qps: float, fence: Callable[[], float] | None = None
    ) -> Api:
        observe = self._metrics.request_observer(connection.server)
        burst = max(1, self._options.client.burst)
        return Api(connection, qps=qps, burst=burst, fence=fence, observe=observe)


class _Unrecorded(Recorder):
    def record(self, *args: object, **kwargs: object) -> None:
        pass
