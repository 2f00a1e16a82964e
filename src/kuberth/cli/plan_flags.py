"""The flags that the commands which plan a change have in common."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TextIO

from kuberth.api.saving import save
from kuberth.cli.offline import CommandQuestion
from kuberth.objects.world import World


def add_save_argument(parser: ArgumentParser, what: str = "the cluster after the plan") -> None:
    parser.add_argument(
        "--save",
        metavar="FILE",
        help=f"write {what}, for another command's -f; "
        "with -, it takes standard output and the answer goes to standard error",
    )


def save_as_asked(args: Namespace, question: CommandQuestion, world: Callable[[], World]) -> TextIO:
    """Carry out any --save, and return the stream that is left for the answer."""
    if args.save is not None:
        save(world(), args.save, question.warn, question.versions)
    return sys.stderr if args.save == "-" else sys.stdout


def add_price_and_margin_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("prices")
    group.add_argument(
        "--prices",
        metavar="FILE",
        help="minimise the cost, by a CSV or YAML table of instance types and prices",
    )
    group.add_argument(
        "--price-column",
        action="append",
        default=[],
        metavar="HEADING",
        help="the table's column to use; repeat it for on-demand and spot prices",
    )
    group = parser.add_argument_group("room to leave", "--check also fails if it cannot be left.")
    group.add_argument(
        "--survive",
        metavar="WHAT",
        help="the pods must outlive the loss of any one node, zone, region or value of a label",
    )
    group.add_argument(
        "--headroom",
        type=_percentage,
        default=0,
        metavar="PERCENT",
        help="leave this much of the cpu and of the memory unrequested",
    )


def _percentage(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a percentage such as 20") from None
