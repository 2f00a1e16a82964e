"""The debug server's process. It has a port of its own, as the runtime's routes take no bodies."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from contextvars import ContextVar
from functools import partial

import msgspec
from aiohttp import web

from kuberth import __version__
from kuberth.kube.api import Api
from kuberth.kube.connection import Connection, connect
from kuberth.ocm.settings import Settings
from kuberth.serve import endpoints
from kuberth.serve.ending import Ending
from kuberth.serve.guard import Guard
from kuberth.serve.logs import start_logging
from kuberth.serve.metrics import Metrics
from kuberth.serve.ocm.debugger import Debugger, RefusalError
from kuberth.serve.options import Options
from kuberth.serve.profiling import profiling
from kuberth.serve.reviews import AccessReviews, ReviewError, TokenReviews, User
from kuberth.serve.routes import Access
from kuberth.serve.server import _Port
from kuberth.serve.tls import Tls
from kuberth.serve.trust import Trust

log = logging.getLogger(__name__)

_PREFIX = "/debug/placements/"
_REVIEW_QPS = 100
_STOP_SECONDS = 3
_TICK = 0.1

_body: ContextVar[bytes] = ContextVar("body")


def serve_debugger(name: str, options: Options, settings: Settings, configz: object) -> int:
    start_logging(options.logs)
    client, ending = options.client, Ending()
    connection = connect(client.kubeconfig, client.context, client.master)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: ending.begin(0, _STOP_SECONDS))

    async def run() -> None:
        async with AsyncExitStack() as stack:
            debugger = await _start(stack, name, connection, options, settings, configz)
            log.info("Starting", extra={"version": __version__, "server": connection.server})
            following = asyncio.create_task(debugger.caches.run())
            while ending.status is None and not following.done():
                await asyncio.sleep(_TICK)
            if following.done():
                ending.begin(1, _STOP_SECONDS)
                log.error("A task died", exc_info=following.exception())
            following.cancel()

    asyncio.run(run())
    return ending.status or 0


async def _start(
    stack: AsyncExitStack,
    name: str,
    connection: Connection,
    options: Options,
    settings: Settings,
    configz: object,
) -> Debugger:
    serving, metrics = options.serving, Metrics(options.serving.disabled_metrics)

    async def api(kubeconfig: str | None, qps: float, burst: int) -> Api:
        to = connect(kubeconfig) if kubeconfig else connection
        observe = metrics.request_observer(to.server)
        return await stack.enter_async_context(Api(to, qps=qps, burst=burst, observe=observe))

    debugger = Debugger(await api(None, options.client.qps, options.client.burst), settings)
    who, what = serving.authentication, serving.authorization
    who_api, what_api = [await api(x.kubeconfig, _REVIEW_QPS, 2 * _REVIEW_QPS) for x in (who, what)]
    trust = Trust(who, who_api)
    tls = Tls(name, serving.secure.host, serving.tls, trust)
    if trust.looks_up:
        await trust.look_up()
        stack.callback(asyncio.create_task(trust.follow()).cancel)
    rights = _Rights(what_api, what.allowed_ttl, what.denied_ttl)
    guard = _Guard(what.always_allow_paths, trust, TokenReviews(who_api, who.token_ttl), rights)

    async def debug(request: web.Request) -> web.Response:
        try:
            user = await guard.caller(request)
            await rights.require(user, (request.method.lower(), request.path))
            if len(body := _body.get()) > (limit := serving.body_limit):
                raise RefusalError(400, f"request body too large: exceeds maximum of {limit} bytes")
            rest, require = request.path.removeprefix(_PREFIX), partial(rights.require, user)
            status, answer = 200, await debugger.answer(request.method, rest, body, require)
        except RefusalError as refusal:
            status, answer = refusal.status, {"error": str(refusal)}
        encoded = msgspec.json.encode(answer)
        return web.Response(body=encoded, status=status, content_type="application/json")

    async def admit(request: web.Request) -> None:
        if request.match_info.handler is not debug:
            await guard.admit(request, None)

    ready = {"informer-sync": lambda: debugger.caches.is_synced}
    site = endpoints.Site({}, ready, metrics.text, configz, ())
    routes = [*endpoints.health(site), *endpoints.metrics(site), *endpoints.private(site)]
    routes += [web.route("*", _PREFIX + "{rest:.*}", debug), *(profiling() * serving.profiling)]
    await _PortWithBodies(serving, tls, admit).listen(stack, serving.secure, routes)
    return debugger


class _PortWithBodies(_Port):
    async def _discard_body(self, request: web.Request) -> None:
        """It keeps enough to tell that the limit was passed."""
        body = bytearray()
        while len(body) <= self._options.body_limit and (chunk := await request.content.readany()):
            body += chunk
        _body.set(bytes(body))


class _Guard(Guard):
    async def caller(self, request: web.Request) -> User:
        user = self._by_certificate(request, self._chain(request)) or await self._by_token(request)
        if user is None:
            raise RefusalError(401, "Unauthorized")
        return user


class _Rights(AccessReviews):
    async def require(self, user: User, wanted: Access | tuple[str, str]) -> None:
        """To do something to a resource, or to use a verb on a path."""
        spec = {"user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra}
        if isinstance(wanted, Access):
            spec["resourceAttributes"] = wanted._asdict()
            what = f"{wanted.verb} {wanted.resource} in namespace {wanted.namespace}"
        else:
            spec["nonResourceAttributes"] = dict(zip(("verb", "path"), wanted, strict=True))
            what = " path ".join(wanted)
        try:
            is_allowed = (await self._verdict(spec)).allowed
        except ReviewError as error:
            log.error("Cannot review access", extra={"user": user.username, "error": str(error)})
            raise RefusalError(500, "failed to check permissions") from None
        if not is_allowed:
            raise RefusalError(403, f"user does not have permission to {what}")
