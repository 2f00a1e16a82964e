"""KubeSchedulerConfiguration v1alpha1."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from kuberth.objects.errors import Warn
from kuberth.objects.meta import Count, Name
from kuberth.pods.config.v1 import (
    DEFAULT_CONFIG,
    ClientConnection,
    ExtensionPoints,
    LeaderElection,
    Percentage,
    PluginRef,
    PluginSet,
    ProfileConfig,
    SchedulerConfig,
)
from kuberth.pods.framework.plugin import Args

Provider = Literal["DefaultProvider", "ClusterAutoscalerProvider"]


class PolicyFile(Args, frozen=True):
    path: Name


class PolicyConfigMap(Args, frozen=True):
    name: Name
    namespace: str = ""


class PolicySource(Args, frozen=True):
    file: PolicyFile | None = None
    config_map: PolicyConfigMap | None = None

    def __post_init__(self) -> None:
        if (self.file is None) == (self.config_map is None):
            raise ValueError("needs exactly one of file and configMap")


class AlgorithmSource(Args, frozen=True):
    provider: Provider | None = None
    policy: PolicySource | None = None

    def __post_init__(self) -> None:
        if self.provider and self.policy:
            raise ValueError("takes a provider or a policy, not both")

    def chosen(self) -> Provider | PolicyFile | PolicyConfigMap:
        policy = self.policy and (self.policy.file or self.policy.config_map)
        return policy or self.provider or "DefaultProvider"


class OldLeaderElection(LeaderElection, frozen=True):
    lock_object_name: str = ""
    lock_object_namespace: str = ""


class OldConfig(Args, frozen=True):
    api_version: Literal["kubescheduler.config.k8s.io/v1alpha1"]
    kind: Literal["KubeSchedulerConfiguration"]
    scheduler_name: str = ""
    algorithm_source: AlgorithmSource = AlgorithmSource()
    hard_pod_affinity_symmetric_weight: Annotated[int, Meta(ge=0, le=100)] = 0
    leader_election: OldLeaderElection = OldLeaderElection()
    client_connection: ClientConnection = ClientConnection()
    healthz_bind_address: str = ""
    metrics_bind_address: str = ""
    enable_profiling: bool = False
    enable_contention_profiling: bool = False
    disable_preemption: bool = False
    percentage_of_nodes_to_score: Percentage = 0
    failure_domains: str = ""
    bind_timeout_seconds: Count | None = None


def upgrade(old: OldConfig, where: str, warn: Warn) -> SchedulerConfig:
    """All but the algorithm, which may have to be fetched, and the addresses, which v1 lacks."""
    if old.failure_domains:
        warn(f"{where}: failureDomains has no effect")
    return replace(
        DEFAULT_CONFIG,
        profiles=(_profile(old),),
        percentage_of_nodes_to_score=old.percentage_of_nodes_to_score or None,
        leader_election=_election(old.leader_election, where, warn),
        client_connection=old.client_connection,
        enable_profiling=old.enable_profiling,
        enable_contention_profiling=old.enable_contention_profiling,
    )


def _profile(old: OldConfig) -> ProfileConfig:
    profile = ProfileConfig(old.scheduler_name)
    if old.disable_preemption:
        off = PluginSet(disabled=(PluginRef("DefaultPreemption"),))
        profile = replace(profile, plugins=ExtensionPoints(post_filter=off))
    if weight := old.hard_pod_affinity_symmetric_weight:
        profile = profile.with_args("InterPodAffinity", hardPodAffinityWeight=weight)
    if old.bind_timeout_seconds is not None:
        profile = profile.with_args("VolumeBinding", bindTimeoutSeconds=old.bind_timeout_seconds)
    return profile


def _election(old: OldLeaderElection, where: str, warn: Warn) -> LeaderElection:
    lock = old.resource_lock
    if lock in ("endpoints", "configmaps"):
        warn(
            f"{where}: leaderElection.resourceLock: a Lease is used in place of {lock}, "
            "so stop the old scheduler before this one starts"
        )
        lock = "leases"
    return LeaderElection(
        old.leader_elect,
        old.lease_duration,
        old.renew_deadline,
        old.retry_period,
        lock,
        old.lock_object_name or old.resource_name,
        old.lock_object_namespace or old.resource_namespace,
    )
