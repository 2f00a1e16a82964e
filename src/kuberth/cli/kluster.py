"""The flags that kluster-capacity's commands have in common."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from kuberth.cli.go_flags import SWITCH, comma_separated
from kuberth.cli.offline import CommandQuestion
from kuberth.planning.exclusion import without_nodes

_KLOG_SWITCHES = (
    "add-dir-header alsologtostderr logtostderr one-output skip-headers skip-log-headers"
)
_KLOG_VALUES = (
    "log-backtrace-at log-dir log-file log-file-max-size log-flush-frequency stderrthreshold "
    "v vmodule"
)
_KLOG: dict[str, dict[str, Any]] = {
    **dict.fromkeys(_KLOG_SWITCHES.split(), SWITCH),
    **{name: {} for name in _KLOG_VALUES.split()},
}


def add_kluster_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("as in kluster-capacity")
    group.add_argument("--schedulerconfig", dest="config", metavar="FILE", help="same as --config")
    group.add_argument(
        "--exclude-nodes",
        type=comma_separated,
        action="extend",
        default=[],
        metavar="NODE,...",
        help="leave out these nodes, with their DaemonSet and static pods",
    )
    group.add_argument("--verbose", **SWITCH, default=False, help="for a table, same as -o wide")
    for name, kind in _KLOG.items():
        spellings = {f"--{name}", f"--{name.replace('-', '_')}", *(["-v"] * (name == "v"))}
        group.add_argument(*sorted(spellings), dest=f"klog {name}", help=SUPPRESS, **kind)


def kluster_question(args: Namespace, excluding: bool = True) -> CommandQuestion:
    """Build the question, and apply kluster-capacity's flags to it.

    If `excluding` is false, --exclude-nodes is left to the caller.
    """
    question = CommandQuestion(args)
    question.wide |= args.verbose
    for name in _KLOG:
        if getattr(args, f"klog {name}") is not None:
            question.warn(f"--{name} has no effect: there is no log, only warnings like this one")
    if excluding:
        question.world = without_nodes(question.world, args.exclude_nodes)
    return question
