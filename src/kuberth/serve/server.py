"""The ports: what each serves, and the limits on their callers."""

import asyncio
import ipaddress
import logging
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from kuberth.kube.api import Api
from kuberth.objects.errors import InputError
from kuberth.serve import endpoints
from kuberth.serve.endpoints import Site
from kuberth.serve.metrics import HealthMetrics
from kuberth.serve.options import Address, ServingOptions
from kuberth.serve.routes import Call, RefusalError, Subtree

if TYPE_CHECKING:
    from kuberth.serve.auth import DelegatedAuth
    from kuberth.serve.tls import Tls

log = logging.getLogger(__name__)

ApiFor = Callable[[str | None], Api]
"""Gives an unfenced Api for a kubeconfig, or for the main connection."""
_TakesBody = Callable[[web.Request, bytes], Awaitable[web.Response]]


@asynccontextmanager
async def listening(
    name: str,
    options: ServingOptions,
    site: Site,
    api_for: ApiFor,
    subtrees: Sequence[Subtree] = (),
) -> AsyncIterator[None]:
    """Serve the site on every port in `options` for the length of the `async with` block.

    Raises InputError if a port or a certificate cannot be used.
    """
    plain: dict[Address, list[web.RouteDef]] = defaultdict(list)
    slis = HealthMetrics(options.disabled_metrics)
    plain[options.health] += endpoints.health(site, slis)
    plain[options.metrics] += endpoints.metrics(site, slis)
    if options.profiles.port:
        from kuberth.serve.profiling import profiling

        plain[options.profiles] += profiling()
    async with AsyncExitStack() as stack:
        if options.secure.port:
            await _listen_securely(stack, name, options, site, slis, api_for, subtrees)
        for address, routes in plain.items():
            if address.port:
                await _Port(options).listen(stack, address, routes)
        yield


async def _listen_securely(
    stack: AsyncExitStack,
    name: str,
    options: ServingOptions,
    site: Site,
    slis: HealthMetrics,
    api_for: ApiFor,
    subtrees: Sequence[Subtree],
) -> None:
    from kuberth.serve.auth import DelegatedAuth
    from kuberth.serve.profiling import profiling
    from kuberth.serve.reviews import AccessReviews, TokenReviews
    from kuberth.serve.tls import Tls
    from kuberth.serve.trust import ClientAuthorities

    who, what = options.authentication, options.authorization
    who_api = await stack.enter_async_context(api_for(who.kubeconfig))
    what_api = await stack.enter_async_context(api_for(what.kubeconfig))
    trust = ClientAuthorities(who, who_api)
    tls = Tls(name, options.secure.host, options.tls, trust)
    if trust.looks_up:
        await trust.look_up()
        stack.callback(asyncio.create_task(trust.follow(), name="trust").cancel)
    auth = DelegatedAuth(
        what.always_allow_paths,
        trust,
        TokenReviews(who_api, who.token_ttl),
        AccessReviews(what_api, what.allowed_ttl, what.denied_ttl),
        who.anonymous,
    )
    access_of = {web.DynamicResource(each.path).canonical: each.access for each in site.routes}

    async def admit(request: web.Request) -> None:
        resource = request.match_info.route.resource
        access = access_of.get(resource.canonical) if resource else None
        await auth.admit(request, access(request.match_info) if access else None)

    routes = [
        *endpoints.health(site, slis),
        *endpoints.metrics(site, slis),
        *endpoints.private(site),
    ]
    if options.profiling:
        routes += profiling()
    own = {each.prefix: partial(_answer, each, auth, options.body_limit) for each in subtrees}
    await _Port(options, tls, admit, own).listen(stack, options.secure, routes)


async def _answer(
    subtree: Subtree, auth: "DelegatedAuth", limit: int, request: web.Request, body: bytes
) -> web.Response:
    try:
        require = partial(auth.require, await auth.caller(request))
        if not auth.is_open(request.path):
            await require((request.method.lower(), request.path))
        if len(body) > limit:
            raise RefusalError(400, f"request body too large: exceeds maximum of {limit} bytes")
        call = Call(request.method, request.path.removeprefix(subtree.prefix), body, require)
        status, answer = 200, await subtree.answer(call)
    except RefusalError as refusal:
        status, answer = refusal.status, {"error": str(refusal)}
    encoded = msgspec.json.encode(answer)
    return web.Response(body=encoded, status=status, content_type="application/json")


