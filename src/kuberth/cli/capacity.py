"""Count how many more copies of a pod or workload fit, where, and what stops the next one."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from kuberth.admission.namespacing import in_namespace
from kuberth.api.capacity import count_copies
from kuberth.api.subjects import names_fleet_kind
from kuberth.cli.fleet_plans import add_cluster_arguments, is_about_clusters
from kuberth.cli.go_flags import SWITCH, comma_separated
from kuberth.cli.kluster import add_kluster_arguments, kluster_question
from kuberth.cli.offline import SUBJECT_HELP, add_shared_arguments
from kuberth.cli.plan_flags import add_save_argument, save_as_asked
from kuberth.files.content import STDIN, name_of
from kuberth.files.read import read_objects
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object
from kuberth.reports.capacity import capacity_data, capacity_page


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what to count")
    group.add_argument("copied", nargs="*", metavar="SUBJECT", help=SUBJECT_HELP)
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--pods-from-template",
        type=comma_separated,
        action="extend",
        default=[],
        metavar="PATH,...",
        help="files, folders or URLs with pods or workloads, or - for standard input",
    )
    source.add_argument(
        "--pods-from-cluster",
        type=comma_separated,
        action="extend",
        default=[],
        metavar="NAME,...",
        help="subjects, as kluster-capacity takes them",
    )
    group.add_argument(
        "--together",
        **SWITCH,
        default=False,
        help="count whole sets of them all, each workload at its replica count",
    )
    group.add_argument(
        "--max-limit", type=_limit, default=0, metavar="N", help="stop at N (default: 0, no limit)"
    )
    group.add_argument(
        "--after-schedule",
        **SWITCH,
        default=False,
        help="first place the pending pods, which otherwise hold no room",
    )
    add_save_argument(parser, "the cluster with the copies placed")
    add_cluster_arguments(parser)
    add_shared_arguments(parser, check="none fits, or fewer than --max-limit")
    add_kluster_arguments(parser)


def _limit(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 0")
    return int(text)


def run(args: Namespace) -> int:
    args.pods_from_cluster = [*args.copied, *args.pods_from_cluster]
    if not (args.pods_from_template or args.pods_from_cluster):
        raise InputError("name a pod or workload, such as deploy/web, or give --pods-from-template")
    if STDIN in args.pods_from_template and STDIN in args.filename:
        raise InputError("standard input can hold the cluster or a template, but not both")
    question = kluster_question(args, excluding=False)
    sources = [_read(path, question.warn) for path in args.pods_from_template]
    if args.namespace is not None:
        sources = [(n, in_namespace(found, args.namespace, question.warn)) for n, found in sources]
    if is_about_clusters(question, args, any(map(names_fleet_kind, args.pods_from_cluster))):
        from kuberth.cli.fleet_capacity import count_on_clusters

        return count_on_clusters(question, args, sources)
    limit = args.max_limit or None
    found = count_copies(
        question,
        sources,
        args.pods_from_cluster,
        args.exclude_nodes,
        together=args.together,
        limit=limit,
        after_schedule=args.after_schedule,
    )
    if args.save is not None and found[1:]:
        raise InputError("--save: each template has the cluster to itself; give one, or --together")
    is_good = all(each.capacity.count >= (limit or 1) for each in found)
    scheduler = found[0].scheduler
    is_several = found[1:] or (found[0].members[1:] and not args.together)
    waiting = 0 if args.after_schedule else len(scheduler.pending) - len(scheduler.cache.nominated)
    question.answer(
        lambda: capacity_page(
            found, args.together, is_good, waiting, with_maps=not question.as_table
        ),
        lambda: [capacity_data(each) for each in found] if is_several else capacity_data(found[0]),
        save_as_asked(args, question, found[0].world),
    )
    return question.status(is_no=not is_good)


def _read(path: str, warn: Warn) -> tuple[str, list[Object]]:
    if not path.lower().startswith(("http://", "https://")):
        return name_of(path), list(read_objects([path], warn))
    from kuberth.files.urls import read_url, url_name

    return url_name(path), list(read_url(path, warn))
