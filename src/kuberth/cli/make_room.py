"""The flags and the answer of `explain --make-room`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from kuberth.api.scheduling import explain_pod
from kuberth.api.subjects import find_subject
from kuberth.cli.go_flags import SWITCH
from kuberth.cli.offline import CommandQuestion
from kuberth.cli.plan_flags import add_save_argument, save_as_asked
from kuberth.objects.errors import InputError
from kuberth.objects.selector_text import parse_selector
from kuberth.reports.data import explanation_entry

_SWITCHES = {
    "--delete-emptydir-data": "also move pods that have emptyDir volumes",
    "--disable-eviction": "ignore disruption budgets",
    "--evict-annotated": "also move pods that are annotated as not to be disrupted",
}


def add_room_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("making room", "Nothing is changed.")
    group.add_argument(
        "--make-room",
        action="store_true",
        help="find the fewest moves of running pods after which the pod, its gang, or all the "
        "workload's waiting pods fit; `kuberth execute` carries out its -o json",
    )
    group.add_argument("--pod-selector", metavar="LABELS", help="move only the pods that match")
    for flag, text in _SWITCHES.items():
        group.add_argument(flag, **SWITCH, help=text)
    add_save_argument(parser, "the cluster after --make-room")


def check_room_arguments(args: Namespace) -> None:
    """Raise InputError for the flags that do not go together."""
    if not args.make_room:
        for flag in ("--pod-selector", "--save", *_SWITCHES):
            if getattr(args, flag[2:].replace("-", "_")) is not None:
                raise InputError(f"{flag}: is for --make-room")
    elif len(args.subjects) != 1:
        raise InputError("--make-room: name one pod or workload")
    elif args.after_schedule:
        raise InputError(
            "--make-room: cannot follow --after-schedule; give it the file that "
            "`kuberth schedule --save` writes"
        )


def answer_make_room(question: CommandQuestion, args: Namespace) -> int:
    # Imported here, so that a plain `explain` starts without the planner.
    from kuberth.api.room import plan_room
    from kuberth.planning.moving.drain import DrainRules
    from kuberth.planning.moving.eviction import Overrides
    from kuberth.planning.stored_plan import room_execution_data
    from kuberth.reports.room import room_data, room_page

    subject = args.subjects[0]
    if find_subject(question.fleets(), subject):
        raise InputError(f"--make-room: is for pods on nodes, and {subject} is placed on clusters")
    rules = DrainRules(
        Overrides(False, bool(args.delete_emptydir_data), bool(args.evict_annotated)),
        budgets=not args.disable_eviction,
        pods=parse_selector(args.pod_selector, "--pod-selector"),
    )
    room, before, after, outcome = plan_room(question, subject, rules)

    def data() -> dict[str, Any]:
        entry = explanation_entry(explain_pod(question, subject)) | room_data(room)
        refusal = "" if room.feasible else "it makes no room"
        if args.disable_eviction:
            refusal = "--disable-eviction bypasses disruption budgets"
        stored = room_execution_data(question.world, question.settings.now, room, refusal)
        return {"explanations": [entry]} | stored

    stream, wide = save_as_asked(args, question, outcome.world), args.output != "table"
    question.answer(lambda: room_page(subject, room, before, after, wide), data, stream)
    return question.status(is_no=not room.feasible)
