"""Reads Kubernetes objects from an HTTP or HTTPS address."""

import codecs
import time
from collections.abc import Iterator
from http.client import HTTPException, InvalidURL
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from kuberth.files.documents import documents
from kuberth.files.read import objects_in
from kuberth.objects.decode import Decoder
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object

_SECONDS = 30
_LARGEST = 64 << 20
# Without the handlers for file: and ftp:, so that no redirect leads there.
_HANDLERS = (
    request.ProxyHandler,
    request.UnknownHandler,
    request.HTTPHandler,
    request.HTTPSHandler,
    request.HTTPDefaultErrorHandler,
    request.HTTPRedirectHandler,
    request.HTTPErrorProcessor,
)


def url_name(url: str) -> str:
    """Return the address for messages, without the login and query, which may hold secrets."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def read_url(url: str, warn: Warn) -> Iterator[Object]:
    """Download a manifest, within limits of size and time, and yield its objects."""
    name, decode = url_name(url), Decoder()
    try:
        text = _download(url)
    except HTTPError as error:
        error.close()
        raise InputError(f"{name}: HTTP status {error.code}") from None
    except InvalidURL:  # Its message quotes the query.
        raise InputError(f"{name}: cannot download it: the address is not valid") from None
    except (OSError, ValueError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        problem = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        raise InputError(f"{name}: cannot download it: {problem}") from None
    for document in documents(text.removeprefix(codecs.BOM_UTF8), name, warn):
        yield from objects_in(document, decode)


def _download(url: str) -> bytes:
    if "@" in urlsplit(url).netloc:
        raise ValueError("a login in the address is not supported; pipe the file in instead")
    opener = request.OpenerDirector()
    for handler in _HANDLERS:
        opener.add_handler(handler())
    text, deadline = bytearray(), time.monotonic() + _SECONDS
    with opener.open(url, timeout=_SECONDS) as reply:
        while piece := reply.read1(1 << 16):
            text += piece
            if len(text) > _LARGEST:
                raise ValueError(f"it is larger than {_LARGEST >> 20} MiB")
            if time.monotonic() > deadline:
                raise TimeoutError(f"it takes longer than {_SECONDS} seconds")
        if reply.length:
            raise ValueError("the reply was cut short")
    return bytes(text)
