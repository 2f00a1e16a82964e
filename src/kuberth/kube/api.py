"""Requests to the API server."""

import asyncio
import itertools
import math
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import aiohttp
from yarl import URL

from kuberth.framework.redirects import REDIRECTS, Hop
from kuberth.kube.backoff import TokenBucket, backoff
from kuberth.kube.connection import Connection
from kuberth.kube.errors import StatusError, status_error
from kuberth.kube.transport import (
    TRANSPORT_ERRORS,
    AbortableConnector,
    FencedBody,
    failure,
    is_reset,
)
from kuberth.objects.errors import InputError

Fence = Callable[[], float]
"""Gives the seconds for which writing is still allowed."""
Params = Mapping[str, str | int]

TIMEOUT = 30.0
_CONNECT_TIMEOUT = 15.0
_MOST_ATTEMPTS = 10
_JSON = "application/json"


class Api:
    """A client of one API server, with its own connections and rate limit.

    Use it as an async context manager, on one event loop. A call returns the body of the answer, or
    raises a KubeError. Its `timeout` starts when the rate limit lets it through, and covers its
    retries and redirects. A GET is retried after a connection reset, and a write never is.

    A write is sent only while `fence` allows it. `observe` is called after each attempt with the
    method, the status code or `<error>`, and the seconds that it took.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        qps: float,
        burst: int,
        fence: Fence | None = None,
        observe: Callable[[str, str, float], None] | None = None,
    ) -> None:
        self.connection = connection
        self._bucket = TokenBucket(qps, burst)
        self._fence = fence or (lambda: math.inf)
        self._observe = observe or (lambda *_: None)

    async def __aenter__(self) -> Self:
        encoding = "gzip" if self.connection.compresses else "identity"
        self._pool = AbortableConnector()
        self._session = aiohttp.ClientSession(
            connector=self._pool,
            headers={"Accept": _JSON, "Accept-Encoding": encoding, "User-Agent": "kuberth"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.abort()
        await self._session.close()

    def may_write(self) -> bool:
        return self._fence() > 0

    async def get(
        self, path: str, params: Params | None = None, *, timeout: float = TIMEOUT
    ) -> bytes:
        return await self._call("GET", _with_query(path, params), None, timeout)

    async def create(
        self, path: str, body: Any, *, is_secret: bool = False, timeout: float = TIMEOUT
    ) -> bytes:
        """Create an object. One that `is_secret` follows no redirect to another host."""
        return await self._call(
            "POST", path, FencedBody(body, _JSON, self._fence, is_secret), timeout
        )

    async def update(self, path: str, body: Any, *, timeout: float = TIMEOUT) -> bytes:
        return await self._call("PUT", path, FencedBody(body, _JSON, self._fence), timeout)

    async def patch(
        self, path: str, body: Any, *, strategic: bool = False, timeout: float = TIMEOUT
    ) -> bytes:
        """Send a JSON merge patch, or a strategic merge patch."""
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        return await self._call("PATCH", path, FencedBody(body, content_type, self._fence), timeout)

    async def delete(self, path: str, *, uid: str = "", timeout: float = TIMEOUT) -> bytes:
        """Delete an object. With a `uid`, the server refuses to delete another of the same name."""
        options = {"preconditions": {"uid": uid}} if uid else {}
        return await self._call("DELETE", path, FencedBody(options, _JSON, self._fence), timeout)

    async def lines(self, path: str, params: Params, timeout: float) -> AsyncGenerator[list[bytes]]:
        """Yield the lines of a streamed GET, as many at a time as have come.

        The request does not wait for the rate limit, and `timeout` covers the whole stream.
        """
        end = asyncio.get_running_loop().time() + timeout
        try:
            async with asyncio.timeout_at(end) as deadline:
                response = await self._open(
                    "GET", _with_query(path, params), None, deadline, is_stream=True
                )
            async with response:
                rest = b""
                while True:
                    async with asyncio.timeout_at(end):
                        chunk = await response.content.readany()
                    if not chunk:
                        return
                    *whole, rest = (rest + chunk).split(b"\n")
                    yield whole
        except TRANSPORT_ERRORS as error:
            raise failure("GET", path, error) from error

    async def _call(
        self, method: str, path: str, write: FencedBody | None, timeout: float
    ) -> bytes:
        await self._turn()
        try:
            async with asyncio.timeout(timeout) as deadline:
                response = await self._open(method, path, write, deadline)
                return await response.read()
        except TRANSPORT_ERRORS as error:
            raise failure(method, path, error) from error

    async def _turn(self) -> None:
        """Wait until the rate limit allows one more request."""
        if wait := self._bucket.reserve():
            try:
                await asyncio.sleep(wait)
            except asyncio.CancelledError:
                self._bucket.give_back()
                raise

    async def _open(
        self,
        method: str,
        path: str,
        write: FencedBody | None,
        deadline: asyncio.Timeout,
        is_stream: bool = False,
    ) -> aiohttp.ClientResponse:
        """Return a successful response, after the retries that are safe, or raise StatusError.

        A GET is tried again if its connection is reset, but a write is not. The response's body has
        been read, unless `is_stream`.
        """
        connection, is_renewed = self.connection, False
        for attempt in itertools.count(1):
            if connection.credentials.expires <= time.time():
                await asyncio.to_thread(connection.renew, connection.credentials)
            credentials = connection.credentials
            try:
                response = await self._follow(method, path, write, deadline)
                body = b"" if is_stream and response.status < 300 else await response.read()
            except TRANSPORT_ERRORS as broken:
                wait = backoff(attempt, 0.05, 1)
                if write or not is_reset(broken) or not _may_retry(attempt, wait, deadline):
                    raise
            else:
                if response.status < 300:
                    break
                error = status_error(body, response.status, _retry_after(response))
                if error.status == 401 and not is_renewed:
                    await asyncio.to_thread(connection.renew, credentials)
                    is_renewed = True
                    continue
                wait = error.retry_after or backoff(attempt, 0.1, 5)
                if not (_may_retry(attempt, wait, deadline) and _invites_retry(error, response)):
                    raise error
            await asyncio.sleep(wait)
            await self._turn()
        return response

    async def _follow(
        self, method: str, path: str, write: FencedBody | None, deadline: asyncio.Timeout
    ) -> aiohttp.ClientResponse:
        """Send the request, and again wherever a 307 or 308 leads. Each hop passes the fence."""
        hop, proxy = Hop(urlsplit(self.connection.server + path)), self.connection.proxy
        while True:
            if write:
                write.begin(deadline)
            response = await self._send(method, hop, proxy, write)
            if response.status not in REDIRECTS:
                return response
            response.close()
            try:
                hop = hop.toward(response.headers.get("Location", ""))
                if write and write.is_secret and not hop.is_home:
                    raise ValueError("a token is not sent on to another host")
                proxy = self.connection.proxy_to(hop.url)
            except (ValueError, InputError) as error:
                raise StatusError(response.status, "", str(error)) from None

    async def _send(
        self, method: str, hop: Hop, proxy: str | None, write: FencedBody | None
    ) -> aiohttp.ClientResponse:
        connection, start, outcome = self.connection, time.monotonic(), "<error>"
        headers, tls, _, anonymous_tls = connection.credentials
        if not hop.is_home:
            headers, tls = (), anonymous_tls() if anonymous_tls else None
        try:
            response = await self._session.request(
                method,
                URL(hop.url.geturl(), encoded=True),
                data=write,
                headers=headers,
                ssl=tls or True,
                server_hostname=connection.tls_server_name if tls and hop.is_home else None,
                proxy=proxy,
                allow_redirects=False,
            )
            outcome = str(response.status)
            return response
        finally:
            self._observe(method, outcome, time.monotonic() - start)


def _may_retry(attempt: int, wait: float, deadline: asyncio.Timeout) -> bool:
    is_late = asyncio.get_running_loop().time() + wait >= (deadline.when() or math.inf)
    return attempt < _MOST_ATTEMPTS and not is_late


def _with_query(path: str, params: Params | None) -> str:
    return f"{path}?{urlencode(params)}" if params else path


def _retry_after(response: aiohttp.ClientResponse) -> float:
    with suppress(ValueError):
        return max(int(response.headers.get("Retry-After", "")[:6]), 0)
    return 0


def _invites_retry(error: StatusError, response: aiohttp.ClientResponse) -> bool:
    if error.status == 504 and response.method != "GET":
        return False  # The server has stopped waiting for the write, which may still go through.
    return error.status == 429 or (error.status >= 500 and "Retry-After" in response.headers)
