"""Runs users' plugins. One that fails stops only the placement that it failed on."""

from collections.abc import Iterator
from contextlib import contextmanager

from kuberth.framework.columns import Mask, Rows
from kuberth.framework.fleet.custom import CustomRule
from kuberth.objects.errors import InputError
from kuberth.ocm.attempt import (
    MAX_SCORE,
    FilterResult,
    PlacementAttempt,
    PlacementError,
    PrioritizerResult,
)

ANYTHING = "anything"
"""In `PlacementAttempt.reads`, it says that any change may alter the answer."""


def custom_filter(rule: CustomRule, attempt: PlacementAttempt, among: Mask) -> FilterResult:
    """Run a user's filter on the clusters in `among`. Raises PlacementError if it fails."""
    with _running(rule, attempt):
        rejections = rule.filter(attempt.placement, attempt.hub.for_plugins)
    for each in rejections:
        among = among & ~each.where
    return FilterResult(among, lambda: rejections)


def custom_scores(rule: CustomRule, attempt: PlacementAttempt, rows: Rows) -> PrioritizerResult:
    """Run a user's score, which here may be as low as -100. Raises PlacementError if it fails."""
    with _running(rule, attempt):
        return PrioritizerResult(
            rule.score(attempt.placement, attempt.hub.for_plugins, -MAX_SCORE).take(rows)
        )


@contextmanager
def _running(rule: CustomRule, attempt: PlacementAttempt) -> Iterator[None]:
    attempt.reads.add(ANYTHING)
    try:
        yield
    except InputError as error:
        raise PlacementError(rule.name, error, misconfigured=False) from error
