"""Show what each resource pool has and uses, who borrows from whom, and with what share."""

from argparse import ArgumentParser, Namespace

from kuberth.api.pools import account_for_pools
from kuberth.cli.offline import CommandQuestion, add_shared_arguments
from kuberth.pods.cache.usage import usage_of
from kuberth.reports.pools import pools_data, pools_page


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser, check="any pod is pending")
    parser.add_argument(
        "--after-schedule",
        action="store_true",
        help="first place every pending pod as `schedule` does; otherwise they hold no room",
    )


def run(args: Namespace) -> int:
    question = CommandQuestion(args)
    pools, cache, pending = account_for_pools(question, args.after_schedule)
    question.answer(
        lambda: pools_page(pools, usage_of(cache), question.wide, pending, args.after_schedule),
        lambda: pools_data(pools),
    )
    return question.status(is_no=bool(pending))
