"""KubeSchedulerConfiguration v1, as written."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import astuple, replace

from kuberth.objects.meta import Count, Name, Positive
from kuberth.pods.framework.plugin import Args

Percentage = Annotated[int, Meta(ge=0, le=100)]

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)"


def seconds(duration: str) -> float:
    """Read a Go duration, such as `1m30s`."""
    if not re.fullmatch(f"0|({_SPAN})+", duration):
        raise ValueError(f"{duration!r} is not a duration, such as 30s")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, duration))


def check_durations(**fields: str) -> None:
    """Raise ValueError, naming the field, unless every value is a Go duration."""
    for name, duration in fields.items():
        try:
            seconds(duration)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


class PluginRef(Args, frozen=True):
    name: Name
    weight: Count = 0


class PluginSet(Args, frozen=True):
    enabled: tuple[PluginRef, ...] = ()
    disabled: tuple[PluginRef, ...] = ()

    def __post_init__(self) -> None:
        if len({ref.name for ref in self.enabled}) < len(self.enabled):
            raise ValueError("enabled: a plugin is listed twice")

    def disables(self, name: str) -> bool:
        return any(ref.name in (name, "*") for ref in self.disabled)


class ExtensionPoints(Args, frozen=True):
    multi_point: PluginSet = PluginSet()
    pre_enqueue: PluginSet = PluginSet()
    queue_sort: PluginSet = PluginSet()
    pre_filter: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    pre_score: PluginSet = PluginSet()
    score: PluginSet = PluginSet()
    reserve: PluginSet = PluginSet()
    permit: PluginSet = PluginSet()
    pre_bind: PluginSet = PluginSet()
    bind: PluginSet = PluginSet()
    post_bind: PluginSet = PluginSet()


class PluginConfig(Args, frozen=True):
    name: Name
    args: dict[str, Any] = {}


class ProfileConfig(Args, frozen=True):
    scheduler_name: str = ""
    percentage_of_nodes_to_score: Percentage | None = None
    plugins: ExtensionPoints = ExtensionPoints()
    plugin_config: tuple[PluginConfig, ...] = ()

    def __post_init__(self) -> None:
        if len({each.name for each in self.plugin_config}) < len(self.plugin_config):
            raise ValueError("pluginConfig: a plugin is listed twice")

    def with_args(self, plugin: str, **args: Any) -> "ProfileConfig":
        """The same profile, with these laid over a plugin's arguments."""
        configs = {each.name: each.args for each in self.plugin_config}
        configs[plugin] = configs.get(plugin, {}) | args
        return replace(self, plugin_config=tuple(PluginConfig(*each) for each in configs.items()))


class ManagedResource(Args, frozen=True):
    name: Name
    ignored_by_scheduler: bool = False


class TlsConfig(Args, frozen=True):
    insecure: bool = False
    server_name: str = ""
    cert_file: str = ""
    key_file: str = ""
    ca_file: str = ""
    cert_data: bytes = b""
    key_data: bytes = b""
    ca_data: bytes = b""


class ExtenderConfig(Args, frozen=True):
    url_prefix: Annotated[str, Meta(pattern="^https?://")]
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: Count = 0
    enable_https: bool = field(default=False, name="enableHTTPS")
    tls_config: TlsConfig = TlsConfig()
    http_timeout: str = "0"
    node_cache_capable: bool = False
    managed_resources: tuple[ManagedResource, ...] = ()
    ignorable: bool = False

    def __post_init__(self) -> None:
        if self.prioritize_verb and not self.weight:
            raise ValueError("weight: must be positive with a prioritizeVerb")
        check_durations(httpTimeout=self.http_timeout)

    def without_secrets(self) -> "ExtenderConfig":
        """Without the private key, and without the login that the URL may hold."""
        url = re.sub(r"(?<=://)[^/?#]*@", "", self.url_prefix, count=1)
        return replace(self, url_prefix=url, tls_config=replace(self.tls_config, key_data=b""))


class LeaderElection(Args, frozen=True, omit_defaults=False):
    """A zero or an empty string stands for the default, here and in `ClientConnection`."""

    leader_elect: bool = True
    lease_duration: str = "0s"
    renew_deadline: str = "0s"
    retry_period: str = "0s"
    resource_lock: str = ""
    resource_name: str = ""
    resource_namespace: str = ""

    def __post_init__(self) -> None:
        check_durations(
            leaseDuration=self.lease_duration,
            renewDeadline=self.renew_deadline,
            retryPeriod=self.retry_period,
        )


class ClientConnection(Args, frozen=True):
    kubeconfig: str = ""
    accept_content_types: str = ""
    content_type: str = ""
    qps: float = 0
    """Below zero there is no limit."""
    burst: Count = 0


class SchedulerConfig(Args, frozen=True, omit_defaults=False):
    api_version: Literal["kubescheduler.config.k8s.io/v1"]
    kind: Literal["KubeSchedulerConfiguration"]
    profiles: tuple[ProfileConfig, ...] = ()
    extenders: tuple[ExtenderConfig, ...] = ()
    # The rest say how a scheduler process runs, and change no decision here.
    percentage_of_nodes_to_score: Percentage | None = None
    parallelism: Positive = 16
    leader_election: LeaderElection = LeaderElection()
    client_connection: ClientConnection = ClientConnection()
    enable_profiling: bool = False
    enable_contention_profiling: bool = False
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: Positive = 10
    delay_cache_until_active: bool = False

    def __post_init__(self) -> None:
        names = [profile.scheduler_name for profile in self.profiles]
        if len(names) > 1 and not all(names):
            raise ValueError(f"profiles[{names.index('')}]: one of several needs a schedulerName")
        if len(set(names)) < len(names):
            raise ValueError("profiles: a schedulerName is repeated")
        if sum(bool(extender.bind_verb) for extender in self.extenders) > 1:
            raise ValueError("extenders: only one may have a bindVerb")
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            raise ValueError("podMaxBackoffSeconds: must be at least podInitialBackoffSeconds")

    def enabled_plugins(self) -> set[str]:
        """Those that any profile lists by name."""
        points = (each for profile in self.profiles for each in astuple(profile.plugins))
        return {ref.name for plugins in points for ref in plugins.enabled}

    def without_secrets(self) -> "SchedulerConfig":
        return replace(self, extenders=tuple(each.without_secrets() for each in self.extenders))


DEFAULT_CONFIG = SchedulerConfig("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration")
