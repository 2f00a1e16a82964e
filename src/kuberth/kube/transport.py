"""What we need of aiohttp beyond its defaults: fenced writes, prompt closing, plain errors."""

import asyncio
import math
import os
from collections.abc import Callable
from errno import ECONNRESET, EPIPE
from typing import Any
from weakref import WeakSet

import aiohttp
import msgspec
from aiohttp.abc import AbstractStreamWriter
from aiohttp.connector import Connection

from kuberth.kube.errors import FencedError, KubeError, NoReplyError

TRANSPORT_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class FencedBody(aiohttp.Payload):
    """The body of a write, which is sent only while the fence allows writing.

    The body is the last thing to go on the wire, so this is the latest point to check. The
    request's deadline is also cut to the time that the fence has left.
    """

    def __init__(
        self, body: Any, content_type: str, fence: Callable[[], float], is_secret: bool = False
    ) -> None:
        super().__init__(msgspec.json.encode(body), content_type=content_type)
        self._size = len(self._value)
        self._fence = fence
        self.is_secret = is_secret

    def begin(self, deadline: asyncio.Timeout) -> None:
        """Prepare for one attempt to send it. Raises FencedError."""
        self._deadline, self._is_sent = deadline, False
        self._pass_fence()

    async def write(self, writer: AbstractStreamWriter) -> None:
        if self._is_sent:  # aiohttp repeats a PUT or a DELETE whose connection broke.
            raise ConnectionResetError
        self._pass_fence()
        self._is_sent = True
        await writer.write(self._value)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._value, encoding, errors)

    def _pass_fence(self) -> None:
        allowed = self._fence()
        if allowed <= 0:
            raise FencedError("not sent, as this process may not write")
        end = asyncio.get_running_loop().time() + allowed
        if end < (self._deadline.when() or math.inf):
            self._deadline.reschedule(end)


class AbortableConnector(aiohttp.TCPConnector):
    """A connection pool that can drop all its connections at once.

    Otherwise one that was given up waits for the server's goodbye, and outlives its event loop.
    """

    def __init__(self) -> None:
        super().__init__(limit=0)
        self._opened = WeakSet[asyncio.Transport]()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(*args, **kwargs)
        if connection.transport:
            self._opened.add(connection.transport)
        return connection

    def abort(self) -> None:
        for transport in list(self._opened):
            transport.abort()


def is_reset(error: Exception) -> bool:
    """Whether one of TRANSPORT_ERRORS says that the peer hung up, and not that it is absent."""
    if isinstance(error, aiohttp.ClientConnectorError):
        error = error.os_error
    cut_short = ConnectionResetError, aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError
    return isinstance(error, cut_short) or getattr(error, "errno", 0) in (ECONNRESET, EPIPE)


def failure(method: str, path: str, error: Exception) -> KubeError:
    """Turn one of TRANSPORT_ERRORS into a KubeError whose message a person can act on."""
    match error:
        case Exception(__cause__=FencedError() as fenced):
            return FencedError(*fenced.args)
        case TimeoutError():
            problem = "no answer in time"
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            problem = f"its certificate is not trusted: {getattr(cause, 'verify_message', cause)}"
        case aiohttp.ClientHttpProxyError(status=status):  # Its text has the proxy's password.
            problem = f"the proxy answered with status {status}"
        case aiohttp.ClientConnectorError(os_error=ConnectionError(errno=int(number))):
            problem = f"cannot connect to {error.host}:{error.port}: {os.strerror(number)}"
        case aiohttp.ClientConnectorError(os_error=cause):
            problem = f"cannot connect to {error.host}:{error.port}: {cause.strerror or cause!r}"
        case _:
            problem = f"the connection broke: {error}"
    return NoReplyError(f"{method} {path.partition('?')[0]}: {problem}")
