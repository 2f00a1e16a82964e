"""Kubernetes' URL functions, which take what Go takes as the target of a request."""

import re
from collections.abc import Callable
from ipaddress import IPv6Address
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes

from kuberth.cel.overloads import Opaque, Overload, opaque, succeeds, whole_match

_URL = "kubernetes.URL"
_PARTS = r"(?:([A-Za-z][-+.A-Za-z0-9]*):)?([^?]*)(?:\?(.*))?"
_USER = r"[-\w.~!$&'()*+,;=:%@]*"
_HOST = r"(?:\[([^\]]*)\]|((?:[-\w.~!$&'()*+,;=\]<>\"]|[^\0-\x7f]|%25|%[89a-fA-F]\w)*))(:\d*)?"
_KEPT_PATH = re.compile(r"[-\w.~!$&'()*+,;=:@\[\]%/]*", re.A)
_BAD_ESCAPE = re.compile("%(?![0-9a-fA-F]{2})")
_CONTROL = re.compile(r"[\0-\x1f\x7f]")


class _Url(NamedTuple):
    scheme: str = ""
    host: str = ""
    hostname: str = ""
    port: str = ""
    path: str = ""
    query: str = ""


def request_target(text: str, has_authority: bool = False) -> _Url:
    """Parse a URL as Go's `url.ParseRequestURI` does. Raises ValueError."""
    scheme, path, query = whole_match(_PARTS, text, "a URL").groups("")
    url = _Url(scheme.lower(), query=query)
    if _CONTROL.search(text) or not (scheme or path.startswith("/") or text == "*"):
        raise ValueError(f"{text[:60]!r} is neither an absolute URL nor an absolute path")
    if scheme and not path.startswith("/"):
        return url
    if _BAD_ESCAPE.search(path):
        raise ValueError(f"{text[:60]!r} has a bad escape")
    if path.startswith("//") and (scheme or (has_authority and not path.startswith("///"))):
        authority, slash, path = path[2:].partition("/")
        user, _, host = authority.rpartition("@")
        whole_match(_USER, user, "a user's name")
        literal, name, port = whole_match(_HOST, host, "a host").groups("")
        if host.startswith("["):
            IPv6Address(unquote(literal))
        url = url._replace(host=unquote(host), hostname=unquote(literal or name), port=port[1:])
        path = slash + path
    if not _KEPT_PATH.fullmatch(path):
        path = quote(unquote_to_bytes(path), safe="$&+,/:;=@")
    return url._replace(path=path)


def _parse(text: str) -> _Url:
    return request_target(text.partition("#")[0], has_authority=True)


def _url(text: str) -> Opaque:
    request_target(text)
    if _BAD_ESCAPE.search(text.partition("#")[2]):
        raise ValueError(f"{text[:60]!r} has a bad escape")
    scheme = _parse(text).scheme
    return opaque(_URL, scheme + text[len(scheme) :])


def _query(url: _Url) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in url.query.split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values


def _getter(name: str, part: Callable[[_Url], Any], result: str = "string") -> Overload:
    return Overload(_URL, name, "", result, lambda url: part(_parse(url["text"])))


OVERLOADS = [
    Overload("", "url", "string", _URL, _url),
    Overload("", "isURL", "string", "bool", succeeds(request_target)),
    _getter("getScheme", lambda url: url.scheme),
    _getter("getHost", lambda url: url.host),
    _getter("getHostname", lambda url: url.hostname),
    _getter("getPort", lambda url: url.port),
    _getter("getEscapedPath", lambda url: url.path),
    _getter("getQuery", _query, "map<string,list<string>>"),
]
