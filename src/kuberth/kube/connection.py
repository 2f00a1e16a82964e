"""One API server, and the credentials for it."""

import logging
import threading
import time
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from kuberth.kube.credentials import Credentials, load_credentials
from kuberth.kube.kubeconfig import ResolvedContext, resolve_context
from kuberth.kube.proxies import proxy_for
from kuberth.objects.errors import InputError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


class Connection:
    """An API server's address and current credentials. Threads and event loops may share it."""

    def __init__(self, target: ResolvedContext) -> None:
        url = _server_url(target)
        self.server = url.geturl()
        self.namespace = target.namespace
        self.context = target.name
        self._target = target
        self.proxy = self.proxy_to(url)
        self.tls_server_name = target.cluster.tls_server_name or None
        self.compresses = not target.cluster.disable_compression
        self._lock = threading.Lock()
        # Like kubectl, we send no credentials in the clear.
        self._is_secure = url.scheme == "https"
        self.credentials = load_credentials(target) if self._is_secure else Credentials()
        """The latest credentials, which may have expired."""

    def proxy_to(self, url: SplitResult) -> str | None:
        """Return the proxy that leads to a URL, or None to go direct. Raises InputError."""
        return proxy_for(url, self._target.cluster.proxy_url, self._target.cluster_origin)

    def renew(self, stale: Credentials) -> None:
        """Replace credentials that expired or were refused, unless another caller has. Blocks."""
        with self._lock:
            if self.credentials is not stale or not self._is_secure:
                return
            try:
                self.credentials = load_credentials(self._target)
            except InputError as error:
                # The old ones may still work, as when a file is read in the middle of rotating.
                log.warning("Cannot renew credentials", extra={"error": str(error)})
                self.credentials = stale._replace(expires=time.time() + _RETRY_SECONDS)


def connect(
    kubeconfig: str | None = None, context: str | None = None, master: str | None = None
) -> Connection:
    """Find the server by kubectl's rules, or else in-cluster, and load the credentials for it.

    It sends nothing to the server yet. Raises InputError.
    """
    return Connection(resolve_context(kubeconfig, context, master))


def _server_url(target: ResolvedContext) -> SplitResult:
    cluster, user, text = target.cluster, target.user, target.cluster.server
    if "://" not in text:
        has_authority = cluster.certificate_authority or cluster.certificate_authority_data
        has_identity = user.client_certificate or user.client_certificate_data
        is_secure = has_authority or has_identity or cluster.insecure_skip_tls_verify
        text = f"{'https' if is_secure else 'http'}://{text}"
    with suppress(ValueError):
        url = urlsplit(text)
        is_plain = "@" not in url.netloc and text.isascii() and " " not in text
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_plain:
            return url._replace(path=url.path.rstrip("/"), query="", fragment="")
    problem = "expected a URL such as https://host:6443, without a user or password"
    raise InputError(f"{target.cluster_origin}: server: {problem}")
