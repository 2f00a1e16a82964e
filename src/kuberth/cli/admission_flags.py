"""The flags that say how the API server and the autoscalers treat the input."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from kuberth.admission.options import PLUGINS, AdmissionOptions, Level
from kuberth.objects.errors import InputError


def add_admission_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("admission")
    group.add_argument(
        "--hpa",
        choices=get_args(Level),
        default="current",
        help="the size of autoscaled workloads (default: current, within their bounds)",
    )
    group.add_argument(
        "--enable-admission-plugins",
        action="append",
        default=[],
        metavar="NAME,...",
        help="take these to be on, such as ExtendedResourceToleration, which is otherwise inferred",
    )
    group.add_argument(
        "--disable-admission-plugins",
        action="append",
        default=[],
        metavar="NAME,...",
        help=f"take these to be off: {', '.join(PLUGINS)}",
    )


def admission_options(args: Namespace) -> AdmissionOptions:
    """Return the options that the flags give."""
    on, off = (
        {name.strip() for each in given for name in each.split(",")}
        for given in (args.enable_admission_plugins, args.disable_admission_plugins)
    )
    if both := on & off:
        raise InputError(f"admission plugin {min(both)!r}: is both enabled and disabled")
    return AdmissionOptions(args.hpa, {name: name in on for name in sorted(on | off)})
