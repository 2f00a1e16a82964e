"""The part of `compare` that is about changes to a fleet."""

from argparse import ArgumentParser, Namespace

from kuberth.admission.namespacing import in_namespace
from kuberth.api.saving import as_input
from kuberth.cli.fleet_flags import add_fleet_arguments
from kuberth.cli.fleet_plans import baseline_of, karmada_flags, refuse
from kuberth.cli.offline import CommandQuestion
from kuberth.files.read import read_objects
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.planning.fleets.hub import admit_with_fleets


def add_change_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--change",
        action="append",
        default=[],
        metavar="PATH",
        help="for a fleet: a file or folder of policies, Placements or other manifests to try; "
        "repeat it for alternatives",
    )
    add_fleet_arguments(parser)


def refuse_without_change(args: Namespace) -> None:
    refuse(karmada_flags(args), "needs --change")
    if not args.configs:
        raise InputError("give --config with two or more different files, or --change for a fleet")
    args.with_fleets = False


def compare_changes(args: Namespace) -> int:
    from kuberth.planning.fleets.changes import try_change
    from kuberth.reports.fleet_changes import changes_data, changes_page

    refuse({"--afresh": args.afresh}, "is for configurations, and --change is for a fleet")
    surplus = len(args.configs) > bool(args.member)
    refuse({"--config": surplus}, "is for nodes, so with --change give one, and only with --member")
    args.config = next((each for each in args.configs if each != "default"), None)
    question = CommandQuestion(args)
    changes: dict[str, list[Object]] = {}
    for path in args.change:
        if path in changes:
            raise InputError(f"--change {path}: is given twice")
        written = read_objects([path], question.warn)
        changes[path] = in_namespace(written, args.namespace, question.warn, question.world)
        if not changes[path]:
            raise InputError(f"--change {path}: found no Kubernetes objects")
    baseline = baseline_of(question, args)
    alternatives = {}
    for path, objects in changes.items():
        changed = admit_with_fleets([*as_input(baseline.world), *objects], question.warn)
        alternatives[path] = try_change(baseline, changed, objects, question.warn)
    in_full = question.wide or not question.as_table
    question.answer(
        lambda: changes_page(baseline, alternatives, in_full),
        lambda: changes_data(alternatives),
    )
    return question.status(is_no=not all(each.plan.feasible for each in alternatives.values()))
