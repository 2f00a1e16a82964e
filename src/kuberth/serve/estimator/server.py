"""Serves the three gRPC methods of karmada-scheduler-estimator."""

import asyncio
import ipaddress
import logging
import time
from collections.abc import Callable, Sequence

import grpc
from prometheus_client import Counter, Histogram

from kuberth.estimators import wire
from kuberth.estimators.wire import Method, Plain
from kuberth.objects.errors import InputError
from kuberth.serve.estimator.member import WatchedMember
from kuberth.serve.estimator.options import ServerOptions
from kuberth.serve.estimator.stuck import NotFoundError
from kuberth.serve.options import Address
from kuberth.serve.routes import Route
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

_PREFIX = "karmada_scheduler_estimator_estimating"
_STOP_SECONDS = 3


class EstimatorServer:
    """The estimator as a runtime `Controller`. Every replica answers, so there is no election.

    It binds its port at once, starts answering when its caches are synced, and lets calls in
    progress finish when it stops.
    """

    routes: Sequence[Route] = ()

    def __init__(self, runtime: Runtime, options: ServerOptions) -> None:
        self._options = options
        self._member = member = WatchedMember(runtime.api, options)
        self._requests = Counter(
            f"{_PREFIX}_request", "Requests.", ("result", "type"), registry=runtime.registry
        )
        self._durations = Histogram(
            f"{_PREFIX}_algorithm_duration_seconds",
            "Answering.",
            ("result", "type", "step"),
            buckets=[0.001 * 2**step for step in range(10)],
            registry=runtime.registry,
        )
        answers = {
            wire.REPLICAS: member.replicas,
            wire.SETS: member.sets,
            wire.UNSCHEDULABLE: member.unschedulable,
        }
        handlers = {method.name: self._handler(method, each) for method, each in answers.items()}
        self._server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(wire.SERVICE, handlers)],
            options=[("grpc.so_reuseport", 0)],
        )
        self._address = self._bind()
        self.is_ready = False

    async def follow(self) -> None:
        await self._member.follow()

    async def lead(self) -> None:
        # Until then, any answer would be too large or too small.
        await self._member.synced.wait()
        await self._server.start()
        self.is_ready = True
        about = {"address": str(self._address), "tls": bool(self._options.pems.certificate)}
        log.info("Estimating", extra=about | {"cluster": self._options.cluster})
        try:
            await asyncio.Future()
        finally:
            await self._server.stop(_STOP_SECONDS)

    def _bind(self) -> Address:
        address, pems = self._options.address, self._options.pems
        is_everywhere = ipaddress.ip_address(address.host or "::").is_unspecified
        target = f"[::]:{address.port}" if is_everywhere else str(address)
        try:
            if pems.certificate and pems.key:
                pair, authority = (pems.key, pems.certificate), pems.authority
                credentials = grpc.ssl_server_credentials([pair], authority, bool(authority))
                return Address(address.host, self._server.add_secure_port(target, credentials))
            return Address(address.host, self._server.add_insecure_port(target))
        except RuntimeError:
            raise InputError(f"--server-port: cannot listen on {address}") from None

    def _handler(
        self, method: Method, answer: Callable[[Plain], int]
    ) -> "grpc.RpcMethodHandler[bytes, bytes]":
        async def handle(data: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
            start, result = time.monotonic(), "error"
            try:
                count, result = answer(self._read(method, data)), "success"
                log.debug("Answered", extra={"method": method.name, "count": count})
                return wire.encode_answer(count)
            except InputError as error:
                log.warning("Cannot answer", extra={"method": method.name, "error": str(error)})
                codes = grpc.StatusCode
                is_missing = isinstance(error, NotFoundError)
                await context.abort(
                    codes.NOT_FOUND if is_missing else codes.INVALID_ARGUMENT, str(error)[:1000]
                )
            finally:
                self._requests.labels(result, method.name).inc()
                seconds = time.monotonic() - start
                self._durations.labels(result, method.name, "Total").observe(seconds)

        return grpc.unary_unary_rpc_method_handler(handle)

    def _read(self, method: Method, data: bytes) -> Plain:
        request, own = wire.decode_request(method, data), self._options.cluster
        if (asked := request.get("cluster", "")) != own:
            raise InputError(f"cluster: this is the estimator of {own!r}, not of {asked!r}")
        return request
