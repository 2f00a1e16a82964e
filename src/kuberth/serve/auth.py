"""Authenticates and authorizes the callers of the secure port. Any failure is a refusal."""

import logging
import ssl
import time
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from aiohttp import web

from kuberth.framework.recent import Recent
from kuberth.serve.options import FrontProxyOptions
from kuberth.serve.reviews import AccessReviews, ReviewError, TokenReviews, UserInfo
from kuberth.serve.routes import Access, RefusalError
from kuberth.serve.tls import verified_chain
from kuberth.serve.trust import ClientAuthorities

log = logging.getLogger(__name__)

_AUTHENTICATED = "system:authenticated"
_MASTERS = "system:masters"
_REMEMBERED_CHAINS = 256


class DelegatedAuth:
    """Identifies callers by certificate or token, and asks the API server what they may do."""

    def __init__(
        self,
        open_paths: tuple[str, ...],
        trust: ClientAuthorities,
        tokens: TokenReviews,
        rights: AccessReviews,
        anonymous: bool,
    ) -> None:
        self._anonymous = anonymous
        self._open_paths = ["/" + path.removeprefix("/") for path in open_paths]
        self._trust, self._tokens, self._rights = trust, tokens, rights
        self._chains: Recent[bytes, list[bytes]] = Recent(_REMEMBERED_CHAINS)

    async def admit(self, request: web.Request, access: Access | None) -> None:
        """Raise RefusalError unless the path is open or the caller has `access`.

        Without `access`, the caller needs the right to GET the path.
        """
        self._chain(request)  # The session may be resumed for another path.
        if not self.is_open(request.path):
            await self.require(await self.caller(request), access or ("get", request.path))

    def is_open(self, path: str) -> bool:
        """Whether --authorization-always-allow-paths lets anyone use the path."""
        return any(
            path.startswith(each[:-1]) if each.endswith("*") else path == each
            for each in self._open_paths
        )

    async def caller(self, request: web.Request) -> UserInfo:
        """Return who sent the request, or raise RefusalError with status 401."""
        user = self._by_certificate(request, self._chain(request)) or await self._by_token(request)
        if user:
            return user
        # Credentials that are offered and refused never fall back to the anonymous user.
        is_bare = not (request.headers.get("Authorization") or request.get_extra_info("peercert"))
        if self._anonymous and is_bare:
            return UserInfo("system:anonymous", groups=["system:unauthenticated"])
        raise RefusalError(401, "Unauthorized")

    async def require(self, user: UserInfo, wanted: Access | tuple[str, str]) -> None:
        """Raise RefusalError unless the user may act on a resource, or use a (method, path)."""
        if _MASTERS in user.groups:
            return
        try:
            if isinstance(wanted, Access):
                is_allowed = await self._rights.allows(user, wanted)
                what = f"{wanted.verb} {wanted.resource}"
            else:
                is_allowed = await self._rights.allows_method(user, *wanted)
                what = f"{wanted[0]} {wanted[1]!r}"
        except ReviewError as error:
            log.error("Cannot review access", extra={"user": user.username, "error": str(error)})
            raise RefusalError(500, "Cannot check your permissions") from None
        if not is_allowed:
            raise RefusalError(403, f"Forbidden: {user.username!r} may not {what}")

    def _chain(self, request: web.Request) -> list[bytes]:
        """Return the client's verified chain, remembered for when a TLS 1.2 session is resumed."""
        connection = request.get_extra_info("ssl_object")
        if not connection or not (own := connection.getpeercert(binary_form=True)):
            return []
        if chain := verified_chain(connection):
            return self._chains.put(own, chain)
        return self._chains.get(own) or []

    def _by_certificate(self, request: web.Request, chain: list[bytes]) -> UserInfo | None:
        trust, certificate = self._trust, request.get_extra_info("peercert")
        if not certificate or ssl.cert_time_to_seconds(certificate["notAfter"]) < time.time():
            return None
        name = "".join(_subject(certificate, "commonName")[-1:])
        allowed = trust.proxy.allowed_names
        is_proxy = trust.proxies.intersection(chain) and (not allowed or name in allowed)
        if is_proxy and (user := _named_by_proxy(request, trust.proxy)):
            return user
        if name and trust.clients.intersection(chain):
            return UserInfo(
                name, groups=[*_subject(certificate, "organizationName"), _AUTHENTICATED]
            )
        return None

    async def _by_token(self, request: web.Request) -> UserInfo | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()) or not token.isprintable():
            return None
        try:
            return await self._tokens.user_of(token)
        except ReviewError as error:
            log.error("Cannot review a token", extra={"error": str(error)})
            return None


def _subject(certificate: dict[str, Any], attribute: str) -> list[str]:
    return [value for part in certificate["subject"] for key, value in part if key == attribute]


def _named_by_proxy(request: web.Request, proxy: FrontProxyOptions) -> UserInfo | None:
    headers = [(key.lower(), text) for key, text in request.headers.items() if text.isprintable()]

    def values(names: tuple[str, ...]) -> list[str]:
        return [text for name in names for key, text in headers if text and key == name.lower()]

    if not (names := values(proxy.username_headers)):
        return None
    extra = defaultdict(list)
    for prefix in map(str.lower, proxy.extra_headers_prefix):
        for key, text in headers:
            if key.startswith(prefix):
                extra[unquote(key.removeprefix(prefix))].append(text)
    uid = "".join(values(proxy.uid_headers)[:1])
    return UserInfo(names[0], uid, [*values(proxy.group_headers), _AUTHENTICATED], dict(extra))
