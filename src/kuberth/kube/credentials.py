"""Loads the tokens and certificates that prove who we are, and who the server is."""

import math
import os
import re
import ssl
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple
from urllib.parse import quote

from kuberth.files.keys import load_identity
from kuberth.kube.exec_plugin import run_plugin
from kuberth.kube.kubeconfig import ResolvedContext, UserEntry
from kuberth.objects.errors import InputError

REREAD_SECONDS = 60
"""Tokens and certificates in files rotate, and nothing says when."""


class Credentials(NamedTuple):
    """The headers and the TLS context that every request is sent with."""

    headers: tuple[tuple[str, str], ...] = ()
    tls: ssl.SSLContext | None = None
    expires: float = math.inf
    """When to load them again, as `time.time` counts."""
    anonymous_tls: Callable[[], ssl.SSLContext] | None = None
    """Gives a context that trusts what `tls` does, and has no client certificate."""


def load_credentials(target: ResolvedContext) -> Credentials:
    """Read a context's credentials from its files, or run its exec plugin. Raises InputError."""
    cluster, user = target.cluster, target.user
    cluster_origin, origin = target.cluster_origin, target.user_origin
    authority = _pem(
        cluster.certificate_authority_data,
        cluster.certificate_authority,
        f"{cluster_origin}: certificate-authority",
    )
    if authority and cluster.insecure_skip_tls_verify:
        problem = "insecure-skip-tls-verify: cannot be used with a certificate authority"
        raise InputError(f"{cluster_origin}: {problem}")
    authorization, identity = _authorization(user, origin), _identity(user, origin)
    expires = time.time() + REREAD_SECONDS
    if user.exec and not (authorization or identity):
        grant = run_plugin(user.exec, cluster, authority, origin)
        authorization = grant.token and f"Bearer {grant.token}"
        identity = f"{grant.client_certificate_data}\n{grant.client_key_data}".strip().encode()
        end = grant.expiration_timestamp  # Go writes the year 1 for a time that is not set.
        expires = end.timestamp() if end and end.year > 1 else math.inf
    headers = {"Authorization": authorization}.items()
    headers_sent = tuple((k, v) for k, v in (*headers, *_impersonation(user)) if v)
    for name, value in headers_sent:
        if re.search(r"[\x00-\x1f\x7f]", value):
            raise InputError(f"{origin}: the value for {name} holds a control character")
    verify = not cluster.insecure_skip_tls_verify
    tls = _tls(authority, verify, identity, cluster_origin, origin)
    anonymous = partial(_tls, authority, verify, b"", cluster_origin, origin)
    return Credentials(headers_sent, tls, expires, anonymous)


def _authorization(user: UserEntry, origin: str) -> str:
    token = user.token
    if user.token_file and (not token or os.path.exists(user.token_file)):
        token = _file(user.token_file, f"{origin}: tokenFile").decode(errors="replace").strip()
        if not token:
            raise InputError(f"{origin}: tokenFile: {user.token_file} is empty")
    if token:
        return f"Bearer {token}"
    login = b64encode(f"{user.username}:{user.password}".encode()).decode()
    return f"Basic {login}" if user.username else ""


def _identity(user: UserEntry, origin: str) -> bytes:
    """The client certificate and its key."""
    certificate = _pem(
        user.client_certificate_data, user.client_certificate, f"{origin}: client-certificate"
    )
    if not certificate:
        return b""
    if key := _pem(user.client_key_data, user.client_key, f"{origin}: client-key"):
        return certificate + b"\n" + key
    raise InputError(f"{origin}: client-key: is required with a client certificate")


def _impersonation(user: UserEntry) -> Iterator[tuple[str, str]]:
    yield "Impersonate-User", user.as_user
    yield "Impersonate-Uid", user.as_uid
    yield from (("Impersonate-Group", group) for group in user.as_groups)
    for key, values in user.as_user_extra.items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


def _pem(data: str, path: str, field: str) -> bytes:
    if data and path:
        raise InputError(f"{field}: is given both as a file and as data")
    if path:
        if pem := _file(path, field):
            return pem
        raise InputError(f"{field}: {path} is empty")
    try:
        return b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise InputError(f"{field}-data: is not valid base64") from None


def _file(path: str, field: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"{field}: cannot read {path}: {error.strerror}") from None


# Connections are pooled by context, so an unchanged one keeps them.
@lru_cache(maxsize=16)
def _tls(
    authority: bytes, verify: bool, identity: bytes, cluster_origin: str, user_origin: str
) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate too.
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            problem = "certificate-authority: holds no PEM certificate"
            raise InputError(f"{cluster_origin}: {problem}") from None
    if identity:
        try:
            load_identity(context, identity)
        except OSError as error:
            problem = f"the client certificate and key are not a usable PEM pair: {error}"
            raise InputError(f"{user_origin}: {problem}") from None
    return context
