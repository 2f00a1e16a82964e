"""The flags of the offline commands that can place bindings and placements."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection
from dataclasses import replace

from kuberth.admission.admit import admit
from kuberth.cli.admission_flags import admission_options
from kuberth.cli.go_flags import SWITCH, comma_separated
from kuberth.cli.sources import read_member
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import GroupKind
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.objects.world import World
from kuberth.planning.fleets.table import FleetSettings


def add_fleet_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(with_fleets=True)
    group = parser.add_argument_group("Karmada")
    group.add_argument(
        "--member",
        action="append",
        default=[],
        type=_member,
        metavar="NAME=PATH",
        help="count what fits in this cluster on its nodes, which come from a dump or from a "
        "kubeconfig context; repeatable",
    )
    group.add_argument(
        "--plugins",
        action="extend",
        type=comma_separated,
        metavar="LIST",
        help="karmada-scheduler's plugins: * for all, Name to add and -Name to remove (default: *)",
    )
    group.add_argument(
        "--enable-empty-workload-propagation",
        **SWITCH,
        help="keep the chosen clusters that get no replicas",
    )
    group.add_argument(
        "--scheduler-name",
        default=DEFAULT_SCHEDULER,
        metavar="NAME",
        help="decide the bindings of this scheduler (default: %(default)s)",
    )


def _member(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not (name and source):
        raise ArgumentTypeError(f"{text!r} is not NAME=PATH or NAME=CONTEXT")
    return name, os.path.expanduser(source)


def with_flags(
    settings: FleetSettings, args: Namespace, kinds: Collection[GroupKind], warn: Warn
) -> FleetSettings:
    members: dict[str, World] = {}
    for name, source in args.member:
        if name in members:
            raise InputError(f"--member {name}: is given twice")
        members[name] = admit(
            read_member(source, args.kubeconfig, kinds, warn), warn, admission_options(args)
        )
    return replace(
        settings,
        members=members,
        enabled_plugins=("*",) if args.plugins is None else args.plugins,
        empty_workload_propagation=bool(args.enable_empty_workload_propagation),
        scheduler_name=args.scheduler_name,
    )
