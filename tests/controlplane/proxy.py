"""A proxy on loopback between the product and the real API server, which fails on request."""

import asyncio
import json
import re
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
from aiohttp import web
from yarl import URL

_HOP_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "accept-encoding"}


class Request(NamedTuple):
    method: str
    path: str
    """Without the query."""
    status: int


@dataclass
class Fault:
    """Applies to requests whose path, with or without its query, has a match for `pattern`."""

    method: str
    pattern: str
    times: float
    status: int = 0
    retry_after: int | None = None
    count: int = 0
    """The requests that it has caught."""
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()

    def catches(self, request) -> bool:
        paths = (request.path, request.path_qs)
        matches = request.method == self.method and any(re.search(self.pattern, p) for p in paths)
        if not matches or self.count >= self.times or self.released.is_set():
            return False
        self.count += 1
        return True


class FaultProxy:
    """A context manager with a thread of its own. It passes tokens on, but not certificates."""

    def __init__(self, plane):
        self.requests: list[Request] = []
        self._plane = plane
        self._failures, self._losses, self._holds, self._rewrites = [], [], [], []
        self._watches = {}
        self._is_cut = False

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._do(self._start())
        return self

    def __exit__(self, *_):
        self._do(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def kubeconfig(self, user="admin"):
        text = self._plane.kubeconfig(user).read_text()
        return self._plane.write("kubeconfig", text.replace(self._plane.url, self.url))

    def fail(self, method, path_regex, status, times=1, retry_after=None) -> Fault:
        """Answer in the server's place."""
        self._failures.append(fault := Fault(method, path_regex, times, status, retry_after))
        return fault

    def lose_reply(self, method, path_regex, times=1) -> Fault:
        """Forward the request, then drop the connection."""
        self._losses.append(fault := Fault(method, path_regex, times))
        return fault

    def hold(self, method, path_regex) -> Fault:
        """Forward nothing that matches until `release`, and then even if its client has gone."""
        self._holds.append(fault := Fault(method, path_regex, float("inf")))
        return fault

    def rewrite(self, old: bytes, new: bytes):
        """In every response from now on."""
        self._rewrites.append((old, new))

    def drop_watches(self):
        self._do(self._end_watches(None))

    def expire_watches(self):
        self._do(self._end_watches({"type": "ERROR", "object": _status(410, "Expired")}))

    def cut(self):
        """All traffic hangs, in both directions, until `mend`."""
        self._is_cut = True

    def mend(self):
        self._is_cut = False

    def _do(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _start(self):
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(*self._plane.authority.issue("proxy"))
        trust = ssl.create_default_context(cafile=self._plane.authority.certificate)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust, limit=0),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=["Accept-Encoding"],
        )
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=serving).start()
        self.url = f"https://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        for site in self._runner.sites:
            await site.stop()
        await self._session.close()
        # Nothing public reaches the connections that are still opening, or already closing.
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.sleep(0)
        for transport in list(self._loop._transports.values()):
            transport.abort()
        await asyncio.sleep(0.01)

    async def _end_watches(self, last_event):
        for upstream, (request, response) in list(self._watches.items()):
            if last_event:
                with suppress(ConnectionError):
                    await response.write_eof(json.dumps(last_event).encode() + b"\n")
            else:
                _hang_up(request)
            upstream.close()

    async def _handle(self, request):
        try:
            return await self._answer(request)
        except (aiohttp.ClientError, OSError):
            return _hang_up(request)

    async def _answer(self, request):
        body = await request.content.read()
        await self._pass([hold for hold in self._holds if hold.catches(request)])
        if fault := next((each for each in self._failures if each.catches(request)), None):
            self.requests.append(Request(request.method, request.path, fault.status))
            headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return web.json_response(_status(fault.status), status=fault.status, headers=headers)
        url = URL(self._plane.url + request.raw_path, encoded=True)
        headers = _end_to_end(request.headers)
        async with self._session.request(
            request.method, url, data=body or None, headers=headers
        ) as upstream:
            self.requests.append(Request(request.method, request.path, upstream.status))
            if any(each.catches(request) for each in self._losses):
                return _hang_up(request)
            if upstream.ok and request.query.get("watch") in ("true", "1"):
                return await self._relay_watch(request, upstream)
            answer = self._rewritten(await upstream.read())
        await self._pass()
        headers = _end_to_end(upstream.headers)
        return web.Response(status=upstream.status, body=answer, headers=headers)

    async def _relay_watch(self, request, upstream):
        response = web.StreamResponse(headers=_end_to_end(upstream.headers))
        await response.prepare(request)
        self._watches[upstream] = request, response
        try:
            rest = b""
            async for chunk in upstream.content.iter_any():
                whole, newline, rest = (rest + chunk).rpartition(b"\n")
                await self._pass()
                if upstream.closed and not upstream.content.is_eof():
                    break
                await response.write(self._rewritten(whole + newline))
            await self._pass()
        except RuntimeError:  # It has been expired meanwhile.
            pass
        finally:
            del self._watches[upstream]
        return response

    async def _pass(self, holds=()):
        while self._is_cut or not all(hold.released.is_set() for hold in holds):
            await asyncio.sleep(0.01)

    def _rewritten(self, body):
        for old, new in self._rewrites:
            body = body.replace(old, new)
        return body


def _hang_up(request):
    if request.transport:
        request.transport.close()
    return web.Response()


def _end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_HEADERS]


def _status(code, reason=None):
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason or HTTPStatus(code).phrase.replace(" ", ""),
        "message": "injected by the fault proxy",
    }
