"""Carry out a plan from drain, compress, size or explain --make-room. This changes the cluster.

It cordons the plan's nodes and evicts their pods wave by wave. It never deletes a node.
"""

import gc
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import cache, partial

from kuberth.api.question import Question
from kuberth.api.setup import release_clue, set_up
from kuberth.cli.console import say, show
from kuberth.cli.go_flags import SWITCH, duration
from kuberth.cli.scheduler_flags import add_scheduler_arguments
from kuberth.execution.checks import StopError, check_cluster, check_rest, mark_of
from kuberth.execution.cluster import Cluster
from kuberth.execution.plan_file import read_plan
from kuberth.execution.run import Execution, gone_from
from kuberth.framework.gates import parse_gates
from kuberth.kube.connection import Connection, connect
from kuberth.kube.reading import FORBIDDEN, read_cluster
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.release import Versions
from kuberth.objects.workloads import Job
from kuberth.planning.fleets.hub import admit_with_fleets
from kuberth.planning.stored_plan import Eviction, RoomPlan, StoredPlan
from kuberth.reports.text import counted, paragraphs, some, table

_LOSSES = {
    "NoController": "is gone for good",
    "LocalStorage": "loses its emptyDir",
    "Annotation": "asks not to be disrupted",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("plan", metavar="PLAN", help="a plan as -o json or -o yaml wrote it")
    parser.add_argument("--kubeconfig", metavar="FILE", help="the cluster (default: kubectl's)")
    parser.add_argument("--context", metavar="NAME", help="the context (default: the current one)")
    parser.add_argument("--yes", **SWITCH, default=False, help="do not ask")
    parser.add_argument(
        "--dry-run", **SWITCH, default=False, help="show and check the plan, and change nothing"
    )
    parser.add_argument(
        "--timeout",
        type=duration,
        default=600.0,
        metavar="DURATION",
        help="stop if a wave's evictions or replacements take longer (default: 10m)",
    )
    add_scheduler_arguments(parser)


def run(args: Namespace) -> int:
    if args.timeout <= 0:
        raise InputError("--timeout: must be more than 0")
    warn = cache(partial(say, "warning"))  # Every reading of the cluster would repeat them.
    plan = read_plan(args.plan, warn)
    connection = connect(args.kubeconfig, args.context)
    read = _Reader(args, plan, connection, warn)
    question = read()
    if not plan.nodes:
        what = "moves no pod" if isinstance(plan, RoomPlan) else "empties no node"
        show(f"The plan {what}, so there is nothing to do.\n")
        return 0
    gone = gone_from(plan, question.world)
    show(_plan_text(plan, gone, connection.server))
    try:
        if args.dry_run:
            check_rest(plan, question, cordoned=False)
            show("The plan holds. Nothing was changed.\n")
            return 0
        if not (args.yes or _is_confirmed()):
            show("Nothing was changed.\n")
            return 1
        if not args.yes:  # The answer may have taken long.
            gone = gone_from(plan, read().world)
        del question
        with Cluster(connection, mark_of(plan)) as cluster:
            Execution(plan, cluster, read, partial(say, "note"), args.timeout).run(gone)
    except StopError as error:
        say("error", str(error) if args.dry_run else f"stopped: {error}")
        return 1
    except KeyboardInterrupt:
        say("note", "interrupted; any cordons stay, and the same command goes on from here")
        raise
    show(paragraphs([[f"Done. {_result(plan)}"]]))
    return 0


def _result(plan: StoredPlan) -> str:
    nodes = some([node.name for node in plan.nodes], False)
    if not isinstance(plan, RoomPlan):
        return f"Drained and still cordoned: {nodes}."
    if all(each.uid for each in plan.waiting):
        return f"Scheduled: {some([each.pod for each in plan.waiting], False)}."
    return f"There is room on {nodes}. Create the workload now, as nothing keeps the room for it."


class _Reader:
    """Reads the cluster afresh at each call, over the one connection that the user confirmed."""

    def __init__(
        self, args: Namespace, plan: StoredPlan, connection: Connection, warn: Warn
    ) -> None:
        self._args, self._plan, self._connection, self._warn = args, plan, connection, warn

    def __call__(self) -> Question:
        gc.collect()  # The collector is off, and this command reads many worlds.
        args, warn, versions, gaps = self._args, self._warn, Versions(), list[str]()
        gates, release = parse_gates(",".join(args.feature_gates)), args.kubernetes_version
        setup = set_up(args.config, args.plugin, gates, args.seed, None, warn, False, release)
        objects = read_cluster(self._connection, setup.kinds, gaps.append, versions=versions)
        for gap in gaps:
            if FORBIDDEN in gap:
                raise InputError(f"the plan cannot be checked: {gap.partition(',')[0]}")
            warn(gap)
        world = admit_with_fleets(objects, warn)
        check_cluster(self._plan, world, self._connection.server)
        if not release and (clue := release_clue(world, versions)):
            setup = setup.at(clue.release, warn)
        return Question(world, setup.fleet, warn)


def _plan_text(plan: StoredPlan, gone: Sequence[Eviction], server: str) -> str:
    done = {each.uid for each in gone}
    jobs = {owner.uid for owner in plan.owners if owner.kind == str(Job.GROUP_KIND)}
    rows = [
        (number, each.pod, each.source, _losses(each, jobs))
        for number, wave in enumerate(plan.waves, 1)
        for each in wave
        if each.uid not in done
    ]
    waves = counted(len({row[0] for row in rows}), "wave")
    summary = [
        f"Cluster: {server}",
        f"Cordon: {', '.join(node.name for node in plan.nodes)}",
        f"Evict: {counted(len(rows), 'pod')} in {waves}",
    ]
    if isinstance(plan, RoomPlan):
        summary.append(f"Then uncordon, for: {some([each.pod for each in plan.waiting], False)}")
    return paragraphs([table(["WAVE", "POD", "FROM", "NOTE"], rows) if rows else [], summary])


def _losses(eviction: Eviction, jobs: set[str]) -> str:
    losses = [_LOSSES.get(cause, cause) for cause in eviction.despite]
    return ", ".join(losses + ["loses its Job's progress"] * (eviction.owner in jobs))


def _is_confirmed() -> bool:
    show("Carry out this plan? [y/N] ", sys.stderr)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        raise InputError("no answer came; to go on without one, pass --yes")
    return answer.strip().lower() in ("y", "yes")
