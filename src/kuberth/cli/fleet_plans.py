"""What the commands share that can be about either nodes or a fleet's clusters."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from kuberth.admission.namespacing import in_namespace
from kuberth.cli.console import say
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.offline import CommandQuestion
from kuberth.files.read import read_objects
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.planning.fleets.table import fleets_in

if TYPE_CHECKING:
    from kuberth.framework.fleet.scheduler import ClusterLoad
    from kuberth.planning.fleets.baseline import Baseline

_ONLY_KARMADA = "is for Karmada, as only it knows how full a cluster is; give --check alone"


def add_cluster_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clusters",
        action="store_true",
        help="ask about a fleet's clusters, even though the input has nodes too",
    )
    add_fleet_arguments(parser)


def add_strict_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--strict",
        action="store_true",
        help="for Karmada: as --check, and exit 1 too if a cluster is sent more replicas than fit",
    )


def is_about_clusters(question: CommandQuestion, args: Namespace, is_implied: bool = False) -> bool:
    """Tell whether the question is about a fleet's clusters, and if not, refuse their flags.

    A hub may have nodes of its own, and a question is about those unless it says otherwise.
    """
    world = question.world
    if args.clusters or is_implied or (fleets_in(world) and not world.all(Node)):
        return True
    if fleets_in(world):
        say("note", "this is about the input's nodes; --clusters asks about its clusters")
    given = question.fleet_settings
    gates = (f"feature gate {gate}" for gate in given.gates)
    named = dict.fromkeys((*gates, *(f"plugin {rule.name}" for rule in given.custom)), True)
    own = {f"--{name}": getattr(args, name, None) for name in ("strict", "change", "afresh")}
    refuse(karmada_flags(args) | named | own, "is for clusters, and this question is about nodes")
    return False


def karmada_flags(args: Namespace) -> dict[str, bool]:
    """Tell, for each flag that only Karmada's scheduler reads, whether it is given."""
    return {
        "--member": bool(args.member),
        "--plugins": args.plugins is not None,
        "--enable-empty-workload-propagation": args.enable_empty_workload_propagation is not None,
        "--scheduler-name": args.scheduler_name != DEFAULT_SCHEDULER,
    }


def refuse(flags: Mapping[str, object], why: str) -> None:
    """Raise an InputError that names the first flag whose value is true, if there is one."""
    for flag in (flag for flag, is_given in flags.items() if is_given):
        raise InputError(f"{flag} {why}")


def baseline_of(question: CommandQuestion, args: Namespace) -> "Baseline":
    """Return the question's baseline, after refusing the flags that could have no effect on it."""
    settings = question.fleet_settings
    if not settings.members:
        flags = {
            "--config": args.config,
            "--seed": args.seed is not None,
            "a pod plugin": len(set(args.plugin)) > len(settings.custom),
        }
        refuse(flags, "is for nodes, so for clusters it needs --member")
    if getattr(args, "strict", False):
        is_counted = any(fleet.counts_replicas for fleet in fleets_in(question.world))
        refuse({"--strict": not is_counted}, _ONLY_KARMADA)
    return question.baseline()


def require_totals(args: Namespace, now: "Baseline", clusters: Iterable["ClusterLoad"]) -> None:
    """With --strict, raise InputError for a Karmada cluster whose overload could not be seen."""
    exempt = {*now.settings.members, *(c.name for c in now.clusters.get("ManagedCluster", ()))}
    for each in clusters if args.strict else ():
        if not (each.allocatable or each.is_lost or each.name in exempt):
            raise InputError(
                f"--strict: the cluster {each.name} has no status.resourceSummary, so its room is "
                "unknown; give it one, or its nodes with --member"
            )


def read_change(path: str, question: CommandQuestion, args: Namespace) -> list[Object]:
    """Read the manifests that one --change names."""
    written = read_objects([path], question.warn)
    if not (found := in_namespace(written, args.namespace, question.warn, question.world)):
        raise InputError(f"--change {path}: found no Kubernetes objects")
    return found
