"""One kept-alive HTTP connection to an extender."""

import http.client
import socket
import ssl
import tempfile
import weakref
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from kuberth.pods.config import ExtenderConfig, TlsConfig, seconds

_DEFAULT_TIMEOUT = 5.0
_LARGEST_REPLY = 1 << 30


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


class Transport:
    """Raises OSError or ValueError, both for a bad configuration and for a failed call."""

    def __init__(self, config: ExtenderConfig) -> None:
        url = urlsplit(config.url_prefix)
        secure = url.scheme == "https"
        if not url.hostname:
            raise ValueError("urlPrefix: it names no host")
        timeout = seconds(config.http_timeout) or _DEFAULT_TIMEOUT
        self._path = url.path.rstrip("/")
        self._connection = _Connection(url.hostname, url.port or (443 if secure else 80), timeout)
        self._connection.tls = _context(config) if secure else None
        self._connection.server_name = config.tls_config.server_name
        weakref.finalize(self, self._connection.close)

    def post(self, verb: str, request: Any) -> Any:
        body = msgspec.json.encode(request)
        try:
            reply = self._send(verb, body)
            text = reply.read(_LARGEST_REPLY)
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise OSError(str(error) or type(error).__name__) from error
        if reply.status != 200:
            raise OSError(f"HTTP status {reply.status}")
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"the reply is not JSON: {error}") from None

    def _send(self, verb: str, body: bytes) -> http.client.HTTPResponse:
        connection, was_open = self._connection, self._connection.sock is not None
        try:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"{self._path}/{verb}", body, headers)
            return connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            if not was_open:
                raise
            connection.close()  # The server may have closed it while it was idle.
            return self._send(verb, body)


def _context(config: ExtenderConfig) -> ssl.SSLContext:
    tls = config.tls_config
    authority = _pem(tls.ca_data, tls.ca_file)
    context = ssl.create_default_context(cadata=authority.decode() or None)
    # With enableHTTPS and no authority, kube-scheduler does not verify the server either.
    if tls.insecure or (config.enable_https and not authority):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if tls.cert_data or tls.cert_file:
        _load_identity(context, tls)
    return context


def _load_identity(context: ssl.SSLContext, tls: TlsConfig) -> None:
    # The ssl module reads keys only from files.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "identity.pem")
        path.write_bytes(
            _pem(tls.cert_data, tls.cert_file) + b"\n" + _pem(tls.key_data, tls.key_file)
        )
        context.load_cert_chain(path, password=b"")


def _pem(data: bytes, path: str) -> bytes:
    return data or (Path(path).read_bytes() if path else b"")
