"""KubeSchedulerConfiguration v1, as written."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import astuple

from kuberth.objects.meta import Count, Name, Positive
from kuberth.pods.rules import Args

DEFAULT_SCHEDULER = "default-scheduler"

Percentage = Annotated[int, Meta(ge=0, le=100)]

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)"


def seconds(duration: str) -> float:
    """Read a Go duration, such as `1m30s`."""
    if not re.fullmatch(f"0|({_SPAN})+", duration):
        raise ValueError(f"{duration!r} is not a duration, such as 30s")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, duration))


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
        try:
            seconds(self.http_timeout)
        except ValueError as error:
            raise ValueError(f"httpTimeout: {error}") from None


class SchedulerConfig(Args, frozen=True):
    api_version: Literal["kubescheduler.config.k8s.io/v1"]
    kind: Literal["KubeSchedulerConfiguration"]
    profiles: tuple[ProfileConfig, ...] = ()
    extenders: tuple[ExtenderConfig, ...] = ()
    # The rest say how a scheduler process runs, and change no decision here.
    percentage_of_nodes_to_score: Percentage | None = None
    parallelism: Positive = 16
    leader_election: dict[str, Any] = {}
    client_connection: dict[str, Any] = {}
    enable_profiling: bool = True
    enable_contention_profiling: bool = True
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: Positive = 10
    delay_cache_until_active: bool = False

    def __post_init__(self) -> None:
        names = [profile.scheduler_name for profile in self.profiles]
        if len(names) > 1 and not all(names):
            raise ValueError(f"profiles[{names.index('')}]: one of several needs a schedulerName")
        if len(set(names)) < len(names):
            raise ValueError("profiles: a schedulerName is repeated")

    def enabled_plugins(self) -> set[str]:
        """Those that any profile lists by name."""
        points = (each for profile in self.profiles for each in astuple(profile.plugins))
        return {ref.name for plugins in points for ref in plugins.enabled}


DEFAULT_CONFIG = SchedulerConfig("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration")
