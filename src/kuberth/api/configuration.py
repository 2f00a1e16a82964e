"""Reading a scheduler's configuration, of today or of ai-scheduler's time."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kuberth.files.read import read_document
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.pods.config.v1 import DEFAULT_CONFIG, SchedulerConfig

if TYPE_CHECKING:
    from kuberth.pods.config.legacy.policy import Policy
    from kuberth.pods.config.legacy.v1alpha1 import PolicyConfigMap, PolicyFile, Provider

    Algorithm = Provider | PolicyFile | PolicyConfigMap | Policy

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
ConfigMapReader = Callable[[str, str], tuple[str, Mapping[str, Any]]]
"""From a namespace and a name to what a Policy is called in messages, and the Policy."""


@dataclass(frozen=True)
class Configuration:
    """A configuration file as it was read. `where` names it in messages."""

    where: str = "config"
    config: SchedulerConfig = DEFAULT_CONFIG
    algorithm: "Algorithm | None" = None
    """Yet to be laid over `config`, which may say how to reach the cluster that holds it."""
    plain_address: str = ""
    """Where v1alpha1 served health and metrics without TLS."""

    def resolve(
        self, warn: Warn, read_config_map: ConfigMapReader | None = None
    ) -> SchedulerConfig:
        """Return the v1 configuration, with any Policy or provider translated into it."""
        if self.algorithm is None:
            return self.config
        from kuberth.pods.config.legacy.policy import PROVIDERS, policy_of
        from kuberth.pods.config.legacy.translate import with_policy
        from kuberth.pods.config.legacy.v1alpha1 import PolicyConfigMap, PolicyFile

        where: str
        match self.algorithm:
            case str() as provider:
                where, policy = provider, PROVIDERS[provider]
            case PolicyFile(path):
                where, policy = path, policy_of(read_document(path), path)
            case PolicyConfigMap(name, namespace):
                if read_config_map is None:
                    raise InputError(
                        f"{self.where}: algorithmSource.policy.configMap: only `serve pods` reads "
                        f"the ConfigMap {name}; add --write-config-to FILE there, and use that file"
                    )
                where, document = read_config_map(namespace or "kube-system", name)
                policy = policy_of(document, where)
            case policy:
                where = self.where
        return with_policy(self.config, policy, where, warn)


def read_configuration(source: "ConfigSource | Configuration | None", warn: Warn) -> Configuration:
    """Read a v1 or v1alpha1 KubeSchedulerConfiguration, or a Policy. None gives the defaults."""
    if source is None or isinstance(source, Configuration):
        return source or Configuration()
    if isinstance(source, Mapping):
        where, document = "config", dict(source)
    else:
        where, document = os.fspath(source), read_document(source)
    if document.get("kind") == "Policy":
        from kuberth.pods.config.legacy.policy import policy_of

        return Configuration(where, algorithm=policy_of(document, where))
    if document.get("apiVersion") == "kubescheduler.config.k8s.io/v1alpha1":
        return _from_v1alpha1(document, where, warn)
    return Configuration(where, convert(document, SchedulerConfig, where))


def _from_v1alpha1(document: Mapping[str, Any], where: str, warn: Warn) -> Configuration:
    from kuberth.pods.config.legacy.v1alpha1 import OldConfig, upgrade

    old = convert(document, OldConfig, where)
    address = old.healthz_bind_address or old.metrics_bind_address
    if old.metrics_bind_address not in ("", address):
        warn(f"{where}: metricsBindAddress has no effect: metrics share healthzBindAddress")
    return Configuration(where, upgrade(old, where, warn), old.algorithm_source.chosen(), address)
