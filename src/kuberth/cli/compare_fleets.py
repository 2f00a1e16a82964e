"""The part of `compare` that is about changes to a fleet."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.fleet_plans import (
    add_strict_argument,
    baseline_of,
    karmada_flags,
    read_change,
    refuse,
    require_totals,
)
from kuberth.cli.offline import CommandQuestion
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.planning.fleets.table import fleets_in

_NOTHING_TO_COMPARE = "give --config with two or more different files, or --change for a fleet"


def add_change_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--change",
        action="append",
        default=[],
        metavar="PATH",
        help="for a fleet: a file or folder of policies, Placements or other manifests to try; "
        "repeat it for alternatives",
    )
    add_strict_argument(parser)
    add_fleet_arguments(parser)


def refuse_without_change(args: Namespace) -> None:
    refuse(karmada_flags(args) | {"--strict": args.strict}, "needs --change")
    if not args.configs:
        raise InputError(_NOTHING_TO_COMPARE)
    args.with_fleets = False


def compare_changes(args: Namespace) -> int:
    from kuberth.api.fleet_plans import try_change
    from kuberth.reports.fleet_changes import changes_data, changes_page
    from kuberth.reports.fleet_plans import passes

    surplus = len(args.configs) > bool(args.member)
    refuse({"--config": surplus}, "is for nodes, so with --change give one, and only with --member")
    args.config = next((each for each in args.configs if each != "default"), None)
    question = CommandQuestion(args)
    if not (args.change or fleets_in(question.world)):
        raise InputError(_NOTHING_TO_COMPARE)
    changes: dict[str, list[Object]] = {} if args.change else {"--afresh": []}
    for path in args.change:
        if path in changes:
            raise InputError(f"--change {path}: is given twice")
        changes[path] = read_change(path, question, args)
    now = baseline_of(question, args)
    found = {n: try_change(now, own, args.afresh, question.warn) for n, own in changes.items()}
    require_totals(args, now, (c for each in found.values() for c in each.after.clusters))
    is_good = all(passes(each.plan, args.strict) for each in found.values())
    in_full = question.wide or not question.as_table
    question.answer(lambda: changes_page(now, found, is_good, in_full), lambda: changes_data(found))
    return question.status(is_no=not is_good)
