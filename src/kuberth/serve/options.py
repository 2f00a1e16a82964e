"""The options that all controllers share, whichever flags or files they come from.

Each class checks its values when it is made, and raises an InputError that names the flag. Times
are in seconds.
"""

import ipaddress
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from kuberth.objects.errors import InputError

_RETRY_JITTER = 1.2
_LONGEST_LEASE = 2**31 - 2  # A Lease holds its duration in an int32.
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


@dataclass(frozen=True)
class ClientOptions:
    """Which API server to call, and how fast."""

    kubeconfig: str | None = None
    context: str | None = None
    master: str | None = None
    qps: float = 50
    """Zero or less lifts the limit."""
    burst: int = 100

    def __post_init__(self) -> None:
        _require(math.isfinite(self.qps), "--kube-api-qps must be a finite number")
        _require(self.qps <= 0 or self.burst > 0, "--kube-api-burst must be at least 1")


@dataclass(frozen=True)
class ElectionOptions:
    """Whether to elect a leader, on which Lease, and with what timings."""

    enabled: bool = True
    name: str = "kuberth"
    namespace: str = "kube-system"
    lease_duration: float = 15
    renew_deadline: float = 10
    retry_period: float = 2

    def __post_init__(self) -> None:
        if not self.enabled:
            return
        _require(
            len(self.name) <= 253 and re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", self.name),
            f"--leader-elect-resource-name: {self.name!r} cannot name a Lease",
        )
        _require(
            len(self.namespace) <= 63 and re.fullmatch(_LABEL, self.namespace),
            f"--leader-elect-resource-namespace: {self.namespace!r} cannot name a namespace",
        )
        _require(self.retry_period > 0, "--leader-elect-retry-period must be above zero")
        _require(
            self.renew_deadline > _RETRY_JITTER * self.retry_period,
            f"--leader-elect-renew-deadline ({self.renew_deadline:g}s) must be over "
            f"{_RETRY_JITTER} times --leader-elect-retry-period ({self.retry_period:g}s)",
        )
        _require(
            self.lease_duration > self.renew_deadline,
            f"--leader-elect-lease-duration ({self.lease_duration:g}s) must be longer than "
            f"--leader-elect-renew-deadline ({self.renew_deadline:g}s)",
        )
        _require(self.lease_duration <= _LONGEST_LEASE, "--leader-elect-lease-duration is too long")


@dataclass(frozen=True)
class Address:
    """Where to listen. Port 0 is nowhere."""

    host: str = "0.0.0.0"
    port: int = 0

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def check(self, host_flag: str, port_flag: str) -> None:
        """Raise an InputError that names the flag if the host or the port is invalid."""
        _require(0 <= self.port <= 65535, f"{port_flag}: {self.port} is not from 0 to 65535")
        try:
            ipaddress.ip_address(self.host or "::")
        except ValueError:
            raise InputError(f"{host_flag}: {self.host!r} is not an IP address") from None


class KeyFiles(NamedTuple):
    """The paths of a serving certificate and its key."""

    certificate: str
    key: str
    names: tuple[str, ...] = ()
    """The server names to answer with it, if not those in the certificate."""


@dataclass(frozen=True)
class TlsOptions:
    cert_file: str = ""
    key_file: str = ""
    cert_dir: str = ""
    """Where to keep a self-signed certificate, if not in memory alone."""
    named: tuple[KeyFiles, ...] = ()
    min_version: str = "VersionTLS12"
    cipher_suites: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require(
            bool(self.cert_file) == bool(self.key_file),
            "--tls-cert-file and --tls-private-key-file must be given together",
        )
        _require(
            self.min_version in ("VersionTLS12", "VersionTLS13"),
            f"--tls-min-version: {self.min_version!r} is not VersionTLS12 or VersionTLS13",
        )


@dataclass(frozen=True)
class FrontProxyOptions:
    """A proxy that has authenticated the caller, and names them in headers."""

    ca_file: str = ""
    allowed_names: tuple[str, ...] = ()
    username_headers: tuple[str, ...] = ("x-remote-user",)
    uid_headers: tuple[str, ...] = ()
    group_headers: tuple[str, ...] = ("x-remote-group",)
    extra_headers_prefix: tuple[str, ...] = ("x-remote-extra-",)


@dataclass(frozen=True)
class AuthenticationOptions:
    kubeconfig: str | None = None
    """For TokenReviews, if not the main connection."""
    client_ca_file: str = ""
    front_proxy: FrontProxyOptions = FrontProxyOptions()
    skip_lookup: bool = False
    tolerate_lookup_failure: bool = True
    token_ttl: float = 10
    anonymous: bool = False
    """Whether a caller without credentials is system:anonymous, and not refused outright."""


@dataclass(frozen=True)
class AuthorizationOptions:
    kubeconfig: str | None = None
    """For SubjectAccessReviews, if not the main connection."""
    always_allow_paths: tuple[str, ...] = ("/healthz", "/readyz", "/livez")
    allowed_ttl: float = 10
    denied_ttl: float = 10

    def __post_init__(self) -> None:
        for path in self.always_allow_paths:
            _require(
                "*" not in path[:-1],
                f"--authorization-always-allow-paths: {path!r} may have a * only at its end",
            )


@dataclass(frozen=True)
class ServingOptions:
    """The ports that a process listens on, and who may use them."""

    secure: Address = Address(port=10259)
    health: Address = Address()
    """Plain HTTP, with no authentication. So is `metrics`, which may be the same address."""
    metrics: Address = Address()
    profiles: Address = Address()
    """Plain HTTP too, where Karmada's programs have /debug/pprof/."""
    share_port: bool = False
    tls: TlsOptions = TlsOptions()
    authentication: AuthenticationOptions = AuthenticationOptions()
    authorization: AuthorizationOptions = AuthorizationOptions()
    profiling: bool = False
    disabled_metrics: tuple[str, ...] = ()
    header_timeout: float = 32
    body_limit: int = 1 << 20

    def __post_init__(self) -> None:
        self.secure.check("--bind-address", "--secure-port")
        for plain in (self.health, self.metrics):
            plain.check("--address", "--port")
            _require(
                not plain.port or plain != self.secure,
                f"--port and --secure-port cannot both be {plain.port}",
            )


@dataclass(frozen=True)
class LogOptions:
    verbosity: int = 0
    format: str = "text"

    def __post_init__(self) -> None:
        _require(self.verbosity >= 0, "-v must not be negative")
        _require(
            self.format in ("text", "json"),
            f"--logging-format: {self.format!r} is not text or json",
        )


@dataclass(frozen=True)
class Options:
    """All that `runtime.serve` needs to know. With `dry_run` it decides, but writes nothing."""

    client: ClientOptions = ClientOptions()
    election: ElectionOptions = ElectionOptions()
    serving: ServingOptions = ServingOptions()
    logs: LogOptions = LogOptions()
    dry_run: bool = False
