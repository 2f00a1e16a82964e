"""A cluster must match one of the predicates, in all of its parts."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from kuberth.framework.columns import Mask
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.objects.errors import InputError
from kuberth.ocm.attempt import FilterResult, PlacementAttempt, PlacementError
from kuberth.ocm.cel.expressions import CompiledExpression, ExpressionCache
from kuberth.ocm.hub import Hub
from kuberth.ocm.selectors import ClusterRequirements, Selection, select

NAME = "Predicate"
_REASON = "cluster matches no predicate"


def compile_predicates(
    attempt: PlacementAttempt, expressions: ExpressionCache
) -> list[tuple[Selection, list[CompiledExpression]]]:
    """Return each predicate's label and claim selection, and its CEL. Raises PlacementError."""
    try:
        return [
            (
                select(selector := each.required_cluster_selector, attempt),
                [
                    expressions.compile(text, attempt)
                    for text in selector.cel_selector.cel_expressions
                ],
            )
            for each in attempt.placement.spec.predicates
        ]
    except InputError:  # The engine is not installed, which is no fault of the placement.
        raise
    except ValueError as error:
        raise PlacementError(NAME, error) from None


def matching(
    attempt: PlacementAttempt,
    among: Mask,
    predicates: list[tuple[Selection, list[CompiledExpression]]],
) -> FilterResult:
    """Pass the clusters that match a predicate. CEL runs only where nothing else settles it."""
    if not predicates:
        return FilterResult(among)
    unmatched = among
    refusals: list[tuple[int, Callable[[], Iterable[tuple[Mask, str]]]]] = []
    for index, (selection, expressions) in enumerate(predicates):
        passing = unmatched & selection.passing
        refusals.append((index, partial(_unmet, selection.requirements, attempt.hub)))
        for expression in expressions:
            answers = expression.answers(attempt, passing)
            refusals.append((index, partial(expression.refusals, answers)))
            passing = answers == 0
        unmatched = unmatched & ~passing

    def rejections() -> Iterator[ClusterRejection]:
        for index, refused in refusals:
            which = f"predicates[{index}]: " if len(predicates) > 1 else ""
            for where, detail in refused():
                yield ClusterRejection(where & unmatched, _REASON, which + detail)

    return FilterResult(among & ~unmatched, rejections)


def _unmet(requirements: ClusterRequirements, hub: Hub) -> Iterator[tuple[Mask, str]]:
    for kind, requirement, meeting in requirements.parts(hub):
        yield ~meeting, f"needs the {kind} {requirement}"
