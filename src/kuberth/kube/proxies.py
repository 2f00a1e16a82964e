"""Which proxy leads to a server, by Go's rules, which differ from Python's."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from kuberth.objects.errors import InputError


def proxy_for(server: SplitResult, proxy_url: str, origin: str) -> str | None:
    """Return the proxy to reach a server through, or None to go direct. Raises InputError.

    The kubeconfig's `proxy_url` wins over HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
    """
    if proxy_url:
        return _checked(proxy_url, f"{origin}: proxy-url")
    name = f"{server.scheme.upper()}_PROXY"
    proxy = _variable(name)
    if not proxy or _is_direct(server):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}", name)


def _checked(proxy: str, field: str) -> str:
    """Messages leave the URL out, as it may hold a password."""
    with suppress(ValueError):
        url = urlsplit(proxy)
        if url.hostname and url.port != 0:
            if url.scheme in ("http", "https"):
                return proxy
            field += f": {url.scheme} proxies are not supported"
    raise InputError(f"{field}: expected an http:// or https:// URL")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_direct(server: SplitResult) -> bool:
    host = server.hostname or ""
    port = server.port or (443 if server.scheme == "https" else 80)
    exceptions = ["127.0.0.0/8", "::1", *_variable("NO_PROXY").lower().split(",")]
    return host == "localhost" or any(_covers(each.strip(), host, port) for each in exceptions)


def _covers(exception: str, host: str, port: int) -> bool:
    """Whether a NO_PROXY entry matches. A name covers its subdomains; `.name` covers only those."""
    if exception.count(":") == 1 or "]:" in exception:
        exception, _, wanted_port = exception.rpartition(":")
        if wanted_port != str(port):
            return False
    with suppress(ValueError):
        return ip_address(host) in ip_network(exception.strip("[]"), strict=False)
    domain = exception.removeprefix("*")
    is_below = bool(domain) and host.endswith("." + domain.removeprefix("."))
    return exception == "*" or host == domain or is_below
