"""The authorities whose client certificates the secure port accepts."""

import asyncio
import logging
from dataclasses import fields
from pathlib import Path
from typing import NoReturn

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.errors import KubeError, StatusError
from kuberth.objects.errors import InputError
from kuberth.serve.certificates import in_bundle
from kuberth.serve.options import AuthenticationOptions, FrontProxyOptions

log = logging.getLogger(__name__)

_NAME = "extension-apiserver-authentication"
_PATH = f"/api/v1/namespaces/kube-system/configmaps/{_NAME}"
_LOOKUP_SECONDS = 5
_LOOK_AGAIN_AFTER = 60
_LOOK_AGAIN_AFTER_FAILURE = 10


class _ConfigMap(msgspec.Struct):
    data: dict[str, str] = {}


class ClientAuthorities:
    """The CAs for ordinary `clients` and for front `proxies`, each a set of DER certificates.

    Each set comes from its flag's file, or else from the ConfigMap that the cluster publishes.
    """

    def __init__(self, options: AuthenticationOptions, api: Api) -> None:
        self.clients = self.proxies = frozenset[bytes]()
        self.proxy = options.front_proxy
        self._options, self._api = options, api
        self._problem = ""
        has_both = options.client_ca_file and options.front_proxy.ca_file
        self.looks_up = not (options.skip_lookup or has_both)

    def read_files(self) -> None:
        """Read the files that the flags name again. Raises InputError."""
        if path := self._options.client_ca_file:
            self.clients = _authorities("--client-ca-file", path)
        if path := self._options.front_proxy.ca_file:
            self.proxies = _authorities("--requestheader-client-ca-file", path)

    async def look_up(self) -> None:
        """Read the ConfigMap for the first time. Raises InputError unless failure is tolerated."""
        await self._look_up()
        if self._problem and not self._options.tolerate_lookup_failure:
            raise InputError(
                f"--authentication-tolerate-lookup-failure=false, and ConfigMap "
                f"kube-system/{_NAME} cannot be read: {self._problem}"
            )

    async def follow(self) -> NoReturn:
        """Read the ConfigMap again at intervals, until cancelled."""
        while True:
            await asyncio.sleep(_LOOK_AGAIN_AFTER_FAILURE if self._problem else _LOOK_AGAIN_AFTER)
            await self._look_up()

    async def _look_up(self) -> None:
        before, self._problem = self._problem, ""
        try:
            self._take(await self._published())
        except (KubeError, TimeoutError, ValueError, msgspec.DecodeError) as error:
            self._problem = str(error) or "no reply in time"
            if self._problem != before:
                log.warning(
                    "Cannot read the cluster's client authorities",
                    extra={"configmap": f"kube-system/{_NAME}", "error": self._problem},
                )

    async def _published(self) -> dict[str, str]:
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                return msgspec.json.decode(await self._api.get(_PATH), type=_ConfigMap).data
        except StatusError as error:
            if error.status == 404:
                return {}
            raise

    def _take(self, data: dict[str, str]) -> None:
        def authorities(key: str) -> frozenset[bytes]:
            return in_bundle(data[key].encode()) if data.get(key) else frozenset()

        def listed(field: str) -> tuple[str, ...]:
            text = data.get(f"requestheader-{field.replace('_', '-')}") or "null"
            return tuple(msgspec.json.decode(text, type=list[str] | None) or ())

        if not self._options.client_ca_file:
            self.clients = authorities("client-ca-file")
        if not self._options.front_proxy.ca_file:
            lists = [listed(each.name) for each in fields(FrontProxyOptions)[1:]]
            self.proxies = authorities("requestheader-client-ca-file")
            self.proxy = FrontProxyOptions("", *lists)


def read_pem(flag: str, path: str) -> bytes:
    """Read a file, or raise an InputError that names the flag and the path."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{flag}: {path}: cannot read: {error.strerror}") from None


def _authorities(flag: str, path: str) -> frozenset[bytes]:
    pem = read_pem(flag, path)
    try:
        return in_bundle(pem)
    except ValueError:
        raise InputError(f"{flag}: {path}: not a bundle of PEM certificates") from None