class _Port:
    """One listening port. It answers one request on each connection, so no caller can keep one."""

    def __init__(
        self,
        options: ServingOptions,
        tls: "Tls | None" = None,
        admit: Callable[[web.Request], Awaitable[None]] | None = None,
        subtrees: Mapping[str, _TakesBody] | None = None,
    ) -> None:
        """The `subtrees` go by prefix, and admit their callers themselves."""
        self._options, self._tls, self._admit = options, tls, admit
        self._subtrees = subtrees or {}
        self._timers: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    async def listen(
        self, stack: AsyncExitStack, address: Address, routes: Sequence[web.RouteDef]
    ) -> None:
        @web.middleware
        async def limited(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._handle(request, handler)

        app = web.Application(middlewares=[limited])
        app.add_routes(routes)
        app.on_response_prepare.append(self._before_response)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_QuietAboutCallers(log),
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=0.2,
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)

        def accept() -> web.RequestHandler:
            assert runner.server
            if self._tls:
                self._tls.refresh()
            self._hang_up_later(connection := runner.server())
            return connection

        is_everywhere = ipaddress.ip_address(address.host or "::").is_unspecified
        try:
            server = await asyncio.get_running_loop().create_server(
                accept,
                None if is_everywhere else address.host,
                address.port,
                reuse_port=self._options.share_port,
                ssl=self._tls.context if self._tls else None,
                ssl_handshake_timeout=self._options.header_timeout if self._tls else None,
            )
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise InputError(f"cannot listen on {address}: {reason}") from None
        stack.callback(server.close)
        log.info("Serving", extra={"url": f"{'https' if self._tls else 'http'}://{address}"})

    async def _handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        for prefix, answer in self._subtrees.items():
            if request.path.startswith(prefix):
                body = await self._read_body(request)
                self._stop_timer(request.protocol)
                return await answer(request, body)
        await self._discard_body(request)
        self._stop_timer(request.protocol)
        try:
            if self._admit:
                await self._admit(request)
        except RefusalError as refusal:
            headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            return web.Response(text=f"{refusal}\n", status=refusal.status, headers=headers)
        return await handler(request)

    async def _read_body(self, request: web.Request) -> bytes:
        """Of a body that is too long, enough to tell."""
        body = bytearray()
        while len(body) <= self._options.body_limit and (chunk := await request.content.readany()):
            body += chunk
        return bytes(body)

    async def _discard_body(self, request: web.Request) -> None:
        limit, size = self._options.body_limit, 0
        while max(size, request.content_length or 0) <= limit:
            if not (chunk := await request.content.readany()):
                return
            size += len(chunk)
        raise web.HTTPRequestEntityTooLarge(limit, request.content_length or size)

    async def _before_response(self, request: web.Request, response: web.StreamResponse) -> None:
        response.force_close()
        response.headers.update(_HEADERS)
        self._hang_up_later(request.protocol)  # The caller may never read it.
        about = {"method": request.method, "path": request.path, "status": response.status}
        log.debug("Answered", extra=about | {"caller": request.remote})

    def _hang_up_later(self, connection: web.RequestHandler) -> None:
        """aiohttp has no limit of its own on how slowly a request may come."""

        def hang_up() -> None:
            del self._timers[connection]
            if connection.transport:
                connection.transport.abort()

        self._stop_timer(connection)
        later = asyncio.get_running_loop().call_later
        self._timers[connection] = later(self._options.header_timeout, hang_up)

    def _stop_timer(self, connection: web.RequestHandler) -> None:
        if timer := self._timers.pop(connection, None):
            timer.cancel()


_HEADERS = {"Connection": "close", "Server": "kuberth", "X-Content-Type-Options": "nosniff"}


class _QuietAboutCallers(logging.LoggerAdapter[logging.Logger]):
    """aiohttp's complaint about a malformed request quotes it, and so may quote a token."""

    def exception(self, msg: object, *args: Any, **kwargs: Any) -> None:
        if not isinstance(kwargs.get("exc_info"), HttpProcessingError):
            super().exception(msg, *args, **kwargs)
