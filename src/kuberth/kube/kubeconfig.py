"""Reading kubeconfig files by kubectl's rules.

This is our own, because kr8s's reader leaves private keys in temporary files, and has neither
token files, expiry nor impersonation.
"""

import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from kuberth.files.content import read_text
from kuberth.files.read import first_mapping
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Fields, Name

T = TypeVar("T")

_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_V1 = "client.authentication.k8s.io/v1"


class _Dashed(Struct, frozen=True, rename="kebab"):
    """Most of a kubeconfig's keys have dashes."""


class _Variable(Fields, frozen=True):
    name: Name
    value: str = ""


class ExecPlugin(Fields, frozen=True):
    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    command: Name
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""

    def __post_init__(self) -> None:
        if self.api_version == _V1 and not self.interactive_mode:
            raise ValueError(f"interactiveMode: is required with {_V1}")


class _Extension(Fields, frozen=True):
    name: str = ""
    extension: Any = None


class ClusterEntry(_Dashed, frozen=True, omit_defaults=True):
    """One of a kubeconfig's `clusters`: a server, and how to trust it."""

    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[_Extension, ...] = ()


class UserEntry(_Dashed, frozen=True):
    """One of a kubeconfig's `users`: how to authenticate."""

    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    exec: ExecPlugin | None = None
    auth_provider: dict[str, Any] | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}

    def __post_init__(self) -> None:
        if self.auth_provider is not None:
            raise ValueError("auth-provider: is not supported; use an exec plugin instead")
        if self.token and (self.username or self.password):
            raise ValueError("token: cannot be used together with username and password")
        if (self.as_uid or self.as_groups or self.as_user_extra) and not self.as_user:
            raise ValueError("as: is required with as-uid, as-groups and as-user-extra")


class _Context(_Dashed, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(_Dashed, frozen=True):
    """A named entry. It is checked only if it is used, so that a bad one spoils no other."""

    name: str = ""
    cluster: dict[str, Any] = {}
    user: dict[str, Any] = {}
    context: dict[str, Any] = {}


class _File(_Dashed, frozen=True):
    kind: Literal["", "Config"] = ""
    current_context: str = ""
    clusters: tuple[_Named, ...] = ()
    users: tuple[_Named, ...] = ()
    contexts: tuple[_Named, ...] = ()


class ResolvedContext(NamedTuple):
    """The cluster to call and the user to call it as, with all their paths made absolute."""

    cluster: ClusterEntry
    user: UserEntry
    namespace: str
    cluster_origin: str
    user_origin: str
    """The two origins name the file and the entry, for error messages."""
    name: str = ""
    """The context's name, if a kubeconfig gave it."""


def resolve_context(
    kubeconfig: str | None, context: str | None, master: str | None
) -> ResolvedContext:
    """Choose the context from the kubeconfig files, or else use the pod's service account.

    `master` replaces the server's URL. Raises InputError.
    """
    paths = [kubeconfig] if kubeconfig else _default_paths()
    files = {path: _read(path) for path in paths if kubeconfig or os.path.exists(path)}
    name = context or next((f.current_context for f in files.values() if f.current_context), "")
    if name:
        target = _in_context(files, name, needs_cluster=not master)
    elif not kubeconfig and (inside := _in_cluster()):
        target = inside
    elif master:
        target = ResolvedContext(ClusterEntry(), UserEntry(), "default", "--master", "--master")
    elif files:
        raise InputError(f"{', '.join(files)}: current-context: is not set; pass --context")
    else:
        raise InputError(f"there is no kubeconfig at {' or '.join(paths)}; pass --kubeconfig")
    if master:
        target = target._replace(cluster=replace(target.cluster, server=master))
    return target._replace(namespace=target.namespace or _own_namespace() or "default")


def _default_paths() -> list[str]:
    listed = [path for path in os.environ.get("KUBECONFIG", "").split(os.pathsep) if path]
    return listed or [os.path.expanduser(os.path.join("~", ".kube", "config"))]


def _read(path: str) -> _File:
    text = b"" if path == os.devnull else read_text(path)
    return convert(first_mapping(text, path), _File, path)


def _in_context(files: Mapping[str, _File], name: str, needs_cluster: bool) -> ResolvedContext:
    context, _, origin = _entry(files, "context", name, _Context)
    if needs_cluster and not context.cluster:
        raise InputError(f"{origin}: cluster: is required")
    cluster, folder, cluster_origin = _entry(files, "cluster", context.cluster, ClusterEntry)
    cluster = _anchored(cluster, folder, "certificate_authority")
    user, folder, user_origin = _entry(files, "user", context.user, UserEntry)
    user = _anchored(user, folder, "client_certificate", "client_key", "token_file")
    if user.exec and os.path.dirname(user.exec.command):  # A bare name is looked up in PATH.
        user = replace(user, exec=_anchored(user.exec, folder, "command"))
    return ResolvedContext(cluster, user, context.namespace, cluster_origin, user_origin, name)


def _entry(files: Mapping[str, _File], noun: str, name: str, shape: type[T]) -> tuple[T, str, str]:
    """The entry, its folder and its origin. The first file that has the name gives all of it."""
    if not name:
        return shape(), "", "kubeconfig"
    for path, file in files.items():
        found = [getattr(each, noun) for each in getattr(file, f"{noun}s") if each.name == name]
        origin = f"{path}: {noun} {name}"
        if len(found) > 1:
            raise InputError(f"{origin}: is defined more than once")
        if found:
            return convert(found[0], shape, origin), os.path.dirname(os.path.abspath(path)), origin
    known = sorted({each.name for file in files.values() for each in getattr(file, f"{noun}s")})
    choices = f"; there are: {', '.join(known)}" if known else ""
    raise InputError(f"{', '.join(files) or 'kubeconfig'}: there is no {noun} {name}{choices}")


_Entry = TypeVar("_Entry", bound=Struct)


def _anchored(entry: _Entry, folder: str, *names: str) -> _Entry:
    """Resolve the named path fields of an entry against the folder of its kubeconfig."""
    paths = {name: os.path.join(folder, path) for name in names if (path := getattr(entry, name))}
    return replace(entry, **paths)


def _in_cluster() -> ResolvedContext | None:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not host or not port:
        return None
    cluster = ClusterEntry(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        certificate_authority=f"{_SERVICE_ACCOUNT}/ca.crt",
    )
    origin = "the pod's service account"
    return ResolvedContext(
        cluster, UserEntry(token_file=f"{_SERVICE_ACCOUNT}/token"), "", origin, origin
    )


def _own_namespace() -> str:
    if not _in_cluster():
        return ""
    try:
        with open(f"{_SERVICE_ACCOUNT}/namespace") as file:
            return os.environ.get("POD_NAMESPACE") or file.read().strip()
    except OSError:
        return os.environ.get("POD_NAMESPACE", "")
