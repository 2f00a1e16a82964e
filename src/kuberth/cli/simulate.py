"""Place every pod afresh, apart from DaemonSet and static pods, and list those that do not fit."""

import sys
from argparse import ArgumentParser, Namespace

from kuberth.api.saving import save
from kuberth.api.simulate import place_afresh
from kuberth.cli.console import say
from kuberth.cli.go_flags import SWITCH
from kuberth.cli.kluster import add_kluster_arguments, kluster_question
from kuberth.cli.offline import add_shared_arguments
from kuberth.objects.errors import InputError
from kuberth.planning.simulation import Switches
from kuberth.pods.cache.usage import usage_of
from kuberth.reports.page import Page
from kuberth.reports.simulate import saved_fields, simulation_data, simulation_page


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the simulation", "Turn a switch off with =false.").add_argument
    add(
        "--drop-pods-of-excluded-nodes",
        "--ignore-pods-on-excludes-nodes",
        "-i",
        **SWITCH,
        default=True,
        help="leave out the pods of --exclude-nodes instead of placing them (default: true)",
    )
    add(
        "--drop-terminating-pods",
        **SWITCH,
        default=True,
        help="otherwise they keep their room (default: true)",
    )
    add(
        "--drop-node-images",
        **SWITCH,
        default=True,
        help="forget which images the nodes have, as those draw pods back (default: true)",
    )
    add(
        "--exit-condition",
        choices=("AllSucceed", "AllScheduled"),
        default="AllSucceed",
        help="try a refused pod again while that can help, or each pod once (default: AllSucceed)",
    )
    add("-s", "--save", metavar="FILE", help="write the result, as `schedule --save` does")
    add("--snapshot", metavar="FILE", help="start from this file, with any -f laid over it")
    add("--source-from", choices=("Cluster", "Snapshot"), help="insist on that kind of input")
    add_shared_arguments(parser)
    add_kluster_arguments(parser)


def run(args: Namespace) -> int:
    _choose_source(args)
    question = kluster_question(args, excluding=False)
    switches = Switches(
        args.exclude_nodes,
        args.drop_pods_of_excluded_nodes,
        args.drop_terminating_pods,
        args.drop_node_images,
        retry=args.exit_condition == "AllSucceed",
    )
    replay = place_afresh(question, switches)
    if args.save is not None:
        world = replay.world()
        save(world, args.save, question.warn, question.versions, saved_fields(replay, world))

    def page() -> Page:
        before = None if question.as_table else usage_of(question.scheduler(question.world).cache)
        return simulation_page(replay, question.wide, before)

    question.answer(page, lambda: simulation_data(replay), sys.stderr if args.save == "-" else None)
    return question.status(is_no=bool(replay.unplaced))


def _choose_source(args: Namespace) -> None:
    names_cluster = args.kubeconfig is not None or args.context is not None
    if args.source_from == "Cluster":
        if args.snapshot is not None:
            raise InputError("--snapshot: cannot go with --source-from Cluster")
        if args.filename and not names_cluster:
            raise InputError("--source-from Cluster: with -f, it needs --kubeconfig or --context")
    elif args.snapshot is not None or args.source_from == "Snapshot":
        if args.snapshot is not None:
            args.filename = [args.snapshot, *args.filename]
        if not args.filename:
            raise InputError("--source-from Snapshot: name the file with --snapshot")
        if names_cluster:  # kluster-capacity always needed --kubeconfig, so scripts pass it.
            say("note", "the input is a snapshot, so no cluster is read")
            args.kubeconfig = args.context = None
