"""One kept-alive HTTP connection to an extender."""

import http.client
import socket
import ssl
import time
import weakref
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import msgspec

from kuberth.files.keys import load_identity
from kuberth.framework.redirects import REDIRECTS, Hop
from kuberth.pods.config.v1 import ExtenderConfig, seconds

_DEFAULT_TIMEOUT = 5.0
_LONGEST_TIMEOUT = 86_400.0
_LARGEST_REPLY = 1 << 30
_HEADERS = {"Content-Type": "application/json"}


class _Connection(http.client.HTTPConnection):
    """Unlike HTTPSConnection, it can expect a certificate for another name than the host's."""

    tls: ssl.SSLContext | None = None
    server_name = ""
    sock: socket.socket

    def connect(self) -> None:
        super().connect()
        if self.tls:
            self.sock = self.tls.wrap_socket(
                self.sock, server_hostname=self.server_name or self.host
            )

    def post(
        self, target: str, body: bytes, headers: Mapping[str, str], deadline: float
    ) -> http.client.HTTPResponse:
        self.timeout = left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        if was_open := self.sock is not None:
            self.sock.settimeout(left)
        try:
            self.request("POST", target, body, headers)
            return self.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            if not was_open:
                raise
            self.close()  # The server may have closed it while it was idle.
            return self.post(target, body, headers, deadline)


class Transport:
    """Posts JSON to one extender.

    A bad configuration raises a ValueError whose message starts with the field's name.
    """

    def __init__(self, config: ExtenderConfig) -> None:
        self._config = config
        self._timeout = min(seconds(config.http_timeout) or _DEFAULT_TIMEOUT, _LONGEST_TIMEOUT)
        with _field("urlPrefix"):
            url = urlsplit(config.url_prefix)
            secure = url.scheme == "https"
            if not url.hostname:
                raise ValueError("it names no host")
            self._connection = _Connection(url.hostname, url.port or (443 if secure else 80))
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self.url = self._url.geturl()
        """Without any password, so that it can be shown."""
        self._headers = dict(_HEADERS)
        if url.username:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        self._connection.tls = _context(config) if secure else None
        self._connection.server_name = config.tls_config.server_name
        weakref.finalize(self, self._connection.close)

    def post(self, verb: str, request: Any) -> Any:
        """Send a request to a verb and return the decoded reply, or raise OSError or ValueError.

        The OSError is a TimeoutError if no answer came in time, redirects included.
        """
        body = msgspec.json.encode(request)
        deadline = time.monotonic() + self._timeout
        path = f"{self._url.path.rstrip('/')}/{verb}"
        hop = Hop(self._url._replace(path=path, query="", fragment=""))
        try:
            reply, text = self._exchange(hop, body, deadline)
            while reply.status in REDIRECTS:
                hop = hop.toward(reply.getheader("Location", ""))
                reply, text = self._exchange(hop, body, deadline)
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            if isinstance(error, TimeoutError):
                raise TimeoutError(f"no answer within {self._timeout:g}s") from None
            problem = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise OSError(problem) from error
        if reply.status != 200:
            raise OSError(f"HTTP status {reply.status}")
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"the reply is not JSON: {error}") from None

    def _exchange(
        self, hop: Hop, body: bytes, deadline: float
    ) -> tuple[http.client.HTTPResponse, bytearray]:
        """Post to one URL. Another host gets a connection of its own, and no credentials."""
        connection, headers = self._connection, self._headers
        with ExitStack() as stack:
            if not hop.is_home:
                connection, headers = _Connection(hop.url.hostname or "", hop.port), _HEADERS
                connection.tls = self._anonymous_tls if hop.url.scheme == "https" else None
                stack.callback(connection.close)
            target = hop.url._replace(scheme="", netloc="").geturl() or "/"
            reply = stack.enter_context(connection.post(target, body, headers, deadline))
            return reply, _read(reply, deadline)

    @cached_property
    def _anonymous_tls(self) -> ssl.SSLContext:
        return _context(self._config, with_identity=False)


def _read(reply: http.client.HTTPResponse, deadline: float) -> bytearray:
    """Read a whole reply by the deadline. A socket's timeout would let it trickle for ever."""
    text = bytearray()
    while piece := reply.read1(1 << 16):
        text += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(text) > _LARGEST_REPLY:
            raise OSError("the reply is larger than 1 GiB")
    return text


@contextmanager
def _field(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, http.client.InvalidURL) as error:
        raise ValueError(f"{name}: {error}") from None


def _context(config: ExtenderConfig, with_identity: bool = True) -> ssl.SSLContext:
    tls = config.tls_config
    with _field("tlsConfig.caData" if tls.ca_data else "tlsConfig.caFile"):
        authority = _pem(tls.ca_data, tls.ca_file)
        context = ssl.create_default_context(cadata=authority.decode() or None)
    # Go accepts the home-made authorities that newer Pythons do not.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # With enableHTTPS and no authority, kube-scheduler does not verify the server either.
    if tls.insecure or (config.enable_https and not authority):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if with_identity and (tls.cert_data or tls.cert_file):
        with _field("tlsConfig: the client's certificate and key"):
            pems = _pem(tls.cert_data, tls.cert_file), _pem(tls.key_data, tls.key_file)
            load_identity(context, b"\n".join(pems))
    return context


def _pem(data: bytes, path: str) -> bytes:
    return data or (Path(path).read_bytes() if path else b"")
