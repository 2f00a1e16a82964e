"""Schedule pods on a live cluster, with the engine and plugins of the offline commands."""

import logging
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from kuberth import __version__
from kuberth.api.configuration import Configuration, read_configuration
from kuberth.api.setup import Setup, set_up
from kuberth.cli import legacy_flags
from kuberth.cli.console import say
from kuberth.cli.process_config import in_effect, options_of, warn_of_idle_fields
from kuberth.cli.scheduler_flags import add_scheduler_arguments
from kuberth.cli.serve import prepare_process
from kuberth.cli.serving import add_runtime_arguments
from kuberth.files.write import write_document
from kuberth.framework.gates import parse_gates
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.pods.config.v1 import ProfileConfig, SchedulerConfig
from kuberth.pods.plugins.unmodelled import Unmodelled
from kuberth.serve.options import ElectionOptions, Options

NAME = "kuberth"
_KUBE_SCHEDULERS_LEASE = ("kube-system", "kube-scheduler")


class Launch(NamedTuple):
    options: Options
    config: SchedulerConfig
    """The one in effect."""
    setup: Setup


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [FLAG ...]"
    group = add_scheduler_arguments(parser)
    group.add_argument(
        "--scheduler-name",
        type=_scheduler_name,
        metavar="NAME",
        help=f"place the pods with this spec.schedulerName; names the Lease too (default: {NAME})",
    )
    group.add_argument(
        "--write-config-to",
        metavar="FILE",
        help="write the configuration in effect as v1, and exit; - is standard output",
    )
    group.add_argument("--version", action="version", version=f"{NAME} {__version__}")
    add_runtime_arguments(parser, Options(election=ElectionOptions(name=NAME)))
    legacy_flags.add_legacy_arguments(parser)


def _scheduler_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([-\w./]*[A-Za-z0-9])?", text, re.A):
        raise ArgumentTypeError(f"{text!r} cannot name a scheduler")
    return text


def run(args: Namespace) -> int:
    prepare_process()
    held: list[str] = []
    # Nothing is said of options that are then refused. Extenders go on to warn while serving.
    warn: Warn = held.append
    options, config, setup = configure(args, lambda message: warn(message))
    for message in dict.fromkeys(held):
        say("warning", message)
    if args.write_config_to is not None:
        _write(config, options, args.write_config_to)
        return 0
    warn = logging.getLogger(__name__).warning

    from kuberth.serve.pods.controller import PodController
    from kuberth.serve.runtime import serve

    detects = legacy_flags.release_asked_for(args) is None
    configz = {"componentconfig": to_builtins(config.without_secrets())}
    return serve(
        NAME, options, configz, lambda runtime: PodController(runtime, setup, config, detects)
    )


def configure(args: Namespace, warn: Warn) -> Launch:
    written = legacy_flags.with_algorithm(read_configuration(args.config, warn), args, warn)
    where = written.where
    # Schedulers of different pods must not wait for one Lease, however they got their names.
    name = _named(written.config, args.scheduler_name, where).profiles[0].scheduler_name
    options = options_of(written, args, name)
    gates = parse_gates(",".join(args.feature_gates))
    config = written.resolve(warn, partial(legacy_flags.read_policy_config_map, options.client))
    config = legacy_flags.with_affinity_weight(_named(config, args.scheduler_name, where), args)
    warn_of_idle_fields(config, where, warn)
    legacy_flags.warn_of_idle_flags(args, warn)
    config = in_effect(config, options)
    _check_lease(config, options, args.leader_elect_resource_name is not None, warn)
    release = legacy_flags.release_asked_for(args)
    setup = set_up(
        Configuration(where, config),
        args.plugin,
        gates,
        args.seed,
        None,
        warn,
        release=release,
        is_live=True,
    )
    _check_plugins(setup, where)
    return Launch(options, config, setup)


def _named(config: SchedulerConfig, name: str | None, where: str) -> SchedulerConfig:
    first, *others = config.profiles or [ProfileConfig()]
    if name and others:
        raise InputError(f"--scheduler-name: {where} has several profiles, each with its own name")
    first = replace(first, scheduler_name=name or first.scheduler_name or NAME)
    return replace(config, profiles=(first, *others))


def _check_lease(config: SchedulerConfig, options: Options, by_flag: bool, warn: Warn) -> None:
    """kube-scheduler's pods and its Lease go together."""
    if options.dry_run:
        return
    lease = options.election
    takes_lease = lease.enabled and (lease.namespace, lease.name) == _KUBE_SCHEDULERS_LEASE
    takes_pods = any(each.scheduler_name == DEFAULT_SCHEDULER for each in config.profiles)
    if takes_pods and not takes_lease:
        flags = "--leader-elect-resource-namespace={} --leader-elect-resource-name={}"
        warn(
            f"serving {DEFAULT_SCHEDULER} without kube-scheduler's Lease: if kube-scheduler runs, "
            "both will place the same pods; stop it, or use --leader-elect "
            + flags.format(*_KUBE_SCHEDULERS_LEASE)
        )
    elif takes_lease and not takes_pods:
        problem = (
            "holding the Lease kube-system/kube-scheduler keeps kube-scheduler from working, "
            f"yet no profile is named {DEFAULT_SCHEDULER}"
        )
        if not by_flag:
            raise InputError(f"{problem}; choose a Lease with --leader-elect-resource-name")
        warn(problem)


def _check_plugins(setup: Setup, where: str) -> None:
    for index, profile in enumerate(setup.settings.profiles):
        for plugin in profile.filters:
            if isinstance(plugin, Unmodelled) and plugin.args:
                raise InputError(
                    f"{where}: profiles[{index}].plugins: there is no plugin "
                    f"{', '.join(plugin.args)}; load it with --plugin, or take it out"
                )


def _write(config: SchedulerConfig, options: Options, path: str) -> None:
    if (plain := options.serving.health).port:
        say("warning", f"v1 has no field for {plain}: pass --address and --port beside the file")
    if config == config.without_secrets():
        write_document(path, config)
        return
    umask = os.umask(0o077)
    try:
        write_document(path, config)
    finally:
        os.umask(umask)
