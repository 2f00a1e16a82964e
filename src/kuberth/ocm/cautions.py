"""Ways in which an offline answer may not be the one that its reader expects."""

from collections.abc import Iterator

from kuberth.admission.essentials import DIGEST
from kuberth.ocm.annotations import annotations_in
from kuberth.ocm.cel.expressions import Projection
from kuberth.ocm.evaluation import Evaluation
from kuberth.ocm.hub import Hub
from kuberth.ocm.settings import SORT_BY_SCORE, SPREAD_POLICY, Settings


def cautions(evaluation: Evaluation, settings: Settings) -> Iterator[str]:
    """Yield the warnings that an offline run gives for one placement."""
    hub, spec = evaluation.attempt.hub, evaluation.attempt.placement.spec
    for field, is_used, gate in (
        ("spreadPolicy", spec.spread_policy.spread_constraints, SPREAD_POLICY),
        ("sortBy", spec.sort_by == "Score", SORT_BY_SCORE),
    ):
        if is_used and not settings.gates.get(gate):
            yield f"OCM ignores spec.{field}; to apply it, add --feature-gates {gate}=true"
    if not evaluation.names:
        yield "the input has no ManagedClusters: add `kubectl get managedclusters -o json` with -f"
    for text in evaluation.attempt.cut_short:
        yield (
            f"the expression {text[:60]!r} costs so much that it was cut short on some clusters, "
            "which count as not matching; a hub would go on, and may select them"
        )
    for part in evaluation.attempt.reads:
        if isinstance(part, Projection):
            yield from _left_out(set(annotations_in(part.paths)), hub)


def _left_out(keys: set[str | None], hub: Hub) -> Iterator[str]:
    """Warn of the annotations that CEL reads and that a snapshot may have dropped."""

    def gather() -> set[str]:
        return set().union(*(each.metadata.annotations for each in hub.clusters))

    if keys and DIGEST in (present := hub.shared("annotations", "visible", gather)):
        for key in sorted(key or "" for key in keys - present):
            what = f"the annotation {key}, which no cluster has" if key else "all the annotations"
            yield f"CEL reads {what}, and a snapshot keeps only those that its Placements name"
