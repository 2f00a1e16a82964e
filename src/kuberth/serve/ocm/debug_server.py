"""The debug server's process: caches and a port, with no election and no writes."""

import asyncio
import logging
import signal

from kuberth import __version__
from kuberth.kube.api import Api
from kuberth.kube.connection import connect
from kuberth.ocm.settings import Settings
from kuberth.serve.endpoints import Site
from kuberth.serve.logs import start_logging
from kuberth.serve.metrics import ProcessMetrics
from kuberth.serve.ocm.debugger import Debugger
from kuberth.serve.options import Options
from kuberth.serve.routes import Subtree
from kuberth.serve.server import listening
from kuberth.serve.shutdown import Shutdown

log = logging.getLogger(__name__)

_REVIEW_QPS = 100
_STOP_SECONDS = 3
_TICK = 0.1


def serve_debugger(name: str, options: Options, settings: Settings, configz: object) -> int:
    """Serve /debug/placements/ until SIGTERM or SIGINT, and return the exit status."""
    start_logging(options.logs)
    client, shutdown, metrics = (
        options.client,
        Shutdown(),
        ProcessMetrics(options.serving.disabled_metrics),
    )
    connection = connect(client.kubeconfig, client.context, client.master)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: shutdown.begin(0, _STOP_SECONDS))

    def api(kubeconfig: str | None, qps: float = _REVIEW_QPS, burst: int = 2 * _REVIEW_QPS) -> Api:
        to = connect(kubeconfig) if kubeconfig else connection
        return Api(to, qps=qps, burst=burst, observe=metrics.request_observer(to.server))

    async def follow(debugger: Debugger) -> None:
        log.info("Starting", extra={"version": __version__, "server": connection.server})
        following = asyncio.create_task(debugger.informer.run())
        while shutdown.status is None and not following.done():
            await asyncio.sleep(_TICK)
        if following.done():
            shutdown.begin(1, _STOP_SECONDS)
            log.error("A task died", exc_info=following.exception())
        following.cancel()

    async def run() -> None:
        async with api(None, client.qps, client.burst) as hub:
            debugger = Debugger(hub, settings)
            ready = {"informer-sync": lambda: debugger.informer.is_synced}
            site = Site({}, ready, metrics.text, configz, ())
            placements = Subtree("/debug/placements/", debugger.answer)
            async with listening(name, options.serving, site, api, [placements]):
                await follow(debugger)

    asyncio.run(run())
    return shutdown.status or 0
