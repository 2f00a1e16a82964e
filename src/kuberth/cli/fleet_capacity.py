"""The part of `capacity` that is about a fleet."""

from argparse import Namespace
from collections.abc import Sequence

from kuberth.api.fleet_capacity import count_replicas
from kuberth.cli.fleet_plans import baseline_of, refuse
from kuberth.cli.offline import CommandQuestion
from kuberth.objects.meta import Object
from kuberth.reports.fleet_capacity import capacity_data, capacity_page


def count_on_clusters(
    question: CommandQuestion, args: Namespace, templates: Sequence[tuple[str, list[Object]]]
) -> int:
    flags = {
        "--together": args.together,
        "--after-schedule": args.after_schedule,
        "--exclude-nodes": args.exclude_nodes,
        "--save": args.save is not None,
    }
    refuse(flags, "is for nodes, and this question is about clusters")
    now, limit = baseline_of(question, args), args.max_limit or None
    found = count_replicas(now, templates, args.pods_from_cluster, limit, question.warn)
    is_good = all(each.count >= (limit or 1) for each in found)
    question.answer(
        lambda: capacity_page(now, found, is_good, question.wide or not question.as_table),
        lambda: [capacity_data(each) for each in found] if found[1:] else capacity_data(found[0]),
    )
    return question.status(is_no=not is_good)
