"""Asks the API server who a token stands for, and what a user may do."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from typing import Any

import msgspec

from kuberth.framework.recent import Recent
from kuberth.kube.api import Api
from kuberth.kube.errors import KubeError
from kuberth.serve.routes import Access

_REMEMBERED = 1024
_REVIEW_SECONDS = 10


class ReviewError(Exception):
    """The API server gave no answer to a review, so the caller must be refused."""


class UserInfo(msgspec.Struct):
    """An authenticated caller."""

    username: str = ""
    uid: str = ""
    groups: list[str] = []
    extra: dict[str, list[str]] = {}


class _ReviewStatus(msgspec.Struct):
    authenticated: bool = False
    user: UserInfo | None = None
    allowed: bool = False


class _Review(msgspec.Struct):
    status: _ReviewStatus


class _Reviews:
    """Sends one kind of review, and caches each answer for the seconds that `ttl` gives."""

    def __init__(
        self, api: Api, group: str, kind: str, ttl: Callable[[_ReviewStatus], float]
    ) -> None:
        self._api, self._ttl = api, ttl
        self._head = {"apiVersion": f"{group}/v1", "kind": kind}
        self._path = f"/apis/{group}/v1/{kind.lower()}s"
        self._known: Recent[bytes, tuple[float, _ReviewStatus]] = Recent(_REMEMBERED)

    async def _verdict(self, spec: dict[str, Any]) -> _ReviewStatus:
        # A digest keeps tokens out of memory, and bounds each entry whatever the caller sends.
        key = hashlib.sha256(msgspec.json.encode(spec)).digest()
        asked = time.monotonic()
        if (known := self._known.get(key)) and asked < known[0]:
            return known[1]
        try:
            async with asyncio.timeout(_REVIEW_SECONDS):
                reply = await self._api.create(
                    self._path, self._head | {"spec": spec}, is_secret="token" in spec
                )
            verdict = msgspec.json.decode(reply, type=_Review).status
        except (KubeError, TimeoutError, msgspec.DecodeError) as error:
            raise ReviewError(str(error) or "no reply in time") from None
        self._known.put(key, (asked + self._ttl(verdict), verdict))
        return verdict


class TokenReviews(_Reviews):
    def __init__(self, api: Api, ttl: float) -> None:
        super().__init__(api, "authentication.k8s.io", "TokenReview", lambda _: ttl)

    async def user_of(self, token: str) -> UserInfo | None:
        """Return whom a bearer token stands for, or None if it is invalid. Raises ReviewError."""
        verdict = await self._verdict({"token": token})
        return verdict.user if verdict.authenticated else None


class AccessReviews(_Reviews):
    def __init__(self, api: Api, allowed_ttl: float, denied_ttl: float) -> None:
        def ttl(verdict: _ReviewStatus) -> float:
            return allowed_ttl if verdict.allowed else denied_ttl

        super().__init__(api, "authorization.k8s.io", "SubjectAccessReview", ttl)

    async def allows(self, user: UserInfo, access: Access) -> bool:
        """Whether the user may act on a resource. Raises ReviewError."""
        return await self._allows(user, {"resourceAttributes": access._asdict()})

    async def allows_method(self, user: UserInfo, method: str, path: str) -> bool:
        """Whether the user may use an HTTP method on a non-resource path. Raises ReviewError."""
        return await self._allows(user, {"nonResourceAttributes": {"verb": method, "path": path}})

    async def _allows(self, user: UserInfo, wanted: dict[str, Any]) -> bool:
        spec = {"user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra}
        return (await self._verdict(spec | wanted)).allowed
