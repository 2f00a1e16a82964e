"""Show what each resource pool has and uses, and who borrows from whom."""

from argparse import ArgumentParser, Namespace

from kuberth.cli.offline import Question, add_shared_arguments
from kuberth.cli.schedule import place_all
from kuberth.pods.cache.usage import usage_of
from kuberth.pods.pools.accounts import pool_statuses
from kuberth.reports.pools import pools_data, pools_page


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser, check="any pod is pending")
    parser.add_argument(
        "--after-schedule",
        action="store_true",
        help="first place every pending pod as `schedule` does; otherwise they hold no room",
    )


def run(args: Namespace) -> int:
    question = Question(args)
    scheduler = question.scheduler(question.world)
    if args.after_schedule:
        place_all(scheduler)
    cache = scheduler.cache
    pending = [pod for pod in scheduler.pending if pod not in cache.row_of]
    pools = pool_statuses(cache, pending)
    question.answer(
        lambda: pools_page(pools, usage_of(cache), question.wide), lambda: pools_data(pools)
    )
    return args.check and bool(pending)
