"""The fields of a KubeSchedulerConfiguration that flags set too, in both directions."""

import re
from argparse import Namespace
from typing import Any

from msgspec.structs import replace

from kuberth.api.configuration import Configuration
from kuberth.cli.serving import runtime_options
from kuberth.objects.errors import InputError, Warn
from kuberth.pods.config.v1 import (
    DEFAULT_CONFIG,
    ClientConnection,
    LeaderElection,
    SchedulerConfig,
    seconds,
)
from kuberth.serve.options import ElectionOptions, Options


def options_of(written: Configuration, args: Namespace, lease: str) -> Options:
    """The file stands in for each flag that was not given, so that they are checked together."""
    taken = {
        flag: (field, value)
        for flag, field, value in _as_flags(written)
        if value is not None and getattr(args, _attribute(flag)) is None
    }
    values = {_attribute(flag): value for flag, (_, value) in taken.items()}
    # Not checked until the flags have had their say, one of which turns election on.
    defaults = Options(election=ElectionOptions(enabled=False, name=lease))
    try:
        return runtime_options(Namespace(**vars(args) | values), defaults)
    except InputError as error:
        fields = {flag: field for flag, (field, _) in taken.items()}
        problem = re.sub(r"--[\w-]+", lambda flag: fields.get(flag[0], flag[0]), str(error))
        if problem == str(error):
            raise
        raise InputError(f"{written.where}: {problem}") from None


def _attribute(flag: str) -> str:
    return flag[2:].replace("-", "_")


def _as_flags(written: Configuration) -> list[tuple[str, str, Any]]:
    """Return each flag with the configuration's field for it, and that field's value or None."""
    config = written.config
    lease, client = config.leader_election, config.client_connection
    host, port = _host_and_port(written)
    election = [
        ("lease-duration", "leaseDuration", seconds(lease.lease_duration)),
        ("renew-deadline", "renewDeadline", seconds(lease.renew_deadline)),
        ("retry-period", "retryPeriod", seconds(lease.retry_period)),
        ("resource-lock", "resourceLock", lease.resource_lock),
        ("resource-name", "resourceName", lease.resource_name),
        ("resource-namespace", "resourceNamespace", lease.resource_namespace),
    ]
    unless_zero = [
        *((f"--leader-elect-{flag}", f"leaderElection.{key}", v) for flag, key, v in election),
        ("--kubeconfig", "clientConnection.kubeconfig", client.kubeconfig),
        ("--kube-api-qps", "clientConnection.qps", client.qps),
        ("--kube-api-burst", "clientConnection.burst", client.burst),
        ("--profiling", "enableProfiling", config.enable_profiling),
        ("--address", "healthzBindAddress", port and host),
        ("--port", "healthzBindAddress", port),
    ]
    return [
        ("--leader-elect", "leaderElection.leaderElect", lease.leader_elect),
        *((flag, field, value or None) for flag, field, value in unless_zero),
    ]


def _host_and_port(written: Configuration) -> tuple[str, int]:
    if not written.plain_address:
        return "", 0
    if not (found := re.fullmatch(r"\[?(.*?)\]?:([0-9]{1,5})", written.plain_address)):
        raise InputError(
            f"{written.where}: healthzBindAddress or metricsBindAddress: "
            f"{written.plain_address!r} is not HOST:PORT"
        )
    return found[1], int(found[2])


def warn_of_idle_fields(config: SchedulerConfig, where: str, warn: Warn) -> None:
    def idle(field: str, reason: str) -> None:
        warn(f"{where}: {field} has no effect: {reason}")

    shares = {each.percentage_of_nodes_to_score for each in config.profiles}
    if {config.percentage_of_nodes_to_score, *shares} - {None, 0, 100}:
        idle("percentageOfNodesToScore", "every node is scored")
    if config.parallelism != DEFAULT_CONFIG.parallelism:
        idle("parallelism", "all nodes are judged in one pass")
    if config.enable_contention_profiling:
        idle("enableContentionProfiling", "there is no profile of lock contention")
    for profile in config.profiles:
        args = {each.name: each.args for each in profile.plugin_config}
        for field in args.get("DefaultPreemption", {}).keys() - {"apiVersion", "kind"}:
            idle(f"DefaultPreemption's {field}", "every node is tried")
        points = profile.plugins
        for name, point in ("DefaultBinder", points.bind), ("PrioritySort", points.queue_sort):
            if name not in config.enabled_plugins() and (
                point.disables(name) or points.multi_point.disables(name)
            ):
                idle(f"disabling {name}", "nothing else can do its work")
    client = config.client_connection
    types = {"contentType": client.content_type, "acceptContentTypes": client.accept_content_types}
    for field, value in types.items():
        if value not in ("", "application/json"):
            idle(f"clientConnection.{field}", "the client speaks JSON")


def in_effect(config: SchedulerConfig, options: Options) -> SchedulerConfig:
    """Return the configuration with the options written in, and idle fields at their defaults."""
    lease, client = options.election, options.client
    return replace(
        config,
        profiles=tuple(replace(p, percentage_of_nodes_to_score=None) for p in config.profiles),
        percentage_of_nodes_to_score=None,
        parallelism=DEFAULT_CONFIG.parallelism,
        leader_election=LeaderElection(
            lease.enabled,
            _duration(lease.lease_duration),
            _duration(lease.renew_deadline),
            _duration(lease.retry_period),
            "leases",
            lease.name,
            lease.namespace,
        ),
        # In a file, zero is the default rate rather than none.
        client_connection=ClientConnection(
            client.kubeconfig or "", qps=float(client.qps or -1), burst=max(client.burst, 0)
        ),
        enable_profiling=options.serving.profiling,
        enable_contention_profiling=False,
    )


def _duration(length: float) -> str:
    return f"{length:.9f}".rstrip("0").rstrip(".") + "s"
