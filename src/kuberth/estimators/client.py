"""A connection to each cluster's estimator, and questions to many of them at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

import grpc
from grpc import ChannelConnectivity as State

from kuberth.estimators.channels import open_channel
from kuberth.estimators.discovery import DiscoveryError, Endpoint, endpoints, service_name
from kuberth.estimators.options import EstimatorOptions
from kuberth.estimators.wire import Method, decode_answer
from kuberth.objects.errors import InputError

log = logging.getLogger(__name__)

FindService = Callable[[str, str], Awaitable[bytes | None]]
"""Gives the JSON of the Service with this namespace and name, or None. Raises DiscoveryError."""

_Call = Callable[..., Awaitable[bytes]]

_DIAL_SECONDS = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0


class EstimatorClient:
    """Keeps a connection to the estimator of each cluster that it follows, on one event loop."""

    def __init__(self, options: EstimatorOptions, find_service: FindService) -> None:
        self._options, self._find_service = options, find_service
        self._links: dict[str, _EstimatorConnection] = {}

    def follow(self, cluster: str, is_pulled: bool) -> None:
        """Start connecting to a cluster's estimator, unless it is in Pull mode and those are
        skipped.
        """
        if is_pulled and self._options.skips_pull_mode:
            self.forget(cluster)
        elif cluster not in self._links:
            self._links[cluster] = _EstimatorConnection(cluster, self._options, self._find_service)

    def forget(self, cluster: str) -> None:
        if link := self._links.pop(cluster, None):
            link.close()

    def close(self) -> None:
        for cluster in list(self._links):
            self.forget(cluster)

    async def tried(self) -> None:
        """Returns once each estimator has been dialled, whether or not it answered."""
        for link in list(self._links.values()):
            await link.tried.wait()

    async def ask(self, method: Method, requests: Mapping[str, bytes]) -> dict[str, int]:
        """Send each cluster its encoded request, all at once, and return the counts by cluster.

        A cluster whose estimator fails, is late or does not know is left out.
        """
        links = [self._links[cluster] for cluster in requests if cluster in self._links]
        counts = await asyncio.gather(*(each.ask(method, requests[each.cluster]) for each in links))
        return {each.cluster: n for each, n in zip(links, counts, strict=True) if n >= 0}


class _EstimatorConnection:
    """Keeps one estimator connected, until it is closed.

        looking up   found its addresses               -> dialling
        dialling     one of them is ready              -> connected
        connected    the connection ends               -> pausing
        pausing      0.1 s, doubling up to 30 s        -> looking up

    A failed lookup or dial also leads to a pause. `tried` is set once the first round has connected
    or failed. After that, a question gets no answer at once unless it is connected.
    """

    def __init__(self, cluster: str, options: EstimatorOptions, find_service: FindService) -> None:
        self.cluster, self._options, self._find_service = cluster, options, find_service
        self.tried = asyncio.Event()
        self._channel: grpc.aio.Channel | None = None
        self._problem = ""
        self._task = asyncio.create_task(self._keep(), name=f"estimator of {cluster}")

    def close(self) -> None:
        self._task.cancel()
        self.tried.set()

    async def ask(self, method: Method, request: bytes) -> int:
        """Return the estimator's count, or a negative number if there is no answer."""
        try:
            async with asyncio.timeout(self._options.timeout):
                await self.tried.wait()
                if not self._channel:
                    return -1
                call: _Call = self._channel.unary_unary(method.path)
                count = decode_answer(await call(request, timeout=self._options.timeout))
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return -1  # Closing a channel cancels its calls.
        except TimeoutError:
            self._complain("no answer in time")
        except grpc.aio.AioRpcError as error:
            self._complain(f"{error.code().name}: {error.details()}")
        except InputError as error:
            self._complain(str(error))
        else:
            self._problem = ""
            return count
        return -1

    async def _keep(self) -> None:
        options, pause = self._options, _FIRST_PAUSE
        name = service_name(self.cluster, options)
        while True:
            try:
                service = await self._find_service(options.namespace, name)
                found = endpoints(self.cluster, service, options)
                for endpoint in found:
                    with suppress(OSError):
                        await self._use(endpoint)
                        pause = _FIRST_PAUSE
                        break
                else:
                    self._complain(f"cannot connect to {' or '.join(map(str, found))}")
            except (DiscoveryError, ValueError) as error:
                self._complain(str(error))
            self.tried.set()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _use(self, endpoint: Endpoint) -> None:
        """Returns when the connection ends, and raises OSError if there never was one."""
        async with asyncio.timeout(_DIAL_SECONDS):
            channel = await open_channel(endpoint, self._options)
        try:
            async with asyncio.timeout(_DIAL_SECONDS):
                while (state := channel.get_state(try_to_connect=True)) is not State.READY:
                    if state is State.TRANSIENT_FAILURE:
                        raise ConnectionError
                    await channel.wait_for_state_change(state)
            self._channel, self._problem = channel, ""
            self.tried.set()
            about = {"cluster": self.cluster, "address": str(endpoint)}
            log.info("Connected to an estimator", extra=about)
            await channel.wait_for_state_change(State.READY)
        finally:
            self._channel = None
            await channel.close(grace=None if self._task.cancelling() else self._options.timeout)

    def _complain(self, problem: str) -> None:
        """Log a problem once, and not again for every binding."""
        if problem != self._problem:
            self._problem = problem
            about = {"cluster": self.cluster, "error": problem}
            log.warning("An estimator does not answer", extra=about)
