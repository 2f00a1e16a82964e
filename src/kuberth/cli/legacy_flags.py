"""ai-scheduler's flags for choosing an algorithm, and kube-scheduler's for acting as of old."""

import dataclasses
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from typing import Any, get_args

from msgspec.structs import replace

from kuberth.api.configuration import Configuration
from kuberth.cli.go_flags import SWITCH, comma_separated, duration
from kuberth.files.read import only_mapping
from kuberth.objects.decode import plain
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.release import Release, release_of
from kuberth.pods.config.legacy.v1alpha1 import PolicyConfigMap, PolicyFile, Provider
from kuberth.pods.config.v1 import ExtensionPoints, SchedulerConfig
from kuberth.pods.loop.queue import PARKED_SECONDS
from kuberth.serve.options import ClientOptions

_POLICY_KEY = "policy.cfg"
_WEIGHT = "--hard-pod-affinity-symmetric-weight"
_PARKED = "--pod-max-in-unschedulable-pods-duration"


def add_legacy_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("ai-scheduler's options, translated to plugins").add_argument
    providers = get_args(Provider)
    add("--algorithm-provider", choices=providers, metavar="NAME", help=" or ".join(providers))
    add("--policy-config-file", metavar="FILE", help="a Policy; it overrides the provider")
    add(
        "--policy-configmap",
        metavar="NAME",
        help=f"a ConfigMap with a Policy under {_POLICY_KEY}, read at start; it overrides the file",
    )
    add("--policy-configmap-namespace", metavar="NAME", help="its namespace (default: kube-system)")
    add("--use-legacy-policy-config", **SWITCH, help="prefer the file to the ConfigMap")
    add(_WEIGHT, type=int, metavar="N", help="InterPodAffinity's hardPodAffinityWeight, 0 to 100")
    add("--failure-domains", metavar="A,B", help="has no effect")
    add(_PARKED, type=duration, help=SUPPRESS)
    add("--emulated-version", type=_versions, action="extend", default=[], help=SUPPRESS)


def _versions(text: str) -> list[str]:
    versions = [each.removeprefix("kube=").removeprefix("v") for each in comma_separated(text)]
    if not all(re.fullmatch(r"[0-9]{1,4}\.[0-9]{1,4}", each) for each in versions):
        raise ArgumentTypeError(f"{text!r} is not MAJOR.MINOR or kube=MAJOR.MINOR")
    return versions


def warn_of_idle_flags(args: Namespace, warn: Warn) -> None:
    if args.failure_domains is not None:
        warn("--failure-domains has no effect")
    if args.pod_max_in_unschedulable_pods_duration not in (None, PARKED_SECONDS):
        warn(f"{_PARKED} has no effect: pods are tried again within {PARKED_SECONDS:g}s")


def release_asked_for(args: Namespace) -> Release | None:
    """Return the release of --kubernetes-version, or of kube-scheduler's --emulated-version."""
    named = {args.kubernetes_version, *map(release_of, args.emulated_version)} - {None}
    if len(named) > 1:
        raise InputError("--kubernetes-version and --emulated-version must name one release")
    return next(iter(named), None)


def with_algorithm(written: Configuration, args: Namespace, warn: Warn) -> Configuration:
    if args.policy_configmap_namespace and not args.policy_configmap:
        warn("--policy-configmap-namespace has no effect without --policy-configmap")
    if not (sources := _sources(args)):
        return written
    (flag, algorithm), *others = sources
    for other, _ in others:
        warn(f"{other} has no effect beside {flag}")
    if written.algorithm is None and _has_rules(written.config):
        raise InputError(f"{flag}: {written.where} sets plugins or extenders already; keep one")
    return dataclasses.replace(written, algorithm=algorithm)


def _sources(args: Namespace) -> list[tuple[str, Provider | PolicyFile | PolicyConfigMap]]:
    """Return the policy sources that flags name, starting with the one that takes effect."""
    file, name = args.policy_config_file, args.policy_configmap
    if args.use_legacy_policy_config and not file:
        raise InputError("--use-legacy-policy-config needs --policy-config-file")
    sources = [
        (
            "--policy-configmap",
            name and PolicyConfigMap(name, args.policy_configmap_namespace or ""),
        ),
        ("--policy-config-file", file and PolicyFile(file)),
    ]
    if args.use_legacy_policy_config:
        sources.reverse()
    sources.append(("--algorithm-provider", args.algorithm_provider))
    return [(flag, source) for flag, source in sources if source]


def _has_rules(config: SchedulerConfig) -> bool:
    return bool(config.extenders) or any(p.plugins != ExtensionPoints() for p in config.profiles)


def with_affinity_weight(config: SchedulerConfig, args: Namespace) -> SchedulerConfig:
    if (weight := args.hard_pod_affinity_symmetric_weight) is None:
        return config
    if not 0 <= weight <= 100:
        raise InputError(f"{_WEIGHT}: {weight} is not from 0 to 100")
    profiles = (
        p.with_args("InterPodAffinity", hardPodAffinityWeight=weight) for p in config.profiles
    )
    return replace(config, profiles=tuple(profiles))


def read_policy_config_map(
    client: ClientOptions, namespace: str, name: str
) -> tuple[str, Mapping[str, Any]]:
    import asyncio

    from kuberth.kube.api import Api
    from kuberth.kube.connection import connect
    from kuberth.kube.errors import KubeError
    from kuberth.kube.resources import Resource

    async def get() -> bytes:
        connection = connect(client.kubeconfig, client.context, client.master)
        async with Api(connection, qps=client.qps, burst=client.burst) as api:
            return await api.get(
                Resource("v1", "ConfigMap", "configmaps", True).path(namespace, name)
            )

    where = f"ConfigMap {namespace}/{name}"
    try:
        data = plain(asyncio.run(get()), where).get("data") or {}
    except KubeError as error:
        raise InputError(f"{where}: cannot read the Policy: {error}") from None
    if _POLICY_KEY not in data:
        raise InputError(f"{where}: data has no key {_POLICY_KEY}")
    where += f": {_POLICY_KEY}"
    return where, only_mapping(data[_POLICY_KEY].encode(), where)
